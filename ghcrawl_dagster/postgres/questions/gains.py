"""Ranks what the chosen repositories gained between two days, by repository and by owner.

This is the part that `Comparison`, for the stars of two crawls, and `ObservedGains`, for the rest, have in common.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from copy import copy
from datetime import date
from typing import Self

from ghcrawl_dagster.postgres.connection import Database, Row
from ghcrawl_dagster.postgres.questions.selection import Selection, id_is_in
from ghcrawl_dagster.postgres.writing.batches import array_literal
from ghcrawl_dagster.values.metrics import STARS
from ghcrawl_dagster.values.stars import bursts
from ghcrawl_dagster.values.stars.growth import Counts, Event, Mover, OwnerGain

PERCENT_GAINED = "round(100.0 * gained / nullif(start_count, 0), 2)::float8"
# A sum for the period before is comparable only if it covers every repository whose gain is known.
SUM_GAINED_BEFORE = """
case when bool_and(gained_before is not null) filter (where gained is not null)
    then sum(gained_before) filter (where gained is not null)
end::bigint
"""


def order_by_gain(by_percent: bool) -> str:
    """Returns an `order by` list. Growth from zero has no percentage, and comes before all growth that has one."""
    if by_percent:
        return "gained > 0 desc nulls last, gained::numeric / nullif(start_count, 0) desc nulls first, gained desc"
    return "gained desc nulls last"


class Gains(ABC):
    """A subclass supplies `moves_cte`, a `with` clause that declares `moves` with a row for each repository.

    `moves` must have these columns:

    - `database_id`, `rank`, `star_count`, and `total`, which is its count in the metric;
    - `since` and `until`, the two days that the row compares, and `start_count`, its count on the first of them;
    - `gained`, which is null if it is not known, and `gained_at_least`, which may then hold a lower bound;
    - `gained_before`, its gain in the equally long period before, or null;
    - `source`, which says whether the gain comes from observed counts or from past stars.
    """

    metric = STARS

    def __init__(self, selection: Selection, since: date, until: date, moves_cte: str, **parameters: object) -> None:
        self.selection = selection
        self.since = since
        self.until = until
        self._database = selection.database
        self._moves_cte = moves_cte
        self._parameters = {"since": since, "until": until, **parameters}

    def read_through(self, database: Database) -> Self:
        """Returns the same gains on another connection, for a thread that queries them at the same time."""
        twin = copy(self)
        twin.selection = self.selection.read_through(database)
        twin._database = database
        return twin

    @abstractmethod
    def counts(self, movers: Collection[Mover], first: date) -> dict[int, Counts]:
        """Returns each repository's daily counts from the day `first` on, from the same source as its gain."""

    def gainers(self, limit: int | None, by_percent: bool = False) -> list[Mover]:
        movers = self._movers(self.selection, where="gained > 0", order_by=self._ranking(by_percent), limit=limit)
        return self._with_bursts(movers)

    def known_gains(self) -> Iterator[Row]:
        """Yields `database_id`, `gained` and `percent` for each repository whose gain is known, filtered or not."""
        sql = f"""
            {self._moves_cte}
            select database_id, gained, {PERCENT_GAINED} as percent from moves where gained is not null
        """
        return self._database.stream(sql, **self._parameters)

    def owners(self, limit: int | None, by_percent: bool = False) -> list[OwnerGain]:
        """Returns the owners that gained most. An owner has a row for each source, since sources are never added up."""
        order = order_by_gain(by_percent)
        # PostgreSQL never plans a full join as a nested loop. A test of `gained` in the inner `where` would let it
        # simplify the join, so the aggregates filter out the unknown gains instead.
        sql = f"""
            {self._moves_cte}
            select
                owner, repositories, star_count, gained, {PERCENT_GAINED} as percent, since, until, source,
                gained_before, '{self.metric}' as metric, total
            from (
                select
                    owner,
                    source,
                    count(gained) as repositories,
                    sum(gained)::bigint as gained,
                    {SUM_GAINED_BEFORE} as gained_before,
                    (sum(total) filter (where gained is not null))::bigint as total,
                    sum(star_count) filter (where gained is not null) as star_count,
                    sum(start_count) filter (where gained is not null) as start_count,
                    min(since) filter (where gained is not null) as since,
                    max(until) filter (where gained is not null) as until
                from {self._summable_moves_sql}
                full join (select database_id, owner from {self.selection.all_rows_sql} all_rows) owners
                    using (database_id)
                where {self.selection.filter_sql}
                group by owner, source
            ) totals
            where gained > 0
            order by {order}, lower(owner collate "C"), source
            limit :limit
        """
        rows = self._database.rows(sql, limit=limit, **self._parameters, **self.selection.filter_parameters)
        return list(map(OwnerGain._make, rows))

    @property
    def _is_comparable_sql(self) -> str:
        """A test that a row of `moves` covers about the same days as most of the others."""
        return "true"

    @property
    def _summable_moves_sql(self) -> str:
        """A subquery of `moves`, in which a gain over other days is unknown. A sum with it would hold for no period."""
        return f"""(
            select
                database_id, star_count, total, since, until, source, start_count, gained_before,
                case when {self._is_comparable_sql} then gained end as gained
            from moves
        ) moves"""

    def _ranking(self, by_percent: bool) -> str:
        """Returns the `order by` list for repositories."""
        return f"{order_by_gain(by_percent)}, rank"

    def _movers(self, selection: Selection, where: str, order_by: str, limit: int | None) -> list[Mover]:
        """Returns the rows of `moves` that match, each with the name, rank and stars that it has in `selection`."""
        moves_sql = f"""
            {self._moves_cte}
            select
                database_id, gained, {PERCENT_GAINED} as percent, since, until, source, gained_at_least, gained_before,
                total
            from moves
            where {where} and {selection.filter_sql}
            order by {order_by}
            limit :limit
        """
        moves = self._database.rows(moves_sql, limit=limit, **self._parameters, **selection.filter_parameters)

        repositories_sql = f"""
            select database_id, rank, owner, name, language, star_count, github_id
            from {selection.all_rows_sql} all_rows
            where {id_is_in(":ids")}
        """
        # There can be a million rows, and reading their columns by position is faster than by name.
        ids = array_literal(move[0] for move in moves)
        repository_by_id = {row[0]: row for row in self._database.rows(repositories_sql, ids=ids)}

        movers = []
        for database_id, gained, percent, since, until, source, gained_at_least, gained_before, total in moves:
            _, rank, owner, name, language, star_count, github_id = repository_by_id[database_id]
            mover = Mover(
                rank,
                owner,
                name,
                language,
                star_count,
                gained,
                percent,
                github_id,
                database_id,
                since,
                until,
                source,
                gained_at_least=gained_at_least,
                gained_before=gained_before,
                metric=self.metric,
                total=total,
            )
            movers.append(mover)
        return movers

    def _events(self, changes: Sequence[Row], where: str) -> list[Event]:
        """`changes` has `database_id`, `former_name` and `was_archived`. Those outside the selection are left out."""
        if not changes:
            return []
        change_by_id = {change.database_id: change for change in changes}
        is_changed = id_is_in(f"'{array_literal(change_by_id)}'")
        events = []
        for mover in self._movers(self.selection, where=f"{where} and {is_changed}", order_by="rank", limit=None):
            change = change_by_id[mover.database_id]
            events.append(Event(mover.database_id, mover.owner, mover.name, change.former_name, change.was_archived))
        return events

    def _with_bursts(self, movers: list[Mover]) -> list[Mover]:
        """Adds the day of its largest burst to each mover that gained enough stars to have one."""
        if self.metric != STARS:
            return movers
        large_gainers = [mover for mover in movers if (mover.gained or 0) >= bursts.LEAST_STARS]
        earliest_start = min((mover.since for mover in large_gainers), default=self.since)
        # A burst is measured against the days before it. They cannot reach back beyond the first date that Python has.
        first_ordinal = max(earliest_start.toordinal() - bursts.USUAL_DAYS, date.min.toordinal())
        counts_by_id = self.counts(large_gainers, date.fromordinal(first_ordinal))

        marked = []
        for mover in movers:
            if mover.database_id in counts_by_id:
                burst_day = bursts.largest_burst(counts_by_id[mover.database_id], mover.since)
                marked.append(mover._replace(burst=burst_day))
            else:
                marked.append(mover)
        return marked
