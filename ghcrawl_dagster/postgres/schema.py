"""Creates and migrates the tables with Alembic, and then creates the views and stores the descriptions."""

from pathlib import Path

from psycopg2 import errors
from sqlalchemy import Connection, Table, text
from sqlalchemy.exc import DBAPIError

from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.postgres.connection import Database, Lock
from ghcrawl_dagster.postgres.tables import metadata
from ghcrawl_dagster.postgres.views.declarations import views

VERSION_TABLE = "ghcrawl_version"
_MIGRATIONS = Path(__file__).with_name("migrations")
_REVISION_DIGITS = 4
# With these errors, a name that ghcrawl needs is taken, or it has no schema in which it may create tables.
_CANNOT_CREATE_ERRORS = (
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
    """Raises unless the database's encoding is UTF8, since text from GitHub can hold any character.

    SQL_ASCII is refused too. It stores any bytes, but its jsonb rejects the escapes of characters beyond ASCII.
    """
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
    """Returns the revision, or raises if it is from a newer release. `holder` names the database or the backup."""
    if revision not in _revisions():
        raise GhcrawlError(
            f"{holder} has schema {one_line(revision)}, which is newer than this program's {newest_revision()}. "
            "Upgrade ghcrawl; nothing was changed."
        )
    return revision


def _revisions() -> list[str]:
    """Reads the revisions from the file names, since importing Alembic would slow down every command."""
    files = (_MIGRATIONS / "versions").glob("[0-9]*.py")
    return sorted(file.name[:_REVISION_DIGITS] for file in files)


def stored_revision(connection: Connection) -> str | None:
    """Returns the database's revision, or None if it has none of ghcrawl's tables."""
    if not connection.scalar(text("select to_regclass(:table)"), {"table": VERSION_TABLE}):
        return None
    revision: str | None = connection.scalar(text(f"select version_num from {VERSION_TABLE}"))
    if revision:
        require_known(revision, "The database")
    return revision


def upgrade(connection: Connection, revision: str = "head") -> None:
    """Runs the migrations up to the revision. Processes that start together take turns under a lock."""
    from alembic import command
    from alembic.config import Config

    connection.execute(text("select pg_advisory_xact_lock(:lock, 0)"), {"lock": Lock.SCHEMA.value})
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    has_tables = stored_revision(connection) is not None
    try:
        command.upgrade(config, revision)
    except DBAPIError as error:
        if not isinstance(error.orig, _CANNOT_CREATE_ERRORS):
            raise
        raise _cannot_create_error(one_line(error.orig.diag.message_primary), has_tables) from None
    if revision == "head":
        _create_views(connection)
        _store_descriptions(connection)


def _cannot_create_error(cause: str, has_tables: bool) -> GhcrawlError:
    if has_tables:
        # Moving to another database or schema would leave the history behind.
        advice = "This release needs that name, or that right: rename the other table or column, or grant it."
    else:
        advice = (
            "Give it a database of its own, or run `create schema ghcrawl` as its user and add "
            "`?options=-csearch_path=ghcrawl` to DATABASE_URL."
        )
    return GhcrawlError(f"ghcrawl cannot make its tables here: {cause}. Nothing was changed. {advice}")


def _create_views(connection: Connection) -> None:
    for view in views.tables.values():
        connection.execute(text(f"create or replace view {view.name} as {view.info['sql']}"))


def _store_descriptions(connection: Connection) -> None:
    for table in metadata.tables.values():
        _comment_on(connection, "table", table)
    for view in views.tables.values():
        _comment_on(connection, "view", view)


def _comment_on(connection: Connection, keyword: str, relation: Table) -> None:
    """Stores the descriptions of a table or a view and of its columns, in one round trip."""
    comment_by_target = {f"{keyword} {relation.name}": relation.comment}
    for column in relation.c:
        comment_by_target[f"column {relation.name}.{column.name}"] = column.comment
    sql = "; ".join(f"comment on {target} is %s" for target in comment_by_target)
    connection.exec_driver_sql(sql, tuple(comment_by_target.values()))
