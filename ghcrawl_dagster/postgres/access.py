"""From settings to an open database."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

from ghcrawl_dagster.clock import Clock
from ghcrawl_dagster.postgres.admin.private_server import private_server
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.schema import migrate
from ghcrawl_dagster.settings import DatabaseAddress, Settings


@contextmanager
def database_address(settings: Settings) -> Iterator[DatabaseAddress]:
    """Keeps the private server running meanwhile, if that is where the database is."""
    if configured := settings.database:
        yield configured
        return
    with private_server(settings.home) as server:
        yield sibling(server, "ghcrawl_demo" if settings.demo else "ghcrawl")


@contextmanager
def open_database(settings: Settings, clock: Clock | None = None) -> Iterator[Database]:
    with database_address(settings) as address, closing(Database(address, clock)) as database:
        migrate(database)
        yield database


def sibling(address: DatabaseAddress, name: str) -> DatabaseAddress:
    """Another database on the same server, created if need be."""
    Database(address).ensure_sibling(name)
    return replace(address, name=name)
