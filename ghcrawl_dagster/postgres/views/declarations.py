"""Declares the views. They are created again after every migration, so no migration mentions one."""

from typing import Any

from sqlalchemy import ARRAY, BigInteger, Boolean, Column, Date, Integer, MetaData, Table, Text

from ghcrawl_dagster.postgres.crawl.own_readings import OWN_COLUMNS
from ghcrawl_dagster.postgres.tables.base import column
from ghcrawl_dagster.postgres.tables.repositories import EXPORTED
from ghcrawl_dagster.postgres.tables.samples import sample_draws
from ghcrawl_dagster.postgres.views import items, monthly
from ghcrawl_dagster.postgres.views.past_values import join_former_values, value_at

views = MetaData()

_LARGEST_INTEGER = 2**31 - 1
# A finished crawl's reach is how many ranks it covers: its target, or every rank if it ran out of repositories.
REACH = f"case when exhausted and ranked < target then {_LARGEST_INTEGER} else target end"


def _view(name: str, description: str, source: str, *columns: Column[Any]) -> Table:
    """Declares a view. `source` is the SQL that follows the select list."""
    select_list = ", ".join(f"{selected.info['sql']} as {selected.name}" for selected in columns)
    return Table(name, views, *columns, comment=description, info={"sql": f"select {select_list} {source}"})


def _view_column(name: str, sql_type: Any, description: str, sql: str, **options: Any) -> Column[Any]:
    return column(name, sql_type, description, info={"sql": sql}, **options)


def _view_column_like(original: Column[Any], sql: str) -> Column[Any]:
    return _view_column(original.name, original.type, str(original.comment), sql, nullable=original.nullable)


def _as_of_the_crawl(exported: Column[Any]) -> Column[Any]:
    """Returns the column of `crawl_results` that shows a column of `repositories` as the crawl read it."""
    name = exported.name
    stored_value = value_at(name, "crawls.finished_in")
    if name in ("database_id", "star_count"):
        sql = f"ranks.{name}"
    elif name in OWN_COLUMNS:
        sql = f"case when own.database_id is null then {stored_value} else own.{name} end"
    else:
        sql = stored_value
    return _view_column_like(exported, sql)


def _as_of_the_sync(exported: Column[Any]) -> Column[Any]:
    """Returns the column of `list_results` that shows a column of `repositories` as of the list's last sync."""
    if exported.name == "star_count":
        return _view_column_like(exported, "members.star_count")
    return _view_column_like(exported, value_at(exported.name, "lists.synced_in"))


_view(
    "crawl_ranks",
    "Internal: `rankings` with a row for each rank.",
    """
    from rankings,
        unnest(rankings.database_ids, rankings.star_counts) with ordinality as entry (database_id, star_count, place)
    """,
    _view_column("crawl_id", Integer, "The crawl", "rankings.crawl_id"),
    _view_column("rank", Integer, "The rank, from 1", "(rankings.first_rank + entry.place - 1)::integer"),
    _view_column("database_id", BigInteger, "The repository", "entry.database_id"),
    _view_column("star_count", Integer, "Its star count in that crawl", "entry.star_count"),
)

# These are the export's columns too, and `rank` comes last. Their order is a promise that a test holds, so a column
# that is added to `repositories` must be listed after `rank`, here and in `list_results`.
crawl_results = _view(
    "crawl_results",
    "Each finished crawl's top N, exactly as exported.",
    f"""
    from crawl_ranks ranks
    join crawls on crawls.id = ranks.crawl_id
    join repositories repo on repo.database_id = ranks.database_id
    {join_former_values("crawls.finished_in")}
    left join crawl_readings own on own.crawl_id = ranks.crawl_id and own.database_id = ranks.database_id
    """,
    _view_column("crawl_id", Integer, "The crawl", "ranks.crawl_id", primary_key=True),
    *map(_as_of_the_crawl, EXPORTED),
    _view_column("rank", Integer, "The rank by stars, from 1, with no ties", "ranks.rank", primary_key=True),
)
EXPORT_COLUMNS = [selected for selected in crawl_results.c if selected.name != "crawl_id"]

_RANK_IN_LIST = """
row_number() over (
    partition by members.list_name
    order by members.star_count desc, repo.created_at, repo.database_id
)::integer
"""
_view(
    "list_results",
    "Internal: each list's members as its last sync read them, ranked within the list.",
    f"""
    from list_members members
    join watch_lists lists on lists.name = members.list_name
    join repositories repo on repo.database_id = members.database_id
    {join_former_values("lists.synced_in")}
    """,
    _view_column("list_name", Text, "The list", "members.list_name"),
    *map(_as_of_the_sync, EXPORTED),
    _view_column("rank", Integer, "The rank in this list, from 1, with no ties", _RANK_IN_LIST),
)

