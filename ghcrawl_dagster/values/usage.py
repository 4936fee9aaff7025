"""What work costs, and how far it has come."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from ghcrawl_dagster.values.wording import duration

_COUNTERS = ("requests", "seconds", "points", "nodes", "faults", "errors")


@dataclass(frozen=True)
class Usage:
    """Counters such as `points.page` and `faults.timeout`, and the token's hourly limit if it has one."""

    counters: Mapping[str, float]
    token_limit: int | None
    points_left: int | None


@dataclass(frozen=True)
class Costed(ABC):
    """A crawl or a sync, with the sum of the usage of all its runs."""

    token_limit: int | None
    counters: Mapping[str, int | float]

    @property
    @abstractmethod
    def seconds(self) -> float: ...

    def counted_by_kind(self, counter: str) -> dict[str, float]:
        """For the counter "points", it returns such values as {"count": 12, "page": 320}."""
        prefix = f"{counter}."
        return {
            key.removeprefix(prefix): amount for key, amount in sorted(self.counters.items()) if key.startswith(prefix)
        }

    def total(self, counter: str) -> int:
        return round(sum(self.counted_by_kind(counter).values()))

    def describe_cost(self) -> str:
        return f"{self.total('points'):,} points, {self.total('requests'):,} requests, {duration(self.seconds)}."

    def cost_record(self) -> dict[str, Any]:
        """The keys about cost that `status --json` prints."""
        cost = {"points": self.total("points"), "requests": self.total("requests"), "seconds": round(self.seconds)}
        counters = {counter: self.counted_by_kind(counter) for counter in _COUNTERS}
        return {"cost": cost, "counters": {"token_limit": self.token_limit, **counters}}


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
