"""The views. They are made anew after every migration, so none appears in one."""

from typing import Any

from sqlalchemy import BigInteger, Column, Date, Integer, MetaData, Table, Text

from ghcrawl_dagster.postgres.crawl.own_readings import OWN_COLUMNS
from ghcrawl_dagster.postgres.tables.base import column
from ghcrawl_dagster.postgres.tables.repositories import EXPORTED
from ghcrawl_dagster.postgres.views import monthly
from ghcrawl_dagster.postgres.views.past_values import join_former_values, value_at

views = MetaData()
# The ranks that a finished crawl covers. One that ran out of repositories covers them all.
REACH = "case when exhausted and ranked < target then 2147483647 else target end"


def view(name: str, description: str, source: str, *columns: Column[Any]) -> Table:
    """`source` is what follows the select list."""
    selected = ", ".join(f"{each.info['sql']} as {each.name}" for each in columns)
    return Table(name, views, *columns, comment=description, info={"sql": f"select {selected} {source}"})


def shown(name: str, kind: Any, description: str, sql: str, **options: Any) -> Column[Any]:
    return column(name, kind, description, info={"sql": sql}, **options)


def _as_of_the_crawl(exported: Column[Any]) -> Column[Any]:
    name = exported.name
    sql = value_at(name, "c.finished_in")
    if name in ("database_id", "star_count"):
        sql = f"k.{name}"
    elif name in OWN_COLUMNS:
        sql = f"case when own.database_id is null then {sql} else own.{name} end"
    return shown(name, exported.type, str(exported.comment), sql, nullable=exported.nullable)


view(
    "crawl_ranks",
    "Internal: `rankings` with a row for each rank.",
    "from rankings k, unnest(k.database_ids, k.star_counts) with ordinality as e (database_id, star_count, place)",
    shown("crawl_id", Integer, "The crawl", "k.crawl_id"),
    shown("rank", Integer, "From 1", "(k.first_rank + e.place - 1)::integer"),
    shown("database_id", BigInteger, "The repository", "e.database_id"),
    shown("star_count", Integer, "Its stars", "e.star_count"),
)

# These are the export's columns too, and `rank` comes last. Their order is a promise that a test holds, so a column
# that is added to `repositories` must be listed after `rank`, here and in `list_results`.
crawl_results = view(
    "crawl_results",
    "Each finished crawl's top N, exactly as exported.",
    f"""
    from crawl_ranks k
    join crawls c on c.id = k.crawl_id
    join repositories r on r.database_id = k.database_id
    {join_former_values("c.finished_in")}
    left join crawl_readings own on own.crawl_id = k.crawl_id and own.database_id = k.database_id
    """,
    shown("crawl_id", Integer, "The crawl", "k.crawl_id", primary_key=True),
    *map(_as_of_the_crawl, EXPORTED),
    shown("rank", Integer, "The place in this crawl, from 1, with no ties", "k.rank", primary_key=True),
)
EXPORT_COLUMNS = list(crawl_results.c)[1:]


def _as_of_the_sync(exported: Column[Any]) -> Column[Any]:
    sql = "m.star_count" if exported.name == "star_count" else value_at(exported.name, "l.synced_in")
    return shown(exported.name, exported.type, str(exported.comment), sql, nullable=exported.nullable)


view(
    "list_results",
    "Internal: each list's members as its last sync read them, ranked within the list.",
    f"""
    from list_members m
    join watch_lists l on l.name = m.list_name
    join repositories r on r.database_id = m.database_id
    {join_former_values("l.synced_in")}
    """,
    shown("list_name", Text, "The list", "m.list_name"),
    *map(_as_of_the_sync, EXPORTED),
    shown(
        "rank",
        Integer,
        "The place in this list, from 1, with no ties",
        "row_number() over (partition by m.list_name order by m.star_count desc, r.created_at, r.database_id)::integer",
    ),
)


view(
    "monthly_activity",
    "Each repository's issues and pull requests by UTC month, without what is gone. A month with no event has no row.",
    monthly.grouped_events(monthly.STORED_BOTS),
    *(shown(*each, primary_key=True) for each in monthly.KEY_COLUMNS),
    *(shown(*each) for each in monthly.FIGURES),
)

view(
    "daily_crawls",
    "The crawl that stands for a query on a UTC day: the one that covers the most ranks, and of those the last.",
    f"""
    from (
        select distinct on (query, day) *, (finished_at at time zone 'UTC')::date as day from crawls
        where state = 'finished' order by query, day, {REACH} desc, finished_in desc
    ) c
    """,
    shown("query", Text, "The population; empty for all of GitHub", "c.query"),
    shown("day", Date, "The UTC day on which it finished", "c.day"),
    shown("crawl_id", Integer, "The crawl", "c.id"),
    shown("target", Integer, "Its N", "c.target"),
)

# Grouped and not joined: PostgreSQL misjudges the size of an unnest, and might compare every rank with every other.
view(
    "daily_gains",
    "Observed: each repository's change in stars between two neighbouring rows of `daily_crawls` that both rank it.",
    """
    from (
        select *, lag(crawl_id) over days as previous_id, lag(day) over days as previous_day
        from daily_crawls window days as (partition by query order by day)
    ) d, lateral (
        select database_id, max(star_count) filter (where crawl_id = d.crawl_id) as stars,
            max(star_count) filter (where crawl_id = d.previous_id) as previous_stars
        from crawl_ranks where crawl_id in (d.crawl_id, d.previous_id) group by database_id having count(*) = 2
    ) g left join repositories r using (database_id)
    """,
    shown("query", Text, "The population; empty for all of GitHub", "d.query"),
    shown("day", Date, "The UTC day", "d.day"),
    shown("previous_day", Date, "The last day before it that had a crawl", "d.previous_day"),
    shown("database_id", BigInteger, "The repository", "g.database_id"),
    shown("owner", Text, "Its present owner", "r.owner"),
    shown("name", Text, "Its present name", "r.name"),
    shown("star_count", Integer, "Its stars on the day", "g.stars"),
    shown("gained", Integer, "Since the previous day; negative for a loss", "g.stars - g.previous_stars"),
)
