"""Passes over a tracker's items, each page committed with its cursor.

Everything is read in the order of creation, which no edit disturbs. Changes are read from the latest stamp back. What
changes during either pass is stamped after its start, and the next pass goes back that far.
"""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from ghcrawl_dagster.activity.reading import read_items
from ghcrawl_dagster.activity.tracker import Tracker
from ghcrawl_dagster.github.connections import PAGE_SIZE, Pager
from ghcrawl_dagster.github.items import ItemPage
from ghcrawl_dagster.github.steps import Steps
from ghcrawl_dagster.values.activity import THE_BEGINNING, Walk

# Stamps have whole seconds, and can trail their change by some.
OVERLAP = timedelta(minutes=10)
_FIRST_CHANGES = 5


def new_walk(is_whole: bool, since: datetime, github_now: datetime, now: datetime, both_ends: bool = False) -> Walk:
    """One cursor is serial, so a large tracker is read from both ends."""
    directions = ["DESC"] if since > THE_BEGINNING else ["ASC", "DESC"] if both_ends else ["ASC"]
    return Walk(is_whole, since, github_now, now, dict.fromkeys(directions), {})


class Walker:
    def __init__(self, tracker: Tracker, walk: Walk) -> None:
        self._tracker, self._walk = tracker, walk
        self._reached = dict(walk.reached)  # ahead of the checkpoint, by the pages in hand
        self._walking, self._is_through = len(walk.cursors), not tracker.size

    def ends(self) -> Iterator[tuple[int, Steps[None]]]:
        """Each with its weight: the items that it has in hand at a time."""
        weight = min(self._tracker.size + 1, PAGE_SIZE if self._walk.is_whole else 2 * _FIRST_CHANGES)
        return ((weight, self._from(direction)) for direction in self._walk.cursors)

    def _from(self, direction: str) -> Steps[None]:
        tracker, since = self._tracker, self._walk.since
        order = "UPDATED_AT" if since > THE_BEGINNING else "CREATED_AT"
        pager = Pager(
            ItemPage(tracker.repository.github_id, order, direction, of=tracker.of, after=self._walk.cursors[direction])
        )
        seen, problem = 0, None
        while not pager.done and not self._is_through:
            # Changes are few as a rule, so their pages start small and double.
            expected = tracker.size - seen + 2 if order == "CREATED_AT" else seen + _FIRST_CHANGES
            page = yield from pager.next_page(min(expected, PAGE_SIZE) if expected > 0 else PAGE_SIZE)
            if page.lost or (pager.done and page.has_next):
                problem = page.lost.reason if page.lost else "its pages do not end"
                break
            seen += len(page.nodes)
            items = [item for item in page.whole if item.updated_at >= since]
            reached = {direction: page.whole[-1].created_at} if page.whole else {}
            self._reached |= reached
            have_met = len(self._reached) == 2 and self._reached["ASC"] > self._reached["DESC"]
            self._is_through |= pager.done or have_met or len(items) < len(page.whole)

            statements = yield from read_items(tracker, items)
            if not self._is_through:
                cursors = {**self._walk.cursors, direction: page.cursors[-1]}
                self._walk = replace(self._walk, cursors=cursors, reached={**self._walk.reached, **reached})
            tracker.save(
                statements, walk=self._walk, unread=tracker.bookmark.unread + len(page.nodes) - len(page.whole)
            )
        self._walking -= 1
        if not self._walking:
            self._finish(problem)

    def _finish(self, problem: str | None) -> None:
        walk = self._walk
        if not self._is_through:
            self._tracker.save(problem=problem or "it could not be read to its end")
            return
        whole = {"covered_from": walk.since, "read_whole_at": walk.started_here} if walk.is_whole else {}
        self._tracker.save([], walk=None, changes_from=walk.started - OVERLAP, **whole)
