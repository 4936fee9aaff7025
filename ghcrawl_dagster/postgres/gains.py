"""What the chosen rows gained between two days, by repository and by owner, however that is known."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from datetime import date

from ghcrawl_dagster.postgres.batches import array_literal
from ghcrawl_dagster.postgres.selection import Selection, among
from ghcrawl_dagster.values import bursts
from ghcrawl_dagster.values.growth import Counts, Mover, OwnerGain

_PERCENT = "round(100.0 * gained / nullif(star_count - gained, 0), 2)::float8"


def _order(by_percent: bool) -> str:
    return "gained::numeric / nullif(star_count - gained, 0) desc nulls last" if by_percent else "gained desc"


class Gains(ABC):
    """`moves` declares a CTE of that name, with database_id, rank, star_count, gained, since and source."""

    def __init__(self, chosen: Selection, since: date, until: date, moves: str, **parameters: object) -> None:
        self.chosen, self.since, self.until = chosen, since, until
        self._database, self._moves = chosen.database, moves
        self._parameters = {"since": since, "until": until, **parameters}

    @abstractmethod
    def counts(self, movers: Collection[Mover], first: date) -> dict[int, Counts]:
        """From that day on, each from the source that its gain has."""

    def gainers(self, limit: int | None, by_percent: bool = False) -> list[Mover]:
        return self._with_bursts(self._movers(self.chosen, "gained > 0", f"{_order(by_percent)}, rank", limit))

    def owners(self, limit: int | None, by_percent: bool = False) -> list[OwnerGain]:
        """Sums from different sources are never added up, so an owner can have a row for each."""
        # A full join, which is never planned as a nested loop; a test of `gained` in `where` would undo it.
        sql = f"""
            {self._moves} select owner, repositories, star_count, gained, {_PERCENT}, since, :until, source from (
                select owner, source, count(gained) as repositories, sum(gained) as gained,
                    sum(star_count) filter (where gained is not null) as star_count,
                    min(since) filter (where gained is not null) as since
                from moves full join (select database_id, owner from {self.chosen.everything} r) r using (database_id)
                where {self.chosen.condition} group by owner, source
            ) sums where gained > 0 order by {_order(by_percent)}, lower(owner) collate "C", source limit :limit
        """
        rows = self._database.rows(sql, limit=limit, **self._parameters, **self.chosen.parameters)
        return list(map(OwnerGain._make, rows))

    def _movers(self, chosen: Selection, condition: str, order: str, limit: int | None) -> list[Mover]:
        """Their names, ranks and stars are those that `chosen` has."""
        sql = f"""
            {self._moves} select database_id, gained, {_PERCENT}, since, source from moves
            where {condition} and {chosen.condition} order by {order} limit :limit
        """
        moves = self._database.rows(sql, limit=limit, **self._parameters, **chosen.parameters)
        sql = f"""
            select database_id, rank, owner, name, language, star_count, github_id from {chosen.everything} r
            where {among("ids")}
        """
        rows = {row[0]: row for row in self._database.rows(sql, ids=array_literal([move[0] for move in moves]))}
        return [
            Mover._make((*row[1:6], gained, percent, row[6], database_id, since, self.until, source, None))
            for database_id, gained, percent, since, source in moves
            if (row := rows.get(database_id))
        ]

    def _with_bursts(self, movers: list[Mover]) -> list[Mover]:
        first = date.fromordinal(max(self.since.toordinal() - bursts.USUAL_DAYS, 1))
        counts = self.counts([mover for mover in movers if (mover.gained or 0) >= bursts.LEAST_STARS], first)
        return [
            mover._replace(burst=bursts.largest_burst(counts[mover.database_id], mover.since))
            if mover.database_id in counts
            else mover
            for mover in movers
        ]
