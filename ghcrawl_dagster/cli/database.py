"""Commands that look after the database."""

from pathlib import Path

import click

from ghcrawl_dagster.cli.common import say, settings_from

_file_argument = click.argument("file", type=click.Path(path_type=Path), default="ghcrawl.dump")


@click.command("setup-db")
def setup_db() -> None:
    """Create the schema, or bring it up to date."""
    from ghcrawl_dagster.postgres.access import open_database

    with open_database(settings_from()) as database:
        say(f"The schema in the database {database.address.name} is up to date.")


@click.command()
@_file_argument
def backup(file: Path) -> None:
    """Save all crawls and history to FILE.

    The file is in pg_dump's custom format. Its default name is ghcrawl.dump.
    """
    from ghcrawl_dagster.postgres.access import open_database
    from ghcrawl_dagster.postgres.admin import backups

    with open_database(settings_from()) as database:
        database.require_own_session()  # pg_dump empties its session's search path
        backups.backup(database, file)
    say(f"Saved {file} ({file.stat().st_size / 1e6:.1f} MB).")


@click.command()
@_file_argument
@click.option("--force", is_flag=True, help="Replace the crawls that the database already holds.")
def restore(file: Path, force: bool) -> None:
    """Load a backup from FILE, all or nothing."""
    from ghcrawl_dagster.postgres.access import open_database
    from ghcrawl_dagster.postgres.admin import backups

    with open_database(settings_from()) as database:
        backups.restore(database, file, force)
    say(f"Restored {file}; `ghcrawl status` lists its crawls.")


COMMANDS = (setup_db, backup, restore)
