"""What a watch list gained, from its own observed counts or from past stars.

Observed counts win if the list read a repository on both days. Otherwise past stars are used, if they hold every day of
the period and the observed counts do not contradict them. Failing that, the gain is between the days that were read.
"""

from collections.abc import Collection
from datetime import date, timedelta
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from ghcrawl_dagster.postgres.batches import array_literal
from ghcrawl_dagster.postgres.questions.gains import Gains
from ghcrawl_dagster.postgres.questions.selection import Selection
from ghcrawl_dagster.values.growth import OBSERVED, PAST_STARS, Counts, Mover, Period
from ghcrawl_dagster.values.pacific_days import start_of_pacific_day

_RUNS = "list_observations where list_name = :list and database_id = w.database_id"
# The last reading up to the first day of the period or, if there is none, the first one after it.
_START = f"""
(select least(last_day, :since) as day, star_count from {_RUNS} and first_day <= :since order by first_day desc limit 1)
union all (select first_day, star_count from {_RUNS} and first_day > :since order by first_day limit 1)
order by day limit 1
"""
_END = f"""
select least(last_day, :until) as day, star_count from {_RUNS} and first_day <= :until order by first_day desc limit 1
"""
# The first count of the period that anyone observed, with GitHub's day of it.
_EARLIEST = """
select star_count, (observed_at at time zone 'America/Los_Angeles')::date as day from star_history
where database_id = w.database_id and observed_at::date >= :since and observed_in <= :synced_in
order by observed_in limit 1
"""
# While only the newest weeks have been read, all older stars count as given on the day before those.
_DAY_BEFORE_COVERED = "(covers_from at time zone 'America/Los_Angeles')::date - 1"
_PAST_STARS = f"""(
    select database_id, day, stars from star_arrivals
    union all
    select database_id, {_DAY_BEFORE_COVERED}, earlier_count from readings
    where part = 'past_stars' and covers_from is not null
) past_stars"""
# It has no row unless the ledger vouches for the period's last day.
_PAST = f"""
select sums.*, read_at >= :synced_at as is_later_than_count, greatest(gained / 10.0, 2) as tolerance
from readings, lateral (
    select coalesce(sum(stars) filter (where day <= :past_since), 0) as start_count,
        coalesce(sum(stars) filter (where day > :past_since and day <= :past_until), 0) as gained,
        coalesce(sum(stars) filter (where day <= :past_until + 1), 0) as left_of_last_count,
        coalesce(sum(stars) filter (where day <= first.day), 0) as left_of_first_count,
        coalesce(sum(stars) filter (where day <= earliest.day), 0) as left_of_earliest_count
    from {_PAST_STARS} where database_id = w.database_id
) sums
where database_id = w.database_id and part = 'past_stars' and read_at >= :past_ended_at and :past_since < :past_until
    and (covers_from is null or {_DAY_BEFORE_COVERED} <= :past_since)
"""
# Past stars know nothing of a star that was taken back. A few always are, but many would make a loss look like a gain.
_CONTRADICTIONS = {
    "they hold more than the list counted": "past.start_count + past.gained - w.star_count > tolerance",
    "they lack much of what the list counted": "is_later_than_count and w.star_count - left_of_last_count > tolerance",
    "many were lost since the list first read it": "is_observed and first.star_count - left_of_first_count > tolerance",
    "more were lost than gained": "earliest.star_count - left_of_earliest_count > greatest(past.gained, tolerance)",
}
_IS_CONTRADICTED = " or ".join(f"({condition}) is true" for condition in _CONTRADICTIONS.values())
_MOVES = f"""
with moves as materialized (
    select w.database_id, w.rank, w.star_count, null::integer as gained_at_least,
        case when uses_past_stars then '{PAST_STARS}' else '{OBSERVED}' end as source,
        case when uses_past_stars then :past_since when is_observed then first.day else :since end as since,
        case when uses_past_stars then :past_until when is_observed then last.day else :until end as until,
        case when uses_past_stars then past.start_count else first.star_count end::integer as start_count,
        case when uses_past_stars then past.gained
            when is_observed then last.star_count - first.star_count end::integer as gained
    from (select database_id, rank, star_count from list_results where list_name = :list) w
    left join lateral ({_START}) first on true
    left join lateral ({_END}) last on true
    left join lateral ({_EARLIEST}) earliest on true
    left join lateral ({_PAST}) past on true,
    lateral (select (first.day < last.day and last.day > :since) is true as is_observed) observed,
    lateral (
        select past.gained is not null and not ({_IS_CONTRADICTED})
            and not (is_observed and first.day = :since and last.day = :until) as uses_past_stars
    ) chosen
)"""
_ARRIVALS = f"""
with starts as materialized (
    select database_id, greatest(created_at::date - 1, :first, {_DAY_BEFORE_COVERED}) as start
    from repositories join readings using (database_id)
    where part = 'past_stars' and database_id = any(cast(:ids as bigint[]))
)
select database_id, start, later.days, later.stars,
    (select coalesce(sum(stars), 0) from {_PAST_STARS} where database_id = s.database_id and day <= start)
from starts s, lateral (
    select array_agg(day - start) as days, array_agg(stars) as stars from star_arrivals
    where database_id = s.database_id and day > start
) later
"""
_OBSERVED = """
select database_id, first_day + later, star_count from list_observations,
    generate_series(greatest(:first - first_day, 0), least(last_day, :until) - first_day) as later
where list_name = :list and database_id = any(cast(:ids as bigint[])) order by 2
"""


