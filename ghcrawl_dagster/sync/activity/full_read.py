"""Reads all of a repository's issues, or all of its pull requests, with their children.

The items are listed in the order of creation, because no edit can move an item in that order. Each page is committed
with its cursor, so an interrupted read resumes where it stopped.

A long list is read in two directions at once: "ASC" from the oldest item, and "DESC" from the newest. GitHub's count
only sizes the pages. The read ends when the two directions have passed each other.
"""

from collections.abc import Sequence
from dataclasses import replace

from ghcrawl_dagster.github.objects.items import MAX_ITEMS_PER_REQUEST, Item, ItemPage, TimestampPage
from ghcrawl_dagster.github.transport.connections import Page, Pager, fetch_page
from ghcrawl_dagster.github.transport.steps import Steps, both
from ghcrawl_dagster.github.transport.unread import Unread
from ghcrawl_dagster.postgres.writing.batches import Statement
from ghcrawl_dagster.sync.activity.item_list import ItemList
from ghcrawl_dagster.sync.activity.reading import count_unreadable, read_items
from ghcrawl_dagster.sync.activity.task import Task
from ghcrawl_dagster.values.activity import Scan

# More failures than this in one full read point to an outage, not to a few broken items.
_MAX_SKIPPED_ITEMS = 3
# The last page has room for this many items more than were counted, in case some were opened since the probe.
_SPARE_ITEMS = 2


class FullRead:
    """One full read of one list. It holds the state that the two directions share."""

    def __init__(self, item_list: ItemList, scan: Scan) -> None:
        self._item_list = item_list
        # The scan is the checkpoint, so it advances only when a page is saved.
        self._scan = scan
        # This advances as soon as a page arrives, so it can be a page ahead of `scan.last_created_at`.
        self._last_fetched_created_at = dict(scan.last_created_at)
        self._running_directions = len(scan.cursors)
        # A direction that has left the rest to the other one still runs while it reads the children of its last page.
        self._fetching_directions = set(scan.cursors)
        self._requested_count = 0  # This counts the items that have arrived, and those of the pages in flight.
        self._has_fetched_all = item_list.size == 0
        self._skipped_items = 0
        self._failure: Unread | None = None

    def tasks(self) -> list[Task]:
        """Returns one task for each direction. Its weight is the items that it may hold at once."""
        # One is added so that an empty list has a weight too.
        weight = min(self._item_list.size + 1, MAX_ITEMS_PER_REQUEST)
        return [Task(weight, self._run_direction(direction)) for direction in self._scan.cursors]

    def _run_direction(self, direction: str) -> Steps[None]:
        """Reads in one direction. The direction that ends last records the result for both."""
        failure = yield from self._read_pages(direction)
        self._fetching_directions.discard(direction)
        self._failure = self._failure or failure
        self._running_directions -= 1
        if self._running_directions > 0:
            return

        # If one direction has failed, the other one may still have covered the rest of the list.
        if self._has_fetched_all:
            self._item_list.finish_scan(self._scan)
        else:
            self._item_list.record_problem(self._failure or Unread.BROKEN)

    def _read_pages(self, direction: str) -> Steps[Unread | None]:
        """Reads and saves pages until all items are fetched. If it cannot get that far, it returns the reason."""
        item_list = self._item_list
        first_ask = ItemPage(
            item_list.repository_id,
            order="CREATED_AT",
            direction=direction,
            item_type=item_list.item_type,
            with_bodies=item_list.with_bodies,
            after=self._scan.cursors[direction],
        )
        pager = Pager(first_ask, self._fetch_page_or_skip_item)

        page = yield from self._next_page(pager, direction)
        while page:
            # The pager also stops when a page does not move its cursor on.
            is_cursor_stuck = pager.done and page.has_next
            if page.failure or is_cursor_stuck:
                return page.failure or Unread.BROKEN

            items = page.readable_nodes
            if items:
                self._last_fetched_created_at[direction] = items[-1].created_at
            if pager.done or self._have_directions_crossed():
                self._has_fetched_all = True

            # The next page is fetched while the remaining children of this page's items are read.
            statements, next_page = yield from both(read_items(item_list, items), self._next_page(pager, direction))
            self._save_page(direction, page, statements)
            page = next_page
        return None

    def _next_page(self, pager: Pager[Item], direction: str) -> Steps[Page[Item] | None]:
        """Fetches the next page, or returns None if all items are fetched or the other direction will fetch the rest.

        It asks for no more items than are expected, so that the two directions hardly overlap, and so that the last
        pages of many lists can share a request.
        """
        if self._has_fetched_all:
            return None
        expected_items = self._item_list.size - self._requested_count + _SPARE_ITEMS
        page_size = min(expected_items, MAX_ITEMS_PER_REQUEST)
        if expected_items <= 0:
            if len(self._fetching_directions) > 1:
                self._fetching_directions.remove(direction)
                return None
            # The list is longer than GitHub's count, so there is no telling how many items are left.
            page_size = MAX_ITEMS_PER_REQUEST

        self._requested_count += page_size
        page = yield from pager.next_page(page_size)
        # The transport may have shortened the page.
        self._requested_count -= page_size - len(page.nodes)
        return page

    def _have_directions_crossed(self) -> bool:
        ascending = self._last_fetched_created_at.get("ASC")
        descending = self._last_fetched_created_at.get("DESC")
        if ascending is None or descending is None:
            return False
        # Equal times are not enough, because more items of that same second may lie between the two.
        return ascending > descending

    def _save_page(self, direction: str, page: Page[Item], statements: Sequence[Statement]) -> None:
        """Saves the rows of a page together with the checkpoint."""
        # Once all items are fetched, the checkpoint stays where it is until the scan is finished. If the process is
        # killed before that, the next sync fetches the last pages again, and so finds the end again.
        if not self._has_fetched_all:
            self._advance_checkpoint(direction, page)
        item_list = self._item_list
        item_list.save_rows(statements)
        failed_items = item_list.bookmark.failed_items + count_unreadable(page)
        item_list.update_bookmark(scan=self._scan, failed_items=failed_items)

    def _advance_checkpoint(self, direction: str, page: Page[Item]) -> None:
        cursors = {**self._scan.cursors, direction: page.cursors[-1]}
        last_created_at = dict(self._scan.last_created_at)
        if page.readable_nodes:
            last_created_at[direction] = page.readable_nodes[-1].created_at
        self._scan = replace(self._scan, cursors=cursors, last_created_at=last_created_at)

    def _fetch_page_or_skip_item(self, ask: ItemPage) -> Steps[Page[Item]]:
        """Fetches a page. If its first item makes every request fail, returns a page with just that item, as unread.

        The transport gives up on a page only after it has shrunk it to one item. A request for only that item's
        timestamps usually still works, and gives the cursor behind it. `reconcile` tries the item again later.
        """
        page = yield from fetch_page(ask)
        if not page.failure or not page.failure.was_given_up:
            return page
        if self._skipped_items == _MAX_SKIPPED_ITEMS:
            return page

        self._skipped_items += 1
        cursor_ask = TimestampPage(
            ask.github_id, ask.item_type, order=ask.order, direction=ask.direction, first=1, after=ask.after
        )
        cursor_page = yield from fetch_page(cursor_ask)
        return Page(
            count=cursor_page.count,
            nodes=[page.failure for _ in cursor_page.nodes],
            cursors=cursor_page.cursors,
            has_next=cursor_page.has_next,
            failure=cursor_page.failure,
        )
