"""`ghcrawl backup`."""

import shutil
import sys
import tempfile
from pathlib import Path

import click

from ghcrawl_dagster.cli.common import file_argument, say, settings_from
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.files import usable_path


@click.command()
@file_argument
def backup(file: str) -> None:
    """Save all crawls and their history to FILE.

    The file is in pg_dump's custom format. Its default name is ghcrawl.dump; use - for stdout. An existing file is
    replaced only if it is an older backup of the same history.
    """
    if file == "-":
        _save_to_stdout()
        return
    path = usable_path(file, "backup")
    _save_to_file(path)
    megabytes = path.stat().st_size / 1e6
    say(f"Saved {path} ({megabytes:.1f} MB).")


def _save_to_file(path: Path) -> None:
    from ghcrawl_dagster.postgres.access import connect, lacks_private_server
    from ghcrawl_dagster.postgres.admin import backups

    settings = settings_from()
    if lacks_private_server(settings):
        raise GhcrawlError(
            f"There is nothing to back up: DATABASE_URL is not set, and GHCRAWL_HOME, {settings.home}, has no database."
        )
    with connect(settings) as database:
        backups.backup(database, path)


def _save_to_stdout() -> None:
    if sys.stdout.isatty():
        raise GhcrawlError("A backup is binary: send it to a pipe or a file, or name a FILE.")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "ghcrawl.dump")
        _save_to_file(path)
        _copy_to_stdout(path)


def _copy_to_stdout(path: Path) -> None:
    """Copy the backup to stdout. Part of a backup is useless, so it is an error if the reader stops early."""
    try:
        # This opens stdout a second time, so that unwritten data is dropped after an error. Data that was left in
        # the buffer of sys.stdout would cause a second error when Python exits.
        with path.open("rb") as saved, open(sys.stdout.fileno(), "wb", closefd=False) as stdout:
            shutil.copyfileobj(saved, stdout)
    except OSError as error:
        raise GhcrawlError(f"The backup was not written whole: {error.strerror}.") from None
