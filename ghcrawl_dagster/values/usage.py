"""What work costs, and how far it has come."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Usage:
    """Counters such as `points.page` and `faults.timeout`, and the token's hourly limit if it has one."""

    counters: Mapping[str, float]
    token_limit: int | None
    points_left: int | None


@dataclass(frozen=True)
class Pause:
    """A rate limit's wait, which everyone who uses the token obeys."""

    until: datetime
    bucket: str | None  # the hourly limit that is spent; None for a secondary limit, which stops every request


@dataclass(frozen=True)
class Progress:
    what: str
    done: int
    expected: int
    points_left: int | None = None
