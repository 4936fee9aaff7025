"""Holds the state of a copy while a sync works on it.

GitHub lists a repository's issues and its pull requests separately, so they are copied separately. Each of the two is
an `ItemList` with its own bookmark. A `RepositoryCopy` pairs them, since they share a probe and a row of the ledger.

A *scan* is one pass over a list, and the *bookmark* stores how far the scans have come. The *probe* is the first
request about a repository, which gets its counts. The *ledger* is the table `readings`.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from ghcrawl_dagster.github.objects.items import ISSUES, ItemType
from ghcrawl_dagster.github.transport.unread import Unread
from ghcrawl_dagster.postgres.sync.activity import ActivityStore, save_bookmark
from ghcrawl_dagster.postgres.writing.batches import Statement
from ghcrawl_dagster.sync.part_run import PartRun
from ghcrawl_dagster.values.activity import THE_BEGINNING, Bookmark, Scan
from ghcrawl_dagster.values.syncs import Member

# Consecutive scans overlap by this much, because `updated_at` has only whole seconds, and because a change can become
# visible some time after its `updated_at`.
_SCAN_OVERLAP = timedelta(minutes=10)


@dataclass(eq=False, kw_only=True)
class ItemList:
    """The copy of one repository's issues, or of its pull requests. It is hashed by identity, so it can be a key."""

    repository: Member
    item_type: ItemType
    bookmark: Bookmark
    since: datetime  # The copy should hold the items that were updated at or after this time.
    with_bodies: bool
    store: ActivityStore
    run: PartRun
    read_counts: Counter[str]  # All lists share this count, by table, of the items that the sync has read.
    # This is GitHub's count at the last probe. For pull requests it includes those that were updated before `since`.
    size: int = 0

    @property
    def table(self) -> str:
        return self.item_type.table

    @property
    def repository_id(self) -> str:
        """The repository's node id."""
        return self.repository.github_id

    @property
    def narrowed_to(self) -> datetime | None:
        """The time to which `--since` limits the copy, or None if the copy holds all items."""
        return self.since if self.since > THE_BEGINNING else None

    @property
    def is_countable(self) -> bool:
        """Whether GitHub can count the items that the copy should hold. It can filter only issues by `updated_at`."""
        return self.item_type is ISSUES or not self.narrowed_to

    @property
    def is_scan_finished(self) -> bool:
        """Whether no scan is left to resume, and no problem has stopped the work on this list."""
        return not self.bookmark.scan and not self.bookmark.problem

    def covers(self, updated_at: datetime) -> bool:
        """Returns whether an item with this `updated_at` belongs in the copy."""
        return not self.narrowed_to or updated_at >= self.since

    def count_stored(self) -> int:
        """Asks the database how many items the copy holds."""
        return self.store.count(self.table, self.repository_id, self.narrowed_to)

    def save_rows(self, statements: Iterable[Statement]) -> None:
        """Adds the statements to the next batch."""
        self.run.save(statements)

    def update_bookmark(self, **new_values: Any) -> None:
        """Sets fields of the bookmark and, if that changes it, adds it to the next batch.

        A batch is only taken while tasks wait for GitHub. So rows that were saved since this task's last request are
        committed together with the bookmark, and a cursor is never stored without the rows before it.
        """
        bookmark = replace(self.bookmark, **new_values)
        if bookmark != self.bookmark:
            self.bookmark = bookmark
            self.run.save([save_bookmark(bookmark)])

    def record_problem(self, why: Unread) -> None:
        """Records why this sync cannot read the list. An unfinished scan is kept, for the next sync to resume."""
        self.update_bookmark(problem=why.reason, is_failing=why.is_fault)

    def finish_scan(self, scan: Scan) -> None:
        # An item that changed during the scan may have been missed. Its `updated_at` is later than the scan's start,
        # so the next scan goes back to there.
        self.update_bookmark(scan=None, changes_from=scan.github_started_at - _SCAN_OVERLAP)
        if scan.is_full:
            # GitHub's clock is compared with `updated_at`, and ours decides when the next full read is due.
            self.update_bookmark(covered_from=scan.since, read_in_full_at=scan.local_started_at)


@dataclass
class RepositoryCopy:
    """The copy of one repository's issues and pull requests."""

    issues: ItemList
    pull_requests: ItemList
    # This sync's first probe was sent at this time. A finished copy holds every change from before it.
    probed_at: datetime | None = None
    has_issues_enabled: bool = True

    @property
    def database_id(self) -> int:
        return self.issues.repository.database_id

    @property
    def item_lists(self) -> list[ItemList]:
        return [self.issues, self.pull_requests]

    @property
    def enabled_lists(self) -> list[ItemList]:
        """The lists that can be read. A repository can turn its issues off."""
        return self.item_lists if self.has_issues_enabled else [self.pull_requests]

    @property
    def read_in_full_at(self) -> datetime | None:
        """The older of the enabled lists' last full reads, or None if one of the lists has never had one."""
        times = []
        for item_list in self.enabled_lists:
            if item_list.bookmark.read_in_full_at is None:
                return None
            times.append(item_list.bookmark.read_in_full_at)
        return min(times)
