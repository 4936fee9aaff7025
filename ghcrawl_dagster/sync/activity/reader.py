"""Connects the activity to the sync's runner, which treats all parts alike.

`ActivityReader` reads the part's settings, estimates what a sync would cost, starts the `Copier`, and gives the result
of the check `counts_agree` for each of the five tables.
"""

from collections.abc import Generator, Mapping, Sequence
from datetime import datetime

from ghcrawl_dagster.github.objects.items import ISSUES, PULL_REQUESTS
from ghcrawl_dagster.github.objects.probes import ProbeById
from ghcrawl_dagster.github.transport.nodes import fetch_node
from ghcrawl_dagster.github.transport.steps import Steps, together
from ghcrawl_dagster.github.transport.unread import Unread
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.sync.activity_proof import ActivityProof
from ghcrawl_dagster.postgres.writing.batches import Batch
from ghcrawl_dagster.settings.variables import Variables
from ghcrawl_dagster.sync.activity.copier import Copier
from ghcrawl_dagster.sync.activity.estimate import PROBE_COST, changes_cost, full_read_cost
from ghcrawl_dagster.sync.activity.trial import try_asks
from ghcrawl_dagster.sync.part_run import PartRun
from ghcrawl_dagster.sync.parts import ACTIVITY_SINCE, BODIES, BOTS, FULL_DAYS
from ghcrawl_dagster.sync.reader import CheckResult, PartReader
from ghcrawl_dagster.values.activity import too_different
from ghcrawl_dagster.values.costs import Cost
from ghcrawl_dagster.values.readings import Reading
from ghcrawl_dagster.values.syncs import Member

_MAX_DIFFERENCES_SHOWN = 5


class ActivityReader(PartReader):
    def __init__(self, variables: Variables) -> None:
        self._since = ACTIVITY_SINCE.read(variables)
        self._full_every = FULL_DAYS.read(variables)
        self._bots = BOTS.read(variables)
        self._with_bodies = BODIES.read(variables)

    def ledger_settings(self) -> Mapping[str, object]:
        """Returns the settings to store in the ledger. The view `monthly_activity` reads the bots' logins there."""
        since = self._since.date().isoformat() if self._since else None
        return {"bots": self._bots, "since": since, "bodies": self._with_bodies}

    def read(self, run: PartRun) -> Generator[Batch, None, str]:
        return Copier(run, self._since, self._full_every, self._with_bodies).copy()

    def estimate(self, members: Sequence[Member], now: datetime) -> Steps[Cost]:
        costs = yield from together(self._cost_of(member, now) for member in members)
        return sum(costs, Cost())

    def probe(self, sample: Member) -> Steps[str]:
        # The filter of `--since` is tried even if it is not set, with a time that leaves nothing out.
        return try_asks(sample, self._since or sample.created_at, self._with_bodies)

    def _cost_of(self, member: Member, now: datetime) -> Steps[Cost]:
        """Estimates the cost of one repository. Only for a full read does that take a request, to get the counts."""
        if not self._needs_full_read(member.reading, now):
            return PROBE_COST + changes_cost()
        probe = yield from fetch_node(ProbeById(member.github_id, self._since, depth=1, expected_items=2))
        if isinstance(probe, Unread):
            return PROBE_COST
        # A full read is followed by a second probe, for what has changed meanwhile.
        cost = PROBE_COST * 2 + full_read_cost(PULL_REQUESTS, probe.latest[PULL_REQUESTS.field].count)
        if probe.has_issues_enabled:
            cost += full_read_cost(ISSUES, probe.latest[ISSUES.field].count)
        return cost

    def _needs_full_read(self, reading: Reading | None, now: datetime) -> bool:
        """Predicts from the ledger's row whether `ScanPlanner`, which goes by the bookmarks, will plan a full read."""
        if not reading or not reading.read_in_full_at:
            return True
        if self._with_bodies and reading.lacks_bodies:
            return True
        if reading.covers_from:
            must_widen_copy = not self._since or self._since < reading.covers_from
            if must_widen_copy:
                return True
        return reading.read_in_full_at <= now - self._full_every

    @staticmethod
    def check(database: Database, sync_id: int, table: str) -> CheckResult:
        proof = ActivityProof(database, sync_id)
        differences = proof.differences(table)
        row_count = proof.row_count(table)
        if differences:
            description = " ".join(str(difference) for difference in differences[:_MAX_DIFFERENCES_SHOWN])
        else:
            description = "Every count agrees with GitHub's."
            if read_in_full_at := proof.oldest_full_read():
                description += f" The oldest full read is from {read_in_full_at:%Y-%m-%d}."
        return CheckResult(
            has_passed=not differences,
            is_error=too_different(differences, row_count),
            description=description,
            figures={"rows": row_count, "differences": len(differences)},
        )
