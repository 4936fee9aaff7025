"""The records that describe how star counts have changed: gains over a period, and one repository's history."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cached_property
from typing import NamedTuple

from ghcrawl_dagster.values.metrics import STARS
from ghcrawl_dagster.values.readings import Reading
from ghcrawl_dagster.values.stars.pacific_days import pacific_day

# A star count comes from one of these two sources. `SOURCES` has the sentence that explains each to users.
OBSERVED = "observed"
PAST_STARS = "past stars"
SOURCES = {
    OBSERVED: "Observed: the counts that GitHub showed when they were read.",
    PAST_STARS: "Past stars: today's stargazers by the day that they starred, not the counts that were shown then.",
}

# The last US Pacific day that has ended is up to this many days before the UTC date.
PAST_STARS_LAG_DAYS = 2
# A week may be a day longer or shorter, and a month six days, and still count as the same period.
_DAYS_PER_TOLERATED_DAY = 5

# This maps each day on which the star count is known to the count at its end. The days are in ascending order.
Counts = dict[date, int]


class Period(NamedTuple):
    since: date
    until: date

    @property
    def days(self) -> int:
        return (self.until - self.since).days

    def is_near(self, usual: "Period") -> bool:
        """Says whether gains over the two periods can be compared and added up."""
        tolerance = usual.days // _DAYS_PER_TOLERATED_DAY
        has_similar_length = abs(self.days - usual.days) <= tolerance
        return has_similar_length and abs((self.until - usual.until).days) <= tolerance + PAST_STARS_LAG_DAYS


class Mover(NamedTuple):
    """A repository with the stars that it gained over a period.

    `gained` is None if no earlier count is known. `percent` is None then too, and if the earlier count was zero. A
    newcomer to the ranking may have `gained_at_least`, since it had no more stars than the earlier crawl's lowest.

    For another `metric` than stars, the gains are in that metric, and `total` is its count. `gained_before` is the gain
    over the equally long period that ends on `since`, if that is known.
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
    gained_before: int | None = None
    metric: str = STARS
    total: int | None = None


class Event(NamedTuple):
    """A repository that was renamed or archived in a period, or both."""

    database_id: int
    owner: str
    name: str
    former_name: str | None  # This is `owner/name` at the start of the period, if that was another.
    was_archived: bool


class OwnerGain(NamedTuple):
    """An owner's total gain, with losses subtracted. It covers only the repositories whose gain is known."""

    owner: str
    repositories: int
    star_count: int
    gained: int
    percent: float | None
    since: date
    until: date
    source: str
    gained_before: int | None
    metric: str
    total: int


class GroupGain(NamedTuple):
    """A group's total gain, with losses subtracted. `unknown` of its repositories have no known gain, and add none."""

    group: str
    repositories: int
    star_count: int
    gained: int | None
    percent: float | None
    since: date
    until: date
    source: str | None  # A group can have gains from both sources, and then this names both.
    gained_before: int | None
    metric: str
    total: int | None
    unknown: int


@dataclass(frozen=True)
class Observation:
    """What one crawl saw of one repository.

    `rank` and `star_count` are None if the repository was not in that crawl's top N. `observed_star_count` is set even
    then, if the crawl read the repository below its cut-off.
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
    """The number of a repository's present stargazers who starred it on one day."""

    day: date
    stars: int


@dataclass(frozen=True)
class RepositoryHistory:
    """Everything that is stored about one repository's stars and names over time."""

    github_id: str
    database_id: int
    owner: str
    name: str
    star_count: int
    gone_at: datetime | None
    created_at: datetime
    is_watched: bool
    last_read_at: datetime  # A crawl or a sync last read it then.
    past_stars: Reading | None  # This is the ledger's record of when its past stars were read.
    former_names: Sequence[FormerName]
    history: Sequence[Observation]
    observed: Sequence[ObservedCount]
    arrivals: Sequence[Arrivals]
    observed_by_day: Counts  # This has the last count that a crawl or a sync read on each UTC day.

    @cached_property
    def past_totals(self) -> Counts:
        """The running total of past stars at the end of each US Pacific day, up to the day on which they were read."""
        if not self.past_stars or not self.past_stars.read_at:
            return {}
        stars_by_day = {arrivals.day: arrivals.stars for arrivals in self.arrivals}
        last_day = max([pacific_day(self.past_stars.read_at), *stars_by_day])
        first_day = min([self.created_at.date(), last_day, *stars_by_day])
        total = 0
        if self.past_stars.covers_from:  # The older days have not been read, so only their sum is known.
            first_day = pacific_day(self.past_stars.covers_from)
            total = self.past_stars.earlier_count or 0

        totals = {}
        for offset in range((last_day - first_day).days + 1):
            day = first_day + timedelta(days=offset)
            total += stars_by_day.get(day, 0)
            totals[day] = total
        return totals
