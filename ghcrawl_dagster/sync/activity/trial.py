"""Tries each of the activity's asks on a few items of one repository, for `ghcrawl doctor`.

There are only two rounds of asks, so that they share few requests.
"""

from datetime import datetime

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.github.objects.comments import THREAD_COMMENTS, THREADS, ChildPage, Exists
from ghcrawl_dagster.github.objects.items import (
    ISSUES,
    PULL_REQUESTS,
    Item,
    ItemById,
    ItemPage,
    ItemType,
    TimestampPage,
)
from ghcrawl_dagster.github.objects.probes import ProbeById
from ghcrawl_dagster.github.transport.connections import NestedPageAsk
from ghcrawl_dagster.github.transport.nodes import Model
from ghcrawl_dagster.github.transport.steps import Steps, both, fetch, together
from ghcrawl_dagster.sync.reader import require_readable, require_readable_page
from ghcrawl_dagster.values.syncs import Member

_PAGE_SIZE = 10


def try_asks(sample: Member, since: datetime, with_bodies: bool) -> Steps[str]:
    """Returns a sentence on what was read, or raises a `GhcrawlError` for the first thing that could not be."""
    item_lists = both(
        _try_items(sample, ISSUES, since, with_bodies), _try_items(sample, PULL_REQUESTS, None, with_bodies)
    )
    _, (issues, pull_requests) = yield from both(_try_probe(sample, since), item_lists)
    if not issues and not pull_requests:
        raise GhcrawlError(f"{sample.name} has no issues or pull requests, so only the empty lists could be tried.")
    return f"{len(issues)} issues and {len(pull_requests)} pull requests of {sample.name} were read, with comments."


def _try_probe(sample: Member, since: datetime) -> Steps[None]:
    answer = yield from fetch(ProbeById(sample.github_id, since, depth=_PAGE_SIZE, expected_items=2 * _PAGE_SIZE))
    what = f"the latest changes of {sample.name}"
    for page in require_readable(answer, what).latest.values():
        require_readable_page(page, what)


def _try_items(sample: Member, item_type: ItemType, since: datetime | None, with_bodies: bool) -> Steps[list[Item]]:
    """Reads the newest items, and then tries the asks that need an item's id."""
    what = f"the {item_type.table.replace('_', ' ')} of {sample.name}"
    newest = ItemPage(
        sample.github_id, "CREATED_AT", "DESC", item_type=item_type, with_bodies=with_bodies, first=_PAGE_SIZE
    )
    timestamp_pages = [
        TimestampPage(sample.github_id, item_type, since=since, first=_PAGE_SIZE),
        TimestampPage(sample.github_id, item_type, order="UPDATED_AT", first=_PAGE_SIZE),
    ]
    page, _ = yield from both(fetch(newest), together(_try_page(ask, what) for ask in timestamp_pages))
    items = require_readable_page(page, what)
    for item in items:
        for child_list, first_page in item.first_pages.items():
            require_readable_page(first_page, f"the {child_list.field} of {sample.name}#{item.number}")
    if items:
        yield from together(
            [_try_item(sample, item_type, items[0], with_bodies), _try_review_thread(sample, items, with_bodies)]
        )
    return items


def _try_item(sample: Member, item_type: ItemType, item: Item, with_bodies: bool) -> Steps[None]:
    what = f"{sample.name}#{item.number}"
    child_pages = [
        _try_page(
            ChildPage(item.github_id, item_type.graphql_type, child_list, with_bodies, first=_PAGE_SIZE),
            f"the {child_list.field} of {what}",
        )
        for child_list in item_type.lists
    ]
    item_ask = ItemById(item.github_id, item_type=item_type, with_bodies=with_bodies)
    lookups = both(fetch(item_ask), fetch(Exists(item.github_id)))
    (by_id, existing), _ = yield from both(lookups, together(child_pages))
    require_readable(by_id, f"{what} by its id")
    require_readable(existing, f"whether {what} exists")


def _try_review_thread(sample: Member, items: list[Item], with_bodies: bool) -> Steps[None]:
    """Reads the comments of the first review thread among the items, if there is one."""
    for item in items:
        threads = item.first_pages.get(THREADS)
        if threads and threads.readable_nodes:
            thread_id = threads.readable_nodes[0].github_id
            ask = ChildPage(thread_id, "PullRequestReviewThread", THREAD_COMMENTS, with_bodies, first=_PAGE_SIZE)
            yield from _try_page(ask, f"the review comments of {sample.name}#{item.number}")
            return


def _try_page(ask: NestedPageAsk[Model], what: str) -> Steps[None]:
    page = yield from fetch(ask)
    require_readable_page(page, what)
