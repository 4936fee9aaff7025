"""Runs pg_dump on ghcrawl's own tables and views, whichever revision they have."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection, text

from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.postgres.admin import programs, waiting
from ghcrawl_dagster.postgres.admin.catalog import LOCAL_TABLE, tables_of_revision
from ghcrawl_dagster.postgres.schema import VERSION_TABLE, stored_revision
from ghcrawl_dagster.postgres.views.declarations import views
from ghcrawl_dagster.settings.database import DatabaseAddress

_EXISTING_VIEWS = """
select relname
from pg_class
where relkind = 'v' and relname = any(:names) and pg_table_is_visible(oid)
"""


@dataclass(frozen=True)
class Dump:
    """A pg_dump that is ready to run. `relations` are the tables and views that it saves."""

    pg_dump: Path
    address: DatabaseAddress
    revision: str
    relations: list[str]

    def write(self, file: Path) -> None:
        dsn, environment = programs.connecting_to(self.address)
        options = [
            "--no-password",
            "--format=custom",
            "--compress=1",  # The default level takes over twice as long, for a slightly smaller file.
            "--encoding=UTF8",
            "--strict-names",  # A backup that lacks a table could not be restored.
            f"--lock-wait-timeout={waiting.LOCK_WAIT_MS}",
            f"--exclude-table-data={LOCAL_TABLE}",
            *(f"--table={name}" for name in self.relations),
        ]
        command = [str(self.pg_dump), *options, f"--file={file}", dsn]
        result = subprocess.run(command, env=environment, capture_output=True, text=True, errors="replace", check=False)
        if result.returncode:
            cause = one_line(result.stderr, self.address.password)
            raise GhcrawlError(f"Nothing was saved, as pg_dump failed: {cause}")


def plan_dump(connection: Connection, address: DatabaseAddress) -> Dump:
    revision = stored_revision(connection)
    if not revision:
        raise GhcrawlError(
            f"There is nothing to back up: the database {address.name} has none of ghcrawl's tables. "
            f"Check {address.setting}."
        )
    tables = tables_of_revision(connection, revision)
    # pg_dump takes the same locks, but if it cannot get one it reports a misleading statement timeout.
    connection.execute(text(f"lock table {', '.join(tables)} in access share mode"))
    existing_views = connection.scalars(text(_EXISTING_VIEWS), {"names": list(views.tables)})
    return Dump(_find_pg_dump(connection), address, revision, [VERSION_TABLE, *tables, *existing_views])


def _find_pg_dump(connection: Connection) -> Path:
    version_number = int(connection.execute(text("show server_version_num")).scalar_one())
    server_major = version_number // 10_000  # For example, 150004 is version 15.4.
    _, pg_dump = programs.pg_dump_for(server_major)
    return pg_dump
