"""Stores repositories, and records the values that they replace in the history tables."""

from collections.abc import Sequence

from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.crawl.own_readings import KEEP_SUPERSEDED
from ghcrawl_dagster.postgres.ledger import record_gone
from ghcrawl_dagster.postgres.tables.repositories import VERSIONED_NAMES, repositories
from ghcrawl_dagster.postgres.writing.batches import Statement
from ghcrawl_dagster.postgres.writing.requests import NEXT_NUMBER
from ghcrawl_dagster.postgres.writing.upsert import NumberedRow, upsert_readings

_OLD_VALUES = ", ".join(f"old.{name}" for name in VERSIONED_NAMES)
_NEW_VALUES = ", ".join(f"changed.{name}" for name in VERSIONED_NAMES)

# These CTEs are added to the upsert, where they still see the old rows of `repositories`. The first records each new
# or changed star count. The second saves the old versioned values, which have held since the previous replacement or,
# if there was none, since the repository was first stored.
_RECORD_HISTORY = f"""
, recorded_stars as (
    insert into star_history (database_id, observed_at, observed_in, star_count)
    select database_id, :now, :commit, changed.star_count
    from changed
    left join repositories old using (database_id)
    where changed.star_count is distinct from old.star_count
), recorded_details as (
    insert into former_details (
        database_id, held_from, held_in, replaced_at, replaced_in, {", ".join(VERSIONED_NAMES)}
    )
    select
        database_id,
        coalesce(previous.replaced_at, old.crawled_at) as held_from,
        coalesce(previous.replaced_in, 0) as held_in,
        :now as replaced_at,
        :commit as replaced_in,
        {_OLD_VALUES}
    from changed
    join repositories old using (database_id)
    left join lateral (
        select replaced_at, replaced_in
        from former_details
        where database_id = old.database_id
        order by replaced_in desc
        limit 1
    ) previous on true
    where ({_NEW_VALUES}) is distinct from ({_OLD_VALUES})
)
"""


def save_repositories(rows: Sequence[NumberedRow], crawl_id: int | None = None) -> Statement:
    """Upserts the repositories and records their history. `crawl_id` is the crawl that read them, if a crawl did.

    Use it only once in a batch, since the history tables hold one version of a repository for each commit.
    """
    extra_ctes = _RECORD_HISTORY
    if crawl_id:
        extra_ctes += KEEP_SUPERSEDED
    statement = upsert_readings(repositories, rows, extra_ctes)
    return Statement(statement.sql, {**statement.parameters, "crawl": crawl_id})


def mark_gone(github_ids: Sequence[str]) -> list[Statement]:
    """Marks the repositories as deleted or private.

    This is recorded as a request too, so that an earlier request that commits late does not bring them back.
    """
    sql = f"""
        update repositories
        set gone_at = :now, changed_in = :commit
        where github_id = any(cast(:ids as text[])) and gone_at is null;

        insert into recent_requests (number, table_name, database_ids)
        select {NEXT_NUMBER}, 'repositories', array_agg(database_id)
        from repositories
        where github_id = any(cast(:ids as text[]))
        having count(*) > 0
    """
    return [Statement(sql, {"ids": list(github_ids)}), record_gone(github_ids)]


def stored_ids_by_name(database: Database, names: Sequence[str]) -> list[str]:
    """Returns the node ids of the repositories that have these names and are not gone.

    Each name is `owner/name` in lower case.
    """
    if not names:
        return []
    sql = """
        select github_id
        from repositories
        where lower(owner || '/' || name collate "C") in (select unnest(cast(:names as text[])))
            and gone_at is null
    """
    return [row.github_id for row in database.rows(sql, names=list(names))]
