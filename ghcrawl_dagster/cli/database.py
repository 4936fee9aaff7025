"""Commands that look after the database."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import click

from ghcrawl_dagster.cli.common import clock, say, settings_from
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.files import usable_path

_file_argument = click.argument("file", default="ghcrawl.dump")


@click.command("setup-db")
def setup_db() -> None:
    """Create the schema, or bring it up to date."""
    from ghcrawl_dagster.postgres.access import open_database

    with open_database(settings_from()) as database:
        say(f"The schema in the database {database.address.name} is up to date.")


@click.command()
@_file_argument
def backup(file: str) -> None:
    """Save all crawls and history to FILE.

    The file is in pg_dump's custom format. Its default name is ghcrawl.dump, and - is stdout. A file that exists is
    replaced only if it is an older backup of the same history.
    """
    if file != "-":
        path = usable_path(file, "backup")
        _save(path)
        say(f"Saved {path} ({path.stat().st_size / 1e6:.1f} MB).")
        return
    if sys.stdout.isatty():
        raise GhcrawlError("A backup is binary: send it to a pipe or a file, or name a FILE.")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "ghcrawl.dump")
        _save(path)
        _send(path)


def _save(path: Path) -> None:
    from ghcrawl_dagster.postgres.access import connect, lacks_private_server
    from ghcrawl_dagster.postgres.admin import backups

    settings = settings_from()
    if lacks_private_server(settings):
        raise GhcrawlError(
            f"There is nothing to back up: DATABASE_URL is not set, and GHCRAWL_HOME, {settings.home}, has no database."
        )
    with connect(settings) as database:
        backups.backup(database, path)


def _send(path: Path) -> None:
    """Part of a backup is worth nothing, so a reader that stops early is a failure."""
    try:
        # A buffer of its own is dropped with the error, where that of stdout would fail again as Python exits.
        with path.open("rb") as saved, open(sys.stdout.fileno(), "wb", closefd=False) as output:
            shutil.copyfileobj(saved, output)
    except OSError as error:
        raise GhcrawlError(f"The backup was not written whole: {error.strerror}.") from None


@click.command()
@_file_argument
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


COMMANDS = (setup_db, backup, restore)
