"""Frozen values that questions about stored crawls return."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import accumulate
from typing import NamedTuple

from ghcrawl_dagster.values.pacific_days import pacific_day
from ghcrawl_dagster.values.readings import Reading

OBSERVED, PAST_STARS = "observed", "past stars"
SOURCES = {
    OBSERVED: "Observed: the counts that GitHub showed when they were read.",
    PAST_STARS: "Past stars: today's stargazers by the day that they starred, not the counts that were shown then.",
}
Counts = dict[date, int]  # stars at the end of each day on which they are known, in order


class Period(NamedTuple):
    since: date
    until: date


class Mover(NamedTuple):
    """`gained` is None where no earlier count is known, and `percent` also where that count was zero.

    A newcomer may have `gained_at_least`, since it had no more stars than the earlier crawl's lowest.
    """

    rank: int
    owner: str
    name: str
    language: str | None
    star_count: int
    gained: int | None
    percent: float | None
    github_id: str
    database_id: int
    since: date
    until: date
    source: str
    burst: date | None = None
    gained_at_least: int | None = None


class OwnerGain(NamedTuple):
    """The sum, losses included, over those of an owner's repositories whose gain is known."""

    owner: str
    repositories: int
    star_count: int
    gained: int
    percent: float | None
    since: date
    until: date
    source: str


@dataclass(frozen=True)
class Observation:
    """`rank` and `star_count` are None if the repository was not in that crawl's top N.

    `observed_star_count` is also known if the crawl read it below the cut-off.
    """

    crawl: int
    finished_at: datetime
    rank: int | None
    star_count: int | None
    observed_star_count: int | None
    is_undecided: bool  # The crawl could not read it, so it may have belonged.


@dataclass(frozen=True)
class FormerName:
    owner: str
    name: str
    until: datetime


@dataclass(frozen=True)
class ObservedCount:
    observed_at: datetime
    star_count: int


@dataclass(frozen=True)
class Arrivals:
    """How many of today's stargazers starred on that day."""

    day: date
    stars: int


@dataclass(frozen=True)
class RepositoryHistory:
    github_id: str
    database_id: int
    owner: str
    name: str
    star_count: int
    gone_at: datetime | None
    created_at: datetime
    is_watched: bool
    last_read_at: datetime  # by any crawl or sync
    past_stars: Reading | None  # their row in the ledger
    former_names: Sequence[FormerName]
    history: Sequence[Observation]
    observed: Sequence[ObservedCount]
    arrivals: Sequence[Arrivals]
    observed_by_day: Counts  # the last count that a crawl or a sync read on each UTC day

    @property
    def past_totals(self) -> Counts:
        """The running total of past stars at the end of each of GitHub's days, up to that of their reading."""
        if not self.past_stars or not self.past_stars.read_at:
            return {}
        arrived = {each.day: each.stars for each in self.arrivals}
        last = max([pacific_day(self.past_stars.read_at), *arrived])
        first = min([self.created_at.date(), last, *arrived])
        if self.past_stars.covers_from:  # The older days have not been read, so only their sum is known.
            first = pacific_day(self.past_stars.covers_from)
            arrived[first] = arrived.get(first, 0) + (self.past_stars.earlier_count or 0)
        days = [first + timedelta(days=n) for n in range((last - first).days + 1)]
        return dict(zip(days, accumulate(arrived.get(day, 0) for day in days), strict=True))
