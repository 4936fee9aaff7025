"""Reads items to the end of every list under them, and works out what has vanished from there."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from ghcrawl_dagster.github.objects.comments import (
    COMMENTS,
    LABELS,
    REVIEWS,
    THREAD_COMMENTS,
    THREADS,
    ChildList,
    ChildPage,
    Exists,
)
from ghcrawl_dagster.github.objects.items import Item, ItemById
from ghcrawl_dagster.github.transport.connections import Page, Pager
from ghcrawl_dagster.github.transport.nodes import fetch_node
from ghcrawl_dagster.github.transport.steps import Steps, together
from ghcrawl_dagster.github.transport.unread import Unread
from ghcrawl_dagster.postgres.batches import Statement
from ghcrawl_dagster.postgres.sync.activity import (
    CHILD_TABLES,
    COUNT_COLUMN,
    mark_gone,
    mark_unverified,
    parent_columns,
    save_posts,
)
from ghcrawl_dagster.sync.activity.item_list import Tracker

Rows = defaultdict[str, list[dict[str, Any]]]


@dataclass
class _List:
    """`count` is GitHub's, or None if the list could not be read to its end."""

    nodes: list[Any]
    count: int | None


def read_items(tracker: Tracker, items: Sequence[Item]) -> Steps[list[Statement]]:
    rows: Rows = defaultdict(list, {tracker.item_type.table: []})
    yield from together(_read_item(tracker, item, rows) for item in items)
    listed = {row["github_id"] for each in rows.values() for row in each}
    stored = tracker.store.table_by_child_id(tracker.item_type.table, [item.github_id for item in items])
    # Absence from a list proves nothing, since GitHub can cut one short without a word.
    gone = yield from vanished(stored.keys() - listed)
    tracker.read_counts[tracker.item_type.table] += len(items)
    marks = (
        mark_gone(table, tracker.repository.github_id, [each for each in gone if stored[each] == table])
        for table in CHILD_TABLES[tracker.item_type.table]
    )
    return [*save_posts(rows), *(statement for each in marks for statement in each)]


def read_by_id(tracker: Tracker, ids: Collection[str]) -> Steps[tuple[list[str], list[str], list[str]]]:
    """Saves those that are there and marks those that are gone. Returns the ids of each, and of the unread."""
    found = dict(
        zip(
            ids,
            (yield from together(fetch_node(ItemById(each, item_type=tracker.item_type)) for each in ids)),
            strict=True,
        )
    )
    items = [
        item
        for item in found.values()
        if isinstance(item, Item) and item.repository_database_id == tracker.repository.database_id
    ]
    unread = [each for each, item in found.items() if isinstance(item, Unread) and item is not Unread.NOT_FOUND]
    there = [item.github_id for item in items]
    gone = list(found.keys() - {*there, *unread})  # deleted, or moved to another repository
    statements = yield from read_items(tracker, items)
    statements += mark_gone(tracker.item_type.table, tracker.repository.github_id, gone)
    tracker.save([*statements, mark_unverified(tracker.item_type.table, unread)])
    return there, gone, unread


def vanished(ids: Collection[str]) -> Steps[list[str]]:
    found = yield from together(fetch_node(Exists(each)) for each in ids)
    return [each for each, node in zip(ids, found, strict=True) if node is Unread.NOT_FOUND]


def _read_item(tracker: Tracker, item: Item, rows: Rows) -> Steps[None]:
    of = tracker.item_type
    found = yield from together(
        _read_list(item.github_id, of.graphql_type, each, item.first_pages[each]) for each in of.lists
    )
    lists = dict(zip(of.lists, found, strict=True))
    children = {"comments": lists[COMMENTS]}
    if THREADS in lists:
        children |= {"reviews": lists[REVIEWS], "review_comments": (yield from _read_threads(lists[THREADS]))}
    if lists[LABELS].count != len(lists[LABELS].nodes):
        children["comments"].count = None  # so that the item is read again

    place = {"repository_id": tracker.repository.github_id}
    counts = {COUNT_COLUMN[table]: each.count for table, each in children.items()}
    labels = sorted(label.name for label in lists[LABELS].nodes)
    rows[of.table].append(item.model_dump() | place | counts | {"labels": labels})
    for table, each in children.items():
        parent = parent_columns(table, of.table, item.github_id)
        rows[table] += [child.model_dump() | place | parent for child in each.nodes]


def _read_threads(threads: _List) -> Steps[_List]:
    found = yield from together(
        _read_list(thread.github_id, "PullRequestReviewThread", THREAD_COMMENTS, None) for thread in threads.nodes
    )
    comments = [comment for each in found for comment in each.nodes]
    public = [comment for comment in comments if comment.state != "PENDING"]
    counts = [each.count for each in found if each.count]  # no thread is empty, unless it came short
    is_full = threads.count == len(threads.nodes) == len(counts)
    return _List(public, sum(counts) - len(comments) + len(public) if is_full else None)


def _read_list(parent_id: str, parent: str, item_type: ChildList, first: Page[Any] | None) -> Steps[_List]:
    """On from the page that came with the parent, if that is sound."""
    nodes, after = [], None
    if first and len(first.readable_nodes) == len(first.nodes):
        if len(first.nodes) >= first.count and not first.has_next:
            return _List(first.readable_nodes, first.count)
        if first.has_next and first.cursors:
            nodes, after = first.readable_nodes, first.cursors[-1]
    pager = Pager(ChildPage(parent_id, parent, item_type, after=after))
    while not pager.done:
        page = yield from pager.next_page()
        nodes += page.readable_nodes
    return _List(nodes, None if page.failure else page.count)
