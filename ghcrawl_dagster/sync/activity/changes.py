"""Finds and reads the items that were updated since a given time.

The scan lists only ids and timestamps, which is cheap, from the latest update back. It then reads by id each item that
is new or has changed. Each page is committed with its cursor, so an interrupted scan resumes where it stopped.

GitHub's order by `updated_at` cannot be trusted: a changed item can be listed below unchanged ones. So the scan does
not stop at the first old item. It continues for a safety margin, and compares every `updated_at` with the stored one.
"""

from dataclasses import replace
from datetime import datetime, timedelta

from ghcrawl_dagster.github.objects.items import MAX_ITEMS_PER_REQUEST, ItemTimestamps, TimestampPage
from ghcrawl_dagster.github.transport.connections import Page, Pager
from ghcrawl_dagster.github.transport.steps import Steps, both
from ghcrawl_dagster.github.transport.unread import Unread
from ghcrawl_dagster.sync.activity.item_list import ItemList
from ghcrawl_dagster.sync.activity.reading import count_unreadable, read_by_id
from ghcrawl_dagster.sync.activity.task import Task
from ghcrawl_dagster.values.activity import Scan

# A scan ends once it has seen this many unchanged items in a row, and has also gone this far back beyond its `since`.
# The furthest that an item is known to have been listed out of order is 16 places, and under three hours.
MARGIN_ITEMS = 50
_MARGIN_TIME = timedelta(hours=24)

# A list that has changed between two syncs usually has about this many changed items.
_USUAL_CHANGED_ITEMS = 10


def may_have_changed(item_list: ItemList, latest: Page[ItemTimestamps], since: datetime) -> bool:
    """Returns whether the list needs a scan, given the page of its latest items that a probe has fetched."""
    if count_unreadable(latest):
        return True
    if latest.has_next and not _is_past_time_margin(latest, since):
        # The probe did not reach back far enough to rule out a changed item further down.
        return True
    return bool(_changed_ids(item_list, latest, since))


def scan_task(item_list: ItemList, scan: Scan) -> Task:
    """Returns the task that reads the items that were updated at or after `scan.since`."""
    expected_items = MAX_ITEMS_PER_REQUEST if scan.is_full else _USUAL_CHANGED_ITEMS
    # One is added so that an empty list has a weight too.
    weight = min(item_list.size + 1, expected_items)
    return Task(weight, _scan(item_list, scan))


def _scan(item_list: ItemList, scan: Scan) -> Steps[None]:
    first_ask = TimestampPage(
        item_list.repository_id, item_list.item_type, order="UPDATED_AT", direction="DESC", after=scan.cursors["DESC"]
    )
    pager = Pager(first_ask)
    unchanged_in_a_row = 0

    page = yield from pager.next_page()
    while True:
        is_cursor_stuck = pager.done and page.has_next
        if page.failure or is_cursor_stuck:
            item_list.record_problem(page.failure or Unread.BROKEN)
            return

        changed_ids = _changed_ids(item_list, page, scan.since)
        for item in page.readable_nodes:
            if item.github_id in changed_ids:
                unchanged_in_a_row = 0
            else:
                unchanged_in_a_row += 1

        is_past_margins = unchanged_in_a_row >= MARGIN_ITEMS and _is_past_time_margin(page, scan.since)
        if pager.done or is_past_margins:
            result = yield from read_by_id(item_list, changed_ids)
            _save_progress(item_list, scan, page, result.failed_ids)
            item_list.finish_scan(scan)
            return

        # The next page is fetched while the changed items of this one are read.
        result, next_page = yield from both(read_by_id(item_list, changed_ids), pager.next_page())
        scan = replace(scan, cursors={"DESC": page.cursors[-1]})
        _save_progress(item_list, scan, page, result.failed_ids)
        page = next_page


def _save_progress(item_list: ItemList, scan: Scan, page: Page[ItemTimestamps], failed_ids: list[str]) -> None:
    """Stores the scan's cursor, and counts the page's items that could not be listed or could not be read."""
    failed_items = item_list.bookmark.failed_items + count_unreadable(page) + len(failed_ids)
    item_list.update_bookmark(scan=scan, failed_items=failed_items)


def _changed_ids(item_list: ItemList, page: Page[ItemTimestamps], since: datetime) -> list[str]:
    """Returns the ids of the page's items that must be read."""
    covered_items = [item for item in page.readable_nodes if item_list.covers(item.updated_at)]
    stored_times = item_list.store.update_times(item_list.table, [item.github_id for item in covered_items])

    changed_ids = []
    for item in covered_items:
        differs_from_stored = item.updated_at != stored_times.get(item.github_id)
        # A recent item is read even if its `updated_at` is the stored one, as it may have changed twice in one second.
        is_recent = item.updated_at >= since
        if differs_from_stored or is_recent:
            changed_ids.append(item.github_id)
    return changed_ids


def _is_past_time_margin(page: Page[ItemTimestamps], since: datetime) -> bool:
    if not page.readable_nodes:
        return False
    return page.readable_nodes[-1].updated_at < since - _MARGIN_TIME
