"""The course of a copy: probe every repository, walk what needs it, catch up with the walks, mend, and prove."""

import logging
from collections import Counter, defaultdict
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from ghcrawl_dagster.github.objects.items import ISSUES, MAX_ITEMS_PER_REQUEST, PULL_REQUESTS, ItemTimestamps, ItemType
from ghcrawl_dagster.github.objects.probes import ProbeById
from ghcrawl_dagster.github.transport.connections import Page
from ghcrawl_dagster.github.transport.nodes import fetch_node
from ghcrawl_dagster.github.transport.steps import Steps
from ghcrawl_dagster.github.transport.unread import Unread
from ghcrawl_dagster.postgres.batches import Batch
from ghcrawl_dagster.postgres.sync import syncs
from ghcrawl_dagster.postgres.sync.activity import CHILD_TABLES, ActivityStore
from ghcrawl_dagster.postgres.sync.activity_proof import ActivityProof
from ghcrawl_dagster.sync.activity import changes, reconcile
from ghcrawl_dagster.sync.activity.estimate import PROBE_COST, full_read_cost
from ghcrawl_dagster.sync.activity.full_read import Walker
from ghcrawl_dagster.sync.activity.item_list import Tracker
from ghcrawl_dagster.sync.activity.outcome import UNFINISHED, RepositoryCopy, record_in_ledger, result_line
from ghcrawl_dagster.sync.part_run import PartRun
from ghcrawl_dagster.sync.parts import ACTIVITY
from ghcrawl_dagster.values.activity import THE_BEGINNING, Bookmark, Scan, too_different
from ghcrawl_dagster.values.costs import Cost
from ghcrawl_dagster.values.syncs import Member
from ghcrawl_dagster.values.usage import Progress

log = logging.getLogger(__name__)

_LEAST_FOR_BOTH_ENDS = 1_000
_USUAL_CHANGES = 10


@dataclass(frozen=True)
class _Probed:
    """A tracker's latest items, and GitHub's time when they were listed."""

    latest: Page[ItemTimestamps]
    github_now: datetime


