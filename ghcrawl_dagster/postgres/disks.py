"""Detects that the private server's disk is full, and builds the error that says so."""

import shutil
from pathlib import Path

from ghcrawl_dagster.errors import GhcrawlError

_WAL_FILE_BYTES = 16 * 2**20


def is_full(folder: Path) -> bool:
    """Tells whether the disk lacks room for another file of PostgreSQL's write-ahead log.

    PostgreSQL stops when that file does not fit. It then removes the partial file, so some space is free again.
    """
    try:
        return shutil.disk_usage(folder).free < _WAL_FILE_BYTES
    except OSError:  # The folder has gone, and the server's own error says more about that.
        return False


def disk_full_error(home: Path) -> GhcrawlError:
    return GhcrawlError(
        f"GHCRAWL_HOME: the disk that holds {home} is full (no space left on device). What was committed is kept. "
        "Free some space outside that folder, or move the folder to a larger disk, and run the command again."
    )
