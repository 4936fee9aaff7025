"""Backups in pg_dump's custom format. Neither saving nor restoring one destroys the only copy of anything."""

import logging
from collections.abc import Callable
from pathlib import Path

from sqlalchemy import Connection, text

from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.files import replacing
from ghcrawl_dagster.postgres.admin import lineage, loading
from ghcrawl_dagster.postgres.admin.archives import Archive
from ghcrawl_dagster.postgres.admin.catalog import columns_of, tables_of_revision
from ghcrawl_dagster.postgres.admin.dumps import plan_dump
from ghcrawl_dagster.postgres.admin.waiting import transact_unless_locked
from ghcrawl_dagster.postgres.connection import Database, Lock, holders
from ghcrawl_dagster.postgres.schema import VERSION_TABLE, newest_revision, require_utf8, stored_revision, upgrade
from ghcrawl_dagster.postgres.tables import metadata

log = logging.getLogger(__name__)

_OWNER_ONLY = 0o600


def backup(database: Database, path: Path) -> None:
    """Saves the database as it is, without migrating it. It replaces only an older backup of the same history."""
    database.require_own_session()  # pg_dump empties its session's search path.
    dump = transact_unless_locked(database, lambda connection: plan_dump(connection, database.address))
    with replacing(path, "backup", _OWNER_ONLY) as draft:
        _earlier_backup(path)  # Another kind of file is refused before the long part.
        dump.write(draft)
        new = Archive(draft)
        if new.revision != dump.revision:
            raise GhcrawlError("Nothing was saved, as another command migrated the database meanwhile. Try again.")
        # The file is read again, since another backup may have replaced it by now.
        if old := _earlier_backup(path):
            _require_same_history(database, old, new)
            _require_nothing_else(database, old, new)


def restore(
    database: Database,
    path: Path,
    overwrite: bool,
    copy_folder: Path = Path(),
    tell: Callable[[str], None] = log.warning,
) -> None:
    """Replaces the rows in one transaction. What would be lost is first saved in `copy_folder`, and named to `tell`."""
    if not path.is_file():
        raise GhcrawlError(f"There is no backup at {path}.")
    archive = Archive(path)
    saved = lineage.of_archive(archive)
    require_utf8(database)
    database.require_own_session()
    if transact_unless_locked(database, stored_revision) != newest_revision():
        transact_unless_locked(database, upgrade)

    def replace(connection: Connection) -> list[str]:
        connection.execute(text("set local idle_in_transaction_session_timeout = 0"))  # It is idle while pg_dump runs.
        _require_idle(connection)
        _keep_writers_out(connection)
        in_use = connection.scalar(text("select exists (select from repositories) or exists (select from crawls)"))
        if in_use and not overwrite:
            raise GhcrawlError("The database already holds crawls. Pass --force to replace them with the backup.")
        notes = loading.stage(connection, archive)
        if in_use and (_has_own_columns(connection) or not saved.includes(lineage.of_database(connection))):
            copy = _save_dated_copy(database, connection, copy_folder)
            tell(f"The database may hold data that {path} lacks, so it was first saved as {copy}")
        _lock_tables(connection, "access exclusive")
        _require_idle(connection)  # One may have started meanwhile, and have read what is about to go.
        return notes + loading.replace_rows(connection)

    for note in transact_unless_locked(database, replace):
        tell(note)


def is_held_by(database: Database, path: Path) -> bool:
    """Whether the database holds all the history of this backup."""
    return database.transact(lineage.of_database).includes(lineage.of_archive(Archive(path)))


def erase(database: Database) -> None:
    database.execute(f"truncate {', '.join(metadata.tables)} restart identity")


def _earlier_backup(path: Path) -> Archive | None:
    """An empty file, such as `mktemp` makes, has nothing to lose."""
    if not path.exists() or not path.stat().st_size:
        return None
    try:
        return Archive(path)
    except GhcrawlError as error:
        raise GhcrawlError(f"{error} A backup replaces only an older backup: name another file.") from None


def _require_same_history(database: Database, old: Archive, new: Archive) -> None:
    in_file = lineage.of_archive(old)
    in_database = lineage.of_archive(new)
    if in_database.includes(in_file):
        return
    if in_database.descends_from(in_file):
        raise GhcrawlError(
            f"Nothing was saved, as {old.path} holds rows of {in_database.tables_smaller_than(in_file)[0]} that the "
            "database has lost. Restore that file or, if you meant to delete them, name another."
        )
    if in_database.is_empty:
        reason = "holds a history, and the database is empty"
    elif in_file.includes(in_database):
        reason = "is newer than the database"
    else:
        reason = "holds another history than the database, or one that has diverged from it"
    raise GhcrawlError(
        f"Nothing was saved, as {old.path} {reason}. Check that {database.address.setting} leads to the right "
        f"database (it leads to {database.address.name}), or name another file."
    )


def _require_nothing_else(database: Database, old: Archive, new: Archive) -> None:
    """The file may be a dump of a whole database, or hold a column of the user's that has since been dropped."""
    ours = transact_unless_locked(database, lambda connection: tables_of_revision(connection, old.revision))
    lost = []
    for table, columns in old.tables.items():
        if table in ours:
            kept = {*ours[table], *new.tables.get(table, {})}
            lost += [f"the column {table}.{name}" for name in columns if name not in kept]
        elif table != VERSION_TABLE:
            lost.append(f"the table {table}")
    if lost:
        raise GhcrawlError(
            f"Nothing was saved, as {old.path} holds {one_line(lost[0])}, which the new backup would lack. "
            "Move that file aside, or name another."
        )


def _require_idle(connection: Connection) -> None:
    running = " or ".join(f"exists {holders(lock)}" for lock in (Lock.POPULATION, Lock.CRAWL, Lock.SYNC))
    if connection.scalar(text(f"select {running}")):
        raise GhcrawlError("A crawl or a sync is running in this database; restore when it has ended.")


def _keep_writers_out(connection: Connection) -> None:
    """Readers, pg_dump among them, may go on until the end. One that will then be in the way is found now."""
    with connection.begin_nested() as trial:
        _lock_tables(connection, "access exclusive")
        trial.rollback()
    _lock_tables(connection, "exclusive")


def _lock_tables(connection: Connection, mode: str) -> None:
    connection.execute(text(f"lock table {', '.join(metadata.tables)} in {mode} mode"))


def _has_own_columns(connection: Connection) -> bool:
    """A user's changes to those are no commits of ghcrawl's, so nothing tells whether a backup has them."""
    return any(set(columns_of(connection, name)) - set(table.c.keys()) for name, table in metadata.tables.items())


def _save_dated_copy(database: Database, connection: Connection, folder: Path) -> Path:
    stem = f"ghcrawl-before-restore-{database.clock.utcnow():%Y-%m-%d-%H%M%S}"
    path = folder.absolute() / f"{stem}.dump"
    number = 1
    while path.exists():
        number += 1
        path = path.with_name(f"{stem}-{number}.dump")
    try:
        with replacing(path, "restore", _OWNER_ONLY) as draft:
            plan_dump(connection, database.address).write(draft)
    except GhcrawlError as error:
        raise GhcrawlError(f"Nothing was changed, as the present data could not be saved first. {error}") from None
    return path