_view(
    "member_entries",
    "Internal: the entries through which each repository is on a list, which are its own and its owner's.",
    """
    from (
        select list_name, database_id, entry, typed, groups, false as is_owners
        from list_members
        join repositories using (database_id)
        join watch_entries using (list_name, github_id)
        union all
        select members.list_name, database_id, entry, typed, groups, true
        from list_members members
        join watch_entries entries on entries.list_name = members.list_name and entry = owner_entry
    ) found
    """,
    _view_column("list_name", Text, "The list", "found.list_name"),
    _view_column("database_id", BigInteger, "The repository", "found.database_id"),
    _view_column("entry", Text, "The entry's key", "found.entry"),
    _view_column("typed", Text, "The entry as it was typed", "found.typed"),
    _view_column("groups", ARRAY(Text), "The entry's groups", "found.groups"),
    _view_column("is_owners", Boolean, "Whether the entry names the repository's owner", "found.is_owners"),
)

_view(
    "list_groups",
    "The repositories in each group of each list, as of the list's last sync.",
    """
    from (select distinct list_name, unnest(groups) as group_name, database_id from member_entries) grouped
    """,
    _view_column("list_name", Text, "The list's file name, without the folder and the suffix", "grouped.list_name"),
    _view_column("group_name", Text, "The group", "grouped.group_name"),
    _view_column("database_id", BigInteger, "The repository", "grouped.database_id"),
)

_view(
    "sample_results",
    "The repositories of each finished sample, with the values that were read when they were drawn.",
    """
    from sample_draws draws
    where outcome = 'passed' and sample_id in (select id from samples where finished_at is not null)
    """,
    *(
        _view_column(drawn.name, drawn.type, str(drawn.comment), f"draws.{drawn.name}", primary_key=drawn.primary_key)
        for drawn in sample_draws.c
        if drawn.name not in ("outcome", "changed_in")
    ),
)

activity_items = _view(
    "activity_items",
    "Each issue and pull request, answered or not, with when it was opened, first answered and closed. Rows that are "
    "gone from GitHub are left out.",
    items.source(items.STORED_BOTS),
    *(_view_column(*declared) for declared in items.columns(items.STORED_BOTS)),
)

_view(
    "monthly_activity",
    "Each repository's issues and pull requests by UTC month. Rows that are gone from GitHub are not counted, and a "
    "month with no event has no row.",
    monthly.grouped_events(items.STORED_BOTS),
    *(_view_column(*key, primary_key=True) for key in monthly.KEY_COLUMNS),
    *(_view_column(*figure) for figure in monthly.FIGURES),
)

_view(
    "daily_crawls",
    "One finished crawl for each query and UTC day: the one that covers the most ranks or, in a tie, the latest.",
    f"""
    from (
        select distinct on (query, day) *, (finished_at at time zone 'UTC')::date as day
        from crawls
        where state = 'finished'
        order by query, day, {REACH} desc, finished_in desc
    ) chosen
    """,
    _view_column("query", Text, "The normalized search query; empty for all of GitHub", "chosen.query"),
    _view_column("day", Date, "The UTC day on which the crawl finished", "chosen.day"),
    _view_column("crawl_id", Integer, "The crawl", "chosen.id"),
    _view_column("target", Integer, "N: how many repositories the crawl was to rank", "chosen.target"),
    _view_column("changed_in", Integer, "The commit that finished the crawl", "chosen.finished_in"),
)

# The ranks of the two crawls are paired by grouping, and not by a join. PostgreSQL misjudges the size of an unnest, so
# it might plan a join that compares every rank with every other.
_view(
    "daily_gains",
    "Each repository's observed change in stars from one row of `daily_crawls` to the next, if both crawls rank it. "
    "It has no rows across crawls that were pruned.",
    """
    from (
        select *, lag(crawl_id) over by_day as previous_id, lag(day) over by_day as previous_day
        from daily_crawls
        window by_day as (partition by query order by day)
    ) days,
    lateral (
        select
            database_id,
            max(star_count) filter (where crawl_id = days.crawl_id) as stars,
            max(star_count) filter (where crawl_id = days.previous_id) as previous_stars
        from crawl_ranks
        where crawl_id in (days.crawl_id, days.previous_id)
        group by database_id
        having count(*) = 2
    ) counts
    left join repositories repo using (database_id)
    where not exists (
        select from crawls
        where state = 'pruned'
            and query = days.query
            and (finished_at at time zone 'UTC')::date between days.previous_day + 1 and days.day - 1
    )
    """,
    _view_column("query", Text, "The normalized search query; empty for all of GitHub", "days.query"),
    _view_column("day", Date, "The UTC day", "days.day"),
    _view_column("previous_day", Date, "The last earlier day that had a crawl", "days.previous_day"),
    _view_column("database_id", BigInteger, "The repository", "counts.database_id"),
    _view_column("owner", Text, "Its current owner", "repo.owner"),
    _view_column("name", Text, "Its current name", "repo.name"),
    _view_column("star_count", Integer, "Its star count on `day`", "counts.stars"),
    _view_column(
        "gained",
        Integer,
        "Stars gained since `previous_day`; negative for a loss",
        "counts.stars - counts.previous_stars",
    ),
)
