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
class Costed:
    """Work whose usage was added up."""

    token_limit: int | None
    counters: Mapping[str, int | float]

    def counted_by_kind(self, counter: str) -> dict[str, float]:
        prefix = f"{counter}."
        return {key.removeprefix(prefix): n for key, n in sorted(self.counters.items()) if key.startswith(prefix)}

    def total(self, counter: str) -> int:
        return round(sum(self.counted_by_kind(counter).values()))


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
