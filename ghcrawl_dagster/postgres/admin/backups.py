"""Saves and restores backups in pg_dump's custom format. Neither ever destroys the only copy of any data."""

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
_HOLDS_DATA = """
select exists (select from repositories) or exists (select from crawls) or exists (select from sample_draws)
"""


def backup(database: Database, path: Path) -> None:
    """Saves the database as it is, without migrating it. An existing file must be a backup of the same history."""
    database.require_own_session()  # pg_dump would leave a pooler's shared session with an empty search path.
    dump = transact_unless_locked(database, lambda connection: plan_dump(connection, database.address))
    with replacing(path, "backup", _OWNER_ONLY) as draft:
        _earlier_backup(path)  # This raises for a file that is not a backup, before the slow dump starts.
        dump.write(draft)
        new = Archive(draft)
        if new.revision != dump.revision:
            raise GhcrawlError("Nothing was saved, as another command migrated the database meanwhile. Try again.")
        # The file is read again, since another backup may have replaced it by now.
        old = _earlier_backup(path)
        if old:
            _require_same_history(database, old, new)
            _require_no_lost_tables_or_columns(database, old, new)


def restore(
    database: Database,
    path: Path,
    overwrite: bool,
    copy_folder: Path = Path(),
    tell: Callable[[str], None] = log.warning,
) -> None:
    """Replaces the database's rows with the backup's, in one transaction.

    If the database may hold data that the backup lacks, it is first saved in `copy_folder`. `tell` is called with
    each message for the user.
    """
    if not path.is_file():
        raise GhcrawlError(f"There is no backup at {path}.")
    archive = Archive(path)
    backup_lineage = lineage.of_archive(archive)
    require_utf8(database)
    database.require_own_session()
    if transact_unless_locked(database, stored_revision) != newest_revision():
        transact_unless_locked(database, upgrade)

    def replace(connection: Connection) -> list[str]:
        # This transaction is idle while pg_dump saves the copy, and the server must not end it for that.
        connection.execute(text("set local idle_in_transaction_session_timeout = 0"))
        _require_idle(connection)
        _keep_writers_out(connection)
        holds_data = connection.scalar(text(_HOLDS_DATA))
        if holds_data and not overwrite:
            raise GhcrawlError("The database already holds data. Pass --force to replace it with the backup.")
        notes = loading.stage(connection, archive)
        if holds_data and _may_hold_more_than(connection, backup_lineage):
            copy = _save_dated_copy(database, connection, copy_folder)
            tell(f"The database may hold data that {path} lacks, so it was first saved as {copy}")
        _lock_tables(connection, "access exclusive")
        _require_idle(connection)  # A crawl or a sync may have started meanwhile, and have read the old rows.
        return notes + loading.replace_rows(connection)

    for note in transact_unless_locked(database, replace):
        tell(note)


def is_held_by(database: Database, path: Path) -> bool:
    """Tells whether the database holds all the history that this backup does."""
    in_database = database.transact(lineage.of_database)
    in_file = lineage.of_archive(Archive(path))
    return in_database.includes(in_file)


def erase(database: Database) -> None:
    database.execute(f"truncate {', '.join(metadata.tables)} restart identity")


def _earlier_backup(path: Path) -> Archive | None:
    """Returns the backup that is at the path, and raises if another kind of file is there.

    An empty file, such as `mktemp` makes, counts as no file.
    """
    if not path.exists() or not path.stat().st_size:
        return None
    try:
        return Archive(path)
    except GhcrawlError as error:
        raise GhcrawlError(f"{error} A backup replaces only an older backup: name another file.") from None


def _require_same_history(database: Database, old: Archive, new: Archive) -> None:
    """Raises unless the new backup holds all the history that the old one does."""
    in_file = lineage.of_archive(old)
    in_database = lineage.of_archive(new)
    if in_database.includes(in_file):
        return
    if in_database.descends_from(in_file):
        shrunken_table = in_database.tables_smaller_than(in_file)[0]
        raise GhcrawlError(
            f"Nothing was saved, as {old.path} holds rows of {shrunken_table} that the "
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


def _require_no_lost_tables_or_columns(database: Database, old: Archive, new: Archive) -> None:
    """Raises if the old backup holds a table or a column of the user's that the new one lacks.

    That happens if the old file is a dump of a whole database, or if the user has since dropped a column.
    """
    ghcrawl_tables = transact_unless_locked(database, lambda connection: tables_of_revision(connection, old.revision))
    lost = []
    for table, columns in old.tables.items():
        if table in ghcrawl_tables:
            kept = {*ghcrawl_tables[table], *new.tables.get(table, {})}
            lost += [f"the column {table}.{name}" for name in columns if name not in kept]
        elif table != VERSION_TABLE:
            lost.append(f"the table {table}")
    if lost:
        raise GhcrawlError(
            f"Nothing was saved, as {old.path} holds {one_line(lost[0])}, which the new backup would lack. "
            "Move that file aside, or name another."
        )


def _require_idle(connection: Connection) -> None:
    is_running = " or ".join(f"exists {holders(lock)}" for lock in (Lock.POPULATION, Lock.CRAWL, Lock.SYNC))
    if connection.scalar(text(f"select {is_running}")):
        raise GhcrawlError("A crawl or a sync is running in this database; restore when it has ended.")


def _keep_writers_out(connection: Connection) -> None:
    """Blocks writers but not readers, since pg_dump may have to save a copy first.

    The restore's last step blocks readers too. That lock is tried out here, so that a reader who would be in its way
    fails the restore before the slow work.
    """
    with connection.begin_nested() as trial:
        _lock_tables(connection, "access exclusive")
        trial.rollback()
    _lock_tables(connection, "exclusive")


def _lock_tables(connection: Connection, mode: str) -> None:
    connection.execute(text(f"lock table {', '.join(metadata.tables)} in {mode} mode"))


def _may_hold_more_than(connection: Connection, backup_lineage: lineage.Lineage) -> bool:
    """Tells whether the database may hold data that the backup lacks."""
    # A user's changes to their own columns are not in ghcrawl's commits, so nothing shows whether a backup has them.
    if _has_user_columns(connection):
        return True
    in_database = lineage.of_database(connection)
    return not backup_lineage.includes(in_database) or backup_lineage.purged_counts != in_database.purged_counts


def _has_user_columns(connection: Connection) -> bool:
    for name, declared in metadata.tables.items():
        undeclared_columns = set(columns_of(connection, name)) - set(declared.c.keys())
        if undeclared_columns:
            return True
    return False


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
