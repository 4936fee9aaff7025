"""`ghcrawl restore`."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import click

from ghcrawl_dagster.cli.commands.backup import file_argument
from ghcrawl_dagster.cli.common import clock, say, settings_from
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.files import usable_path


@click.command()
@file_argument
@click.option("--force", is_flag=True, help="Replace the database's crawls. Those that FILE lacks are saved first.")
def restore(file: str, force: bool) -> None:
    """Load a backup from FILE, all or nothing.

    The default name is ghcrawl.dump, and - is stdin.
    """
    if file != "-":
        path = usable_path(file, "restore")
        _load(path, force, copy_folder=path.parent if os.access(path.parent, os.W_OK) else Path())
    elif sys.stdin.isatty():
        raise GhcrawlError("Send a backup to stdin, or name a FILE.")
    else:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "stdin")
            with path.open("wb") as received:
                shutil.copyfileobj(sys.stdin.buffer, received)
            _load(path, force, copy_folder=Path())
    say(f"Restored {'the backup' if file == '-' else path}; `ghcrawl status` lists its crawls.")


def _load(path: Path, force: bool, copy_folder: Path) -> None:
    from ghcrawl_dagster.postgres.access import connect
    from ghcrawl_dagster.postgres.admin import backups

    with connect(settings_from(), clock()) as database:
        backups.restore(database, path, force, copy_folder, say)


COMMANDS = (restore,)
