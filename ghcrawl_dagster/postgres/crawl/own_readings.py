"""A crawl ranks what it read itself, whatever a sync or another crawl has stored since.

As a rule that is what `repositories` held at the commit that stored the reading. The exceptions are rows of
`crawl_readings`: a reading that came too late to be stored, and one that was overwritten before the crawl finished.
"""

from ghcrawl_dagster.postgres.batches import Statement
from ghcrawl_dagster.postgres.views.past_values import KEPT_NAMES, join_former_values, value_at

OWN_COLUMNS = ["star_count", "updated_at", *KEPT_NAMES]
_INSERT = f"insert into crawl_readings (crawl_id, database_id, {', '.join(OWN_COLUMNS)})"

# A further CTE for the upsert of `repositories`.
KEEP_SUPERSEDED = f"""
, own as (
    {_INSERT}
    select :crawl, database_id, s.star_count, r.updated_at, {", ".join(f"s.{name}" for name in KEPT_NAMES)}
    from superseded s join repositories r using (database_id)
    on conflict do nothing
)
"""


def _members(condition: str) -> str:
    return f"""
        (
            select database_id, max(stored_in) as stored_in from crawl_sightings, unnest(database_ids) as database_id
            where crawl_id = :crawl and {condition} group by database_id
        ) s join repositories r using (database_id)
    """


def own_counts(condition: str = "true") -> str:
    """A subquery of the `database_id`, `star_count` and `created_at` that were read in some of `:crawl`'s sightings."""
    return f"""(
        select database_id, coalesce(own.star_count, {value_at("star_count", "s.stored_in")}) as star_count,
            r.created_at
        from {_members(condition)}
        left join (select * from crawl_readings where crawl_id = :crawl) own using (database_id)
    )"""


def keep_overwritten(crawl_id: int) -> Statement:
    """For the commit that finishes the crawl, whose result otherwise has the values stored by then."""
    values = ", ".join(value_at(name, "s.stored_in") for name in OWN_COLUMNS)
    sql = f"""
        {_INSERT}
        select :crawl, r.database_id, {values} from {_members("true")} {join_former_values("s.stored_in")}
        where r.updated_in > s.stored_in
        on conflict do nothing
    """
    return Statement(sql, {"crawl": crawl_id})
