"""One run of one part: what the runner hands to the part's reader.

The reader takes the due repositories from it, and gives it rows, ledger entries and skipped repositories. The run packs
those into batches, so that a ledger entry is always committed together with the rows that it vouches for.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.github.transport.budget import DOCUMENTED_SHARE
from ghcrawl_dagster.github.transport.dispatcher import Dispatcher
from ghcrawl_dagster.github.transport.steps import Steps
from ghcrawl_dagster.github.transport.tasks import side_by_side
from ghcrawl_dagster.github.transport.unread import Unread
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.ledger import record_readings, record_unfinished
from ghcrawl_dagster.postgres.observed_counts import record_counts
from ghcrawl_dagster.postgres.sync import syncs
from ghcrawl_dagster.postgres.sync.members import load_members
from ghcrawl_dagster.postgres.writing.batches import Batch, Statement
from ghcrawl_dagster.sync.declarations import Part
from ghcrawl_dagster.sync.warnings import Warnings
from ghcrawl_dagster.values.chunks import chunks
from ghcrawl_dagster.values.costs import Allowance, Between, Cost
from ghcrawl_dagster.values.readings import Reading
from ghcrawl_dagster.values.syncs import Member, Sync
from ghcrawl_dagster.values.usage import Progress

_MEMBERS_LOADED_AT_ONCE = 5_000
_PERCENT_ALLOWED_TO_FAIL = 5
_ALWAYS_ALLOWED_TO_FAIL = 10


@dataclass
class _Uncommitted:
    statements: list[Statement] = field(default_factory=list)
    readings: list[Reading] = field(default_factory=list)
    problems: dict[int, str] = field(default_factory=dict)  # Why each unfinished repository is so, by its numeric id.


@dataclass(kw_only=True)
class PartRun:
    part: Part
    sync: Sync
    database: Database
    github: Dispatcher
    warnings: Warnings
    due_ids: Sequence[int]  # They are in the order in which they should be read.
    member_count: int  # This counts those that are not due too.
    ledger_settings: Mapping[str, object]
    current_for: timedelta

    _uncommitted: _Uncommitted = field(default_factory=_Uncommitted)
    _skips_by_reason: Counter[Unread] = field(default_factory=Counter)

    @property
    def skipped_count(self) -> int:
        return self._skips_by_reason.total()

    def now(self) -> datetime:
        return self.github.clock.utcnow()

    def due_members(self) -> Iterator[Member]:
        """Loads a few thousand at a time, because the details of millions can be due."""
        for ids in chunks(self.due_ids, _MEMBERS_LOADED_AT_ONCE):
            yield from load_members(self.database, self.part.name, ids)

    def describe(self, cost: Cost) -> str:
        """Puts a cost into words, with the time that it takes under this token's limit."""
        limit = self.github.rate_limit
        in_flight = Between(DOCUMENTED_SHARE, self.github.slots)
        return cost.describe(Allowance(in_flight, limit.limit if limit else None))

    def save(self, statements: Iterable[Statement]) -> None:
        self._uncommitted.statements += statements

    def record(
        self,
        database_id: int,
        *,
        read_at: datetime,
        read_in_full_at: datetime | None,
        is_complete: bool = True,
        problem: str | None = None,
        covers_from: datetime | None = None,
        earlier_count: int | None = None,
    ) -> None:
        """Enters a reading of a repository in the ledger."""
        reading = Reading(
            database_id,
            self.part.name,
            read_at=read_at,
            read_in_full_at=read_in_full_at,
            stale_at=read_at + self.current_for,
            is_complete=is_complete,
            problem=problem,
            covers_from=covers_from,
            earlier_count=earlier_count,
            settings=self.ledger_settings,
        )
        self._uncommitted.readings.append(reading)

    def record_unfinished(self, database_id: int, problem: str) -> None:
        """Marks a repository as incomplete in the ledger, which keeps what it says of the last reading."""
        self._uncommitted.problems[database_id] = problem

    def skip(self, member: Member, why: Unread) -> None:
        """Gives up on a repository for this sync, with a warning. Too many skips end the run."""
        self._skips_by_reason[why] += 1
        self.record_unfinished(member.database_id, why.reason)
        self.warnings.add(f"The {self.part.label} of {member.name} are skipped: {why.reason}.")

    def side_by_side(
        self, tasks: Iterable[tuple[int, Steps[None]]], weight_per_slot: float, progress: Callable[[], Progress | None]
    ) -> Iterator[Batch]:
        """Runs tasks of about this weight for each slot at a time, and yields a batch whenever one saves rows."""
        for _ in side_by_side(self.github, tasks, weight_per_slot, self._has_uncommitted):
            yield self.take_batch(progress())
            self.require_few_skips()

    def take_batch(self, progress: Progress | None = None) -> Batch:
        statements = self._uncommitted.statements
        if self._uncommitted.readings:
            statements.append(record_readings(self._uncommitted.readings))
            statements += record_counts(self.part.name, self._uncommitted.readings)
        if self._uncommitted.problems:
            statements.append(record_unfinished(self.part.name, self._uncommitted.problems))
        statements.append(syncs.record(self.sync.id, self.warnings.take_unstored()))
        self._uncommitted = _Uncommitted()
        return Batch(statements, progress)

    def require_few_skips(self) -> None:
        """Raises if too many repositories have failed.

        One that GitHub refuses for good, such as a forbidden one, has not failed. Those end the run only if they
        leave nothing to read. The share is of all members, since on a later day only the skipped ones may be due.
        """
        failed_count = sum(count for why, count in self._skips_by_reason.items() if why.is_fault)
        allowed = max(self.member_count * _PERCENT_ALLOWED_TO_FAIL / 100, _ALWAYS_ALLOWED_TO_FAIL)
        have_all_failed = failed_count > 0 and failed_count == self.member_count
        is_nothing_left = self.skipped_count == self.member_count and self.member_count > _ALWAYS_ALLOWED_TO_FAIL
        if failed_count > allowed or have_all_failed or is_nothing_left:
            most_common, _ = self._skips_by_reason.most_common(1)[0]
            raise GhcrawlError(
                f"The {self.part.label} of {self.skipped_count:,} of {self.member_count:,} repositories could not be "
                f"read: {most_common.reason}."
            )

    def _has_uncommitted(self) -> bool:
        uncommitted = self._uncommitted
        return bool(uncommitted.statements or uncommitted.readings or uncommitted.problems)
