"""A crawl's record, and the rules that turn its figures into a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from enum import StrEnum

from ghcrawl_dagster.values.crawl.blind_spots import BlindSpot
from ghcrawl_dagster.values.crawl.ranges import Gap
from ghcrawl_dagster.values.usage import Costed

# This target stands for a whole population.
WHOLE_POPULATION = 10**9

# A crawl fails if more than this share of its repositories is unreadable, or more than this share is undecided.
_UNREADABLE_PERCENT = 1
_GAPS_IN_A_MESSAGE = 5
_NAMES_IN_A_MESSAGE = 5


def describe_extent(target: int) -> str:
    """Return the words that go before "of the population", such as "the top 1,000"."""
    return "the whole" if target == WHOLE_POPULATION else f"the top {target:,}"


@dataclass(frozen=True)
class Absentee:
    """A repository that an earlier crawl knew and search has not returned."""

    github_id: str
    database_id: int


class Outcome(StrEnum):
    """What the lookup of an absentee showed."""

    RECOVERED = "recovered"  # It still belongs, and is added to the crawl.
    LEFT = "left"  # It has too few stars, or does not match the query any more.
    GONE = "gone"  # It was deleted or made private.
    UNDECIDED = "undecided"  # There was no way to tell.
    FORBIDDEN = "forbidden"  # The token may not read it. It is undecided too, and search may have returned it as null.


# With these outcomes the question stays open, so the next crawl looks the repository up again.
OPEN_OUTCOMES = (Outcome.UNDECIDED, Outcome.FORBIDDEN)


@dataclass(frozen=True)
class OpenAbsence:
    """An absentee that may still belong, with its last known name and stars."""

    name: str
    star_count: int
    is_forbidden: bool


@dataclass(frozen=True)
class Changes:
    """How many repositories of a ranking differ from an earlier crawl's, by the kind of difference."""

    since_crawl: int
    new: int
    changed: int
    renamed: int
    dropped: int
    gone: int


@dataclass(frozen=True)
class Crawl(Costed):
    """One crawl, as it is stored.

    A repository that should be in a crawl can be absent from it in three ways, each of which has a limit:

    - It is *unreadable* if search counted it and returned a null in its place.
    - It is *missing*, as part of a gap, if search counted it and returned nothing for it.
    - It is *undecided* if an earlier crawl knew it, search left it out, and a lookup cannot tell whether it belongs.
    """

    id: int
    query: str
    target: int
    state: str  # This is unfinished, finished, failed, abandoned, or pruned after it had finished.
    running: bool  # A process is working on it at this moment.
    attempts: int
    endpoint: str
    version: str
    started_at: datetime
    attempted_at: datetime  # Its latest run began then.
    active_at: datetime  # It last committed then.
    progressed_at: datetime  # It last stored ranges or repositories then.
    finished_at: datetime | None
    finished_in: int | None  # Crawls are ordered by this commit number, since a clock may be wrong.
    reach: int  # A finished crawl covers this many ranks.
    export_pending: bool
    error: str | None
    ranges: int
    ranges_done: int
    planned: int  # GitHub counted this many repositories in the ranges when they were planned.
    counted: int  # This is the same sum, with the newer count of each range that has been read.
    read: int
    unreadable: int
    recovered: int  # The recount and the lookups added this many repositories.
    undecided: int
    gaps: Sequence[Gap]
    blind_spots: Sequence[BlindSpot]  # These leave out the repositories that are in `missing_names`.
    missing_names: Sequence[str]  # Earlier crawls knew these, and they may belong. The most starred come first.
    verdict: str  # This is "complete" or "within limits" for a finished crawl, and otherwise the same as `state`.
    gap_percent: Decimal
    exhausted: bool  # The plan reaches the end of the population.
    rows: int | None  # This many repositories are ranked. It is None until the crawl is judged.
    lowest_stars: int | None
    changes: Changes | None

    @property
    def expected(self) -> int:
        """The number of repositories to expect: the target, or the population if smaller. Limits are shares of it."""
        return min(self.target, self.counted)

    @property
    def extent(self) -> str:
        return describe_extent(self.target)

    @property
    def missing(self) -> int:
        return sum(gap.size for gap in self.gaps)

    @property
    def unreadable_allowed(self) -> int:
        return self.expected * _UNREADABLE_PERCENT // 100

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
        """Whether fewer repositories than the target are ranked, although the population has more."""
        return self.rows is not None and self.rows < self.target and not self.exhausted

    @property
    def fails_checks(self) -> bool:
        """Whether the crawl fails any of its four checks."""
        return self.too_many_unreadable or self.too_many_missing or self.too_many_undecided or self.falls_short

    def judge(self) -> str:
        """Return the verdict. It is stored when the crawl ends, and never worked out again."""
        if self.fails_checks:
            return "failed"
        if self.unreadable or self.gaps or self.undecided:
            return "within limits"
        return "complete"

    @property
    def _last_moment(self) -> datetime:
        return self.finished_at or self.active_at

    @property
    def day(self) -> date:
        return self._last_moment.astimezone(UTC).date()

    @property
    def seconds(self) -> float:
        elapsed = self._last_moment - self.started_at
        # The crawl may have ended on a host whose clock is behind.
        return max(elapsed.total_seconds(), 0)

    def describe_unreadable(self) -> str:
        return (
            f"{self.unreadable:,} counted repositories were unreadable with this token "
            f"({self.unreadable_allowed:,} allowed)."
        )

    def describe_undecided(self) -> str:
        advice = " If they have really left, crawl once with --accept-losses." if self.too_many_undecided else ""
        return (
            f"{self.undecided:,} repositories of earlier crawls are left out, as search omits them and a lookup cannot "
            f"tell whether they belong ({self.unreadable_allowed:,} allowed).{advice}"
        )

    def describe_gaps(self) -> str:
        total = (
            f"{self.missing:,} counted repositories are missing "
            f"({self.missing_allowed:,} allowed by GHCRAWL_GAP_PERCENT)"
        )
        if not self.gaps:
            return f"{total}."
        descriptions = [f"{gap.size:,} in `{gap.search}`" for gap in self.gaps[:_GAPS_IN_A_MESSAGE]]
        other_gaps = len(self.gaps) - len(descriptions)
        if other_gaps:
            descriptions.append(f"and {other_gaps:,} more gaps in `ghcrawl status --json`")
        return f"{total}: {'; '.join(descriptions)}."

    def describe_missing_names(self) -> str:
        named = ", ".join(self.missing_names[:_NAMES_IN_A_MESSAGE])
        if len(self.missing_names) > _NAMES_IN_A_MESSAGE:
            named += ", and more"
        return f"Known from earlier crawls, and missing here: {named}."

    def describe_rows(self) -> str:
        rows = self.rows or 0
        ran_out_of_repositories = rows < self.target and self.exhausted
        if not ran_out_of_repositories:
            return f"{rows:,} of {self.target:,} repositories are ranked."

        population = rows + self.unreadable + self.missing
        if not population:
            return "Nothing matches: no public repository that is not a fork fits the query."
        ranked = f"all {rows:,}" if rows == population else f"{rows:,} of its {population:,}"
        if self.target == WHOLE_POPULATION:
            return f"The whole population was read: {ranked} are ranked."
        return f"The population is smaller than the target of {self.target:,}: {ranked} are ranked."
