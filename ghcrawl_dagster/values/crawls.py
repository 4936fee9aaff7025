"""A crawl's record, and the rules that turn its figures into a verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from ghcrawl_dagster.values.ranges import Gap

UNREADABLE_PERCENT = 1
GAPS_NAMED = 5


@dataclass(frozen=True)
class Changes:
    """A ranking against the one before it."""

    since_crawl: int
    new: int
    changed: int
    renamed: int
    dropped: int
    gone: int


@dataclass(frozen=True)
class Crawl:
    id: int
    query: str
    target: int
    state: str  # unfinished, finished, failed or abandoned
    running: bool
    attempts: int
    endpoint: str
    version: str
    started_at: datetime
    attempted_at: datetime
    active_at: datetime
    finished_at: datetime | None
    export_pending: bool
    error: str | None
    ranges: int
    ranges_done: int
    planned: int
    counted: int
    read: int
    unreadable: int
    recovered: int
    undecided: int
    gaps: Sequence[Gap]
    gap_percent: Decimal
    exhausted: bool
    rows: int | None
    lowest_stars: int | None
    changes: Changes | None
    token_limit: int | None
    counters: Mapping[str, float]

    @property
    def expected(self) -> int:
        """The target, or the whole population if that is smaller. Limits are shares of this."""
        return min(self.target, self.counted)

    @property
    def missing(self) -> int:
        return sum(gap.size for gap in self.gaps)

    @property
    def unreadable_allowed(self) -> int:
        return self.expected * UNREADABLE_PERCENT // 100

    @property
    def missing_allowed(self) -> int:
        return int(self.expected * self.gap_percent / 100)

    @property
    def too_many_unreadable(self) -> bool:
        return self.unreadable > self.unreadable_allowed

    @property
    def too_many_missing(self) -> bool:
        return self.missing > self.missing_allowed

    @property
    def falls_short(self) -> bool:
        return self.rows is not None and self.rows < self.target and not self.exhausted

    @property
    def disproved(self) -> bool:
        return self.too_many_unreadable or self.too_many_missing or self.falls_short

    @property
    def verdict(self) -> str:
        if self.state != "finished":
            return self.state
        return "within limits" if self.unreadable or self.gaps or self.undecided else "complete"

    @property
    def seconds(self) -> float:
        return ((self.finished_at or self.active_at) - self.started_at).total_seconds()

    def counted_by_kind(self, counter: str) -> dict[str, float]:
        prefix = f"{counter}."
        return {key.removeprefix(prefix): n for key, n in sorted(self.counters.items()) if key.startswith(prefix)}

    def total(self, counter: str) -> int:
        return round(sum(self.counted_by_kind(counter).values()))

    def describe_unreadable(self) -> str:
        return (
            f"{self.unreadable:,} counted repositories were unreadable with this token "
            f"({self.unreadable_allowed:,} allowed)."
        )

    def describe_gaps(self) -> str:
        named = "; ".join(f"{gap.size:,} in `{gap.search}`" for gap in self.gaps[:GAPS_NAMED])
        if len(self.gaps) > GAPS_NAMED:
            named += f"; and {len(self.gaps) - GAPS_NAMED:,} more gaps in `ghcrawl status --json`"
        return (
            f"{self.missing:,} counted repositories are missing ({self.missing_allowed:,} allowed by "
            f"GHCRAWL_GAP_PERCENT){': ' if named else ''}{named}."
        )

    def describe_rows(self) -> str:
        rows = self.rows or 0
        if rows < self.target and self.exhausted:
            return f"The population is smaller than the target of {self.target:,}: all {rows:,} are ranked."
        return f"{rows:,} of {self.target:,} repositories are ranked."
