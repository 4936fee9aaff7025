"""Brings the copy of every due repository up to date. This module runs the steps, and others implement them.

1. Probe each repository, for its counts and its latest updates (`probing`).
2. Scan each list that needs it (`planning`), either in full (`full_read`) or for its changes (`changes`).
3. Catch up: after a long or resumed scan, probe again and read what has changed in the meantime.
4. Where the stored rows and GitHub's counts disagree, find out why and repair the rows (`reconcile`).
5. Compare with GitHub's counts once more, and record each repository's result in the ledger (`outcome`).

Each step works on many repositories side by side, so that they share requests, and ends before the next one begins.
"""

import logging
from collections import Counter
from collections.abc import Collection, Generator, Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta

from ghcrawl_dagster.github.objects.items import ISSUES, MAX_ITEMS_PER_REQUEST, PULL_REQUESTS, ItemType
from ghcrawl_dagster.github.transport.steps import Steps
from ghcrawl_dagster.postgres.sync.activity import ActivityStore
from ghcrawl_dagster.postgres.sync.activity_proof import ActivityProof
from ghcrawl_dagster.postgres.writing.batches import Batch
from ghcrawl_dagster.sync.activity import changes, outcome, reconcile
from ghcrawl_dagster.sync.activity.estimate import PROBE_COST, full_read_cost
from ghcrawl_dagster.sync.activity.full_read import FullRead
from ghcrawl_dagster.sync.activity.item_list import ItemList, RepositoryCopy
from ghcrawl_dagster.sync.activity.planning import ScanPlanner
from ghcrawl_dagster.sync.activity.probing import Prober
from ghcrawl_dagster.sync.activity.task import Task
from ghcrawl_dagster.sync.part_run import PartRun
from ghcrawl_dagster.values.activity import THE_BEGINNING, Bookmark, Scan
from ghcrawl_dagster.values.costs import Cost
from ghcrawl_dagster.values.syncs import Member
from ghcrawl_dagster.values.usage import Progress

log = logging.getLogger(__name__)

_PROBE_WEIGHT = 1
# The running tasks ask for about this many pages of items for each request that may be in flight. With many more, a
# large list would wait in a long queue for each of its pages, which it can only fetch one after another.
_PAGES_PER_SLOT = 1.5


