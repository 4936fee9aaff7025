"""Decides which scan each list needs, from its bookmark and its probe. Nothing here sends a request.

A list gets a full read if it has never had one, if `--since` has changed what it should cover, or if its last one is
too old. Otherwise it gets a scan for changes, unless the probe shows that nothing has changed. An unfinished scan is
resumed as long as it is still of use.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from ghcrawl_dagster.github.objects.items import MAX_ITEMS_PER_REQUEST
from ghcrawl_dagster.sync.activity.changes import may_have_changed
from ghcrawl_dagster.sync.activity.item_list import ItemList
from ghcrawl_dagster.sync.activity.probing import ProbeResult
from ghcrawl_dagster.sync.part_run import PartRun
from ghcrawl_dagster.values.activity import THE_BEGINNING, Scan

# The pages behind one cursor can only be fetched one after another, so a long list would leave the other slots idle at
# the end of a sync. A list with more items than this is therefore read from both ends at once.
_LONG_LIST_SIZE = 2 * MAX_ITEMS_PER_REQUEST


class ScanPlanner:
    def __init__(self, run: PartRun, full_every: timedelta, probe_results: Mapping[ItemList, ProbeResult]) -> None:
        self._run = run
        self._full_every = full_every
        self._probe_results = probe_results  # This is the prober's own mapping, so it always has the latest results.

    def main_scans(self) -> dict[ItemList, Scan]:
        """Returns the scan for each probed list that needs one."""
        scans = {}
        for item_list in self._probe_results:
            if scan := self._main_scan(item_list):
                scans[item_list] = scan
        return scans

    def scan_for_changes(self, item_list: ItemList) -> Scan | None:
        """Returns a new scan for the changes since the last scan, or None if the probe shows that there are none."""
        since = max(item_list.bookmark.changes_from or THE_BEGINNING, item_list.since)
        if may_have_changed(item_list, self._probe_results[item_list].latest, since):
            return self._new_scan(item_list, since, ["DESC"], is_full=False)
        return None

    def _main_scan(self, item_list: ItemList) -> Scan | None:
        if item_list.size == 0 and item_list.count_stored() > 0:
            # GitHub may only be hiding the items. A scan would find nothing, and yet record the list as up to date.
            return None

        unfinished = item_list.bookmark.scan
        if unfinished and unfinished.is_full and self._is_recent(unfinished.local_started_at):
            return unfinished
        if self._needs_full_read(item_list):
            return self._new_full_read(item_list)
        return unfinished or self.scan_for_changes(item_list)

    def _needs_full_read(self, item_list: ItemList) -> bool:
        bookmark = item_list.bookmark
        if bookmark.read_in_full_at is None or bookmark.covered_from != item_list.since:
            return True
        return not self._is_recent(bookmark.read_in_full_at)

    def _is_recent(self, full_read_started_at: datetime) -> bool:
        """Returns whether a full read that began at this time still counts. With `--full`, only this sync's own do.

        A time in the future came from a wrong clock, so it does not count as recent.
        """
        now = self._run.now()
        sync = self._run.sync
        cutoff = sync.fresh_after if sync.is_full else now - self._full_every
        return cutoff < full_read_started_at <= now

    def _new_full_read(self, item_list: ItemList) -> Scan:
        if item_list.narrowed_to:
            # `changes` reads a narrowed copy, from the latest update back to the date.
            directions = ["DESC"]
        elif item_list.size > _LONG_LIST_SIZE:
            directions = ["ASC", "DESC"]
        else:
            directions = ["ASC"]
        return self._new_scan(item_list, item_list.since, directions, is_full=True)

    def _new_scan(self, item_list: ItemList, since: datetime, directions: Sequence[str], is_full: bool) -> Scan:
        return Scan(
            is_full=is_full,
            since=since,
            github_started_at=self._probe_results[item_list].github_time,
            local_started_at=self._run.now(),
            cursors=dict.fromkeys(directions),
            last_created_at={},
        )
