"""Works out how many stars each member of a watch list gained in a period.

There are two sources. Observed counts are those that the list's own syncs read. Past stars are today's stargazers,
counted by the day on which they starred. Each member's gain comes from the first of these that applies:

1. The observed counts, if the list read the repository on both the first and the last day.
2. Past stars, if they cover the whole period and the observed counts do not contradict them.
3. The observed counts of the nearest days on which the list did read the repository. They may span more or less than
   the period, so each gain comes with its own two days.

Most of the SQL fragments are lateral subqueries of `_MOVES`, in which `member` is one member of the list.
"""

from collections.abc import Collection
from datetime import date, timedelta

from ghcrawl_dagster.postgres.questions import list_events
from ghcrawl_dagster.postgres.questions.observed_gains import ObservedGains, join_observed_counts
from ghcrawl_dagster.postgres.questions.selection import Selection
from ghcrawl_dagster.postgres.writing.batches import array_literal
from ghcrawl_dagster.values.stars.growth import OBSERVED, PAST_STARS, Counts, Event, Mover, Period
from ghcrawl_dagster.values.stars.pacific_days import start_of_pacific_day

_RUNS = """(
    select first_day, last_day, star_count as count
    from list_observations
    where list_name = :list and database_id = member.database_id
)"""

# Finds the first count in the period that any crawl or sync stored. Its day is in US Pacific time, as past stars are.
_EARLIEST_STORED_COUNT = """
select star_count, (observed_at at time zone 'America/Los_Angeles')::date as day
from star_history
where database_id = member.database_id and observed_at::date >= :since and observed_in <= :synced_in
order by observed_in
limit 1
"""

# While only the newest weeks are known, the ledger has the number of all older stars. They count as given on the last
# day that has not been read, so that every total from that day on is right. Stored days before it are out of date.
_LAST_UNREAD_DAY = "(covers_from at time zone 'America/Los_Angeles')::date - 1"
_ALL_PAST_STARS = f"""(
    select database_id, day, stars
    from star_arrivals
    join readings using (database_id)
    where part = 'past_stars' and (covers_from is null or day > {_LAST_UNREAD_DAY})
    union all
    select database_id, {_LAST_UNREAD_DAY}, earlier_count
    from readings
    where part = 'past_stars' and covers_from is not null
) all_past_stars"""

# The period before begins on this day.
_DAY_BEFORE = "(:past_since - (:past_until - :past_since))"

# Adds up the past stars. There is no row unless they reach back to the period's start, and were read after its last
# day had ended.
#
# Each `stars_by_*` is the total of past stars up to the day of an observed count. It is lower than that count by the
# stars that were removed since. `tolerance` is how far the two may differ: a tenth of the gain, and at least two stars.
# For example, if the list counted 1,000 at the start and the past stars reach only 900 by then, 100 were removed.
# The last sync ran on the Pacific day after the period, so `stars_by_last_sync` includes that day.
_PAST_STARS_TOTALS = f"""
select
    totals.*,
    case when covers_from is null or {_LAST_UNREAD_DAY} <= {_DAY_BEFORE} then stars_before end as gained_before,
    read_at >= :synced_at as is_as_new_as_sync,
    greatest(gained / 10.0, 2) as tolerance
from readings,
lateral (
    select
        coalesce(sum(stars) filter (where day <= :past_since), 0) as start_count,
        coalesce(sum(stars) filter (where day > :past_since and day <= :past_until), 0) as gained,
        coalesce(sum(stars) filter (where day > {_DAY_BEFORE} and day <= :past_since), 0) as stars_before,
        coalesce(sum(stars) filter (where day <= :past_until + 1), 0) as stars_by_last_sync,
        coalesce(sum(stars) filter (where day <= at_start.day), 0) as stars_by_start,
        coalesce(sum(stars) filter (where day <= earliest.day), 0) as stars_by_earliest
    from {_ALL_PAST_STARS}
    where database_id = member.database_id
) totals
where database_id = member.database_id
    and part = 'past_stars'
    and read_at >= :past_ended_at
    and :past_since < :past_until
    and (covers_from is null or {_LAST_UNREAD_DAY} <= :past_since)
"""

