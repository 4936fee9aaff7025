"""Loads the curves that a chart shows: of named repositories, or of the largest ones in a crawl or a watch list."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.ledger import readings_of
from ghcrawl_dagster.postgres.observed_counts import daily_counts
from ghcrawl_dagster.postgres.questions.histories import HistoryStore
from ghcrawl_dagster.postgres.questions.selection import Selection
from ghcrawl_dagster.report import basis_of
from ghcrawl_dagster.report.basis import Basis
from ghcrawl_dagster.report.pictures import curves
from ghcrawl_dagster.report.pictures.curves import Curve
from ghcrawl_dagster.values.metrics import PART_BY_METRIC, STARS
from ghcrawl_dagster.values.stars.growth import OBSERVED, PAST_STARS
from ghcrawl_dagster.values.stars.removed_stars import large_removal

MAX_CURVES = 10  # A reader cannot tell more colours apart.
_MAX_ADDED_UP = 2_000  # The whole history of each is read.


def named_members(store: HistoryStore, database_ids: Sequence[int], per: str) -> dict[str, list[int]]:
    """Returns the ids that make up each curve, by its name."""
    ids_by_name = defaultdict(list)
    for database_id in database_ids:
        full_name = store.full_name(database_id)
        owner, _, _ = full_name.partition("/")
        ids_by_name[owner if per == "owner" else full_name].append(database_id)
    return ids_by_name


def largest_members(selection: Selection, per: str) -> tuple[dict[str, list[int]], int]:
    """Returns the ids that make up each of the curves with the most stars, by its name, and the number of all."""
    ids_by_name, curve_count = selection.largest(per, MAX_CURVES)
    if not ids_by_name:
        raise GhcrawlError(f"There is nothing to draw, since no {per} matches.")
    repository_count = sum(map(len, ids_by_name.values()))
    if repository_count > _MAX_ADDED_UP:
        raise GhcrawlError(
            f"A chart adds up at most {_MAX_ADDED_UP:,} repositories, not {repository_count:,}. Narrow them with "
            "--filter."
        )
    return ids_by_name, curve_count


class CurveLoader:
    """Loads curves, and notes what their repositories lack."""

    def __init__(self, database: Database, population: str, metric: str, made_up: bool) -> None:
        self._database = database
        self._population = population
        self._metric = metric
        self._made_up = made_up
        self.bases: dict[int, Basis] = {}
        self.uncounted: dict[int, str] = {}  # These have no count of the metric at all.
        self.unsynced: dict[int, str] = {}  # These have no past stars.
        self.has_removed_stars = False
        self.late_starts: dict[str, date] = {}  # These sums begin only when all of their repositories were known.

    def load(self, ids_by_name: Mapping[str, Iterable[int]]) -> list[Curve]:
        """Leaves out a curve if none of its repositories has a count."""
        sums = [self._sum(name, database_ids) for name, database_ids in ids_by_name.items()]
        return [curve for curve in sums if curve]

    def _sum(self, name: str, database_ids: Iterable[int]) -> Curve | None:
        total = None
        earliest_day = date.max
        for database_id in database_ids:
            curve = self._curve(database_id)
            if curve.lines:
                total = curves.add(total, curve) if total else replace(curve, name=name)
                earliest_day = min(earliest_day, curve.first_day)
        if total and total.lines and total.first_day > earliest_day:
            self.late_starts[name] = total.first_day
        return total

    def _curve(self, database_id: int) -> Curve:
        now = self._database.clock.utcnow()
        history = HistoryStore(self._database).history(database_id, self._population)
        basis = basis_of.history(self._database, history, self._made_up, now)
        if self._metric == STARS:
            curve = curves.curve_of(history)
            self.has_removed_stars |= large_removal(history) is not None
            if PAST_STARS not in curve.lines and not history.gone_at:
                self.unsynced[database_id] = curve.name
        else:
            counts = daily_counts(self._database, self._metric, [database_id])[database_id]
            curve = curves.curve_of(history, {OBSERVED: counts})
            part = PART_BY_METRIC[self._metric]
            if reading := readings_of(self._database, part, [database_id]).get(database_id):
                basis = basis_of.other_parts(basis, curve.name, {part: reading}, now)
            basis = replace(basis, subject=f"the {self._metric} of {curve.name}")
            if not counts:
                self.uncounted[database_id] = curve.name
        self.bases[database_id] = basis
        return curve
