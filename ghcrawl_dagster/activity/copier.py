"""The course of a copy: glance at every repository, walk what needs it, catch up with the walks, mend, and prove."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from ghcrawl_dagster.activity import mending
from ghcrawl_dagster.activity.tracker import Outbox, Tracker
from ghcrawl_dagster.activity.walks import Walker, new_walk
from ghcrawl_dagster.github.dispatcher import Dispatcher
from ghcrawl_dagster.github.items import ISSUES, MOST_PARENTS, PULL_REQUESTS
from ghcrawl_dagster.github.nodes import fetch_node
from ghcrawl_dagster.github.steps import Steps
from ghcrawl_dagster.github.tasks import side_by_side
from ghcrawl_dagster.github.trackers import Glance, GlanceAt
from ghcrawl_dagster.github.unread import Unread
from ghcrawl_dagster.postgres import syncs
from ghcrawl_dagster.postgres.activity import CHILDREN, ActivityStore
from ghcrawl_dagster.postgres.activity_proof import ActivityProof
from ghcrawl_dagster.postgres.batches import Batch
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.report.summary import duration
from ghcrawl_dagster.report.syncs import Notes
from ghcrawl_dagster.settings import ActivitySettings
from ghcrawl_dagster.values.activity import THE_BEGINNING, Bookmark, Walk, too_different
from ghcrawl_dagster.values.syncs import Member, Sync
from ghcrawl_dagster.values.usage import Progress

log = logging.getLogger(__name__)

TABLES = ("issues", "pull_requests", "comments", "reviews", "review_comments")
_COST = {ISSUES: (0.025, 0.035), PULL_REQUESTS: (0.07, 0.07)}  # points and seconds for one, with what is under it
_LEAST_FOR_BOTH_ENDS = 1_000


class Copier:
    def __init__(self, sync: Sync, settings: ActivitySettings, database: Database, github: Dispatcher) -> None:
        self._sync, self._settings, self._github = sync, settings, github
        self._store, self._proof, self._outbox = ActivityStore(database), ActivityProof(database, sync.id), Outbox()
        self._glances: dict[Tracker, tuple[Glance, datetime]] = {}  # with GitHub's time; only of those that can be read
        self._expected = 0

    def batches(self, members: Sequence[Member]) -> Iterator[Batch]:
        known = self._store.bookmarks()
        pairs = [
            [
                Tracker(
                    member,
                    of,
                    known.get((member.database_id, of.table), Bookmark(member.database_id, of.table)),
                    self._store,
                    self._outbox,
                )
                for of in (ISSUES, PULL_REQUESTS)
            ]
            for member in members
        ]
        yield from self._run((1, self._glance(pair, afresh=True)) for pair in pairs)
        walks = self._first_walks()
        self._announce(walks)
        # A walk that was long, or was begun by an earlier run, has left changes behind it.
        behind = {tracker for tracker, walk in walks.items() if walk.is_whole or walk is tracker.bookmark.walk}
        yield from self._walk(walks)

        yield from self._run((1, self._glance(pair)) for pair in pairs if behind.intersection(pair))
        changes = {each: self._changes(each) for each in behind if each in self._glances and not each.bookmark.walk}
        yield from self._walk({tracker: walk for tracker, walk in changes.items() if walk})
        yield from self._mend({tracker for tracker, walk in walks.items() if walk.is_whole})
        yield self._verdict(len(members))

    def _glance(self, pair: Sequence[Tracker], afresh: bool = False) -> Steps[None]:
        issues = pair[0]
        found = yield from fetch_node(GlanceAt(issues.repository.github_id, issues.narrowed_to))
        for tracker in pair:
            self._glances.pop(tracker, None)
            if afresh:
                tracker.save(problem=None, is_failing=False)
            if isinstance(found, Unread) or found.is_private:
                tracker.stop(found if isinstance(found, Unread) else Unread.NOT_FOUND)
            elif tracker is issues and not found.has_issues_enabled:  # hidden, perhaps, but not deleted
                tracker.save(counted=None, walk=None, glanced_at=self._github.clock.utcnow())
            else:
                glance = found.issues if tracker is issues else found.pull_requests
                self._glances[tracker], tracker.size = (glance, self._github.utcnow()), glance.total_count
                tracker.save(
                    counted=tracker.size if tracker.is_countable else None, glanced_at=self._github.clock.utcnow()
                )

    def _first_walks(self) -> dict[Tracker, Walk]:
        now, large = self._github.clock.utcnow(), sum(tracker.size for tracker in self._glances) / 8
        walks: dict[Tracker, Walk | None] = {}
        for tracker, (_, github_now) in self._glances.items():
            mark, wanted = tracker.bookmark, max(self._settings.since or THE_BEGINNING, THE_BEGINNING)
            since = min(wanted, mark.covered_from or wanted)
            if not tracker.size and tracker.stored:
                continue  # walking an empty list would pass off what it hides as read
            if (
                mark.walk
                and mark.walk.is_whole
                and mark.walk.since <= since
                and self._is_recent(mark.walk.started_here)
            ):
                walks[tracker] = mark.walk
            elif since != mark.covered_from or not mark.read_whole_at or not self._is_recent(mark.read_whole_at):
                if tracker.narrowed_to and since < tracker.narrowed_to:
                    tracker.size = max(tracker.size, MOST_PARENTS)  # the glance counted too few
                walks[tracker] = new_walk(True, since, github_now, now, tracker.size > max(large, _LEAST_FOR_BOTH_ENDS))
            else:
                walks[tracker] = mark.walk or self._changes(tracker)
        return {tracker: walk for tracker, walk in walks.items() if walk}

    def _is_recent(self, whole_reading: datetime) -> bool:
        """One that lies in the future is a wrong clock's."""
        now = self._github.clock.utcnow()
        return (
            (self._sync.fresh_after if self._sync.is_full else now - self._settings.full_every) < whole_reading <= now
        )

    def _changes(self, tracker: Tracker) -> Walk | None:
        (glance, github_now), mark = self._glances[tracker], tracker.bookmark
        since = max(mark.changes_from or THE_BEGINNING, mark.covered_from or THE_BEGINNING)
        return new_walk(False, since, github_now, self._github.clock.utcnow()) if glance.changed_since(since) else None

    def _announce(self, walks: dict[Tracker, Walk]) -> None:
        whole = [tracker for tracker, walk in walks.items() if walk.is_whole]
        if size := sum(tracker.size for tracker in whole):
            self._expected = size
            points, seconds = (sum(tracker.size * _COST[tracker.of][n] for tracker in whole) for n in (0, 1))
            limit = self._github.rate_limit
            waits = points // limit.limit * 3600 if limit and limit.limit else 0
            low, high = (duration(max(seconds / in_flight, waits)) for in_flight in (self._github.slots, 1))
            log.info(
                f"Reading up to {size:,} issues and pull requests whole: about {math.ceil(points):,} points, and {low} "
                f"to {high}. It can be stopped at any time, and `--since DATE` reads less."
            )

    def _walk(self, walks: dict[Tracker, Walk]) -> Iterator[Batch]:
        """The longest first, so that none is left to end alone."""
        order = sorted(walks, key=lambda each: -each.size * _COST[each.of][1] / len(walks[each].cursors))
        return self._run(end for tracker in order for end in Walker(tracker, walks[tracker]).ends())

    def _mend(self, read_whole: set[Tracker]) -> Iterator[Batch]:
        ready = [tracker for tracker in self._glances if not tracker.bookmark.walk]
        doubted: defaultdict[tuple[int, str], dict[str, None]] = defaultdict(dict)
        for items, tables in CHILDREN.items():
            for database_id, parent, _ in (row for table in tables for row in self._proof.of_parents(items, table)):
                doubted[database_id, items][parent] = None
        parents = ((tracker, list(doubted[tracker.repository.database_id, tracker.of.table])) for tracker in ready)
        yield from self._run(
            (min(len(ids), MOST_PARENTS), mending.read_again(each, ids)) for each, ids in parents if ids
        )
        yield from self._run(
            (MOST_PARENTS // 2, work) for each in ready if (work := self._mending(each, each in read_whole))
        )

    def _mending(self, tracker: Tracker, was_read_whole: bool) -> Steps[None] | None:
        stored, mark = tracker.stored, tracker.bookmark
        if stored and tracker.of is PULL_REQUESTS and not tracker.size:
            tracker.save(counted=None, problem="GitHub lists none, as when they are turned off")
        # A difference that comparing every id has not explained is looked into again only when it changes.
        elif mark.unread or (
            mark.counted is not None and mark.counted - stored not in (0, mark.unexplained * (not was_read_whole))
        ):
            return mending.sweep(tracker, stored)
        elif was_read_whole and not tracker.is_countable:
            return mending.look_for_each(tracker)
        return None

    def _run(self, work: Iterable[tuple[int, Steps[None]]]) -> Iterator[Batch]:
        # A little more than a page for each slot: a large tracker's walk is serial, and must not queue behind many.
        width = (self._github.slots + 2) * MOST_PARENTS
        for _ in side_by_side(self._github, work, width, lambda: self._outbox.statements):
            done = self._outbox.read.total()
            progress = Progress("issues and pull requests", min(done, self._expected), self._expected)
            yield Batch([*self._outbox.take(), syncs.record(self._sync.id)], progress if self._expected else None)

    def _verdict(self, repositories: int) -> Batch:
        notes, read = Notes(), self._outbox.read
        by_table = {table: self._proof.differences(table) for table in TABLES}
        differences = [each for found in by_table.values() for each in found]
        for difference in differences:
            notes.add(str(difference))
        proof = (
            f"{len(differences):,} counts differ from GitHub's" if differences else "every count agrees with GitHub's"
        )
        what = f"{read['issues']:,} issues and {read['pull_requests']:,} pull requests"
        line = f"{what} read in {repositories:,} repositories; {proof}."
        statements = [syncs.record(self._sync.id, notes.take(), {"Activity": line})]
        if any(found and too_different(found, self._proof.rows(table)) for table, found in by_table.items()):
            statements.append(syncs.record_error(self._sync.id, "The copy of the activity failed its proof."))
        return Batch(statements)