# Past stars leave out every star that was removed. A few always are, but many could make a loss look like a gain.
_CONTRADICTIONS = [
    # There are more past stars than the list's last sync counted.
    "past.start_count + past.gained - member.star_count > tolerance",
    # There are far fewer past stars than the list's last sync counted, though they were not read before it.
    "is_as_new_as_sync and member.star_count - stars_by_last_sync > tolerance",
    # Many of the stars that the list counted at the start of the period have been removed.
    "is_observed and at_start.count - stars_by_start > tolerance",
    # More stars are known to have been removed in the period than were given.
    "earliest.star_count - stars_by_earliest > greatest(past.gained, tolerance)",
]
_IS_CONTRADICTED = " or ".join(f"({condition}) is true" for condition in _CONTRADICTIONS)

# Declares the CTE `moves` that `Gains` needs.
_MOVES = f"""
with moves as materialized (
    select
        member.database_id,
        member.rank,
        member.star_count,
        member.star_count as total,
        null::integer as gained_at_least,
        case when uses_past_stars then '{PAST_STARS}' else '{OBSERVED}' end as source,
        case
            when uses_past_stars then :past_since
            when is_observed then at_start.day
            else :since
        end as since,
        case
            when uses_past_stars then :past_until
            when is_observed then at_end.day
            else :until
        end as until,
        case
            when uses_past_stars then past.start_count
            else at_start.count
        end::integer as start_count,
        case
            when uses_past_stars then past.gained
            when is_observed then at_end.count - at_start.count
        end::integer as gained,
        case
            when uses_past_stars then past.gained_before
            when is_observed and at_day_before.count is not null then at_start.count - at_day_before.count
            when is_observed_throughout and has_usable_past_stars then past.gained_before
        end::integer as gained_before
    from (select database_id, rank, star_count from list_results where list_name = :list) member
    {join_observed_counts(_RUNS)}
    left join lateral ({_EARLIEST_STORED_COUNT}) earliest on true
    left join lateral ({_PAST_STARS_TOTALS}) past on true,
    lateral (
        select
            is_observed and at_start.day = :since and at_end.day = :until as is_observed_throughout,
            past.gained is not null and not ({_IS_CONTRADICTED}) as has_usable_past_stars
    ) sources,
    lateral (select has_usable_past_stars and not is_observed_throughout as uses_past_stars) chosen_source
)"""

# Adding up the past stars takes time, so `_MOVES` runs only once. Later statements are given its rows as JSON.
_MOVES_FROM_JSON = """
with moves as (
    select *
    from json_to_recordset(:moves) as given (
        database_id bigint, rank integer, star_count integer, total integer, gained_at_least integer, source text,
        since date, until date, start_count integer, gained integer, gained_before integer
    )
)"""

# For each repository, returns the total of its past stars on a start day, and the stars of each later day that has any.
# The start day is `:first_day` or, for a younger repository, the day before it was created. It is never
# before the last day that has not been read.
_DAILY_PAST_STARS = f"""
with starts as materialized (
    select database_id, greatest(created_at::date - 1, :first_day, {_LAST_UNREAD_DAY}) as start_day
    from repositories
    join readings using (database_id)
    where part = 'past_stars' and database_id = any(cast(:ids as bigint[]))
)
select
    database_id,
    start_day,
    later.day_offsets,
    later.daily_stars,
    (
        select coalesce(sum(stars), 0)
        from {_ALL_PAST_STARS}
        where database_id = starts.database_id and day <= start_day
    ) as start_total
from starts,
lateral (
    select array_agg(day - start_day) as day_offsets, array_agg(stars) as daily_stars
    from star_arrivals
    where database_id = starts.database_id and day > start_day
) later
"""

# Expands each of the list's runs of days into a row for each day from `:first_day` to `:until`.
_DAILY_OBSERVED_COUNTS = """
select database_id, first_day + day_offset as day, star_count
from list_observations,
    generate_series(greatest(:first_day - first_day, 0), least(last_day, :until) - first_day) as day_offset
where list_name = :list and database_id = any(cast(:ids as bigint[]))
order by day
"""


