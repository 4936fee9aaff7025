"""The process that `limits` starts. It reads a list from standard input, and prints batches of entries as JSON."""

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
            rows = [(each.name.owner, each.name.name, each.name.host, each.line, each.github_id) for each in batch]
            print(json.dumps({"entries": rows}))
    except UnusableList as error:
        print(json.dumps({"refusal": str(error)}))
    except Exception as error:
        # The libraries have no complete list of their errors, whose messages can quote a secret from the file.
        print(json.dumps({"refusal": f"it could not be read ({type(error).__name__})"}))


if __name__ == "__main__":
    main(*sys.argv[1:])
