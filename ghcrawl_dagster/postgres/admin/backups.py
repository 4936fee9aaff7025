"""Backups in pg_dump's custom format. They hold ghcrawl's own tables and views, and nothing else."""

import os
import re
import subprocess
from pathlib import Path

from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.files import replacing
from ghcrawl_dagster.postgres.admin import programs
from ghcrawl_dagster.postgres.connection import Database, Lock, holders, url_of
from ghcrawl_dagster.postgres.schema import VERSION_TABLE, VIEWS, migrate, require_known
from ghcrawl_dagster.postgres.tables import Base


def backup(database: Database, path: Path) -> None:
    tables = [f"--table={name}" for name in (*Base.metadata.tables, *VIEWS, VERSION_TABLE)]
    with replacing(path, "backup") as draft:
        _run(database, "pg_dump", "--format=custom", f"--file={draft}", _target(database), *tables)


def restore(database: Database, path: Path, overwrite: bool) -> None:
    """All or nothing."""
    if not path.is_file():
        raise GhcrawlError(f"There is no backup at {path}.")
    archive = str(path.resolve())
    printed = _run(database, "pg_restore", "--data-only", f"--table={VERSION_TABLE}", "--file=-", archive)
    if not (version := re.search(r"FROM stdin;\n(\w+)\n", printed)):
        raise GhcrawlError(f"{path} is not a backup made by `ghcrawl backup`.")
    require_known(version[1], str(path))
    if database.value(f"select exists {holders(Lock.CRAWL)}"):
        raise GhcrawlError("A crawl is running in this database; restore when it has ended.")
    if not overwrite and database.value("select exists (select from repositories) or exists (select from crawls)"):
        raise GhcrawlError("The database already holds crawls. Pass --force to replace them with the backup.")
    options = ("--clean", "--if-exists", "--single-transaction", "--no-owner", "--no-privileges")
    _run(database, "pg_restore", *options, _target(database), archive)
    migrate(database)
    database.execute(f"analyze {', '.join(Base.metadata.tables)}")


def erase(database: Database) -> None:
    database.execute(f"truncate {', '.join(Base.metadata.tables)} restart identity")


def _target(database: Database) -> str:
    """Without the password, which other users could read from the list of processes."""
    url = url_of(database.address)._replace(drivername="postgresql", password=None)
    return f"--dbname={url.render_as_string()}"


def _run(database: Database, program: str, *arguments: str) -> str:
    # The server's own version if it is there: newer programs can write what it, or a laptop, cannot read back.
    major = int(database.value("show server_version_num")) // 10_000
    fitting = {version: folder for version, folder in programs.installed(program).items() if version >= major}
    if not fitting:
        what = f"The server is PostgreSQL {major}, and no {program} that new is installed"
        raise programs.missing(what, f"postgresql-client-{major}", f"postgresql@{major}")
    password = database.address.password
    done = subprocess.run(
        [fitting[min(fitting)] / program, "--no-password", *arguments],
        env={**os.environ, "PGPASSWORD": password} if password else None,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    if done.returncode:
        raise GhcrawlError(f"Nothing was changed, as {program} failed: {one_line(done.stderr, password)}")
    return done.stdout
