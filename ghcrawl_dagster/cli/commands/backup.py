"""`ghcrawl backup`."""

import shutil
import sys
import tempfile
from pathlib import Path

import click

from ghcrawl_dagster.cli.common import say, settings_from
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.files import usable_path

file_argument = click.argument("file", default="ghcrawl.dump")


@click.command()
@file_argument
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


COMMANDS = (backup,)
