"""Work that gives up on a lock, and says who holds it."""

from collections.abc import Callable

from psycopg2 import errors
from sqlalchemy import Connection, text
from sqlalchemy.exc import DBAPIError

from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.postgres.connection import Database, Lock, Result
from ghcrawl_dagster.postgres.schema import VERSION_TABLE
from ghcrawl_dagster.postgres.tables import metadata

LOCK_WAIT_MS = 10_000
_HOLDERS = """
select pid, usename, application_name, min(relname) as table_name
from pg_locks join pg_stat_activity using (pid) left join pg_class on pg_class.oid = relation
where granted and pid <> pg_backend_pid() and datname = current_database()
    and (relname = any(:tables) and pg_table_is_visible(relation) or locktype = 'advisory' and classid = :schema_lock)
group by pid, usename, application_name, xact_start
order by xact_start
"""


class _LockedError(Exception):
    pass


def transact_unless_locked(database: Database, work: Callable[[Connection], Result]) -> Result:
    def limited(connection: Connection) -> Result:
        connection.execute(text(f"set local lock_timeout = {LOCK_WAIT_MS}"))
        try:
            return work(connection)
        except DBAPIError as error:
            if isinstance(error.orig, errors.LockNotAvailable):
                raise _LockedError from None
            raise

    try:
        return database.transact(limited)
    except _LockedError:
        raise _refusal(database) from None


def _refusal(database: Database) -> GhcrawlError:
    holders = database.rows(_HOLDERS, tables=[*metadata.tables, VERSION_TABLE], schema_lock=Lock.SCHEMA.value)
    named = [
        f"process {holder.pid} (user {holder.usename}, {holder.application_name or 'unnamed program'}) "
        f"on {holder.table_name or 'the schema'}"
        for holder in holders
    ]
    who = f" Locks are held by {one_line('; '.join(named))}." if named else ""
    return GhcrawlError(
        f"Nothing was changed, as another session kept a lock for over {LOCK_WAIT_MS / 1000:g} s.{who} "
        "Try again when its transaction has ended."
    )
