"""`ghcrawl restore`."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import click

from ghcrawl_dagster.cli.common import clock, file_argument, say, settings_from
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.files import usable_path


@click.command()
@file_argument
@click.option(
    "--force",
    is_flag=True,
    help="Replace the crawls that the database already holds. If FILE lacks any, they are saved to a file first.",
)
def restore(file: str, force: bool) -> None:
    """Load a backup from FILE.

    Either the whole backup is loaded, or nothing changes. The default name is ghcrawl.dump; use - for stdin.
    """
    if file == "-":
        _restore_from_stdin(force)
        say("Restored the backup; `ghcrawl status` lists its crawls.")
        return
    path = usable_path(file, "restore")
    is_folder_writable = os.access(path.parent, os.W_OK)
    _restore_from_file(path, force, safety_copy_folder=path.parent if is_folder_writable else Path())
    say(f"Restored {path}; `ghcrawl status` lists its crawls.")


def _restore_from_stdin(force: bool) -> None:
    if sys.stdin.isatty():
        raise GhcrawlError("Send a backup to stdin, or name a FILE.")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "stdin")
        with path.open("wb") as received:
            shutil.copyfileobj(sys.stdin.buffer, received)
        _restore_from_file(path, force, safety_copy_folder=Path())


def _restore_from_file(path: Path, force: bool, safety_copy_folder: Path) -> None:
    """Load the backup. If `force` would lose crawls, they are first saved to a file in `safety_copy_folder`."""
    from ghcrawl_dagster.postgres.access import connect
    from ghcrawl_dagster.postgres.admin import backups

    with connect(settings_from(), clock()) as database:
        backups.restore(database, path, force, safety_copy_folder, say)
