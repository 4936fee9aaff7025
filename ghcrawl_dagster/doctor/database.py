"""Checks the database and PostgreSQL's programs. It only reads, and creates neither a server nor a database."""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import asdict, replace
from pathlib import Path

from ghcrawl_dagster.doctor.findings import Finding, HarmlessError, NotTriedError, run_check
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.access import PRIVATE_DATABASE, lacks_private_server
from ghcrawl_dagster.postgres.admin import programs
from ghcrawl_dagster.postgres.admin.private_server import private_server
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.schema import newest_revision, require_utf8, stored_revision
from ghcrawl_dagster.postgres.server import require_same_server, stored_endpoint
from ghcrawl_dagster.postgres.tables import metadata
from ghcrawl_dagster.postgres.token_state import learnt_paces
from ghcrawl_dagster.settings.database import DatabaseAddress
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.values.pace import LearntPace

_OLDEST_MAJOR = 15
# These user names are also words in the messages, so they are hidden only where PostgreSQL quotes them.
_COMMON_USERS = ("postgres", "ghcrawl")

_TAKEN_NAMES = """
select relname
from pg_class
where relname = any(:names) and relnamespace = (select oid from pg_namespace where nspname = current_schema())
order by relname
"""

# Says whether the user lacks a right that a run needs, on one of ghcrawl's tables or on a sequence that one owns.
_LACKS_A_RIGHT = """
with tables as (
    select to_regclass(name) as oid from unnest(cast(:names as text[])) name
)
select exists (
    select from tables, unnest(array['select', 'insert', 'update', 'delete']) privilege
    where not has_table_privilege(tables.oid, privilege)
) or exists (
    select from tables
    join pg_depend on refobjid = tables.oid and deptype = 'a'
    join pg_sequence on seqrelid = objid
    where not has_sequence_privilege(seqrelid, 'usage')
)
"""


