"""Frozen values that questions about stored crawls return."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import NamedTuple

OBSERVED, PAST_STARS = "observed", "past stars"
SOURCES = {
    OBSERVED: "Observed: the counts that GitHub showed when they were read.",
    PAST_STARS: "Past stars: today's stargazers by the day that they starred, not the counts that were shown then.",
}
Counts = dict[date, int]  # stars at the end of each day on which they are known, in order


class Mover(NamedTuple):
    """`gained` and `percent` are None where there is no earlier count to grow from."""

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
    arrivals_read_on: date | None
    former_names: Sequence[FormerName]
    history: Sequence[Observation]
    observed: Sequence[ObservedCount]
    arrivals: Sequence[Arrivals]
