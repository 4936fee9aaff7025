"""A crawl's record, and the rules that turn its figures into a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from enum import StrEnum

from ghcrawl_dagster.values.blind_spots import BlindSpot
from ghcrawl_dagster.values.ranges import Gap
from ghcrawl_dagster.values.usage import Costed

UNREADABLE_PERCENT = 1
GAPS_NAMED = REPOSITORIES_NAMED = 5
ALL = 10**9  # the target that stands for a whole population


def describe_extent(target: int) -> str:
    """What goes before "of the population"."""
    return "the whole" if target == ALL else f"the top {target:,}"


@dataclass(frozen=True)
class Absentee:
    """A repository that an earlier crawl knew and search has not returned."""

    github_id: str
    database_id: int


class Outcome(StrEnum):
    """What a lookup says of an absentee."""

    RECOVERED = "recovered"
    LEFT = "left"
    GONE = "gone"
    UNDECIDED = "undecided"
    FORBIDDEN = "forbidden"  # It is undecided too, and may be one of those that search returned as null.


OPEN_OUTCOMES = (Outcome.UNDECIDED, Outcome.FORBIDDEN)


@dataclass(frozen=True)
class OpenAbsence:
    """An absentee that may still belong, with its last known name and stars."""

    name: str
    star_count: int
    is_forbidden: bool


@dataclass(frozen=True)
class Changes:
    """A ranking against an earlier one."""

    since_crawl: int
    new: int
    changed: int
    renamed: int
    dropped: int
    gone: int


@dataclass(frozen=True)
class Crawl(Costed):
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
    progressed_at: datetime
    finished_at: datetime | None
    finished_in: int | None  # the commit; it orders crawls, which their times may not
    reach: int  # the ranks that it covers, once finished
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
    blind_spots: Sequence[BlindSpot]  # without the repositories that are in `missing_names`
    missing_names: Sequence[str]  # of those that earlier crawls knew and that may belong, the most starred first
    verdict: str  # complete or within limits once it has finished, and until then its state
    gap_percent: Decimal
    exhausted: bool
    rows: int | None
    lowest_stars: int | None
    changes: Changes | None

    @property
    def expected(self) -> int:
        """The target, or the whole population if that is smaller. Limits are shares of this."""
        return min(self.target, self.counted)

    @property
    def extent(self) -> str:
        return describe_extent(self.target)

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
    def too_many_undecided(self) -> bool:
        return self.undecided > self.unreadable_allowed

    @property
    def too_many_missing(self) -> bool:
        return self.missing > self.missing_allowed

    @property
    def falls_short(self) -> bool:
        return self.rows is not None and self.rows < self.target and not self.exhausted

    @property
    def disproved(self) -> bool:
        return self.too_many_unreadable or self.too_many_missing or self.too_many_undecided or self.falls_short

    def judge(self) -> str:
        """The verdict, which is stored when the crawl ends and never worked out again."""
        if self.disproved:
            return "failed"
        return "within limits" if self.unreadable or self.gaps or self.undecided else "complete"

    @property
    def day(self) -> date:
        return (self.finished_at or self.active_at).astimezone(UTC).date()

    @property
    def seconds(self) -> float:
        return max(((self.finished_at or self.active_at) - self.started_at).total_seconds(), 0)

    def describe_unreadable(self) -> str:
        return (
            f"{self.unreadable:,} counted repositories were unreadable with this token "
            f"({self.unreadable_allowed:,} allowed)."
        )

    def describe_undecided(self) -> str:
        way_out = " If they have really left, crawl once with --accept-losses." if self.too_many_undecided else ""
        return (
            f"{self.undecided:,} repositories of earlier crawls are left out, as search omits them and a lookup cannot "
            f"tell whether they belong ({self.unreadable_allowed:,} allowed).{way_out}"
        )

    def describe_gaps(self) -> str:
        named = "; ".join(f"{gap.size:,} in `{gap.search}`" for gap in self.gaps[:GAPS_NAMED])
        if len(self.gaps) > GAPS_NAMED:
            named += f"; and {len(self.gaps) - GAPS_NAMED:,} more gaps in `ghcrawl status --json`"
        return (
            f"{self.missing:,} counted repositories are missing ({self.missing_allowed:,} allowed by "
            f"GHCRAWL_GAP_PERCENT){': ' if named else ''}{named}."
        )

    def describe_missing_names(self) -> str:
        named = ", ".join(self.missing_names[:REPOSITORIES_NAMED])
        if len(self.missing_names) > REPOSITORIES_NAMED:
            named += ", and more"
        return f"Known from earlier crawls, and missing here: {named}."

    def describe_rows(self) -> str:
        rows = self.rows or 0
        if rows < self.target and self.exhausted:
            if not (size := rows + self.unreadable + self.missing):
                return "Nothing matches: no public repository that is not a fork fits the query."
            ranked = f"all {rows:,}" if rows == size else f"{rows:,} of its {size:,}"
            if self.target == ALL:
                return f"The whole population was read: {ranked} are ranked."
            return f"The population is smaller than the target of {self.target:,}: {ranked} are ranked."
        return f"{rows:,} of {self.target:,} repositories are ranked."
