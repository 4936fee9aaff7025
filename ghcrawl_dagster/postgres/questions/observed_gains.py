"""The gains that come from runs of observed counts: a watch list's stars, and every other metric.

A repository that was not read on the period's first or last day gets its gain between the nearest days on which it was.
So each gain comes with its own two days. A sum takes only the gains over about the same days as most of the others.
"""

from collections.abc import Sequence
from datetime import date
from functools import cached_property
from typing import NamedTuple

from ghcrawl_dagster.postgres.questions.gains import PERCENT_GAINED, SUM_GAINED_BEFORE, Gains, order_by_gain
from ghcrawl_dagster.values.stars.growth import GroupGain, Mover, Period


def join_observed_counts(runs: str) -> str:
    """Returns lateral joins for a query in which `member` is a repository.

    `runs` is a subquery of that repository's runs, with `first_day`, `last_day` and `count`. The joins give:

    - `at_end`, the last count on or before the period's last day;
    - `at_start`, the count before that one which is nearest to the period's first day;
    - `at_day_before`, the count exactly as far before `at_start` as that is before `at_end`;
    - `is_observed`, which says that the first two give a gain for at least a part of the period.
    """
    return f"""
        left join lateral (
            select least(last_day, :until) as day, count
            from {runs} runs
            where first_day <= :until
            order by first_day desc
            limit 1
        ) at_end on true
        left join lateral (
            select day, count
            from (
                (
                    select least(last_day, :since) as day, count
                    from {runs} runs
                    where first_day <= :since
                    order by first_day desc
                    limit 1
                )
                union all
                (select first_day, count from {runs} runs where first_day > :since order by first_day limit 1)
            ) on_either_side
            order by day < at_end.day desc, abs(day - :since), day
            limit 1
        ) at_start on true
        left join lateral (
            select count
            from {runs} runs
            where at_start.day - (at_end.day - at_start.day) between first_day and last_day
        ) at_day_before on true
        cross join lateral (
            select (at_start.day < at_end.day and at_end.day > :since) is true as is_observed
        ) observed
    """


class Coverage(NamedTuple):
    """The number of repositories whose gain has this source and period. The source is None if it is unknown."""

    source: str | None
    since: date
    until: date
    size: int

    @property
    def period(self) -> Period:
        return Period(self.since, self.until)


def _has_period_of(coverage: Sequence[Coverage]) -> str:
    """Returns an SQL test of a row of `moves`."""
    periods = ", ".join(f"daterange('{covered.since}', '{covered.until}')" for covered in coverage)
    return f"(daterange(since, until) = any(array[{periods}]::daterange[]))"


class ObservedGains(Gains):
    """`moves` has a row for every repository of the selection, whether or not its gain is known."""

    def members(self, limit: int | None, by_percent: bool = False) -> list[Mover]:
        """Returns the repositories by their gain, including those that gained nothing or whose gain is unknown."""
        movers = self._movers(self.selection, where="true", order_by=self._ranking(by_percent), limit=limit)
        return self._with_bursts(movers)

    @cached_property
    def coverage(self) -> list[Coverage]:
        """The repositories counted by the source and period of their gain, the commonest first."""
        sql = f"""
            {self._moves_cte}
            select case when gained is not null then source end as known_source, since, until, count(*) as size
            from moves
            where {self.selection.filter_sql}
            group by known_source, since, until
            order by size desc, known_source, since, until
        """
        rows = self._database.rows(sql, **self._parameters, **self.selection.filter_parameters)
        return list(map(Coverage._make, rows))

    @cached_property
    def unusual(self) -> list[Coverage]:
        """The known gains that are not over about the same days as most of them are."""
        return [covered for covered in self.coverage if covered.source and not covered.period.is_near(self._usual)]

    @cached_property
    def _usual(self) -> Period:
        """The commonest period of a known gain. In a tie, it is the one that is most nearly as long as was asked."""
        asked = Period(self.since, self.until)

        def preference(covered: Coverage) -> tuple[int, int]:
            return covered.size, -abs(covered.period.days - asked.days)

        known = [covered for covered in self.coverage if covered.source]
        return max(known, key=preference).period if known else asked

    @property
    def _is_comparable_sql(self) -> str:
        return f"not {_has_period_of(self.unusual)}"

    def _ranking(self, by_percent: bool) -> str:
        """A gain over much more time than the others would outrank them unfairly, so it comes after them."""
        longer = [covered for covered in self.unusual if covered.period.days > self._usual.days]
        return f"gained is null, {_has_period_of(longer)}, {super()._ranking(by_percent)}"

    def groups(self, limit: int | None, by_percent: bool = False) -> list[GroupGain]:
        """Returns the groups of the watch list by their gain, including those that gained nothing."""
        sql = f"""
            {self._moves_cte}
            select
                group_name, repositories, star_count, gained, {PERCENT_GAINED} as percent, since, until, source,
                gained_before, '{self.metric}' as metric, total, unknown
            from (
                select
                    group_name,
                    count(*) as repositories,
                    sum(star_count) as star_count,
                    sum(total)::bigint as total,
                    sum(gained)::bigint as gained,
                    {SUM_GAINED_BEFORE} as gained_before,
                    sum(start_count) filter (where gained is not null) as start_count,
                    coalesce(min(since) filter (where gained is not null), :since) as since,
                    coalesce(max(until) filter (where gained is not null), :until) as until,
                    string_agg(distinct source, ' and ' order by source) filter (where gained is not null) as source,
                    count(*) - count(gained) as unknown
                from {self._summable_moves_sql}
                join {self.selection.groups_sql} grouped using (database_id)
                group by group_name
            ) totals
            order by {order_by_gain(by_percent)}, lower(group_name collate "C")
            limit :limit
        """
        rows = self._database.rows(sql, limit=limit, **self._parameters, **self.selection.groups_parameters)
        return list(map(GroupGain._make, rows))