class Copier:
    """One sync's work on the activity. `since` is the setting `--since`, and `full_every` is `GHCRAWL_FULL_DAYS`."""

    def __init__(self, run: PartRun, since: datetime | None, full_every: timedelta, with_bodies: bool) -> None:
        self._run = run
        self._with_bodies = with_bodies
        self._requested_since = max(since or THE_BEGINNING, THE_BEGINNING)
        self._store = ActivityStore(run.database)
        self._proof = ActivityProof(run.database, run.sync.id)
        self._prober = Prober(run.github)
        self._planner = ScanPlanner(run, full_every, self._prober.results)
        self._read_counts: Counter[str] = Counter()
        self._items_to_read_in_full = 0

    def copy(self) -> Generator[Batch, None, str]:
        """Yields the batches to commit, and returns the line for the sync's summary."""
        copies = self._load_copies()
        yield from self._run_tasks(Task(_PROBE_WEIGHT, self._start(copy)) for copy in copies)

        scans = self._planner.main_scans()
        fully_read = [item_list for item_list, scan in scans.items() if scan.is_full]
        resumed = [item_list for item_list, scan in scans.items() if scan is item_list.bookmark.scan]
        self._announce_full_reads(fully_read)
        yield self._mark_unfinished(scans.keys())
        yield from self._run_scans(scans)

        # A full read takes long, and a resumed scan began long ago, so more items may have changed since their start.
        yield from self._catch_up(copies, {*fully_read, *resumed}, set(resumed))
        yield from self._reconcile(set(fully_read))
        return outcome.conclude(self._run, self._proof, copies, self._read_counts)

    def _load_copies(self) -> list[RepositoryCopy]:
        bookmarks = self._store.bookmarks()
        return [
            RepositoryCopy(
                issues=self._item_list(member, ISSUES, bookmarks),
                pull_requests=self._item_list(member, PULL_REQUESTS, bookmarks),
            )
            for member in self._run.due_members()
        ]

    def _item_list(
        self, member: Member, item_type: ItemType, bookmarks: Mapping[tuple[int, str], Bookmark]
    ) -> ItemList:
        bookmark = bookmarks.get((member.database_id, item_type.table))
        if bookmark is None:
            bookmark = Bookmark(member.database_id, item_type.table)

        since = self._requested_since
        if bookmark.covered_from:
            # A copy that was once finished is never narrowed, because its older items would go stale unnoticed.
            since = min(since, bookmark.covered_from)

        return ItemList(
            repository=member,
            item_type=item_type,
            bookmark=bookmark,
            since=since,
            with_bodies=self._with_bodies,
            store=self._store,
            run=self._run,
            read_counts=self._read_counts,
        )

    def _start(self, copy: RepositoryCopy) -> Steps[None]:
        """Clears the problems that the last sync recorded for a repository, and probes it."""
        for item_list in copy.item_lists:
            scan = item_list.bookmark.scan
            if scan and scan.is_full and scan.since != item_list.since:
                # This unfinished full read was begun with another `--since`, so it cannot be resumed.
                scan = None
            item_list.update_bookmark(problem=None, is_failing=False, scan=scan)
            if item_list.bookmark.lacks_bodies and self._with_bodies:
                # Only a new full read reaches every post that was stored without its body.
                item_list.update_bookmark(read_in_full_at=None, scan=None)
            item_list.update_bookmark(lacks_bodies=not self._with_bodies)
        copy.probed_at = self._run.now()
        # Before the first full read there is nothing to compare timestamps with, so only the counts matter.
        was_read_in_full = any(item_list.bookmark.read_in_full_at for item_list in copy.item_lists)
        yield from self._prober.probe(copy, is_deep=was_read_in_full)

    def _announce_full_reads(self, item_lists: Sequence[ItemList]) -> None:
        """Logs what the full reads will cost, and sets the total for the progress display."""
        self._items_to_read_in_full = sum(item_list.size for item_list in item_lists)
        if not self._items_to_read_in_full:
            return
        cost = Cost()
        for item_list in item_lists:
            cost += full_read_cost(item_list.item_type, item_list.size) + PROBE_COST
        log.info(
            f"Reading up to {self._items_to_read_in_full:,} issues and pull requests in full: "
            f"{self._run.describe(cost)}. It can be stopped at any time, and `--since DATE` reads less."
        )

    def _mark_unfinished(self, item_lists: Iterable[ItemList]) -> Batch:
        """Marks the repositories as incomplete in the ledger, so that it is right even if the process is killed."""
        for item_list in item_lists:
            self._run.record_unfinished(item_list.repository.database_id, outcome.UNFINISHED)
        return self._run.take_batch()

    def _run_scans(self, scans: Mapping[ItemList, Scan]) -> Iterator[Batch]:
        """Runs the scans, the longest first, so that the sync does not end with one long scan running alone."""

        def expected_seconds(item_list: ItemList) -> float:
            seconds = full_read_cost(item_list.item_type, item_list.size).response_s.low
            direction_count = len(scans[item_list].cursors)
            return seconds / direction_count

        def tasks() -> Iterator[Task]:
            for item_list in sorted(scans, key=expected_seconds, reverse=True):
                yield from _scan_tasks(item_list, scans[item_list])

        return self._run_tasks(tasks())

    def _catch_up(
        self, copies: Sequence[RepositoryCopy], outdated: Collection[ItemList], resumed: Collection[ItemList]
    ) -> Iterator[Batch]:
        """Probes the repositories of the `outdated` lists again, and scans those lists for changes.

        The ledger vouches for every change from before this sync, so a resumed list needs a deep probe. Any other can
        only lack changes from during this sync, which the next sync's deep probe covers too.
        """
        probes = []
        for copy in copies:
            if any(item_list in outdated for item_list in copy.item_lists):
                was_resumed = any(item_list in resumed for item_list in copy.item_lists)
                probes.append(Task(_PROBE_WEIGHT, self._prober.probe(copy, is_deep=was_resumed)))
        yield from self._run_tasks(probes)

        scans = {}
        for item_list in self._finished_lists():
            if item_list in outdated and (scan := self._planner.scan_for_changes(item_list)):
                scans[item_list] = scan
        yield from self._run_scans(scans)

    def _reconcile(self, fully_read: Collection[ItemList]) -> Iterator[Batch]:
        item_lists = self._finished_lists()
        yield from self._run_tasks(reconcile.tasks_for_children(item_lists, self._proof))
        yield from self._run_tasks(reconcile.tasks_for_items(item_lists, fully_read))

    def _finished_lists(self) -> list[ItemList]:
        """Returns the lists that could be probed, and whose scan, if they needed one, has come to its end."""
        return [item_list for item_list in self._prober.results if item_list.is_scan_finished]

    def _run_tasks(self, tasks: Iterable[Task]) -> Iterator[Batch]:
        return self._run.side_by_side(tasks, _PAGES_PER_SLOT * MAX_ITEMS_PER_REQUEST, self._progress)

    def _progress(self) -> Progress | None:
        """Returns the progress of the full reads, or None if there are none."""
        total = self._items_to_read_in_full
        if not total:
            return None
        # The count also holds changed items, and items that were read twice, so it can pass the total.
        done = min(self._read_counts.total(), total)
        return Progress("issues and pull requests", done, total)


def _scan_tasks(item_list: ItemList, scan: Scan) -> list[Task]:
    """Returns the tasks that carry out a scan.

    A scan that goes back only to a date must list the items by update, even if it is the full read of a narrowed copy.
    """
    if scan.since > THE_BEGINNING:
        return [changes.scan_task(item_list, scan)]
    return FullRead(item_list, scan).tasks()
