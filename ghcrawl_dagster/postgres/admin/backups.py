"""Backups in pg_dump's custom format. They hold ghcrawl's own tables and views, and nothing else."""

import subprocess
from contextlib import closing
from pathlib import Path

import psycopg2
from sqlalchemy import Connection, inspect, text

from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.files import replacing
from ghcrawl_dagster.postgres.admin import programs
from ghcrawl_dagster.postgres.admin.archives import read_tables
from ghcrawl_dagster.postgres.connection import Database, Lock, holders
from ghcrawl_dagster.postgres.schema import VERSION_TABLE, require_known, upgrade
from ghcrawl_dagster.postgres.tables import metadata
from ghcrawl_dagster.postgres.views import views

_LOCAL = "ghcrawl_references"  # paths that mean nothing on another machine


def backup(database: Database, path: Path) -> None:
    address = database.address
    source, environment = programs.connecting_to(address)
    tables = [f"--table={name}" for name in (*metadata.tables, *views.tables, VERSION_TABLE)]
    tables.append(f"--exclude-table-data={_LOCAL}")
    with replacing(path, "backup") as draft:
        done = subprocess.run(
            [_pg_dump(database), "--no-password", "--format=custom", "-EUTF8", f"--file={draft}", *tables, source],
            env=environment,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        if done.returncode:
            raise GhcrawlError(f"Nothing was saved, as pg_dump failed: {one_line(done.stderr, address.password)}")


def restore(database: Database, path: Path, overwrite: bool) -> None:
    """In one transaction: build the schema that the backup was made with, load its rows, and migrate them."""
    if not path.is_file():
        raise GhcrawlError(f"There is no backup at {path}.")
    pg_restore = _pg_restore()
    versions = {data.schema: data.read(100).strip() for data in read_tables(pg_restore, path, [VERSION_TABLE])}
    if not versions:
        raise GhcrawlError(f"{path} is not a backup made by `ghcrawl backup`.")
    if len(versions) > 1:
        raise GhcrawlError(f"{path} holds ghcrawl's tables in several schemas. Make one with `ghcrawl backup`.")
    schema, version = versions.popitem()
    revision = require_known(version.decode(errors="replace"), str(path))

    def replace(connection: Connection) -> None:
        _require_replaceable(connection, overwrite)
        connection.exec_driver_sql(f"drop view {', '.join(views.tables)}")
        connection.exec_driver_sql(f"drop table {VERSION_TABLE}, {', '.join(metadata.tables)}")
        other_tables = _table_names(connection)
        upgrade(connection, revision)
        # The backup's revision may have tables that today's code no longer declares, and migrations need their rows.
        backup_tables = sorted(_table_names(connection) - other_tables - {VERSION_TABLE})
        _load(connection, pg_restore, path, schema, backup_tables)
        upgrade(connection)

    database.transact(replace)
    database.execute(f"analyze {', '.join(metadata.tables)}")


def erase(database: Database) -> None:
    database.execute(f"truncate {', '.join(metadata.tables)} restart identity")


def _require_replaceable(connection: Connection, overwrite: bool) -> None:
    if connection.scalar(text(f"select exists {holders(Lock.CRAWL)} or exists {holders(Lock.SYNC)}")):
        raise GhcrawlError("A crawl or a sync is running in this database; restore when it has ended.")
    in_use = "select exists (select from repositories) or exists (select from crawls)"
    if not overwrite and connection.scalar(text(in_use)):
        raise GhcrawlError("The database already holds crawls. Pass --force to replace them with the backup.")


def _table_names(connection: Connection) -> set[str]:
    return set(inspect(connection).get_table_names())


def _load(connection: Connection, pg_restore: Path, path: Path, schema: str, tables: list[str]) -> None:
    # The tables come in any order, and a key is checked far sooner once than row by row.
    keys = connection.execute(
        text("""
            select conrelid::regclass::text, quote_ident(conname), pg_get_constraintdef(oid) from pg_constraint
            where contype = 'f' and conrelid::regclass::text = any(:tables)
        """),
        {"tables": tables},
    ).all()
    for table, name, _ in keys:
        connection.exec_driver_sql(f"alter table {table} drop constraint {name}")
    missing = set(tables) - {_LOCAL}
    with closing(connection.connection.cursor()) as cursor, closing(read_tables(pg_restore, path, tables)) as archive:
        for data in archive:
            if data.schema == schema and data.table in missing:
                missing.remove(data.table)
                try:
                    cursor.copy_expert(f"copy {data.table} ({data.columns}) from stdin", data)
                except (psycopg2.DataError, psycopg2.IntegrityError, psycopg2.ProgrammingError) as error:
                    raise GhcrawlError(f"Nothing was changed, as {path} is damaged: {one_line(error)}") from None
    if missing:
        raise GhcrawlError(f"Nothing was changed, as {path} lacks the table {min(missing)}.")
    for table, name, definition in keys:
        connection.exec_driver_sql(f"alter table {table} add constraint {name} {definition}")
    for table in tables:
        _continue_numbering(connection, table)


def _continue_numbering(connection: Connection, table: str) -> None:
    """Makes each serial column go on after the highest number that was loaded."""
    for column in inspect(connection).get_columns(table):
        if column.get("autoincrement"):
            name = column["name"]
            connection.exec_driver_sql(
                f"select setval(pg_get_serial_sequence('{table}', '{name}'), max({name})) from {table}"
            )


def _pg_dump(database: Database) -> Path:
    """The server's own version if it is there: a newer one writes what an older pg_restore cannot read."""
    major = int(database.value("show server_version_num")) // 10_000
    fitting = {version: folder for version, folder in programs.installed("pg_dump").items() if version >= major}
    if not fitting:
        what = f"The server is PostgreSQL {major}, and no pg_dump that new is installed"
        raise programs.missing(what, f"postgresql-client-{major}", f"postgresql@{major}")
    return fitting[min(fitting)] / "pg_dump"


def _pg_restore() -> Path:
    """The newest reads the most. It never connects, so the server's version does not matter."""
    if not (found := programs.installed("pg_restore")):
        raise programs.missing("pg_restore is missing", "postgresql-client", "postgresql@15")
    return found[max(found)] / "pg_restore"
