"""Finds a repository's largest bursts, and what else moved on those days. It states facts, and judges nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import islice

from ghcrawl_dagster.postgres.questions.facts import Facts
from ghcrawl_dagster.values.readings import ACTIVITY, RELEASES
from ghcrawl_dagster.values.stars.bursts import USUAL_DAYS, Burst, find_bursts
from ghcrawl_dagster.values.stars.growth import OBSERVED, PAST_STARS, Counts, RepositoryHistory

_MAX_BURSTS = 5
_DAY = timedelta(days=1)
# Counts are read once a day, and past stars come in US Pacific days, so a burst can overlap the UTC days beside it.
WINDOW = "The other columns cover the three UTC days around it, as far as they were read."


@dataclass(frozen=True)
class BurstContext:
    """A value is None if it was not read for those days."""

    day: date
    stars: int
    usual_stars: float
    source: str
    forks: int | None  # This is the change between the two readings that enclose the burst.
    forks_since: date | None
    forks_until: date | None
    issues_opened: int | None
    usual_issues_opened: float | None  # This is the mean for as many days, in the weeks before.
    releases: Sequence[str] | None


def bursts_in_context(repository: RepositoryHistory, facts: Facts, after: date) -> list[BurstContext]:
    """Returns the largest bursts after a day, in the order of time."""
    past_totals = repository.past_totals
    found = [(burst, PAST_STARS) for burst in islice(find_bursts(past_totals, after), _MAX_BURSTS)]
    # Observed counts may show a burst that past stars do not: a later one, or one whose stars were removed again.
    known_days = [burst.day for burst in find_bursts(past_totals, date.min)]
    for burst in find_bursts(repository.observed_by_day, after):
        if all(abs(burst.day - day) > 2 * _DAY for day in known_days):
            found.append((burst, OBSERVED))

    largest = sorted(found, key=lambda pair: pair[0].stars, reverse=True)[:_MAX_BURSTS]
    fork_counts = facts.fork_counts() if largest else {}
    return [_in_context(burst, source, facts, fork_counts) for burst, source in sorted(largest)]


def _in_context(burst: Burst, source: str, facts: Facts, fork_counts: Counts) -> BurstContext:
    first_day = burst.day - _DAY
    forks_since = max((day for day in fork_counts if day <= first_day), default=None)
    forks_until = min((day for day in fork_counts if day > burst.day), default=None)
    if not forks_until and burst.day in fork_counts:
        forks_until = burst.day
    forks = fork_counts[forks_until] - fork_counts[forks_since] if forks_since and forks_until else None

    last_activity_day = _end_of_window(burst, facts.last_read_on(ACTIVITY))
    opened = facts.opened(first_day, last_activity_day)
    opened_before = facts.opened(first_day - USUAL_DAYS * _DAY, first_day - _DAY) if opened else None
    window_days = (last_activity_day - first_day).days + 1
    usual_issues = round(opened_before.issues_opened * window_days / USUAL_DAYS, 1) if opened_before else None

    releases = facts.releases(first_day, _end_of_window(burst, facts.last_read_on(RELEASES)))
    return BurstContext(
        day=burst.day,
        stars=burst.stars,
        usual_stars=burst.usual_stars,
        source=source,
        forks=forks,
        forks_since=None if forks is None else forks_since,
        forks_until=None if forks is None else forks_until,
        issues_opened=opened.issues_opened if opened else None,
        usual_issues_opened=usual_issues,
        releases=None if releases is None else [release.tag for release in releases],
    )


def _end_of_window(burst: Burst, last_read_on: date | None) -> date:
    """Returns the day after the burst, or its own day if the part was last read then."""
    return burst.day if last_read_on == burst.day else burst.day + _DAY
