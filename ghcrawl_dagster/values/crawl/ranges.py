"""The parts that a crawl or a sample cuts its population into, and the record of reading them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

# GitHub's search returns no more results than this, and does not say that it has stopped early.
SEARCH_CAP = 1000
# A range is overgrown if it exceeds its planned count by more than this many repositories. The plan is then made again.
OVERGROWN_MARGIN = 2 * SEARCH_CAP

# These two stand for "no upper limit" in a span.
MAX_STARS = 2**31 - 1
END_OF_TIME = 4_102_444_799  # This is the last second of 2099.


@dataclass(frozen=True, slots=True)
class Span:
    """An interval of star counts together with an interval of creation times, in epoch seconds.

    Both ends of each interval belong to it. With the defaults, a span holds every repository.
    """

    min_stars: int = 0
    max_stars: int = MAX_STARS
    first_created: int = 0
    last_created: int = END_OF_TIME

    def holds(self, stars: int, created: int) -> bool:
        return self.min_stars <= stars <= self.max_stars and self.first_created <= created <= self.last_created

    @property
    def is_one_second(self) -> bool:
        return self.first_created == self.last_created

    @property
    def is_point(self) -> bool:
        """Whether the span has one star count and one creation second, so that it cannot be cut."""
        return self.min_stars == self.max_stars and self.is_one_second


@dataclass(frozen=True, slots=True)
class Range:
    """A span with GitHub's count for it."""

    span: Span
    count: int


class Sighting(NamedTuple):
    """A repository that was read, with just the values that say which span it lies in."""

    database_id: int
    star_count: int
    created: int  # This is in epoch seconds.


@dataclass(frozen=True)
class Claim:
    """A range that was taken from the queue. `cursor` and `held` are what an earlier reader of it has committed."""

    number: int
    range: Range
    cursor: str | None
    held: Sequence[Sighting]


@dataclass(frozen=True)
class Gap:
    """Stands for `size` repositories that GitHub counts for the text `search` and does not return."""

    search: str
    size: int


@dataclass(frozen=True)
class Checkpoint:
    """How far the range with this `number` has been read. `ids` are the repositories since its last checkpoint."""

    number: int
    ids: Sequence[int]
    cursor: str | None
    count: int
    unreadable: int
    gaps: Sequence[Gap]
    done: bool


@dataclass(frozen=True)
class Recount:
    """The result of counting a band of consecutive, finished ranges again.

    `unreadable` is in addition to what the ranges themselves recorded, while `gaps` replace their gaps. `recovered` has
    the ids of the repositories that the recount found.
    """

    first_range: int
    last_range: int
    search: str
    count: int
    held: int
    unreadable: int
    gaps: Sequence[Gap]
    recovered: Sequence[int]
