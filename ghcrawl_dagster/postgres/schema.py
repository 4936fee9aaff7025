"""Brings a database to this program's schema."""

from pathlib import Path

from psycopg2 import errors
from sqlalchemy import Connection, text
from sqlalchemy.exc import DBAPIError

from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.postgres.connection import Database, Lock
from ghcrawl_dagster.postgres.tables import metadata
from ghcrawl_dagster.postgres.views.declarations import views

VERSION_TABLE = "ghcrawl_version"
_MIGRATIONS = Path(__file__).with_name("migrations")
_NO_ROOM = (
    errors.DuplicateTable,
    errors.DuplicateColumn,
    errors.DuplicateObject,
    errors.InsufficientPrivilege,
    errors.InvalidSchemaName,
)


def migrate(database: Database) -> None:
    if database.transact(stored_revision) != newest_revision():
        database.transact(upgrade)


def require_utf8(database: Database) -> None:
    """GitHub's text has every character. SQL_ASCII stores them all, but its jsonb refuses their escapes."""
    encoding = database.value("show server_encoding")
    if encoding != "UTF8":
        raise GhcrawlError(
            f"The database {database.address.name} has the encoding {encoding}, and GitHub's text needs UTF8. Nothing "
            "was changed. Run `create database NAME template template0 encoding 'UTF8' locale 'C'`, and name that one "
            f"in {database.address.setting}. To take a history along, run `ghcrawl backup` before and "
            "`ghcrawl restore` after."
        )


def newest_revision() -> str:
    return _revisions()[-1]


def require_known(revision: str, holder: str) -> str:
    if revision not in _revisions():
        raise GhcrawlError(
            f"{holder} has schema {one_line(revision)}, which is newer than this program's {newest_revision()}. "
            "Upgrade ghcrawl; nothing was changed."
        )
    return revision


def _revisions() -> list[str]:
    # From the file names, since importing Alembic would slow every question down.
    return sorted(path.name[:4] for path in (_MIGRATIONS / "versions").glob("[0-9]*.py"))


def stored_revision(connection: Connection) -> str | None:
    """None in a database that has none of ghcrawl's tables."""
    if not connection.scalar(text("select to_regclass(:table)"), {"table": VERSION_TABLE}):
        return None
    revision: str | None = connection.scalar(text(f"select version_num from {VERSION_TABLE}"))
    if revision:
        require_known(revision, "The database")
    return revision


def upgrade(connection: Connection, revision: str = "head") -> None:
    from alembic import command
    from alembic.config import Config

    connection.execute(text("select pg_advisory_xact_lock(:lock, 0)"), {"lock": Lock.SCHEMA.value})
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    is_upgrade = stored_revision(connection) is not None
    try:
        command.upgrade(config, revision)
    except DBAPIError as error:
        if not isinstance(error.orig, _NO_ROOM):
            raise
        way_forward = (
            "Give it a database of its own, or run `create schema ghcrawl` as its user and add "
            "`?options=-csearch_path=ghcrawl` to DATABASE_URL."
        )
        if is_upgrade:  # starting elsewhere would leave the history behind
            way_forward = "This release needs that name, or that right: rename the other table or column, or grant it."
        raise GhcrawlError(
            f"ghcrawl cannot make its tables here: {one_line(error.orig.diag.message_primary)}. Nothing was changed. "
            f"{way_forward}"
        ) from None
    if revision == "head":
        _describe(connection)


def _describe(connection: Connection) -> None:
    """Make the views, and store every description."""
    for view in views.tables.values():
        connection.execute(text(f"create or replace view {view.name} as {view.info['sql']}"))
    for kind, declared in (("table", metadata), ("view", views)):
        for table in declared.tables.values():
            comments = {f"{kind} {table.name}": table.comment}
            comments |= {f"column {table.name}.{column.name}": column.comment for column in table.c}
            sql = "; ".join(f"comment on {what} is %s" for what in comments)
            connection.exec_driver_sql(sql, tuple(comments.values()))
