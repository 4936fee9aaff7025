"""From settings to an open database. Each way keeps the private server running, if that is where the database is."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

from ghcrawl_dagster.clock import Clock
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.admin.private_server import has_data, private_server, revive
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.schema import migrate, require_utf8, stored_revision
from ghcrawl_dagster.settings import DatabaseAddress, Settings


class NoHistoryError(GhcrawlError):
    """The database has none of ghcrawl's tables, or there is no private server yet."""


@contextmanager
def open_database(settings: Settings, clock: Clock | None = None) -> Iterator[Database]:
    """For work that writes. It creates the tables, or migrates them."""
    with connect(settings, clock) as database:
        require_utf8(database)
        migrate(database)
        yield database


@contextmanager
def open_for_question(settings: Settings, clock: Clock | None = None) -> Iterator[Database]:
    """It migrates ghcrawl's tables. Where there are none, it creates nothing and raises NoHistoryError."""
    if lacks_private_server(settings):
        raise _no_history(settings)
    with open_for_sql(settings, clock) as database:
        if not database.transact(stored_revision):
            raise _no_history(settings)
        yield database


@contextmanager
def open_for_sql(settings: Settings, clock: Clock | None = None) -> Iterator[Database]:
    """For a user's own statements, which need none of ghcrawl's tables. It migrates them if they are there."""
    with connect(settings, clock) as database:
        if database.transact(stored_revision):
            migrate(database)
        yield database


@contextmanager
def connect(settings: Settings, clock: Clock | None = None) -> Iterator[Database]:
    """The database as it is. Only the private server, and an empty database on it, are created if need be."""
    if settings.database:
        with closing(Database(settings.database, clock)) as database:
            yield database
        return
    home = settings.home
    name = "ghcrawl_demo" if settings.demo else "ghcrawl"
    with private_server(home) as server:
        with closing(Database(server, home=home)) as maintenance:
            maintenance.ensure_sibling(name)
        with closing(Database(replace(server, name=name), clock, revive=lambda: revive(home), home=home)) as database:
            yield database


def lacks_private_server(settings: Settings) -> bool:
    """Whether connecting would have to create one."""
    return not settings.database and not has_data(settings.home)


def sibling(address: DatabaseAddress, name: str) -> DatabaseAddress:
    """Another database on the same server, created if need be."""
    with closing(Database(address)) as database:
        database.ensure_sibling(name)
    return replace(address, name=name)


def _no_history(settings: Settings) -> NoHistoryError:
    if settings.demo:
        return NoHistoryError("There is no made-up data yet. Run `ghcrawl demo` first.")
    place = f"the database {settings.database.name}" if settings.database else f"GHCRAWL_HOME, {settings.home}"
    return NoHistoryError(
        f"There is no crawl yet in {place}. Run `ghcrawl crawl` first, or `ghcrawl sync` for a watch list."
    )