class Copier:
    def __init__(self, run: PartRun, since: datetime | None, full_every: timedelta) -> None:
        self._part_run = run
        self._sync = run.sync
        self._since = since
        self._full_every = full_every
        self._github = run.github
        self._store = ActivityStore(run.database)
        self._proof = ActivityProof(run.database, run.sync.id)
        self._read_counts: Counter[str] = Counter()
        self._probed: dict[Tracker, _Probed] = {}  # only those that can be read
        self._expected = 0

    def copy(self) -> Generator[Batch, None, str]:
        bookmarks = self._store.bookmarks()
        copies = [
            RepositoryCopy(self._tracker(member, ISSUES, bookmarks), self._tracker(member, PULL_REQUESTS, bookmarks))
            for member in self._part_run.due_members()
        ]
        yield from self._run((1, self._start(copy)) for copy in copies)
        walks = self._first_walks()
        self._announce(walks)
        for tracker in walks:
            self._part_run.record_unfinished(tracker.repository.database_id, UNFINISHED)
        yield self._part_run.take_batch()
        # A walk that was long, or was begun by an earlier run, has left changes behind it.
        behind = {tracker for tracker, walk in walks.items() if walk.is_full or walk is tracker.bookmark.scan}
        yield from self._walk(walks)

        yield from self._run((1, self._probe(copy)) for copy in copies if behind.intersection(copy.trackers))
        caught_up = {tracker: self._changes(tracker) for tracker in behind if self._is_through(tracker)}
        yield from self._walk({tracker: walk for tracker, walk in caught_up.items() if walk})
        yield from self._mend({tracker for tracker, walk in walks.items() if walk.is_full})
        return self._conclude(copies)

    def _tracker(self, member: Member, item_type: ItemType, bookmarks: Mapping[tuple[int, str], Bookmark]) -> Tracker:
        """A copy that was finished is never narrowed, since its older items would go stale unseen."""
        bookmark = bookmarks.get((member.database_id, item_type.table), Bookmark(member.database_id, item_type.table))
        wanted = max(self._since or THE_BEGINNING, THE_BEGINNING)
        since = min(wanted, bookmark.covered_from or wanted)
        return Tracker(member, item_type, bookmark, self._store, self._part_run, self._read_counts, since)

    def _start(self, copy: RepositoryCopy) -> Steps[None]:
        for tracker in copy.trackers:
            walk = tracker.bookmark.scan
            was_for_another_date = walk and walk.is_full and walk.since != tracker.since
            tracker.save(problem=None, is_failing=False, scan=None if was_for_another_date else walk)
        copy.probed_at = self._github.clock.utcnow()
        yield from self._probe(copy)

    def _probe(self, copy: RepositoryCopy) -> Steps[None]:
        # Before its first full reading, only a repository's counts matter.
        depth = changes.MARGIN_ITEMS if any(tracker.bookmark.read_in_full_at for tracker in copy.trackers) else 1
        counts = [tracker.bookmark.github_count for tracker in copy.trackers]
        expected_items = sum(depth if count is None else min(count, depth) for count in counts)
        ask = ProbeById(copy.issues.repository.github_id, copy.issues.narrowed_to, depth, expected_items)
        probe = yield from fetch_node(ask)

        for tracker in copy.trackers:
            self._probed.pop(tracker, None)
        if isinstance(probe, Unread) or probe.is_private:
            for tracker in copy.trackers:
                tracker.stop(probe if isinstance(probe, Unread) else Unread.NOT_FOUND)
            return
        copy.has_issues_enabled = probe.has_issues_enabled
        if not probe.has_issues_enabled:  # They are hidden, perhaps, but not deleted.
            copy.issues.save(github_count=None, scan=None)
        for tracker in copy.enabled_trackers:
            latest = probe.latest[tracker.item_type.field]
            self._probed[tracker] = _Probed(latest, self._github.utcnow())
            tracker.size = latest.count
            tracker.save(github_count=tracker.size if tracker.is_countable else None)

    def _first_walks(self) -> dict[Tracker, Scan]:
        large = max(sum(tracker.size for tracker in self._probed) / 8, _LEAST_FOR_BOTH_ENDS)
        walks = {tracker: self._first_walk(tracker, large) for tracker in self._probed}
        return {tracker: walk for tracker, walk in walks.items() if walk}

    def _first_walk(self, tracker: Tracker, large: float) -> Scan | None:
        bookmark = tracker.bookmark
        if not tracker.size and tracker.stored:
            return None  # Walking an empty list would pass off what it hides as read.
        if bookmark.scan and bookmark.scan.is_full and self._is_recent(bookmark.scan.local_started_at):
            return bookmark.scan
        is_covered = bookmark.covered_from == tracker.since
        if is_covered and bookmark.read_in_full_at and self._is_recent(bookmark.read_in_full_at):
            return bookmark.scan or self._changes(tracker)
        directions = ["ASC"]
        if tracker.narrowed_to:
            directions = ["DESC"]
        elif tracker.size > large:
            directions = ["ASC", "DESC"]  # One cursor is serial, so a large tracker is read from both ends.
        return self._new_walk(tracker, tracker.since, directions, is_full=True)

    def _is_recent(self, whole_reading: datetime) -> bool:
        """One that lies in the future is a wrong clock's."""
        now = self._github.clock.utcnow()
        oldest = self._sync.fresh_after if self._sync.is_full else now - self._full_every
        return oldest < whole_reading <= now

    def _is_through(self, tracker: Tracker) -> bool:
        return tracker in self._probed and not tracker.bookmark.scan and not tracker.bookmark.problem

    def _changes(self, tracker: Tracker) -> Scan | None:
        since = max(tracker.bookmark.changes_from or THE_BEGINNING, tracker.since)
        if changes.may_have_changed(tracker, self._probed[tracker].latest, since):
            return self._new_walk(tracker, since, ["DESC"], is_full=False)
        return None

    def _new_walk(self, tracker: Tracker, since: datetime, directions: Sequence[str], is_full: bool) -> Scan:
        github_now = self._probed[tracker].github_now
        return Scan(
            is_full, since, github_now, self._github.clock.utcnow(), dict.fromkeys(directions), last_created_at={}
        )

    def _announce(self, walks: dict[Tracker, Scan]) -> None:
        whole = [tracker for tracker, walk in walks.items() if walk.is_full]
        if size := sum(tracker.size for tracker in whole):
            self._expected = size
            cost = sum((full_read_cost(tracker.item_type, tracker.size) + PROBE_COST for tracker in whole), Cost())
            log.info(
                f"Reading up to {size:,} issues and pull requests in full: {self._part_run.describe(cost)}. It can be "
                "stopped at any time, and `--since DATE` reads less."
            )

    def _walk(self, walks: dict[Tracker, Scan]) -> Iterator[Batch]:
        """The longest first, so that none is left to end alone."""
        order = sorted(
            walks, key=lambda each: -full_read_cost(each.item_type, each.size).response_s.low / len(walks[each].cursors)
        )
        return self._run(piece for tracker in order for piece in _pieces(tracker, walks[tracker]))

    def _mend(self, read_whole: set[Tracker]) -> Iterator[Batch]:
        ready = list(filter(self._is_through, self._probed))
        doubted: defaultdict[tuple[int, str], set[str]] = defaultdict(set)
        for items, tables in CHILD_TABLES.items():
            for table in tables:
                for difference in self._proof.child_differences(items, table):
                    doubted[difference.database_id, items].add(str(difference.parent_id))
        parents = (
            (tracker, sorted(doubted[tracker.repository.database_id, tracker.item_type.table])) for tracker in ready
        )
        yield from self._run(
            (min(len(ids), MAX_ITEMS_PER_REQUEST), reconcile.read_again(each, ids)) for each, ids in parents if ids
        )
        yield from self._run(
            (MAX_ITEMS_PER_REQUEST // 2, work) for each in ready if (work := self._mending(each, each in read_whole))
        )

    def _mending(self, tracker: Tracker, was_read_whole: bool) -> Steps[None] | None:
        stored, mark = tracker.stored, tracker.bookmark
        if stored and tracker.item_type is PULL_REQUESTS and not tracker.size:
            tracker.save(github_count=None, problem="GitHub lists none, as when they are turned off")
        # A difference that comparing every id has not explained is looked into again only when it changes.
        elif mark.failed_items or (
            mark.github_count is not None
            and mark.github_count - stored not in (0, mark.unexplained_difference * (not was_read_whole))
        ):
            return reconcile.sweep(tracker, stored)
        elif was_read_whole and not tracker.is_countable:
            return reconcile.look_for_each(tracker)
        return None

    def _run(self, work: Iterable[tuple[int, Steps[None]]]) -> Iterator[Batch]:
        # A little more than a page for each slot: a large tracker's walk is serial, and must not queue behind many.
        width = (self._github.slots + 2) * MAX_ITEMS_PER_REQUEST
        return self._part_run.side_by_side(work, width, self._progress)

    def _progress(self) -> Progress | None:
        if not self._expected:
            return None
        return Progress("issues and pull requests", min(self._read_counts.total(), self._expected), self._expected)

    def _conclude(self, copies: Sequence[RepositoryCopy]) -> str:
        by_table = {table: self._proof.differences(table) for table in ACTIVITY.tables}
        differences = [each for found in by_table.values() for each in found]
        for difference in differences:
            self._part_run.warnings.add(str(difference))
        record_in_ledger(self._part_run, copies, differences)
        if any(found and too_different(found, self._proof.row_count(table)) for table, found in by_table.items()):
            self._part_run.save([syncs.record_error(self._sync.id, ACTIVITY.failed_check_message)])
        return result_line(copies, self._read_counts, differences)


def _pieces(tracker: Tracker, walk: Scan) -> Iterable[tuple[int, Steps[None]]]:
    """The work of a walk, each piece with its weight: about how many items it has in hand at a time."""
    if walk.since > THE_BEGINNING:
        weight = MAX_ITEMS_PER_REQUEST if walk.is_full else _USUAL_CHANGES
        return [(min(tracker.size + 1, weight), changes.scan(tracker, walk))]
    return Walker(tracker, walk).ends()
