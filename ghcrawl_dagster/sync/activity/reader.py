"""The activity as a part of a sync: its options, its reading and its check."""

from collections.abc import Generator, Mapping

from ghcrawl_dagster.postgres.activity_proof import ActivityProof
from ghcrawl_dagster.postgres.batches import Batch
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.settings.variables import Variables
from ghcrawl_dagster.sync.activity.copier import Copier
from ghcrawl_dagster.sync.part_run import PartRun
from ghcrawl_dagster.sync.parts import ACTIVITY_SINCE, BOTS, FULL_DAYS
from ghcrawl_dagster.sync.reader import CheckResult, PartReader
from ghcrawl_dagster.values.activity import too_different

_DIFFERENCES_NAMED = 5


class ActivityReader(PartReader):
    def __init__(self, variables: Variables) -> None:
        self._since = ACTIVITY_SINCE.read(variables)
        self._full_every = FULL_DAYS.read(variables)
        self._bots = BOTS.read(variables)

    def ledger_settings(self) -> Mapping[str, object]:
        """The view `monthly_activity` takes the bots from here."""
        return {"bots": self._bots, "since": self._since.date().isoformat() if self._since else None}

    def read(self, run: PartRun) -> Generator[Batch, None, str]:
        return Copier(run, self._since, self._full_every).copy()

    @staticmethod
    def check(database: Database, sync_id: int, table: str) -> CheckResult:
        proof = ActivityProof(database, sync_id)
        differences = proof.differences(table)
        row_count = proof.rows(table)
        if differences:
            description = " ".join(map(str, differences[:_DIFFERENCES_NAMED]))
        else:
            description = "Every count agrees with GitHub's."
            if read_in_full_at := proof.oldest_full_reading():
                description += f" The oldest full reading is of {read_in_full_at:%Y-%m-%d}."
        return CheckResult(
            has_passed=not differences,
            is_error=too_different(differences, row_count),
            description=description,
            figures={"rows": row_count, "differences": len(differences)},
        )
