"""Turns counts by day into the curves of a chart: totals, gains, and sums of several repositories."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, timedelta

from ghcrawl_dagster.values.stars.growth import OBSERVED, PAST_STARS, Counts, RepositoryHistory

_DAY = timedelta(days=1)
STEPS = {"day": _DAY, "week": 7 * _DAY}


@dataclass(frozen=True)
class Curve:
    """The lines of one colour in a chart: one for observed counts, one for past stars, or both.

    These two sources measure different things, so their lines are never joined or added up. No line is empty, and a
    curve of which nothing is known has none.
    """

    name: str
    created: date
    lines: dict[str, Counts]  # The keys are OBSERVED and PAST_STARS.

    @property
    def newest_source(self) -> str:
        """The source whose line ends last. If both end on the same day, it is the observed counts."""
        last_days = {source: max(counts) for source, counts in self.lines.items()}
        if last_days.get(OBSERVED) == max(last_days.values()):
            return OBSERVED
        return PAST_STARS

    @property
    def first_day(self) -> date:
        return min(min(counts) for counts in self.lines.values())

    @property
    def last_day(self) -> date:
        return max(self.lines[self.newest_source])

    @property
    def last_count(self) -> int:
        return self.lines[self.newest_source][self.last_day]


def curve_of(history: RepositoryHistory, lines: dict[str, Counts] | None = None) -> Curve:
    """Returns the repository's stars, or the `lines` of another metric."""
    if lines is None:
        lines = {PAST_STARS: history.past_totals, OBSERVED: history.observed_by_day}
    return Curve(f"{history.owner}/{history.name}", history.created_at.date(), _not_empty(lines))


def add(first: Curve, second: Curve) -> Curve:
    """Adds up two curves on the days on which both are known, so that a new reading never looks like growth."""
    lines = {}
    for source in first.lines.keys() & second.lines.keys():
        lines[source] = {
            day: first.lines[source].get(day, 0) + second.lines[source].get(day, 0)
            for day in sorted({*first.lines[source], *second.lines[source]})
            if _is_known(first, source, day) and _is_known(second, source, day)
        }
    return Curve(first.name, min(first.created, second.created), _not_empty(lines))


def _is_known(curve: Curve, source: str, day: date) -> bool:
    return day in curve.lines[source] or day < curve.created


def gains(curve: Curve, step: timedelta) -> Curve:
    """Returns the gain of each step whose two ends are known, on its last day.

    The steps count back from the newest day, and never overlap.
    """
    lines = {}
    for source, counts in curve.lines.items():
        # The last day of past stars had not ended when it was read.
        latest_end = max(counts) - _DAY if source == PAST_STARS else max(counts)
        newest_first = {}
        for day in reversed(counts):
            if day <= latest_end and _is_known(curve, source, day - step):
                newest_first[day] = counts[day] - counts.get(day - step, 0)
                latest_end = day - step
        lines[source] = dict(reversed(newest_first.items()))
    return replace(curve, lines=_not_empty(lines))


def from_day(curve: Curve, first_day: date) -> Curve:
    return _change_lines(curve, lambda counts: {day: count for day, count in counts.items() if day >= first_day})


def growth_from_day(curve: Curve, first_day: date) -> Curve:
    """Returns how much the count has grown since its first known day from `first_day` on."""

    def less_first_count(counts: Counts) -> Counts:
        first_count = counts[min(counts)]
        return {day: count - first_count for day, count in counts.items()}

    return _change_lines(without_repetition(from_day(curve, first_day)), less_first_count)


def without_repetition(curve: Curve) -> Curve:
    """Drops a line that tells nothing that the other does not.

    Past stars leave out the stars that were removed, so the observed counts are preferred if they cover the same days.
    """
    if len(curve.lines) < 2:
        return curve
    observed = curve.lines[OBSERVED]
    past = curve.lines[PAST_STARS]
    if len(observed) >= len(past) and min(observed) <= min(past) + _DAY:
        return replace(curve, lines={OBSERVED: observed})
    if _only_repeats(observed, past):
        return replace(curve, lines={PAST_STARS: past})
    return curve


def _only_repeats(observed: Counts, past: Counts) -> bool:
    # Observed counts use UTC days, which can be one day ahead of the US Pacific days of past stars.
    return all(count in (past.get(day), past.get(day - _DAY)) for day, count in observed.items())


def _change_lines(curve: Curve, change: Callable[[Counts], Counts]) -> Curve:
    return replace(curve, lines=_not_empty({source: change(counts) for source, counts in curve.lines.items()}))


def _not_empty(lines: dict[str, Counts]) -> dict[str, Counts]:
    return {source: counts for source, counts in lines.items() if counts}
