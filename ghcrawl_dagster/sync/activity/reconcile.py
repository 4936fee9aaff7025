"""Repairs the copy where the stored rows and GitHub's counts disagree.

Some changes move no `updated_at`, so a scan for changes cannot see them: an item is deleted, transferred or hidden, or
it comes back. An item can also fail to be read. All of these show as a count that differs, at one of two levels:

- If an item's count of children differs, the item is read again (`tasks_for_children`).
- If a repository's count of items differs, GitHub's ids are compared with the stored ones (`tasks_for_items`).
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from ghcrawl_dagster.github.objects.items import MAX_ITEMS_PER_REQUEST, PULL_REQUESTS
from ghcrawl_dagster.github.transport.connections import PAGE_SIZE
from ghcrawl_dagster.github.transport.steps import Steps
from ghcrawl_dagster.postgres.sync.activity import CHILD_TABLES, mark_gone
from ghcrawl_dagster.postgres.sync.activity_proof import ActivityProof
from ghcrawl_dagster.sync.activity.compare_ids import IdComparison
from ghcrawl_dagster.sync.activity.item_list import ItemList
from ghcrawl_dagster.sync.activity.reading import find_vanished, read_by_id
from ghcrawl_dagster.sync.activity.task import Task
from ghcrawl_dagster.values.activity import Bookmark
from ghcrawl_dagster.values.chunks import chunks

_IDS_LOOKED_UP_AT_ONCE = 1_000
# A task that checks ids asks mostly for ids alone, so it counts as half a page of items.
_ID_CHECK_WEIGHT = MAX_ITEMS_PER_REQUEST // 2


def tasks_for_children(item_lists: Sequence[ItemList], proof: ActivityProof) -> Iterator[Task]:
    """Yields the tasks that read again each item whose stored children do not match GitHub's count."""
    # The keys are a repository's numeric id and a table of items.
    differing_ids: defaultdict[tuple[int, str], set[str]] = defaultdict(set)
    for item_table, child_tables in CHILD_TABLES.items():
        for child_table in child_tables:
            for difference in proof.child_differences(item_table, child_table):
                differing_ids[difference.database_id, item_table].add(str(difference.parent_id))

    for item_list in item_lists:
        item_ids = sorted(differing_ids[item_list.repository.database_id, item_list.table])
        if item_ids:
            weight = min(len(item_ids), MAX_ITEMS_PER_REQUEST)
            yield Task(weight, _read_again(item_list, item_ids))


def tasks_for_items(item_lists: Sequence[ItemList], fully_read: Collection[ItemList]) -> Iterator[Task]:
    """Yields the tasks that look for missing and vanished items. `fully_read` are the lists read in full just now."""
    for item_list in item_lists:
        was_full_read = item_list in fully_read
        stored_count = item_list.count_stored()

        if item_list.item_type is PULL_REQUESTS and item_list.size == 0 and stored_count > 0:
            # The probe cannot tell whether pull requests are turned off, so an empty list is not taken for a deletion.
            item_list.update_bookmark(github_count=None, problem="GitHub lists none, as when they are turned off")
        elif _needs_id_comparison(item_list.bookmark, stored_count, was_full_read):
            yield Task(_ID_CHECK_WEIGHT, IdComparison(item_list, stored_count).run())
        elif was_full_read and not item_list.is_countable:
            yield Task(_ID_CHECK_WEIGHT, _look_up_every_item(item_list))


def _needs_id_comparison(bookmark: Bookmark, stored_count: int, was_full_read: bool) -> bool:
    if bookmark.failed_items:
        return True
    if bookmark.github_count is None:
        return False

    difference = bookmark.github_count - stored_count
    # GitHub's count can include items that it hides, and then no comparison explains the difference. To spare a
    # comparison of all ids every day, it is repeated only when the difference changes, or after a full read.
    already_investigated = difference == bookmark.unexplained_difference and not was_full_read
    return difference != 0 and not already_investigated


def _read_again(item_list: ItemList, item_ids: Sequence[str]) -> Steps[None]:
    for chunk in chunks(item_ids, PAGE_SIZE):
        yield from read_by_id(item_list, chunk)


def _look_up_every_item(item_list: ItemList) -> Steps[None]:
    """Looks up each stored item, and marks those that are gone. This finds deletions where GitHub has no count."""
    last_id = ""
    while True:
        ids = item_list.store.ids(item_list.table, item_list.repository_id, after=last_id, limit=_IDS_LOOKED_UP_AT_ONCE)
        if not ids:
            return
        vanished_ids = yield from find_vanished(ids)
        item_list.save_rows(mark_gone(item_list.table, item_list.repository_id, vanished_ids))
        last_id = ids[-1]
