"""Mends what no stamp announces, where the stored rows and GitHub's counts disagree."""

from collections.abc import Sequence
from datetime import datetime

from ghcrawl_dagster.github.objects.items import TimestampPage
from ghcrawl_dagster.github.transport.connections import PAGE_SIZE, Pager
from ghcrawl_dagster.github.transport.steps import Steps, chunks
from ghcrawl_dagster.postgres.sync.activity import mark_gone
from ghcrawl_dagster.sync.activity.item_list import Tracker
from ghcrawl_dagster.sync.activity.reading import read_by_id, vanished

_IDS_AT_ONCE = 1_000


def read_again(tracker: Tracker, ids: Sequence[str]) -> Steps[None]:
    for chunk in chunks(ids, PAGE_SIZE):
        yield from read_by_id(tracker, chunk)


def sweep(tracker: Tracker, stored: int) -> Steps[None]:
    """Compare ids and stamps, the newest first, until the counts agree: what vanishes is mostly recent spam.

    An item that came as null has no id to go by, so after one the sweep goes to the end.
    """
    items, repository_id = tracker.item_type.table, tracker.repository.github_id
    covered_from = tracker.narrowed_to
    pager = Pager(
        TimestampPage(repository_id, tracker.item_type, tracker.narrowed_to if tracker.is_countable else None)
    )
    high: datetime | None = None
    listed: dict[str, datetime] = {}  # when each was created, back to `high`
    unread = 0
    while not pager.done:
        page = yield from pager.next_page()
        if page.failure:
            tracker.stop(page.failure)
            return
        low = None if pager.done else page.readable_nodes[-1].created_at if page.readable_nodes else high
        known = (
            tracker.store.timestamps(items, repository_id, covered_from, created_from=low, created_until=high)
            if page.readable_nodes or pager.done
            else {}
        )
        listed |= {stamp.github_id: stamp.created_at for stamp in page.readable_nodes}
        # Those created in the page's last second may still be to come.
        absent = [each for each, (created, _) in known.items() if each not in listed and created != low]
        stale = [
            stamp.github_id
            for stamp in page.readable_nodes
            if known.get(stamp.github_id, (None, None))[1] != stamp.updated_at
            and stamp.updated_at >= (covered_from or stamp.updated_at)
        ]
        unread += len(page.nodes) - len(page.readable_nodes)
        for chunk in chunks([*stale, *absent], PAGE_SIZE):
            there, gone, failed = yield from read_by_id(tracker, chunk)
            stored += sum(each not in known for each in there) - sum(each in known for each in gone)
            unread += len(failed)
        listed, high = {each: created for each, created in listed.items() if created == low}, low
        if stored == page.count and not tracker.bookmark.failed_items + unread:
            break
    tracker.save(
        github_count=page.count if tracker.is_countable else None,
        failed_items=unread,
        unexplained_difference=page.count - stored,
    )


def look_for_each(tracker: Tracker) -> Steps[None]:
    """For a copy that has no count to disagree with."""
    items, repository_id, after = tracker.item_type.table, tracker.repository.github_id, ""
    while ids := tracker.store.ids(items, repository_id, after, _IDS_AT_ONCE):
        tracker.save(mark_gone(items, repository_id, (yield from vanished(ids))))
        after = ids[-1]
