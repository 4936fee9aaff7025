"""A burst is a day far above a repository's own usual gain. The rule says nothing of the cause."""

from datetime import date
from itertools import pairwise
from statistics import median

from ghcrawl_dagster.values.growth import Counts

LEAST_STARS, TIMES_USUAL, USUAL_DAYS, LEAST_DAYS = 50, 10, 28, 5
RULE = (
    f"A burst is a day that gained at least {LEAST_STARS} stars and at least {TIMES_USUAL} times the repository's "
    f"median daily gain in the {USUAL_DAYS} days before. It says nothing about the cause."
)


def largest_burst(counts: Counts, after: date) -> date | None:
    """Only a day that follows a known day has a gain."""
    days = ((day.toordinal(), stars) for day, stars in counts.items())
    gains = {day: stars - had for (before, had), (day, stars) in pairwise(days) if day - before == 1}
    large = [day for day, gain in gains.items() if gain >= LEAST_STARS and day > after.toordinal()]
    for day in sorted(large, key=lambda day: -gains[day]):
        usual = [gains[before] for before in range(day - USUAL_DAYS, day) if before in gains]
        if len(usual) >= LEAST_DAYS and gains[day] >= TIMES_USUAL * median(usual):
            return date.fromordinal(day)
    return None
