"""A sample's record, and the figures that follow from its draws."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from statistics import NormalDist

from ghcrawl_dagster.values.usage import Costed
from ghcrawl_dagster.values.wording import population

_Z_95 = NormalDist().inv_cdf(0.975)


class Outcome(StrEnum):
    """What became of one draw."""

    PASSED = "passed"  # The repository is in the sample.
    REJECTED = "rejected"  # It does not match the filter.
    UNREADABLE = "unreadable"  # GitHub counts it, but does not give it, or a value that the filter needs.
    BLANK = "blank"  # The ticket belongs to no repository, or to one that an earlier draw has found.


@dataclass(frozen=True)
class Tally:
    """The outcomes of the draws, in their order, up to the one that completes the sample."""

    count_by_outcome: Mapping[str, int]

    @property
    def passed(self) -> int:
        return self.count_by_outcome.get(Outcome.PASSED, 0)

    @property
    def rejected(self) -> int:
        return self.count_by_outcome.get(Outcome.REJECTED, 0)

    @property
    def unreadable(self) -> int:
        return self.count_by_outcome.get(Outcome.UNREADABLE, 0)

    @property
    def drawn(self) -> int:
        """How many repositories were drawn. A blank is none."""
        return self.passed + self.rejected + self.unreadable

    def estimate_passing(self, population_size: int) -> int:
        return round(population_size * self.passed / self.drawn)

    def passing_interval(self, population_size: int) -> tuple[int, int]:
        """Wilson's 95% interval for how many of the population would pass, corrected for its finite size."""
        undrawn = population_size - self.drawn
        if undrawn <= 0:
            return self.passed, self.passed
        share = self.passed / self.drawn
        effective_draws = self.drawn * (population_size - 1) / undrawn
        weight = _Z_95**2 / effective_draws
        centre = (share + weight / 2) / (1 + weight)
        half_width = math.sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
        low = math.floor(population_size * (centre - half_width))
        high = math.ceil(population_size * (centre + half_width))
        return max(low, self.passed), min(high, self.passed + undrawn)


@dataclass(frozen=True)
class StoredSample(Costed):
    """A row of the table `samples`."""

    id: int
    query: str
    filter: str
    size: int
    seed: int
    parts: Sequence[str]
    endpoint: str
    version: str
    slices: Sequence[Sequence[int]] | None
    started_at: datetime
    active_at: datetime
    finished_at: datetime | None
    error: str | None
    tally: Tally

    @property
    def seconds(self) -> float:
        return (self.active_at - self.started_at).total_seconds()

    @property
    def population_size(self) -> int:
        return sum(count for _, _, count in self.slices or ())

    @property
    def subject(self) -> str:
        screened = f" that match `{self.filter}`" if self.filter else ""
        return f"{self.size:,} of {population(self.query)}{screened}, with seed {self.seed}"
