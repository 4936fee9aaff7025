"""Frozen values that cross the layers."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import Enum
from typing import TypeAlias, TypeVar

SEARCH_CAP = 1000  # search ends here, silently
PAGE_SIZE = 100
MAX_STARS = 2**31 - 1
END_OF_TIME = 4_102_444_799  # the last second of 2099


@dataclass(frozen=True, slots=True)
class Repository:
    github_id: str
    database_id: int
    owner: str
    name: str
    star_count: int
    created: int  # epoch seconds
    language: str | None
    is_archived: bool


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


@dataclass(frozen=True)
class Claim:
    """A range taken from the queue, with what an earlier reader of it committed."""

    number: int
    range: Range
    cursor: str | None
    held: Sequence[Repository]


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


@dataclass(frozen=True)
class Batch:
    """What is committed together."""

    repositories: Sequence[Repository] = ()
    checkpoints: Sequence[Checkpoint] = ()
    recount: Recount | None = None
    recovered: Sequence[int] = ()  # members that a recount or a lookup found, outside any range's own reading
    gone: Sequence[int] = ()
    undecided: int = 0


@dataclass(frozen=True)
class Usage:
    """Counters such as `points.page` and `faults.timeout`, and the token's hourly limit if it has one."""

    counters: Mapping[str, float]
    token_limit: int | None
    points_left: int | None


class Unread(Enum):
    """Why GitHub gave no repository where one was due."""

    DENIED = "denied"  # this token may not read it
    NOT_FOUND = "not_found"
    EXCLUDED = "excluded"  # private, or a fork
    BROKEN = "broken"  # null or incomplete for no lasting reason


Node: TypeAlias = Repository | Unread


@dataclass(frozen=True, slots=True)
class Search:
    """One page of a search or, with `first` of zero, only its count."""

    text: str
    first: int = 0
    after: str | None = None


@dataclass(frozen=True, slots=True)
class Lookup:
    github_id: str


Ask: TypeAlias = Search | Lookup


@dataclass(frozen=True, slots=True)
class Page:
    """The answer to an ask. That of a lookup has one node."""

    count: int
    nodes: Sequence[Node] = ()
    cursors: Sequence[str] = ()
    has_next: bool = False


Result = TypeVar("Result")
# Work that needs GitHub but does no I/O: it yields what it wants to know, and is sent the answers in that order.
Steps: TypeAlias = Generator[Sequence[Ask], Sequence[Page], Result]


@dataclass(frozen=True)
class Pause:
    """A rate limit's wait, which everyone who uses the token obeys."""

    until: datetime
    secondary: bool


@dataclass(frozen=True)
class Progress:
    read: int
    expected: int
    points_left: int | None