def _opened_and_ended(item_table: str, end_column: str) -> str:
    """Returns a subquery for an array of two counts: the items that were opened, and that ended, in the period."""
    return f"""(
        select array[
            count(*) filter (where created_at::date between :since and :until),
            count(*) filter (where state <> 'OPEN' and {end_column}::date between :since and :until)
        ]
        from {item_table}
        where repository_id = repo.github_id and gone_at is null
    )"""


_ACTIVITY_COUNTS = f"""
select
    database_id,
    {_opened_and_ended("issues", "closed_at")} || {_opened_and_ended("pull_requests", "merged_at")} as counts
from repositories repo
where database_id = any(cast(:ids as bigint[]))
"""


class WatchedGains(ObservedGains):
    def __init__(self, selection: Selection, observed: Period, past: Period) -> None:
        """`observed` is the period in UTC days.

        `past` is the period for past stars, in US Pacific days. It is equally long, and ends with the last such day
        that had ended when the list was synced.
        """
        assert selection.watch_list, "a crawl's gains are a comparison"
        self.watch_list = selection.watch_list
        self.past = past
        parameters = {
            "list": self.watch_list.name,
            "synced_at": self.watch_list.synced_at,
            "synced_in": self.watch_list.synced_in,
            "past_since": past.since,
            "past_until": past.until,
            "past_ended_at": start_of_pacific_day(self.watch_list.synced_at),
        }
        sql = f"{_MOVES} select coalesce(json_agg(moves), '[]')::text from moves"
        moves = selection.database.value(sql, since=observed.since, until=observed.until, **parameters)
        super().__init__(selection, observed.since, observed.until, _MOVES_FROM_JSON, moves=moves, **parameters)

    def renamed_or_archived(self) -> list[Event]:
        changes = list_events.renamed_or_archived(self._database, self.watch_list, self.since)
        return self._events(changes, where="true")

    def activity(self, ids: Collection[int]) -> dict[int, list[int]]:
        """Returns four counts for the period, by id: issues opened and closed, and pull requests opened and merged."""
        rows = self._database.rows(_ACTIVITY_COUNTS, ids=array_literal(ids), **self._parameters)
        return {row.database_id: row.counts for row in rows}

    def counts(self, movers: Collection[Mover], first: date) -> dict[int, Counts]:
        past_stars_ids = [mover.database_id for mover in movers if mover.source == PAST_STARS]
        observed_ids = [mover.database_id for mover in movers if mover.source == OBSERVED]
        counts_by_id: dict[int, Counts] = {mover.database_id: {} for mover in movers}
        counts_by_id.update(self._past_stars_totals(past_stars_ids, first))
        counts_by_id.update(self._observed_counts(observed_ids, first))
        return counts_by_id

    def _past_stars_totals(self, ids: list[int], first_day: date) -> dict[int, Counts]:
        """Returns each repository's running total of past stars on every day up to the end of the period."""
        totals_by_id = {}
        for row in self._database.rows(_DAILY_PAST_STARS, ids=array_literal(ids), first_day=first_day):
            start_day = row.start_day
            stars_by_offset = dict(zip(row.day_offsets or (), row.daily_stars or (), strict=True))
            total = row.start_total
            totals_by_day = {start_day: total}
            last_offset = (self.past.until - start_day).days
            for offset in range(1, last_offset + 1):
                total += stars_by_offset.get(offset, 0)
                totals_by_day[start_day + timedelta(days=offset)] = total
            totals_by_id[row.database_id] = totals_by_day
        return totals_by_id

    def _observed_counts(self, ids: list[int], first_day: date) -> dict[int, Counts]:
        """Returns each repository's star count on the days on which the list read it."""
        counts_by_id: dict[int, Counts] = {database_id: {} for database_id in ids}
        rows = self._database.rows(
            _DAILY_OBSERVED_COUNTS, ids=array_literal(ids), first_day=first_day, **self._parameters
        )
        for database_id, day, star_count in rows:
            counts_by_id[database_id][day] = star_count
        return counts_by_id
