"""`ghcrawl setup-db`."""

import click

from ghcrawl_dagster.cli.common import say, settings_from


@click.command("setup-db")
def setup_db() -> None:
    """Create the database schema, or bring it up to date."""
    from ghcrawl_dagster.postgres.access import open_database

    with open_database(settings_from()) as database:
        say(f"The schema in the database {database.address.name} is up to date.")
