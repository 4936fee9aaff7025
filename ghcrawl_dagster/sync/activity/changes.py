"""Finds and reads the items that were updated since a time, from the latest update back.

GitHub's order by update cannot be trusted: a changed item can be listed below unchanged ones. So a scan does not stop
at the first old item, and it compares what it passes with what is stored.
"""

from dataclasses import replace
from datetime import datetime, timedelta

from ghcrawl_dagster.github.objects.items import ItemTimestamps, TimestampPage
from ghcrawl_dagster.github.transport.connections import Page, Pager
from ghcrawl_dagster.github.transport.steps import Steps, both
from ghcrawl_dagster.github.transport.unread import Unread
from ghcrawl_dagster.sync.activity.item_list import Tracker
from ghcrawl_dagster.sync.activity.reading import read_by_id
from ghcrawl_dagster.values.activity import Scan

# Both margins must be passed. The largest displacement on record is 16 places, and under three hours.
MARGIN_ITEMS = 50
_MARGIN_TIME = timedelta(hours=24)


def may_have_changed(tracker: Tracker, latest: Page[ItemTimestamps], since: datetime) -> bool:
    """Whether a probe's page of the latest items calls for a scan."""
    has_unreadable = len(latest.readable_nodes) < len(latest.nodes)
    may_hide_more = latest.has_next and not _is_past_margin(latest, since)
    return has_unreadable or may_hide_more or bool(_changed_ids(tracker, latest, since))


def scan(tracker: Tracker, walk: Scan) -> Steps[None]:
    """Each page is committed with its cursor."""
    ask = TimestampPage(
        tracker.repository.github_id, tracker.item_type, None, "UPDATED_AT", "DESC", after=walk.cursors["DESC"]
    )
    pager = Pager(ask)
    unchanged_in_a_row = 0

    def next_page(is_through: bool) -> Steps[Page[ItemTimestamps] | None]:
        return None if is_through else (yield from pager.next_page())

    page = yield from next_page(is_through=False)
    while page:
        if page.failure or (pager.done and page.has_next):
            tracker.stop(page.failure or Unread.BROKEN)
            return
        changed_ids = _changed_ids(tracker, page, walk.since)
        for stamp in page.readable_nodes:
            unchanged_in_a_row = 0 if stamp.github_id in changed_ids else unchanged_in_a_row + 1
        is_through = pager.done or (unchanged_in_a_row >= MARGIN_ITEMS and _is_past_margin(page, walk.since))

        # The next page is on its way while this one's items are read.
        (_, _, failed_ids), following = yield from both(read_by_id(tracker, changed_ids), next_page(is_through))
        if not is_through:
            walk = replace(walk, cursors={"DESC": page.cursors[-1]})
        unread = len(page.nodes) - len(page.readable_nodes) + len(failed_ids)
        tracker.save(scan=walk, failed_items=tracker.bookmark.failed_items + unread)
        page = following
    tracker.finish(walk)


def _changed_ids(tracker: Tracker, page: Page[ItemTimestamps], since: datetime) -> list[str]:
    """A stamp from `since` on counts even if it is stored, since the item may have changed twice in that second."""
    narrowed_to = tracker.narrowed_to
    covered = [stamp for stamp in page.readable_nodes if not narrowed_to or stamp.updated_at >= narrowed_to]
    stored = tracker.store.update_times(tracker.item_type.table, [stamp.github_id for stamp in covered])
    return [
        stamp.github_id
        for stamp in covered
        if stamp.updated_at >= since or stamp.updated_at != stored.get(stamp.github_id)
    ]


def _is_past_margin(page: Page[ItemTimestamps], since: datetime) -> bool:
    return bool(page.readable_nodes) and page.readable_nodes[-1].updated_at < since - _MARGIN_TIME
