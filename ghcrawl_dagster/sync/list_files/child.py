"""The child process that `limits` starts.

It reads a list from standard input. Each line that it prints is a JSON object that holds either a batch of `entries` or
the `refusal` of the file.
"""

import json
import sys
from itertools import islice

from ghcrawl_dagster.sync.list_files.entry import UnusableList
from ghcrawl_dagster.sync.list_files.formats import file_entries

_BATCH_SIZE = 1_000


def main(file_name: str, host: str) -> None:
    entries = file_entries(sys.stdin.buffer, file_name, host)
    try:
        while batch := list(islice(entries, _BATCH_SIZE)):
            rows = []
            for entry in batch:
                name = entry.name
                place = (entry.line, entry.groups, entry.spelling, entry.is_mention)
                rows.append((name.owner, name.name, name.host, entry.github_id, *place))
            print(json.dumps({"entries": rows}))
    except UnusableList as error:
        print(json.dumps({"refusal": str(error)}))
    except Exception as error:
        # The libraries do not list every error that they raise, so all are caught. Only the type is reported, because
        # the message can quote a secret from the file.
        print(json.dumps({"refusal": f"it could not be read ({type(error).__name__})"}))


if __name__ == "__main__":
    main(*sys.argv[1:])
