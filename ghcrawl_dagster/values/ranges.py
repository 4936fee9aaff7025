"""The parts that a crawl cuts its population into, and the record of reading them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

SEARCH_CAP = 1000  # search ends here, silently
OVERGROWN = 2 * SEARCH_CAP  # a range that holds so many more than were counted shows the plan to be wrong
MAX_STARS = 2**31 - 1
END_OF_TIME = 4_102_444_799  # the last second of 2099


@dataclass(frozen=True, slots=True)
class Span:
    """A rectangle of star counts and creation seconds. Both ends belong to it; the defaults leave it open."""

    min_stars: int = 0
    max_stars: int = MAX_STARS
    first_created: int = 0
    last_created: int = END_OF_TIME

    def holds(self, stars: int, created: int) -> bool:
        return self.min_stars <= stars <= self.max_stars and self.first_created <= created <= self.last_created

    @property
    def is_point(self) -> bool:
        return self.min_stars == self.max_stars and self.first_created == self.last_created


@dataclass(frozen=True, slots=True)
class Range:
    """A span with GitHub's count for it."""

    span: Span
    count: int


class Sighting(NamedTuple):
    """A repository that was read, and where it lies."""

    database_id: int
    star_count: int
    created: int  # epoch seconds


@dataclass(frozen=True)
class Claim:
    """A range taken from the queue, with what an earlier reader of it committed."""

    number: int
    range: Range
    cursor: str | None
    held: Sequence[Sighting]


@dataclass(frozen=True)
class Gap:
    """Repositories that a search counts and does not return."""

    search: str
    size: int


@dataclass(frozen=True)
class Checkpoint:
    """How far a range has been read. `ids` are those not in an earlier checkpoint."""

    number: int
    ids: Sequence[int]
    cursor: str | None
    count: int
    unreadable: int
    gaps: Sequence[Gap]
    done: bool


@dataclass(frozen=True)
class Recount:
    """The second count of a run of finished ranges. `unreadable` is beyond theirs; `gaps` replace theirs."""

    first_range: int
    last_range: int
    search: str
    count: int
    held: int
    unreadable: int
    gaps: Sequence[Gap]
    recovered: Sequence[int]
