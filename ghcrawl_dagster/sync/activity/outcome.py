"""What a copy came to: each repository's row in the ledger, and the sync's line and warnings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from ghcrawl_dagster.sync.activity.item_list import Tracker
from ghcrawl_dagster.sync.part_run import PartRun
from ghcrawl_dagster.values.activity import Difference

UNFINISHED = "the last sync did not finish it"


@dataclass
class RepositoryCopy:
    """Both of a repository's trackers."""

    issues: Tracker
    pull_requests: Tracker
    probed_at: datetime | None = None  # Everything that had changed by then is read.
    has_issues_enabled: bool = True

    @property
    def database_id(self) -> int:
        return self.issues.repository.database_id

    @property
    def trackers(self) -> list[Tracker]:
        return [self.issues, self.pull_requests]

    @property
    def enabled_trackers(self) -> list[Tracker]:
        return self.trackers if self.has_issues_enabled else [self.pull_requests]

    @property
    def read_in_full_at(self) -> datetime | None:
        times = [tracker.bookmark.read_in_full_at for tracker in self.enabled_trackers]
        return None if None in times else min(filter(None, times))

    @property
    def why_unfinished(self) -> str | None:
        for tracker in self.enabled_trackers:
            if tracker.bookmark.problem or tracker.bookmark.scan:
                return tracker.bookmark.problem or UNFINISHED
        return None


def record_in_ledger(run: PartRun, copies: Sequence[RepositoryCopy], differences: Sequence[Difference]) -> None:
    first_differences = {each.database_id: each for each in reversed(differences)}
    for copy in copies:
        if copy.why_unfinished or not copy.probed_at:
            run.record_unfinished(copy.database_id, copy.why_unfinished or UNFINISHED)
            continue
        problem = None
        if difference := first_differences.get(copy.database_id):
            problem = str(difference).removesuffix(".")
        elif not copy.has_issues_enabled and copy.issues.stored:
            problem = "its issues are turned off, so the stored ones are no longer brought up to date"
        narrowed_to = [tracker.narrowed_to for tracker in copy.enabled_trackers if tracker.narrowed_to]
        run.record(
            copy.database_id,
            read_at=copy.probed_at,
            read_in_full_at=copy.read_in_full_at,
            is_complete=not problem,
            problem=problem,
            covers_from=max(narrowed_to, default=None),
        )


def result_line(copies: Sequence[RepositoryCopy], read: Counter[str], differences: Sequence[Difference]) -> str:
    """Counts cannot show a silent edit, so the line says how old one could be."""
    proof = f"{len(differences):,} counts differ from GitHub's" if differences else "every count agrees with GitHub's"
    what = f"{read['issues']:,} issues and {read['pull_requests']:,} pull requests"
    line = f"{what} read in {len(copies):,} repositories; {proof}."
    full_readings = [copy.read_in_full_at for copy in copies if copy.read_in_full_at]
    if full_readings:
        line += (
            f" The oldest full read is from {min(full_readings):%Y-%m-%d}, and silent edits since then may be missing."
        )
    return line