def _opened_and_ended(items: str, ended_at: str) -> str:
    return f"""(
        select array[
            count(*) filter (where created_at::date between :since and :until),
            count(*) filter (where state <> 'OPEN' and {ended_at}::date between :since and :until)
        ] from {items} where repository_id = r.github_id and gone_at is null
    )"""


_ACTIVITY = f"""
select database_id,
    {_opened_and_ended("issues", "closed_at")} || {_opened_and_ended("pull_requests", "merged_at")} as counts
from repositories r where database_id = any(cast(:ids as bigint[]))
"""


class GainGroup(NamedTuple):
    """How many gains have this source and period. A source of None stands for those that are not known."""

    source: str | None
    since: date
    until: date
    size: int


class WatchedGains(Gains):
    def __init__(self, chosen: Selection, observed: Period, past: Period) -> None:
        """`observed` is in UTC days. `past` is as long, and ends with the last day of GitHub's that had ended."""
        assert chosen.watch_list, "a crawl's gains are a comparison"
        self.watch_list = chosen.watch_list
        self.past = past
        parameters = {
            "list": self.watch_list.name,
            "synced_at": self.watch_list.synced_at,
            "synced_in": self.watch_list.synced_in,
            "past_since": past.since,
            "past_until": past.until,
            "past_ended_at": start_of_pacific_day(self.watch_list.synced_at),
        }
        super().__init__(chosen, observed.since, observed.until, _MOVES, **parameters)

    def members(self, limit: int) -> list[Mover]:
        """Gainers or not."""
        return self._with_bursts(self._movers(self.chosen, "true", "gained desc nulls last, rank", limit))

    @cached_property
    def groups(self) -> list[GainGroup]:
        """The largest first."""
        sql = f"""
            {self._moves} select case when gained is not null then source end, since, until, count(*) from moves
            where {self.chosen.condition} group by 1, 2, 3 order by 4 desc, 1, 2, 3
        """
        return list(map(GainGroup._make, self._database.rows(sql, **self._parameters, **self.chosen.parameters)))

    def activity(self, ids: Collection[int]) -> dict[int, list[int]]:
        """The stored issues that were opened and closed in the period, and the pull requests opened and merged."""
        rows = self._database.rows(_ACTIVITY, ids=array_literal(ids), **self._parameters)
        return {row.database_id: row.counts for row in rows}

    def counts(self, movers: Collection[Mover], first: date) -> dict[int, Counts]:
        found: dict[int, Counts] = {mover.database_id: {} for mover in movers}
        past_ids = array_literal(mover.database_id for mover in movers if mover.source == PAST_STARS)
        for database_id, start, days, arrived, before in self._database.rows(_ARRIVALS, ids=past_ids, first=first):
            later = dict(zip(days or (), arrived or (), strict=True))
            daily = (later.get(n, 0) for n in range(1, (self.past.until - start).days + 1))
            totals = enumerate(accumulate(daily, initial=before))
            found[database_id] = {start + timedelta(days=n): total for n, total in totals}

        observed_ids = array_literal(mover.database_id for mover in movers if mover.source == OBSERVED)
        observed = self._database.rows(_OBSERVED, ids=observed_ids, first=first, **self._parameters)
        for database_id, day, stars in observed:
            found[database_id][day] = stars
        return found
