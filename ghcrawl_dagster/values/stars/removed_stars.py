"""Finds out whether a repository has lost so many stars that its past stars would mislead."""

from datetime import date
from typing import NamedTuple

from ghcrawl_dagster.values.stars.bursts import LEAST_STARS
from ghcrawl_dagster.values.stars.growth import RepositoryHistory


class Removal(NamedTuple):
    """At least this many of the stars that were counted on `day` were removed later."""

    stars: int
    day: date


def large_removal(repository: RepositoryHistory) -> Removal | None:
    """A few stars are always removed. A removal is large if it cancels over half of the stars given since."""
    totals = repository.past_totals
    last_day = max(totals, default=date.min)
    removals = []
    for day, count in repository.observed_by_day.items():
        # The last day of past stars had not ended, so a count of that day may just be newer.
        if day in totals and day < last_day:
            removed = count - totals[day]
            given_since = totals[last_day] - totals[day]
            if removed >= LEAST_STARS and removed > given_since / 2:
                removals.append(Removal(removed, day))
    return max(removals, default=None)
