"""The repositories that a part works on, each with its row in the ledger."""

from collections.abc import Iterator, Sequence

from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.ledger import readings_of
from ghcrawl_dagster.postgres.writing.batches import array_literal
from ghcrawl_dagster.values.readings import Reading
from ghcrawl_dagster.values.syncs import Member

# Those that were never read come first, and then those that were read longest ago, so that a sync that is always cut
# short still gets to each one in time. Among equals, the most starred come first.
_LEDGER_ROWS = """
select database_id, part, read_at, read_in_full_at, stale_at, is_complete, problem, covers_from, earlier_count, settings
from repositories
left join (select * from readings where part = :part) ledger using (database_id)
where database_id in (
    select database_id from crawl_ranks where crawl_id = :crawl
    union all
    select database_id from sync_members where sync_id = :sync
)
order by read_at::date nulls first, star_count desc, database_id
"""
_MEMBERS = """
select github_id, database_id, owner || '/' || name as name, star_count, created_at
from unnest(cast(:ids as bigint[])) with ordinality as wanted (database_id, place)
join repositories using (database_id)
order by place
"""


def ledger_rows(
    database: Database, part: str, sync_id: int, crawl_id: int | None
) -> Iterator[tuple[int, Reading | None]]:
    """Streams the numeric id and the reading of each of a sync's members, or of a crawl's top N."""
    for row in database.stream(_LEDGER_ROWS, part=part, sync=sync_id, crawl=crawl_id):
        yield row.database_id, Reading(**row._mapping) if row.part else None


def load_members(database: Database, part: str, database_ids: Sequence[int]) -> list[Member]:
    """Returns them in the order of the ids."""
    readings = readings_of(database, part, database_ids)
    rows = database.rows(_MEMBERS, ids=array_literal(database_ids))
    return [Member(**row._mapping, reading=readings.get(row.database_id)) for row in rows]
