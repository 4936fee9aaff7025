"""Reads what happened to a watch list's repositories in a period: renames, archivings, deletions and releases.

If the list was synced on the period's first day, the period begins with that sync, so that two periods in a row leave
nothing out between them. Otherwise it begins when that day ends, as a gain does.
"""

from datetime import date

from ghcrawl_dagster.postgres.connection import Database, Row
from ghcrawl_dagster.postgres.questions.selection import Selection
from ghcrawl_dagster.values.lists import WatchList

_MAX_DAYS_READ_LATE = 31


def _start_of_period(column: str) -> str:
    """`column` is `started_at` for what GitHub dates, and `active_at` for what is dated by when it was noticed."""
    return f"""(
        select coalesce(min({column}), cast(:since as date) + interval '1 day')
        from syncs
        where list_name = :list and started_at::date = :since
    )"""


# The first values that were replaced in the period are those that held at its start.
_RENAMED_OR_ARCHIVED = f"""
select
    database_id,
    nullif(earlier.owner || '/' || earlier.name, later.owner || '/' || later.name) as former_name,
    later.is_archived and not earlier.is_archived as was_archived
from (
    select distinct on (database_id) *
    from former_details
    where replaced_at > {_start_of_period("active_at")} and replaced_in <= :synced_in
    order by database_id, replaced_in
) earlier
join (select * from list_results where list_name = :list) later using (database_id)
where (later.owner, later.name) <> (earlier.owner, earlier.name) or (later.is_archived and not earlier.is_archived)
"""

# A repository that had left the list before the period is no longer the list's concern.
_GONE = f"""
select database_id, owner, name
from repositories
where gone_at > {_start_of_period("active_at")}
    and database_id in (
        select database_id
        from list_observations
        where list_name = :list
            and last_day >= (
                select coalesce(max(least(last_day, :since)), :since)
                from list_observations
                where list_name = :list and first_day <= :since
            )
    )
order by star_count desc, database_id
"""


def renamed_or_archived(database: Database, watch_list: WatchList, since: date) -> list[Row]:
    """Returns `database_id`, `former_name` and `was_archived`."""
    return database.rows(_RENAMED_OR_ARCHIVED, list=watch_list.name, since=since, synced_in=watch_list.synced_in)


def gone(database: Database, watch_list: WatchList, since: date) -> list[Row]:
    """Returns `database_id`, `owner` and `name` of the members that were found deleted or private."""
    return database.rows(_GONE, list=watch_list.name, since=since)


def new_releases(members: Selection, since: date, stored_after: int | None) -> list[Row]:
    """Returns each repository's latest release of the period, with the `count` of all that it published then.

    With the commit `stored_after`, a release is new if it was stored after that, even if it was read too late for its
    own period. The old releases of a repository that was just added are still left out.
    """
    assert members.watch_list, "releases are read only for a watch list"
    is_new = f"published_at > {_start_of_period('started_at')}"
    if stored_after is not None:
        is_new = f"changed_in > {stored_after:d} and published_at > cast(:since as date) - {_MAX_DAYS_READ_LATE}"
    sql = f"""
        select *
        from (
            select distinct on (database_id)
                database_id, owner, name, rank, tag, is_prerelease,
                published_at::date as day,
                count(*) over (partition by database_id) as count
            from {members.all_rows_sql} members
            join releases on repository_id = members.github_id
            where gone_at is null and {is_new} and {members.filter_sql}
            order by database_id, published_at desc, tag desc
        ) latest
        order by rank
    """
    return members.database.rows(sql, list=members.watch_list.name, since=since, **members.filter_parameters)
