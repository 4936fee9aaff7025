"""Finds bursts, which are days on which a repository gained far more stars than it usually does."""

from collections.abc import Iterator
from datetime import date
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from ghcrawl_dagster.values.stars.growth import Counts

LEAST_STARS = 50
TIMES_USUAL = 10
USUAL_DAYS = 28
# A median of fewer daily gains than this does not show what is usual.
_LEAST_KNOWN_DAYS = 5
BURST_DEFINITION = (
    f"A burst is a day that gained at least {LEAST_STARS} stars and at least {TIMES_USUAL} times the repository's "
    f"median daily gain in the {USUAL_DAYS} days before. It says nothing about the cause."
)


class Burst(NamedTuple):
    day: date
    stars: int
    usual_stars: float  # This is the median daily gain in the days before.


def find_bursts(counts: Counts, after: date) -> Iterator[Burst]:
    """Yield the bursts that are later than `after`, the largest first."""
    gains = _daily_gains(counts)
    candidates = [day for day, gain in gains.items() if gain >= LEAST_STARS and day > after.toordinal()]
    for day in sorted(candidates, key=lambda day: gains[day], reverse=True):
        earlier_gains = [gains[earlier] for earlier in range(day - USUAL_DAYS, day) if earlier in gains]
        if len(earlier_gains) >= _LEAST_KNOWN_DAYS and gains[day] >= TIMES_USUAL * median(earlier_gains):
            yield Burst(date.fromordinal(day), gains[day], median(earlier_gains))


def largest_burst(counts: Counts, after: date) -> date | None:
    """Return the day of the largest burst that is later than `after`, or None if there was none."""
    return next((burst.day for burst in find_bursts(counts, after)), None)


def _daily_gains(counts: Counts) -> dict[int, int]:
    """Return each day's gain by the day's ordinal. A day has a gain only if the count of the day before is known."""
    gains = {}
    for (previous_day, previous_stars), (day, stars) in pairwise(counts.items()):
        ordinal = day.toordinal()
        if ordinal - previous_day.toordinal() == 1:
            gains[ordinal] = stars - previous_stars
    return gains
