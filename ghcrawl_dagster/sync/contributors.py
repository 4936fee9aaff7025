"""Reads the number of each repository's contributors.

It costs a REST request and changes only with a push. So a count is confirmed without a request if the details, which
every sync reads first, show no push since. The ledger's `read_in_full_at` is when GitHub was last asked.
"""

from collections.abc import Generator, Sequence
from datetime import datetime, timedelta

from ghcrawl_dagster.github.objects.contributors import ContributorCount, Contributors
from ghcrawl_dagster.github.transport.steps import Steps, fetch
from ghcrawl_dagster.github.transport.unread import Unread
from ghcrawl_dagster.postgres.sync.details import last_pushes
from ghcrawl_dagster.postgres.tables.contributors import contributor_counts
from ghcrawl_dagster.postgres.writing.batches import Batch
from ghcrawl_dagster.postgres.writing.upsert import upsert
from ghcrawl_dagster.settings.variables import Variables
from ghcrawl_dagster.sync.part_run import PartRun
from ghcrawl_dagster.sync.reader import PartReader, require_readable
from ghcrawl_dagster.values.costs import Between, Cost
from ghcrawl_dagster.values.syncs import Member
from ghcrawl_dagster.values.usage import Progress

_TASKS_FOR_EACH_SLOT = 2
_RESPONSE_S = Between(0.2, 1)
# GitHub says that its answer may be a few hours old, so one from soon after a push may not include that push.
_CACHED_FOR = timedelta(hours=12)


class ContributorsReader(PartReader):
    def __init__(self, variables: Variables) -> None:
        self._read_count = 0

    def estimate(self, members: Sequence[Member], now: datetime) -> Steps[Cost]:
        yield from ()  # It needs nothing from GitHub.
        never_asked = [member for member in members if not _last_asked_at(member)]
        requests = Between(len(never_asked), len(members))
        response_s = Between(requests.low * _RESPONSE_S.low, requests.high * _RESPONSE_S.high)
        return Cost(rest_requests=requests, response_s=response_s)

    def probe(self, sample: Member) -> Steps[str]:
        answer = yield from fetch(ContributorCount(sample.database_id))
        contributors: Contributors = require_readable(answer, f"the contributors of {sample.name}")
        if contributors.count is None:
            return f"GitHub answered through REST that {sample.name} is too large to list its contributors."
        return f"{contributors.count:,} contributors of {sample.name} were counted through REST."

    def read(self, run: PartRun) -> Generator[Batch, None, str]:
        to_ask = _confirm_unchanged(run)
        yield run.take_batch()

        def progress() -> Progress:
            return Progress("contributor counts", self._read_count + run.skipped_count, len(to_ask))

        tasks = ((1, self._ask(run, member)) for member in to_ask)
        yield from run.side_by_side(tasks, _TASKS_FOR_EACH_SLOT, progress)
        unchanged_count = len(run.due_ids) - len(to_ask)
        skipped = f", {run.skipped_count:,} skipped" if run.skipped_count else ""
        return f"{self._read_count:,} read, {unchanged_count:,} with no push since the last time{skipped}."

    def _ask(self, run: PartRun, member: Member) -> Steps[None]:
        asked_at = run.now()
        contributors = yield from fetch(ContributorCount(member.database_id))
        if isinstance(contributors, Unread):
            run.skip(member, contributors)
            return
        row = {"database_id": member.database_id, "contributor_count": contributors.count}
        run.save([upsert(contributor_counts, [row])])
        problem = "GitHub finds its history too large to list them" if contributors.count is None else None
        run.record(member.database_id, read_at=asked_at, read_in_full_at=asked_at, problem=problem)
        self._read_count += 1


def _confirm_unchanged(run: PartRun) -> list[Member]:
    """Records a new reading of each count that cannot have changed, and returns the other members."""
    now = run.now()
    pushed_at_by_id = last_pushes(run.database, run.due_ids, read_since=run.sync.reusable_after(now))
    to_ask = []
    for member in run.due_members():
        last = member.reading
        asked_at = _last_asked_at(member)
        pushed_at = pushed_at_by_id.get(member.database_id)
        if last and asked_at and pushed_at and not run.sync.is_full and _still_holds(asked_at, pushed_at, now):
            run.record(member.database_id, read_at=now, read_in_full_at=asked_at, problem=last.problem)
        else:
            to_ask.append(member)
    return to_ask


def _last_asked_at(member: Member) -> datetime | None:
    """Returns when GitHub last gave the count, unless an attempt has failed since."""
    if member.reading and member.reading.is_complete:
        return member.reading.read_in_full_at
    return None


def _still_holds(asked_at: datetime, pushed_at: datetime, now: datetime) -> bool:
    if not pushed_at < asked_at <= now:
        return False
    settled_at = pushed_at + _CACHED_FOR
    could_be_newer_by_now = asked_at < settled_at <= now
    return not could_be_newer_by_now
