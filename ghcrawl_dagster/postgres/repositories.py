"""Stores repositories, with the history of what they replace."""

from collections.abc import Sequence
from typing import Protocol

from ghcrawl_dagster.postgres.batches import Statement
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.crawl.own_readings import KEEP_SUPERSEDED
from ghcrawl_dagster.postgres.requests import NEXT_NUMBER
from ghcrawl_dagster.postgres.sync.ledger import record_gone
from ghcrawl_dagster.postgres.tables.repositories import KEPT, repositories
from ghcrawl_dagster.postgres.upsert import upsert_readings

_NAMES, _OLD, _NEW = (", ".join(f"{side}{each.name}" for each in KEPT) for side in ("", "old.", "changed."))
_HISTORY = f"""
, stars as (
    insert into star_history (database_id, observed_at, observed_in, star_count)
    select database_id, :now, :commit, changed.star_count from changed left join repositories old using (database_id)
    where changed.star_count is distinct from old.star_count
), details as (
    insert into former_details (database_id, held_from, held_in, replaced_at, replaced_in, {_NAMES})
    select database_id, coalesce(last.replaced_at, old.crawled_at), coalesce(last.replaced_in, 0), :now, :commit, {_OLD}
    from changed join repositories old using (database_id) left join lateral (
        select replaced_at, replaced_in from former_details
        where database_id = old.database_id order by replaced_in desc limit 1
    ) last on true
    where ({_NEW}) is distinct from ({_OLD})
)
"""


class NumberedRow(Protocol):
    """A model with the columns of `repositories`."""

    @property
    def request_number(self) -> int: ...


def save_repositories(rows: Sequence[NumberedRow], crawl_id: int | None = None) -> Statement:
    """Once in a batch, so that each commit holds one value of a repository. `crawl_id` is the crawl that read them."""
    request_numbers = [row.request_number for row in rows]
    also = _HISTORY + KEEP_SUPERSEDED if crawl_id else _HISTORY
    statement = upsert_readings(repositories, rows, request_numbers, also)
    return Statement(statement.sql, {**statement.parameters, "crawl": crawl_id})


def mark_gone(github_ids: Sequence[str]) -> list[Statement]:
    """It counts as a reading too, so that an earlier one that commits late does not bring them back."""
    sql = f"""
        update repositories set gone_at = :now where github_id = any(cast(:ids as text[])) and gone_at is null;
        insert into recent_requests (number, table_name, database_ids)
        select {NEXT_NUMBER}, 'repositories', array_agg(database_id) from repositories
        where github_id = any(cast(:ids as text[])) having count(*) > 0
    """
    return [Statement(sql, {"ids": list(github_ids)}), record_gone(github_ids)]


def stored_ids_by_name(database: Database, names: Sequence[str]) -> list[str]:
    """The node ids of the living repositories that were last known by these names, which are in small letters."""
    if not names:
        return []
    sql = """
        select github_id from repositories
        where lower(owner || '/' || name collate "C") in (select unnest(cast(:names as text[]))) and gone_at is null
    """
    return [github_id for (github_id,) in database.rows(sql, names=list(names))]