class DatabaseChecks:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._address: DatabaseAddress | None = None
        self._database: Database | None = None
        self._is_yet_to_be_created = False
        self._major: int | None = None
        self._is_schema_known = False
        self._version: str | None = None
        self._revision: str | None = None
        self._pg_dump_major: int | None = None
        self._paces: list[LearntPace] = []

    def run(self) -> Iterator[Finding]:
        with ExitStack() as stack:
            findings = [run_check("Database", lambda: self._connect(stack)), run_check("Version", self._check_version)]
            # initdb gives a new private server what these checks look for.
            if not self._is_yet_to_be_created:
                findings += [
                    run_check("Encoding", self._check_encoding),
                    run_check("Session", self._check_session),
                    run_check("Schema", self._check_schema),
                    run_check("Rights", self._check_rights),
                    run_check("Stored data", self._check_stored_data),
                ]
            findings.append(run_check("Backups", self._check_pg_dump, is_required=False))
        for finding in findings:
            yield replace(finding, message=self._without_user(finding.message))

    def measurements(self) -> dict[str, object]:
        return {
            "version": self._version,
            "schema": self._revision,
            "pg_dump": self._pg_dump_major,
            "learnt_paces": [asdict(pace) for pace in self._paces],
        }

    def _without_user(self, message: str) -> str:
        """Hides the user's name, which PostgreSQL's errors repeat. `Database` has already hidden the password."""
        user = self._address.user if self._address else None
        if not user:
            return message
        if user in _COMMON_USERS:
            return message.replace(f'"{user}"', '"***"')
        return re.sub(rf"(?<!\w){re.escape(user)}(?!\w)", "***", message)

    def _connect(self, stack: ExitStack) -> str:
        self._address = self._settings.database
        if self._address:
            self._database = _open(stack, self._address)
            return f"Connected through {self._address.setting}."

        home = self._settings.home
        if lacks_private_server(self._settings):
            self._is_yet_to_be_created = True
            self._major, _ = programs.newest_server()
            _require_usable_home(home)
            return f"The first crawl will create a private server in {home}, with the initdb that is installed."

        server = stack.enter_context(private_server(home))
        database = _open(stack, server)
        # After only a demo there is no such database, and the server's own stands in for it.
        if database.value("select exists (select from pg_database where datname = :name)", name=PRIVATE_DATABASE):
            database = _open(stack, replace(server, name=PRIVATE_DATABASE))
        self._database = database
        return f"Connected to the private server in {home}."

    def _connected(self) -> Database:
        if not self._database:
            raise NotTriedError("It needs the database.")
        return self._database

    def _check_version(self) -> str:
        if self._major:
            self._version = str(self._major)
        else:
            database = self._connected()
            self._version = database.value("show server_version")
            self._major = int(database.value("show server_version_num")) // 10_000
        if self._major < _OLDEST_MAJOR:
            raise GhcrawlError(f"This is PostgreSQL {self._version}. Use version {_OLDEST_MAJOR} or later.")
        return f"PostgreSQL {self._version}."

    def _check_encoding(self) -> str:
        require_utf8(self._connected())
        return "UTF8."

    def _check_session(self) -> str:
        self._connected().require_own_session()
        return "The connection has a session of its own, which keeps locks."

    def _check_schema(self) -> str:
        database = self._connected()
        self._revision = database.transact(stored_revision)
        self._is_schema_known = True
        if self._revision == newest_revision():
            return f"Schema {self._revision} is up to date."
        if self._revision:
            return f"The next run will migrate schema {self._revision} to {newest_revision()}."

        taken_names = [row.relname for row in database.rows(_TAKEN_NAMES, names=list(metadata.tables))]
        if taken_names:
            raise GhcrawlError(
                f"Other tables have names that ghcrawl needs: {', '.join(taken_names)}. "
                "Give it a database or a schema of its own."
            )
        return "The first crawl will create the tables."

    def _check_rights(self) -> str:
        database = self._connected()
        if database.value("show transaction_read_only") == "on":
            raise GhcrawlError(f"The connection is read-only. Name a writable database in {database.address.setting}.")
        if self._revision and database.value(_LACKS_A_RIGHT, names=list(metadata.tables)):
            raise GhcrawlError("The user may not write to ghcrawl's tables. Connect as the user that owns them.")
        if database.value("select has_schema_privilege(current_schema(), 'create')"):
            return "The user may create tables."

        problem = "The user may not create tables. Grant it `create` on its schema, or give it a database of its own."
        if self._revision == newest_revision():
            raise HarmlessError(f"{problem} The next upgrade will need that.")
        raise GhcrawlError(problem)

    def _check_stored_data(self) -> str:
        database = self._connected()
        if not self._is_schema_known:
            raise NotTriedError("It needs a schema that this program knows.")
        if self._has_table("learnt_paces"):
            self._paces = list(learnt_paces(database).values())
        has_server = self._has_table("ghcrawl_server") and stored_endpoint(database)
        if not has_server or not database.value("select exists (select from repositories)"):
            return "The database is not tied to a GitHub server yet."
        require_same_server(database, self._settings.variables.text("GITHUB_GRAPHQL_URL"))
        return "The stored repositories are from this GitHub server."

    def _has_table(self, name: str) -> bool:
        """Says whether ghcrawl has this table here. An older schema lacks some."""
        if not self._revision:
            return False
        return bool(self._connected().value("select to_regclass(:name) is not null", name=name))

    def _check_pg_dump(self) -> str:
        if not self._major:
            raise NotTriedError("It needs the database's version.")
        self._pg_dump_major, _ = programs.pg_dump_for(self._major)
        return f"pg_dump {self._pg_dump_major} can back up this server."


def _open(stack: ExitStack, address: DatabaseAddress) -> Database:
    """Connects at once. A connection that is lost later is reported, and not waited for."""
    database = stack.enter_context(closing(Database(address, reconnect_s=0)))
    database.execute("select")
    return database


def _require_usable_home(home: Path) -> None:
    """Judges by the part of the path that exists whether a private server could be created there."""
    existing = [folder for folder in (home, *home.parents) if folder.exists()]
    nearest = existing[0]
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise GhcrawlError(f"GHCRAWL_HOME: cannot create a folder in {nearest}. Choose another.")
    if os.geteuid() != 0:
        return
    for folder in existing:
        status = folder.stat()
        is_open_to_others = status.st_mode & (stat.S_IXGRP | stat.S_IXOTH)
        if status.st_uid == 0 and not is_open_to_others:
            raise GhcrawlError(
                f"GHCRAWL_HOME: PostgreSQL does not run as root, and no other user can enter {folder}. "
                "Choose a folder such as /var/lib/ghcrawl."
            )
