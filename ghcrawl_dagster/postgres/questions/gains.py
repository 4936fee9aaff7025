"""What the chosen rows gained between two days, by repository and by owner, however that is known."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from datetime import date

from ghcrawl_dagster.postgres.batches import array_literal
from ghcrawl_dagster.postgres.questions.selection import Selection, among
from ghcrawl_dagster.values import bursts
from ghcrawl_dagster.values.growth import Counts, Mover, OwnerGain

_PERCENT = "round(100.0 * gained / nullif(start_count, 0), 2)::float8 as percent"
# Growth from zero has no percentage, and is faster than any that has one.
_BY_PERCENT = "gained::numeric / nullif(start_count, 0) desc nulls first, gained desc"


class Gains(ABC):
    """`moves` declares a CTE of that name, with a row for each repository.

    Its columns are database_id, rank, star_count, start_count, gained, gained_at_least, since, until and source.
    """

    def __init__(self, chosen: Selection, since: date, until: date, moves: str, **parameters: object) -> None:
        self.chosen = chosen
        self.since = since
        self.until = until
        self._database = chosen.database
        self._moves = moves
        self._parameters = {"since": since, "until": until, **parameters}

    @abstractmethod
    def counts(self, movers: Collection[Mover], first: date) -> dict[int, Counts]:
        """From that day on, each from the source that its gain has."""

    def gainers(self, limit: int | None, by_percent: bool = False) -> list[Mover]:
        order = _BY_PERCENT if by_percent else "gained desc"
        return self._with_bursts(self._movers(self.chosen, "gained > 0", f"{order}, rank", limit))

    def owners(self, limit: int | None, by_percent: bool = False) -> list[OwnerGain]:
        """Sums from different sources are never added up, so an owner can have a row for each."""
        order = _BY_PERCENT if by_percent else "gained desc"
        known = "filter (where gained is not null)"
        # A full join, which is never planned as a nested loop; a test of `gained` in `where` would undo it.
        sql = f"""
            {self._moves} select owner, repositories, star_count, gained, {_PERCENT}, since, until, source from (
                select owner, source, count(gained) as repositories, sum(gained) as gained,
                    sum(star_count) {known} as star_count, sum(start_count) {known} as start_count,
                    min(since) {known} as since, max(until) {known} as until
                from moves full join (select database_id, owner from {self.chosen.everything} r) r using (database_id)
                where {self.chosen.condition} group by owner, source
            ) sums where gained > 0 order by {order}, lower(owner collate "C"), source limit :limit
        """
        rows = self._database.rows(sql, limit=limit, **self._parameters, **self.chosen.parameters)
        return list(map(OwnerGain._make, rows))

    def _movers(self, chosen: Selection, condition: str, order: str, limit: int | None) -> list[Mover]:
        """Their names, ranks and stars are those that `chosen` has."""
        sql = f"""
            {self._moves} select database_id, gained, {_PERCENT}, since, until, source, gained_at_least from moves
            where {condition} and {chosen.condition} order by {order} limit :limit
        """
        moves = self._database.rows(sql, limit=limit, **self._parameters, **chosen.parameters)
        sql = f"""
            select database_id, rank, owner, name, language, star_count, github_id from {chosen.everything} r
            where {among("ids")}
        """
        ids = array_literal(move[0] for move in moves)
        rows = {row[0]: row for row in self._database.rows(sql, ids=ids)}

        movers = []
        for database_id, gained, percent, since, until, source, gained_at_least in moves:
            _, rank, owner, name, language, stars, github_id = rows[database_id]
            ranked = (rank, owner, name, language, stars)
            movers.append(
                Mover._make(
                    (*ranked, gained, percent, github_id, database_id, since, until, source, None, gained_at_least)
                )
            )
        return movers

    def _with_bursts(self, movers: list[Mover]) -> list[Mover]:
        large = [mover for mover in movers if (mover.gained or 0) >= bursts.LEAST_STARS]
        earliest = min((mover.since for mover in large), default=self.since)
        counts = self.counts(large, date.fromordinal(max(earliest.toordinal() - bursts.USUAL_DAYS, 1)))
        return [
            mover._replace(burst=bursts.largest_burst(counts[mover.database_id], mover.since))
            if mover.database_id in counts
            else mover
            for mover in movers
        ]
