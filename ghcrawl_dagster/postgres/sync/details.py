"""Stores details with their history, and builds the SQL that reads the details which were current at some time."""

from collections.abc import Collection, Sequence
from datetime import datetime

from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.tables.watch import DETAIL_COLUMNS, repository_details
from ghcrawl_dagster.postgres.writing.batches import Statement, array_literal
from ghcrawl_dagster.postgres.writing.upsert import NumberedRow, upsert_readings

_VALUES = ", ".join(column.name for column in DETAIL_COLUMNS)

_LATEST_DETAILS = f"""
select database_id, {_VALUES}, stored.read_at as first_read_at, ledger.read_at as last_read_at, stale_at
from repository_details stored
left join (select * from readings where part = 'details') ledger using (database_id)
"""

# This CTE is added to the upsert, where it still sees the old values and their last reading.
_KEEP_REPLACED = f"""
, kept as (
    insert into past_details (database_id, {_VALUES}, read_at, stale_at, replaced_at, replaced_in)
    select database_id, {_VALUES}, first_read_at, stale_at, :now, :commit
    from ({_LATEST_DETAILS}) old
    where database_id in (select database_id from changed)
)
"""


def save_details(rows: Sequence[NumberedRow]) -> Statement:
    """Upserts the details, and keeps the values that they replace. Use it before the ledger records the reading."""
    return upsert_readings(repository_details, rows, _KEEP_REPLACED)


def last_pushes(database: Database, ids: Collection[int], read_since: datetime) -> dict[int, datetime]:
    """Returns the time of each repository's last push, or of its creation, if its details were read since a time."""
    sql = f"""
        select database_id, coalesce(pushed_at, created_at) as pushed_at
        from ({_LATEST_DETAILS}) latest
        join repositories using (database_id)
        where last_read_at >= :read_since and database_id = any(cast(:ids as bigint[]))
    """
    rows = database.rows(sql, ids=array_literal(ids), read_since=read_since)
    return {row.database_id: row.pushed_at for row in rows}


def latest_details(current_at: datetime) -> str:
    """Returns a subquery of the details as last read, if they were not yet stale at this time."""
    return f"""(
        select database_id, {_VALUES}, last_read_at as details_read_at
        from ({_LATEST_DETAILS}) latest
        where stale_at > {_time(current_at)}
    )"""


def details_before(moment: datetime, current_at: datetime) -> str:
    """Returns a subquery of the details that were stored just before `moment`, if not stale at `current_at`.

    Only the first reading of each version is kept, so that is the time that the subquery gives.
    """
    return f"""(
        select database_id, {_VALUES}, read_at as details_read_at
        from (
            select distinct on (database_id) *
            from (
                select database_id, {_VALUES}, read_at, stale_at, replaced_in
                from past_details
                where replaced_at >= {_time(moment)}
                union all
                select database_id, {_VALUES}, first_read_at, stale_at, null
                from ({_LATEST_DETAILS}) latest
            ) versions
            order by database_id, replaced_in nulls last
        ) oldest_not_replaced
        where read_at < {_time(moment)} and stale_at > {_time(current_at)}
    )"""


def _time(moment: datetime) -> str:
    return f"to_timestamp({moment.timestamp():f})"
