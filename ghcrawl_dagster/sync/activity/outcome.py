"""Records the result of a copy, once all reading is done.

The stored rows are compared with GitHub's counts for the last time. Each difference that remains becomes a warning, and
too many of them fail the sync. Each repository gets its row in the ledger, and the sync gets a line for its summary.
"""

from collections import Counter
from collections.abc import Sequence

from ghcrawl_dagster.postgres.sync import syncs
from ghcrawl_dagster.postgres.sync.activity_proof import ActivityProof
from ghcrawl_dagster.sync.activity.item_list import RepositoryCopy
from ghcrawl_dagster.sync.part_run import PartRun
from ghcrawl_dagster.sync.parts import ACTIVITY
from ghcrawl_dagster.values import wording
from ghcrawl_dagster.values.activity import Difference, too_different

UNFINISHED = "the last sync did not finish it"


def conclude(run: PartRun, proof: ActivityProof, copies: Sequence[RepositoryCopy], read_counts: Counter[str]) -> str:
    """Adds the warnings, the ledger's rows and any error to the run's last batch. Returns the line for the summary."""
    differences: list[Difference] = []
    has_failed = False
    for table in ACTIVITY.tables:
        table_differences = proof.differences(table)
        differences += table_differences
        if table_differences and too_different(table_differences, proof.row_count(table)):
            has_failed = True

    first_difference_by_repository: dict[int, Difference] = {}
    for difference in differences:
        run.warnings.add(str(difference))
        first_difference_by_repository.setdefault(difference.database_id, difference)
    for copy in copies:
        _record_in_ledger(run, copy, first_difference_by_repository.get(copy.database_id))

    if has_failed:
        run.save([syncs.record_error(run.sync.id, ACTIVITY.failed_check_message)])
    return _summary_line(copies, read_counts, len(differences))


def _record_in_ledger(run: PartRun, copy: RepositoryCopy, difference: Difference | None) -> None:
    why_unfinished = _why_unfinished(copy)
    if why_unfinished or not copy.probed_at:
        run.record_unfinished(copy.database_id, why_unfinished or UNFINISHED)
        return

    problem = None
    if difference:
        problem = str(difference).removesuffix(".")
    elif not copy.has_issues_enabled and copy.issues.count_stored() > 0:
        problem = "its issues are turned off, so the stored ones are no longer brought up to date"

    # If the two lists reach back to different dates, the repository is complete only from the later one.
    since_dates = [item_list.narrowed_to for item_list in copy.enabled_lists if item_list.narrowed_to]
    run.record(
        copy.database_id,
        read_at=copy.probed_at,
        read_in_full_at=copy.read_in_full_at,
        is_complete=not problem,
        problem=problem,
        covers_from=max(since_dates, default=None),
    )


def _why_unfinished(copy: RepositoryCopy) -> str | None:
    """Returns why one of the repository's lists was not read to its end, or None if all were."""
    for item_list in copy.enabled_lists:
        if not item_list.is_scan_finished:
            return item_list.bookmark.problem or UNFINISHED
    return None


def _summary_line(copies: Sequence[RepositoryCopy], read_counts: Counter[str], difference_count: int) -> str:
    items_read = f"{read_counts['issues']:,} issues and {read_counts['pull_requests']:,} pull requests"
    if difference_count:
        verdict = f"{difference_count:,} counts differ from GitHub's"
    else:
        verdict = "every count agrees with GitHub's"
    line = f"{items_read} read in {wording.repositories(len(copies))}; {verdict}."

    # No count reveals an edit that moved no `updated_at`. Only a full read does, so the line says how old the last is.
    full_read_times = [copy.read_in_full_at for copy in copies if copy.read_in_full_at]
    if full_read_times:
        oldest = min(full_read_times)
        line += f" The oldest full read is from {oldest:%Y-%m-%d}, and silent edits since then may be missing."
    return line
