"""A full reading of a tracker's items in the order of creation, which no edit disturbs.

Each page is committed with its cursor.
"""

from collections.abc import Iterator
from dataclasses import replace

from ghcrawl_dagster.github.objects.items import MAX_ITEMS_PER_REQUEST, Item, ItemPage, TimestampPage
from ghcrawl_dagster.github.transport.connections import Page, Pager, fetch_page
from ghcrawl_dagster.github.transport.steps import Steps, both
from ghcrawl_dagster.github.transport.unread import Unread
from ghcrawl_dagster.sync.activity.item_list import Tracker
from ghcrawl_dagster.sync.activity.reading import read_items
from ghcrawl_dagster.values.activity import Scan

_STEPPED_OVER = 3  # More failures than this in one walk point to an outage, not to a few broken items.


class Walker:
    def __init__(self, tracker: Tracker, walk: Scan) -> None:
        self._tracker, self._walk = tracker, walk
        self._reached = dict(walk.last_created_at)  # ahead of the checkpoint, by the pages in hand
        self._walking, self._is_through = len(walk.cursors), not tracker.size
        self._stepped_over = 0

    def ends(self) -> Iterator[tuple[int, Steps[None]]]:
        """Each with its weight: the items that it has in hand at a time."""
        weight = min(self._tracker.size + 1, MAX_ITEMS_PER_REQUEST)
        return ((weight, self._from(direction)) for direction in self._walk.cursors)

    def _from(self, direction: str) -> Steps[None]:
        tracker = self._tracker
        cursor = self._walk.cursors[direction]
        first = ItemPage(
            tracker.repository.github_id, "CREATED_AT", direction, item_type=tracker.item_type, after=cursor
        )
        pager, seen, problem = Pager(first, self._page), 0, Unread.BROKEN

        def next_page() -> Steps[Page[Item] | None]:
            if self._is_through:
                return None
            expected = tracker.size - seen + 2
            return (
                yield from pager.next_page(
                    min(expected, MAX_ITEMS_PER_REQUEST) if expected > 0 else MAX_ITEMS_PER_REQUEST
                )
            )

        page = yield from next_page()
        while page:
            if page.failure or (pager.done and page.has_next):
                problem = page.failure or problem
                break
            seen += len(page.nodes)
            reached = {direction: page.readable_nodes[-1].created_at} if page.readable_nodes else {}
            self._reached |= reached
            have_met = len(self._reached) == 2 and self._reached["ASC"] > self._reached["DESC"]
            self._is_through |= pager.done or have_met

            # The next page is on its way while this one's lists are read to their end.
            statements, following = yield from both(read_items(tracker, page.readable_nodes), next_page())
            if not self._is_through:
                cursors = {**self._walk.cursors, direction: page.cursors[-1]}
                self._walk = replace(
                    self._walk, cursors=cursors, last_created_at={**self._walk.last_created_at, **reached}
                )
            tracker.save(
                statements,
                scan=self._walk,
                failed_items=tracker.bookmark.failed_items + len(page.nodes) - len(page.readable_nodes),
            )
            page = following
        self._walking -= 1
        if not self._walking:
            self._finish(problem)

    def _page(self, ask: ItemPage) -> Steps[Page[Item]]:
        """An item that fails even alone is stepped over by its cursor, and left to the mending."""
        page = yield from fetch_page(ask)
        if not page.failure or not page.failure.was_given_up or self._stepped_over == _STEPPED_OVER:
            return page
        self._stepped_over += 1
        step = yield from fetch_page(
            TimestampPage(ask.github_id, ask.item_type, None, ask.order, ask.direction, first=1, after=ask.after)
        )
        return Page(step.count, [page.failure] * len(step.nodes), step.cursors, step.has_next, step.failure)

    def _finish(self, problem: Unread) -> None:
        if self._is_through:
            self._tracker.finish(self._walk)
        else:
            self._tracker.stop(problem)
