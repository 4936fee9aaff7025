"""From settings to an open database."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace

from ghcrawl_dagster.clock import Clock
from ghcrawl_dagster.postgres.admin.private_server import private_server, revive
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.schema import migrate
from ghcrawl_dagster.settings import DatabaseAddress, Settings


@contextmanager
def open_database(settings: Settings, clock: Clock | None = None) -> Iterator[Database]:
    """Keeps the private server running meanwhile, if that is where the database is."""
    with ExitStack() as stack:
        if configured := settings.database:
            database = Database(configured, clock)
        else:
            server = stack.enter_context(private_server(settings.home))
            address = sibling(server, "ghcrawl_demo" if settings.demo else "ghcrawl")
            database = Database(address, clock, revive=lambda: revive(settings.home))
        migrate(stack.enter_context(closing(database)))
        yield database


def sibling(address: DatabaseAddress, name: str) -> DatabaseAddress:
    """Another database on the same server, created if need be."""
    with closing(Database(address)) as database:
        database.ensure_sibling(name)
    return replace(address, name=name)
