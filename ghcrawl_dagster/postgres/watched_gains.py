"""What the watch list gained: from past stars where they are up to date, and otherwise from the counts of syncs."""

from collections.abc import Collection
from datetime import date, timedelta
from itertools import accumulate

from ghcrawl_dagster.postgres.batches import array_literal
from ghcrawl_dagster.postgres.connection import Row
from ghcrawl_dagster.postgres.gains import Gains
from ghcrawl_dagster.postgres.selection import Selection
from ghcrawl_dagster.values.growth import OBSERVED, PAST_STARS, Counts, Mover

_SYNC_DAYS = "(select distinct started_at::date as day from syncs where subject = 'list' and results <> '{}')"


def _observed_on(day: str) -> str:
    return f"""(
        select star_count from star_history where database_id = w.database_id and observed_at < {day} + 1
        order by observed_in desc limit 1
    )"""


# A sync that goes on from an interrupted one may have read some past stars on the day before.
_MOVES = f"""
with moves as materialized (
    select database_id, rank, star_count,
        case when is_filled then :since else first_day end as since,
        case when is_filled then '{PAST_STARS}' else '{OBSERVED}' end as source,
        case when is_filled then (
            select coalesce(sum(stars), 0) from star_arrivals
            where database_id = w.database_id and day > :since and day <= :until
        ) when first_day < :until then {_observed_on(":until")} - {_observed_on("first_day")} end::integer as gained
    from (
        select database_id, rank, star_count, (read_at::date >= :until - 1) is true as is_filled,
            greatest(watched_since::date, (select max(day) from {_SYNC_DAYS} d where day <= :since)) as first_day
        from WATCHED r left join star_backfills using (database_id)
    ) w
)"""
_ARRIVALS = """
with starts as materialized (
    select database_id, greatest(created_at::date - 1, :first) as start from repositories
    where database_id = any(cast(:ids as bigint[]))
)
select database_id, start, later.days, later.stars,
    (select coalesce(sum(stars), 0) from star_arrivals where database_id = s.database_id and day <= start)
from starts s, lateral (
    select array_agg(day - start) as days, array_agg(stars) as stars from star_arrivals
    where database_id = s.database_id and day > start
) later
"""
_OBSERVED = f"""
select database_id, day, {_observed_on("day")} from watched_repositories w, {_SYNC_DAYS} d
where database_id = any(cast(:ids as bigint[])) and day >= greatest(watched_since::date, :first) order by day
"""
_ITEMS = """(
    select array[
        count(*) filter (where created_at::date between :since + 1 and :until),
        count(*) filter (where state <> 'OPEN' and {1}::date between :since + 1 and :until)
    ] from {0} where repository_id = r.github_id and gone_at is null
)"""
_ACTIVITY = f"""
select database_id, is_whole,
    {_ITEMS.format("issues", "closed_at")} || {_ITEMS.format("pull_requests", "merged_at")} as counts
from repositories r join (
    select database_id, count(*) filter (
        where walk is null and problem is null and unread = 0 and glanced_at >= :until - 1
            and coalesce(covered_from <= :since + 1, counted is null) -- issues that are turned off have neither
    ) = 2 as is_whole
    from activity_bookmarks where database_id = any(cast(:ids as bigint[])) group by 1
) copies using (database_id)
"""


class WatchedGains(Gains):
    def __init__(self, chosen: Selection, since: date, until: date) -> None:
        super().__init__(chosen, since, until, _MOVES.replace("WATCHED", chosen.everything))

    def members(self, limit: int) -> list[Mover]:
        """Gainers or not."""
        return self._with_bursts(self._movers(self.chosen, "true", "gained desc nulls last, rank", limit))

    def sources(self) -> dict[str | None, int]:
        """How many gains come from each source. None counts those that are not known."""
        sql = f"""
            {self._moves} select case when gained is not null then source end, count(*) from moves
            where {self.chosen.condition} group by 1 order by 1 desc nulls last
        """
        return {row[0]: row[1] for row in self._database.rows(sql, **self._parameters, **self.chosen.parameters)}

    def activity(self, movers: Collection[Mover]) -> dict[int, Row]:
        """Of those whose activity is copied: `counts` of issues opened and closed, and of pull requests opened and
        merged, and whether the copy `is_whole` for these days.
        """
        rows = self._database.rows(_ACTIVITY, ids=array_literal([m.database_id for m in movers]), **self._parameters)
        return {row.database_id: row for row in rows}

    def counts(self, movers: Collection[Mover], first: date) -> dict[int, Counts]:
        ids = {
            source: array_literal([m.database_id for m in movers if m.source == source])
            for source in (OBSERVED, PAST_STARS)
        }
        found: dict[int, Counts] = {mover.database_id: {} for mover in movers}
        for database_id, start, days, arrived, before in self._database.rows(
            _ARRIVALS, ids=ids[PAST_STARS], first=first
        ):
            later = dict(zip(days or (), arrived or (), strict=True))
            daily = (later.get(n, 0) for n in range(1, (self.until - start).days + 1))
            totals = enumerate(accumulate(daily, initial=before))
            found[database_id] = {start + timedelta(days=n): total for n, total in totals}
        for database_id, day, stars in self._database.rows(_OBSERVED, ids=ids[OBSERVED], first=first):
            if stars is not None:
                found[database_id][day] = stars
        return found
