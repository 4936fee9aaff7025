"""Finds the items that explain why GitHub's count of a list differs from the stored count.

GitHub's ids and timestamps are listed page by page, in the order of creation. Each page covers a range of `created_at`,
and is compared with the stored items of that range. An item that is on only one side, or whose `updated_at` differs,
is then read by its id, which either saves it or marks it as gone.

The comparison begins with the newest items and stops as soon as the counts agree, because most items that vanish are
recent spam.
"""

from collections.abc import Mapping
from datetime import datetime

from ghcrawl_dagster.github.objects.items import ItemTimestamps, TimestampPage
from ghcrawl_dagster.github.transport.connections import PAGE_SIZE, Page, Pager
from ghcrawl_dagster.github.transport.steps import Steps
from ghcrawl_dagster.postgres.sync.activity import StoredTimestamps
from ghcrawl_dagster.sync.activity.item_list import ItemList
from ghcrawl_dagster.sync.activity.reading import count_unreadable, read_by_id
from ghcrawl_dagster.values.chunks import chunks


class IdComparison:
    """One comparison of one list's ids."""

    def __init__(self, item_list: ItemList, stored_count: int) -> None:
        self._item_list = item_list
        self._stored_count = stored_count  # This is kept up to date as items are saved or marked as gone.
        self._failed_items = 0
        # The pages so far reach back to this `created_at`. It is None before the first page.
        self._boundary: datetime | None = None
        # A page can end among items that were created in the same second, so the next page's range includes that second
        # again. These are the items of that second that have already been listed.
        self._listed_at_boundary: set[str] = set()

    def run(self) -> Steps[None]:
        """Compares pages until the counts agree or the list ends, and records any difference that remains."""
        item_list = self._item_list
        since_filter = item_list.narrowed_to if item_list.is_countable else None
        first_ask = TimestampPage(
            item_list.repository_id, item_list.item_type, since=since_filter, order="CREATED_AT", direction="DESC"
        )
        pager = Pager(first_ask)

        while not pager.done:
            page = yield from pager.next_page()
            if page.failure:
                item_list.record_problem(page.failure)
                return

            self._failed_items += count_unreadable(page)
            if page.readable_nodes or pager.done:
                yield from self._compare_page(page, is_last_page=pager.done)

            # An item that came as null has no id, so it could be anywhere. After any failure, whether in an earlier
            # scan or here, the whole list is therefore compared.
            has_failures = item_list.bookmark.failed_items > 0 or self._failed_items > 0
            if self._stored_count == page.count and not has_failures:
                break

        item_list.update_bookmark(
            github_count=page.count if item_list.is_countable else None,
            failed_items=self._failed_items,
            unexplained_difference=page.count - self._stored_count,
        )

    def _compare_page(self, page: Page[ItemTimestamps], is_last_page: bool) -> Steps[None]:
        """Compares a page with the stored items that were created in the same range, and reads those that differ."""
        item_list = self._item_list
        listed_items = page.readable_nodes
        # The last page's range has no lower end, so that it takes in stored items that are older than any listed one.
        new_boundary = None if is_last_page else listed_items[-1].created_at
        stored_items = item_list.store.timestamps(
            item_list.table,
            item_list.repository_id,
            item_list.narrowed_to,
            created_from=new_boundary,
            created_until=self._boundary,
        )

        outdated_ids = self._outdated_ids(listed_items, stored_items)
        unlisted_ids = self._unlisted_ids(listed_items, stored_items, new_boundary)
        yield from self._read_and_count(outdated_ids + unlisted_ids, stored_items)
        self._move_boundary(new_boundary, listed_items)

    def _outdated_ids(
        self, listed_items: list[ItemTimestamps], stored_items: Mapping[str, StoredTimestamps]
    ) -> list[str]:
        """Returns the ids of the listed items that are missing from the copy, or stored with another `updated_at`."""
        outdated_ids = []
        for item in listed_items:
            stored = stored_items.get(item.github_id)
            is_outdated = stored is None or stored.updated_at != item.updated_at
            if is_outdated and self._item_list.covers(item.updated_at):
                outdated_ids.append(item.github_id)
        return outdated_ids

    def _unlisted_ids(
        self,
        listed_items: list[ItemTimestamps],
        stored_items: Mapping[str, StoredTimestamps],
        new_boundary: datetime | None,
    ) -> list[str]:
        """Returns the ids of the stored items that GitHub should have listed by now, and has not."""
        listed_ids = self._listed_at_boundary | {item.github_id for item in listed_items}
        unlisted_ids = []
        for item_id, stored in stored_items.items():
            may_be_on_next_page = stored.created_at == new_boundary
            if item_id not in listed_ids and not may_be_on_next_page:
                unlisted_ids.append(item_id)
        return unlisted_ids

    def _read_and_count(self, item_ids: list[str], stored_items: Mapping[str, StoredTimestamps]) -> Steps[None]:
        """Reads the items by id, and adjusts the stored count for those that were added or marked as gone."""
        for chunk in chunks(item_ids, PAGE_SIZE):
            result = yield from read_by_id(self._item_list, chunk)
            added_ids = [item_id for item_id in result.saved_ids if item_id not in stored_items]
            removed_ids = [item_id for item_id in result.gone_ids if item_id in stored_items]
            self._stored_count += len(added_ids) - len(removed_ids)
            self._failed_items += len(result.failed_ids)

    def _move_boundary(self, new_boundary: datetime | None, listed_items: list[ItemTimestamps]) -> None:
        if new_boundary != self._boundary:
            self._boundary = new_boundary
            self._listed_at_boundary = set()
        self._listed_at_boundary |= {item.github_id for item in listed_items if item.created_at == new_boundary}
