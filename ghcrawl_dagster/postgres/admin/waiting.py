"""Runs a transaction that waits only briefly for a lock, and then fails with an error that says who holds it."""

from collections.abc import Callable

from psycopg2 import errors
from sqlalchemy import Connection, text
from sqlalchemy.exc import DBAPIError

from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.postgres.connection import Database, Lock, Result
from ghcrawl_dagster.postgres.schema import VERSION_TABLE
from ghcrawl_dagster.postgres.tables import metadata

LOCK_WAIT_MS = 10_000
# Finds the other sessions that have locked one of ghcrawl's tables or are migrating, the oldest transaction first.
_LOCK_HOLDERS = """
select pid, usename, application_name, min(relname) as table_name
from pg_locks
join pg_stat_activity using (pid)
left join pg_class on pg_class.oid = relation
where granted
    and pid <> pg_backend_pid()
    and datname = current_database()
    and (
        (relname = any(:tables) and pg_table_is_visible(relation))
        or (locktype = 'advisory' and classid = :schema_lock)
    )
group by pid, usename, application_name, xact_start
order by xact_start
"""


class _LockedError(Exception):
    """Carries a lock timeout out of `Database.transact`, which would report it as a general database error."""


def transact_unless_locked(database: Database, work: Callable[[Connection], Result]) -> Result:
    def work_with_lock_timeout(connection: Connection) -> Result:
        connection.execute(text(f"set local lock_timeout = {LOCK_WAIT_MS}"))
        try:
            return work(connection)
        except DBAPIError as error:
            if isinstance(error.orig, errors.LockNotAvailable):
                raise _LockedError from None
            raise

    try:
        return database.transact(work_with_lock_timeout)
    except _LockedError:
        raise _locked_out_error(database) from None


def _locked_out_error(database: Database) -> GhcrawlError:
    holders = database.rows(_LOCK_HOLDERS, tables=[*metadata.tables, VERSION_TABLE], schema_lock=Lock.SCHEMA.value)
    descriptions = [
        f"process {holder.pid} (user {holder.usename}, {holder.application_name or 'unnamed program'}) "
        f"on {holder.table_name or 'the schema'}"
        for holder in holders
    ]
    held_by = f" Locks are held by {one_line('; '.join(descriptions))}." if descriptions else ""
    return GhcrawlError(
        f"Nothing was changed, as another session kept a lock for over {LOCK_WAIT_MS / 1000:g} s.{held_by} "
        "Try again when its transaction has ended."
    )
