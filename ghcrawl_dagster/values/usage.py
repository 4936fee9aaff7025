"""Records of what the work costs in requests and rate-limit points, and of how far it has come.

Costs are kept as counters whose keys have the form `counter.kind`. For example, `points.page` is the points spent on
pages of search results, and `faults.timeout` is the number of requests that timed out.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from ghcrawl_dagster.values.wording import duration

_COUNTERS = ("requests", "seconds", "points", "nodes", "faults", "errors")


@dataclass(frozen=True)
class Usage:
    """What some requests cost, and the state of the token's rate limit after them."""

    counters: Mapping[str, float]
    token_limit: int | None  # The token may spend this many points an hour. It is None if no limit is known.
    points_left: int | None


@dataclass(frozen=True)
class Costed(ABC):
    """The base class of a crawl, a sync and a sample. It holds their usage, summed over all their runs."""

    token_limit: int | None
    counters: Mapping[str, int | float]

    @property
    @abstractmethod
    def seconds(self) -> float: ...

    def counted_by_kind(self, counter: str) -> dict[str, float]:
        """Returns one counter's amounts by kind. For "points", that may be {"count": 12, "page": 320}."""
        prefix = f"{counter}."
        amounts = {}
        for key, amount in sorted(self.counters.items()):
            if key.startswith(prefix):
                amounts[key.removeprefix(prefix)] = amount
        return amounts

    def total(self, counter: str) -> int:
        return round(sum(self.counted_by_kind(counter).values()))

    def describe_cost(self) -> str:
        return f"{self.total('points'):,} points, {self.total('requests'):,} requests, {duration(self.seconds)}."

    def cost_record(self) -> dict[str, Any]:
        """Returns the keys about cost that `status --json` prints."""
        cost = {"points": self.total("points"), "requests": self.total("requests"), "seconds": round(self.seconds)}
        counters = {counter: self.counted_by_kind(counter) for counter in _COUNTERS}
        return {"cost": cost, "counters": {"token_limit": self.token_limit, **counters}}


@dataclass(frozen=True)
class Pause:
    """A wait that a rate limit imposes. Every process that uses the same token obeys it."""

    until: datetime
    # This names the hourly limit that is used up. It is None for a secondary limit, which stops every request.
    bucket: str | None


@dataclass(frozen=True)
class Progress:
    """How far a stage of the work has come, for the progress bar or the log."""

    what: str  # This names the things that are counted, such as "repositories".
    done: int
    expected: int
    points_left: int | None = None
