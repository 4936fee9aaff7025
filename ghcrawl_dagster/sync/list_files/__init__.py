"""The entries of a watch list.

No row of a list is dropped in silence. It becomes an entry, whose name is not valid if the row cannot be used, or else
the whole file is refused.
"""

from collections.abc import Sequence
from pathlib import Path

from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.names import read_name
from ghcrawl_dagster.sync.list_files.entry import Entry, UnusableList
from ghcrawl_dagster.sync.list_files.limits import read_within_limits

__all__ = ["Entry", "given_entries", "read_entries"]


def given_entries(names: Sequence[str]) -> list[Entry]:
    return [Entry(read_name(text)) for text in names]


def read_entries(path: Path, host: str = "github.com") -> list[Entry]:
    """`host` is the GitHub server's, so that links to it are not taken for links to a website."""
    try:
        with path.open("rb") as file:
            return read_within_limits(file, path.name, host)
    except OSError as error:
        reason = error.strerror or str(error)
    except UnusableList as error:
        reason = str(error)
    raise GhcrawlError(f"GHCRAWL_WATCH (--watch): cannot use {path}: {one_line(reason)}.")
