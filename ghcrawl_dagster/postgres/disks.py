"""Names a full disk under the private server."""

import shutil
from pathlib import Path

from ghcrawl_dagster.errors import GhcrawlError

_WAL_FILE_BYTES = 16 * 2**20


def is_full(folder: Path) -> bool:
    """PostgreSQL stops when its next file of write-ahead log does not fit, and then removes the part that did."""
    try:
        return shutil.disk_usage(folder).free < _WAL_FILE_BYTES
    except OSError:  # The folder has gone, and the server's own error says more about that.
        return False


def refusal(home: Path) -> GhcrawlError:
    return GhcrawlError(
        f"GHCRAWL_HOME: the disk that holds {home} is full (no space left on device). What was committed is kept. "
        "Free some space outside that folder, or move the folder to a larger disk, and run the command again."
    )
