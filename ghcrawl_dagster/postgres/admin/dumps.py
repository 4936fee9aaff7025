"""Runs pg_dump on ghcrawl's own tables and views, at whichever revision they are."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection, text

from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.postgres.admin import programs, waiting
from ghcrawl_dagster.postgres.admin.catalog import LOCAL_TABLE, tables_of_revision
from ghcrawl_dagster.postgres.schema import VERSION_TABLE, stored_revision
from ghcrawl_dagster.postgres.views.declarations import views
from ghcrawl_dagster.settings import DatabaseAddress

_VIEWS = "select relname from pg_class where relkind = 'v' and relname = any(:names) and pg_table_is_visible(oid)"


@dataclass(frozen=True)
class Dump:
    pg_dump: Path
    address: DatabaseAddress
    revision: str
    relations: list[str]

    def write(self, file: Path) -> None:
        source, environment = programs.connecting_to(self.address)
        options = [
            "--no-password",
            "--format=custom",
            "--encoding=UTF8",
            "--strict-names",  # A backup that lacks a table could not be restored.
            f"--lock-wait-timeout={waiting.LOCK_WAIT_MS}",
            f"--exclude-table-data={LOCAL_TABLE}",
            *(f"--table={name}" for name in self.relations),
        ]
        command = [str(self.pg_dump), *options, f"--file={file}", source]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, errors="replace", check=False)
        if done.returncode:
            raise GhcrawlError(f"Nothing was saved, as pg_dump failed: {one_line(done.stderr, self.address.password)}")


def plan_dump(connection: Connection, address: DatabaseAddress) -> Dump:
    revision = stored_revision(connection)
    if not revision:
        raise GhcrawlError(
            f"There is nothing to back up: the database {address.name} has none of ghcrawl's tables. "
            f"Check {address.setting}."
        )
    tables = tables_of_revision(connection, revision)
    # pg_dump takes the same locks, but calls one that it cannot get a statement timeout.
    connection.execute(text(f"lock table {', '.join(tables)} in access share mode"))
    present_views = connection.scalars(text(_VIEWS), {"names": list(views.tables)})
    return Dump(_pg_dump(connection), address, revision, [VERSION_TABLE, *tables, *present_views])


def _pg_dump(connection: Connection) -> Path:
    """The server's own version if it is there: a newer one writes what an older pg_restore cannot read."""
    major = int(connection.execute(text("show server_version_num")).scalar_one()) // 10_000
    fitting = {version: folder for version, folder in programs.installed("pg_dump").items() if version >= major}
    if not fitting:
        what = f"The server is PostgreSQL {major}, and no pg_dump that new is installed"
        raise programs.missing(what, f"postgresql-client-{major}", f"postgresql@{major}")
    return fitting[min(fitting)] / "pg_dump"
