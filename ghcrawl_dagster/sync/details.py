"""Reads the details of repositories: their description, licence, topics and counts."""

from collections.abc import Generator, Sequence
from datetime import datetime, timedelta

from ghcrawl_dagster.github.objects.details import Details, DetailsById, fetch_details
from ghcrawl_dagster.github.transport.sizing import TARGET_RESPONSE_S
from ghcrawl_dagster.github.transport.steps import Steps, fetch, together
from ghcrawl_dagster.github.transport.unread import Unread
from ghcrawl_dagster.postgres.sync.details import save_details
from ghcrawl_dagster.postgres.writing.batches import Batch
from ghcrawl_dagster.settings.variables import Variables
from ghcrawl_dagster.sync.part_run import PartRun
from ghcrawl_dagster.sync.parts import DETAILS_DAYS
from ghcrawl_dagster.sync.reader import PartReader, require_readable
from ghcrawl_dagster.values.chunks import chunks
from ghcrawl_dagster.values.costs import Between, Cost
from ghcrawl_dagster.values.readings import USABLE_FOR, Reading
from ghcrawl_dagster.values.syncs import Member, Sync
from ghcrawl_dagster.values.usage import Progress

_TASKS_FOR_EACH_SLOT = 3
_RESPONSE_S = Between(0.16, 0.3)  # This is GitHub's time for one repository, by others' reports.


def details_cost(repositories: int) -> Cost:
    """A request costs one point, and holds as many repositories as GitHub answers well within its timeout."""

    def points(response_s: float) -> float:
        return repositories / min(TARGET_RESPONSE_S / response_s, DetailsById.kind.max_capacity)

    return Cost(Between(points(_RESPONSE_S.low), points(_RESPONSE_S.high)), response_s=_RESPONSE_S * repositories)


class DetailsReader(PartReader):
    def __init__(self, variables: Variables) -> None:
        self._fresh_for = DETAILS_DAYS.read(variables)
        self._read_count = 0

    def is_due(self, reading: Reading, sync: Sync, now: datetime) -> bool:
        """A list's details are read by every sync. Those of the top N cost far more, so they are kept for days."""
        if sync.subject == "details" and reading.was_read_since(now - self._fresh_for):
            return False
        return super().is_due(reading, sync, now)

    def current_for(self) -> timedelta:
        return max(2 * self._fresh_for, USABLE_FOR)

    def estimate(self, members: Sequence[Member], now: datetime) -> Steps[Cost]:
        yield from ()  # It needs nothing from GitHub.
        return details_cost(len(members))

    def probe(self, sample: Member) -> Steps[str]:
        answer = yield from fetch(DetailsById(sample.github_id))
        details = require_readable(answer, f"the details of {sample.name}")
        return f"The details of {sample.name} were read, with its count of {details.commit_count:,} commits."

    def read(self, run: PartRun) -> Generator[Batch, None, str]:
        if not run.due_ids:
            return "All are fresh."

        def progress() -> Progress:
            return Progress("repositories' details", self._read_count + run.skipped_count, len(run.due_ids))

        tasks = (
            (1, self._read_together(run, members))
            for members in chunks(run.due_members(), DetailsById.kind.max_capacity)
        )
        yield from run.side_by_side(tasks, _TASKS_FOR_EACH_SLOT, progress)
        if run.skipped_count:
            return f"{self._read_count:,} read, {run.skipped_count:,} skipped."
        return f"{self._read_count:,} read."

    def _read_together(self, run: PartRun, members: Sequence[Member]) -> Steps[None]:
        answers = yield from together(fetch_details(member.github_id) for member in members)
        now = run.now()
        rows = []
        for member, details in zip(members, answers, strict=True):
            if isinstance(details, Unread):
                run.skip(member, details)
            elif details.is_private:
                run.skip(member, Unread.NOT_FOUND)
            else:
                rows.append(details)
                _record(run, member, details, now)
        run.save([save_details(rows)])
        self._read_count += len(rows)


def _record(run: PartRun, member: Member, details: Details, now: datetime) -> None:
    problem = None
    if details.commit_count is None:
        problem = "GitHub could not count its commits"
        run.warnings.add(f"GitHub could not count the commits of {member.name}; its other details are stored.")
    run.record(member.database_id, read_at=now, read_in_full_at=now, problem=problem)
