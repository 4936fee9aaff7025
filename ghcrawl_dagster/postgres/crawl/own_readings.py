"""Builds SQL for the values that a crawl read itself, even if a sync or another crawl has stored newer ones since.

Usually those are the values that `repositories` held at the commit in which the crawl stored the repository. In two
cases they are saved in `crawl_readings` instead:

- A later request had already stored the repository, so the crawl's values never reached `repositories`.
- They were overwritten before the crawl finished.
"""

from ghcrawl_dagster.postgres.tables.repositories import VERSIONED_NAMES
from ghcrawl_dagster.postgres.views.past_values import join_former_values, value_at
from ghcrawl_dagster.postgres.writing.batches import Statement

OWN_COLUMNS = ["star_count", "updated_at", *VERSIONED_NAMES]
_INSERT_OWN_READINGS = f"insert into crawl_readings (crawl_id, database_id, {', '.join(OWN_COLUMNS)})"
_SUPERSEDED_VALUES = ", ".join(f"superseded.{name}" for name in VERSIONED_NAMES)

# This CTE is added to the upsert of `repositories`. It saves the rows that the upsert leaves out as `superseded`.
KEEP_SUPERSEDED = f"""
, saved_own_readings as (
    {_INSERT_OWN_READINGS}
    select :crawl, database_id, superseded.star_count, repo.updated_at, {_SUPERSEDED_VALUES}
    from superseded
    join repositories repo using (database_id)
    on conflict do nothing
)
"""


def own_counts(condition: str = "true") -> str:
    """Returns a subquery of `database_id`, `star_count` and `created_at` for each repository that `:crawl` read.

    `condition` filters the rows of `crawl_sightings`.
    """
    return f"""(
        select
            database_id,
            coalesce(own.star_count, {value_at("star_count", "seen.stored_in")}) as star_count,
            repo.created_at
        from {_seen_repositories(condition)}
        left join (select * from crawl_readings where crawl_id = :crawl) own using (database_id)
    )"""


def keep_overwritten(crawl_id: int) -> Statement:
    """Saves the crawl's own values of each repository that has changed since the crawl stored it.

    This belongs in the commit that finishes the crawl, whose result otherwise shows the values as of that commit.
    """
    own_values = ", ".join(value_at(name, "seen.stored_in") for name in OWN_COLUMNS)
    sql = f"""
        {_INSERT_OWN_READINGS}
        select :crawl, repo.database_id, {own_values}
        from {_seen_repositories("true")}
        {join_former_values("seen.stored_in")}
        where repo.changed_in > seen.stored_in
        on conflict do nothing
    """
    return Statement(sql, {"crawl": crawl_id})


def _seen_repositories(condition: str) -> str:
    """Joins each repository that `:crawl` read (`repo`) with the last commit in which it stored it (`seen`)."""
    return f"""
        (
            select database_id, max(stored_in) as stored_in
            from crawl_sightings, unnest(database_ids) as database_id
            where crawl_id = :crawl and {condition}
            group by database_id
        ) seen
        join repositories repo using (database_id)
    """
