"""Reads the entries of a watch list, from the command line or from a file."""

from collections.abc import Sequence
from pathlib import Path

from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.names import read_name
from ghcrawl_dagster.sync.list_files.entry import Entry, UnusableList
from ghcrawl_dagster.sync.list_files.limits import read_within_limits


def given_entries(names: Sequence[str]) -> list[Entry]:
    """Returns an entry for each name that was given on the command line."""
    return [Entry(read_name(text)) for text in names]


def read_entries(path: Path, host: str = "github.com") -> list[Entry]:
    """Returns the entries of a list's file.

    `host` is the host of the GitHub server, so that links to it are not mistaken for links to a website.
    """
    try:
        with path.open("rb") as file:
            return read_within_limits(file, path.name, host)
    except OSError as error:
        reason = error.strerror or str(error)
    except UnusableList as error:
        reason = str(error)
    raise GhcrawlError(f"GHCRAWL_WATCH (--watch): cannot use {path}: {one_line(reason)}.")
