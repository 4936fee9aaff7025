"""Opens the database that the settings name.

Without DATABASE_URL, that is a database on the private server, which then runs for as long as the database is open.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

from ghcrawl_dagster.clock import Clock
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.admin.private_server import has_data, private_server, revive
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.schema import migrate, require_utf8, stored_revision
from ghcrawl_dagster.settings.database import DatabaseAddress
from ghcrawl_dagster.settings.environment import Settings

PRIVATE_DATABASE = "ghcrawl"


class NoHistoryError(GhcrawlError):
    """The database has none of ghcrawl's tables, or there is no private server yet."""


@contextmanager
def open_database(settings: Settings, clock: Clock | None = None) -> Iterator[Database]:
    """Opens the database for a command that writes, and creates or migrates the tables."""
    with connect(settings, clock) as database:
        require_utf8(database)
        migrate(database)
        yield database


@contextmanager
def open_for_question(settings: Settings, clock: Clock | None = None) -> Iterator[Database]:
    """Opens the database for a command that only reads, and migrates the tables.

    If there are none, it creates nothing and raises NoHistoryError.
    """
    if lacks_private_server(settings):
        raise _no_history_error(settings)
    with open_for_sql(settings, clock) as database:
        if not database.transact(stored_revision):
            raise _no_history_error(settings)
        yield database


@contextmanager
def open_for_sql(settings: Settings, clock: Clock | None = None) -> Iterator[Database]:
    """Opens the database for a user's own SQL. ghcrawl's tables need not exist, and are migrated if they do."""
    with connect(settings, clock) as database:
        if database.transact(stored_revision):
            migrate(database)
        yield database


@contextmanager
def connect(settings: Settings, clock: Clock | None = None) -> Iterator[Database]:
    """Opens the database without migrating it. It creates the private server and an empty database if need be."""
    if settings.database:
        with closing(Database(settings.database, clock)) as database:
            yield database
        return
    home = settings.home
    name = "ghcrawl_demo" if settings.demo else PRIVATE_DATABASE
    with private_server(home) as server:
        with closing(Database(server, home=home)) as maintenance:
            maintenance.ensure_sibling(name)
        address = replace(server, name=name)
        with closing(Database(address, clock, revive=lambda: revive(home), home=home)) as database:
            yield database


def lacks_private_server(settings: Settings) -> bool:
    """Tells whether connecting would have to create the private server."""
    return not settings.database and not has_data(settings.home)


def sibling(address: DatabaseAddress, name: str) -> DatabaseAddress:
    """Returns the address of another database on the same server, and creates that database if need be."""
    with closing(Database(address)) as database:
        database.ensure_sibling(name)
    return replace(address, name=name)


def _no_history_error(settings: Settings) -> NoHistoryError:
    if settings.demo:
        return NoHistoryError("There is no made-up data yet. Run `ghcrawl demo` first.")
    place = f"the database {settings.database.name}" if settings.database else f"GHCRAWL_HOME, {settings.home}"
    return NoHistoryError(
        f"There is no crawl yet in {place}. Run `ghcrawl crawl` first, or `ghcrawl sync` for a watch list."
    )
