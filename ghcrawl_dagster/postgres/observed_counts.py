"""Records and reads `observed_counts`, the history of every metric other than stars.

A count is taken from the part's own tables, in the commit that enters a complete reading in the ledger. So it never
comes from a reading that stopped halfway.
"""

from collections.abc import Collection, Sequence
from datetime import UTC, date

from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.writing.batches import Statement, array_literal
from ghcrawl_dagster.postgres.writing.deletions import delete_and_list
from ghcrawl_dagster.values import metrics
from ghcrawl_dagster.values.readings import USABLE_FOR, Reading
from ghcrawl_dagster.values.stars.growth import Counts

# In these subqueries, `repo` is a row of `repositories`.
_STORED_COUNT_BY_METRIC = {
    metrics.FORKS: "select fork_count from repository_details where database_id = repo.database_id",
    metrics.COMMITS: "select commit_count from repository_details where database_id = repo.database_id",
    metrics.CONTRIBUTORS: "select contributor_count from contributor_counts where database_id = repo.database_id",
    metrics.RELEASES: "select count(*) from releases where repository_id = repo.github_id and gone_at is null",
    # GitHub forgets a file's downloads when the file is replaced, so the files that are gone are added in too.
    metrics.DOWNLOADS: """
        select coalesce(sum(download_count), 0)
        from releases
        join release_assets on release_id = releases.github_id
        where repository_id = repo.github_id
    """,
}

_DAILY_COUNTS = """
select database_id, first_day + day_offset as day, count
from observed_counts,
    generate_series(greatest(:first_day - first_day, 0), least(last_day, :last_day) - first_day) as day_offset
where metric = :metric and database_id = any(cast(:ids as bigint[])) and count is not null
order by day
"""


def record_counts(part: str, readings: Sequence[Reading]) -> list[Statement]:
    """Records the part's metrics for these readings. The statements must follow those that store the part's rows."""
    day_by_id = {
        reading.database_id: reading.read_at.astimezone(UTC).date()
        for reading in readings
        if reading.is_complete and reading.read_at
    }
    parameters = {"ids": array_literal(day_by_id), "days": list(day_by_id.values())}
    return [
        Statement(_record_sql(metric), {"metric": metric, **parameters})
        for metric, reading_part in metrics.PART_BY_METRIC.items()
        if reading_part == part and day_by_id
    ]


def _record_sql(metric: str) -> str:
    """Returns four steps. A reading that is dated before the latest run, by a wrong clock, changes nothing.

    1. A day's last reading is the one that counts, so a run that began today with another count is deleted.
    2. A longer run with another count ends yesterday.
    3. The latest run is extended if it has the same count.
    4. Otherwise a new run begins.
    """
    readings = f"""(
        select database_id, day, ({_STORED_COUNT_BY_METRIC[metric]}) as count
        from unnest(cast(:ids as bigint[]), cast(:days as date[])) as given (database_id, day)
        join repositories repo using (database_id)
    ) reading"""
    is_its_run = "stored.metric = :metric and stored.database_id = reading.database_id"
    is_outdated = f"{is_its_run} and last_day = day and stored.count is distinct from reading.count"
    began_today = f"exists (select from {readings} where {is_outdated} and first_day = day)"
    return f"""
        {delete_and_list("observed_counts", began_today)};

        update observed_counts stored
        set last_day = day - 1, changed_in = :commit
        from {readings}
        where {is_outdated};

        update observed_counts stored
        set last_day = day, changed_in = :commit
        from {readings}
        where {is_its_run}
            and last_day < day
            and stored.count is not distinct from reading.count
            and first_day = (select max(first_day) from observed_counts stored where {is_its_run});

        insert into observed_counts (database_id, metric, first_day, last_day, count, changed_in)
        select database_id, :metric, day, day, count, :commit
        from {readings}
        where not exists (select from observed_counts stored where {is_its_run} and last_day >= day)
    """


def usable_counts(metric: str, day: date, is_past: bool) -> str:
    """Returns a subquery of each repository's latest count, unless that was too old to use on this day.

    With `is_past`, it is the latest count up to that day.
    """
    latest_day = day if is_past else date.max
    return f"""(
        select distinct on (database_id) database_id, last_day, count
        from observed_counts
        where metric = '{metric}' and first_day <= date '{latest_day}' and last_day > date '{day - USABLE_FOR}'
        order by database_id, first_day desc
    )"""


def daily_counts(
    database: Database, metric: str, ids: Collection[int], first_day: date = date.min, last_day: date = date.max
) -> dict[int, Counts]:
    """Returns each repository's count on the days on which it is known."""
    counts_by_id: dict[int, Counts] = {database_id: {} for database_id in ids}
    rows = database.rows(_DAILY_COUNTS, metric=metric, ids=array_literal(ids), first_day=first_day, last_day=last_day)
    for database_id, day, count in rows:
        counts_by_id[database_id][day] = count
    return counts_by_id
