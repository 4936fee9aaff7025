"""Turns items into rows, together with all of their children.

An item arrives with only the first page of each of its child lists, so any further pages are fetched here. GitHub's
count of each list is stored in the item's row, where the proof later compares it with the stored children.

A stored row that GitHub does not list any more is looked up by its id. Only if that finds nothing is it marked as gone,
because GitHub can cut a list short without any error.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ghcrawl_dagster.github.objects.comments import (
    COMMENTS,
    LABELS,
    REVIEWS,
    THREAD_COMMENTS,
    THREADS,
    ChildPage,
    Exists,
)
from ghcrawl_dagster.github.objects.items import Item, ItemById
from ghcrawl_dagster.github.transport.connections import Page, Pager
from ghcrawl_dagster.github.transport.nodes import fetch_node
from ghcrawl_dagster.github.transport.steps import Steps, together
from ghcrawl_dagster.github.transport.unread import Unread
from ghcrawl_dagster.postgres.sync.activity import (
    CHILD_TABLES,
    COUNT_COLUMN,
    mark_gone,
    mark_unverified,
    parent_columns,
    save_posts,
)
from ghcrawl_dagster.postgres.writing.batches import Statement
from ghcrawl_dagster.sync.activity.item_list import ItemList

_RowsByTable = defaultdict[str, list[dict[str, Any]]]


@dataclass
class _FetchedChildren:
    """What could be read of one list of children, such as an issue's comments."""

    nodes: list[Any]
    github_count: int | None  # This is None if the list could not be read to its end.

    @property
    def is_complete(self) -> bool:
        return self.github_count == len(self.nodes)


@dataclass
class ReadByIdResult:
    saved_ids: list[str] = field(default_factory=list)
    gone_ids: list[str] = field(default_factory=list)  # These items were deleted, or moved to another repository.
    failed_ids: list[str] = field(default_factory=list)  # These could not be read, and may or may not exist.


def count_unreadable(page: Page[Any]) -> int:
    """Counts the nodes of a page that came as null, broken or forbidden."""
    return len(page.nodes) - len(page.readable_nodes)


def read_items(item_list: ItemList, items: Sequence[Item]) -> Steps[list[Statement]]:
    """Fetches the remaining children of the items.

    Returns the statements that store the items and their children, and that mark the vanished children as gone.
    """
    # The items' table comes first, because its rows must be written before those that refer to them.
    rows_by_table: _RowsByTable = defaultdict(list, {item_list.table: []})
    yield from together(_read_item(item_list, item, rows_by_table) for item in items)
    gone_statements = yield from _mark_vanished_children(item_list, items, rows_by_table)
    item_list.read_counts[item_list.table] += len(items)
    return save_posts(rows_by_table) + gone_statements


def read_by_id(item_list: ItemList, ids: Collection[str]) -> Steps[ReadByIdResult]:
    """Fetches items by their node ids. Saves those that exist, and marks the others as gone or as unverified."""
    asks = [ItemById(item_id, item_type=item_list.item_type, with_bodies=item_list.with_bodies) for item_id in ids]
    answers = yield from together(map(fetch_node, asks))
    answer_by_id = dict(zip(ids, answers, strict=True))

    result = ReadByIdResult()
    items = []
    for item_id, answer in answer_by_id.items():
        if isinstance(answer, Unread):
            if answer is not Unread.NOT_FOUND:
                result.failed_ids.append(item_id)
        elif answer.repository_database_id == item_list.repository.database_id:
            items.append(answer)
            result.saved_ids.append(answer.github_id)
    # Every other id was not found, or belongs to an item that was transferred to another repository.
    not_gone = {*result.saved_ids, *result.failed_ids}
    result.gone_ids = [item_id for item_id in answer_by_id if item_id not in not_gone]

    statements = yield from read_items(item_list, items)
    statements += mark_gone(item_list.table, item_list.repository_id, result.gone_ids)
    statements.append(mark_unverified(item_list.table, result.failed_ids))
    item_list.save_rows(statements)
    return result


def find_vanished(ids: Collection[str]) -> Steps[list[str]]:
    """Looks up nodes of any type, and returns the ids for which GitHub answers "not found"."""
    answers = yield from together(fetch_node(Exists(node_id)) for node_id in ids)
    return [node_id for node_id, answer in zip(ids, answers, strict=True) if answer is Unread.NOT_FOUND]


def _mark_vanished_children(
    item_list: ItemList, items: Sequence[Item], rows_by_table: _RowsByTable
) -> Steps[list[Statement]]:
    """Looks up the items' stored children that are not among the new rows. Returns statements for those now gone."""
    listed_ids = {row["github_id"] for rows in rows_by_table.values() for row in rows}
    table_by_stored_id = item_list.store.table_by_child_id(item_list.table, [item.github_id for item in items])
    vanished_ids = yield from find_vanished(table_by_stored_id.keys() - listed_ids)

    statements = []
    for child_table in CHILD_TABLES[item_list.table]:
        ids_in_table = [child_id for child_id in vanished_ids if table_by_stored_id[child_id] == child_table]
        statements += mark_gone(child_table, item_list.repository_id, ids_in_table)
    return statements


def _read_item(item_list: ItemList, item: Item, rows_by_table: _RowsByTable) -> Steps[None]:
    """Fetches the remaining children of one item, and adds its row and theirs to `rows_by_table`."""
    item_type = item_list.item_type
    asks = [
        ChildPage(item.github_id, item_type.graphql_type, child_list, item_list.with_bodies)
        for child_list in item_type.lists
    ]
    results = yield from together(_read_children(ask, item.first_pages[ask.child_list]) for ask in asks)
    fetched = dict(zip(item_type.lists, results, strict=True))

    children_by_table = {"comments": fetched[COMMENTS]}
    is_pull_request = THREADS in fetched
    if is_pull_request:
        children_by_table["reviews"] = fetched[REVIEWS]
        children_by_table["review_comments"] = yield from _read_review_comments(fetched[THREADS], item_list.with_bodies)

    labels = fetched[LABELS]
    if not labels.is_complete:
        # No count of labels is stored. A null count of comments makes `reconcile` read the item again instead.
        children_by_table["comments"].github_count = None

    repository_keys = {
        "repository_id": item_list.repository_id,
        "repository_database_id": item_list.repository.database_id,
    }
    item_row = item.model_dump() | repository_keys
    item_row["labels"] = sorted(label.name for label in labels.nodes)
    for child_table, children in children_by_table.items():
        item_row[COUNT_COLUMN[child_table]] = children.github_count
    rows_by_table[item_list.table].append(item_row)

    for child_table, children in children_by_table.items():
        foreign_keys = parent_columns(child_table, item_list.table, item.github_id) | repository_keys
        rows_by_table[child_table] += [child.model_dump() | foreign_keys for child in children.nodes]


def _read_review_comments(threads: _FetchedChildren, with_bodies: bool) -> Steps[_FetchedChildren]:
    """Fetches the comments of a pull request's review threads, and returns them as one list."""
    # A pull request comes with only the ids of its threads, so no thread has a first page of comments yet.
    comments_by_thread = yield from together(
        _read_children(ChildPage(thread.github_id, "PullRequestReviewThread", THREAD_COMMENTS, with_bodies), None)
        for thread in threads.nodes
    )
    comments = [comment for thread_comments in comments_by_thread for comment in thread_comments.nodes]
    # A pending comment is a private draft by the owner of the token. It is neither stored nor counted.
    published = [comment for comment in comments if comment.state != "PENDING"]
    pending_count = len(comments) - len(published)

    if not threads.is_complete:
        return _FetchedChildren(published, github_count=None)
    total_count = 0
    for thread_comments in comments_by_thread:
        # Every thread has a comment, so a count of zero also means that the thread's comments could not be read.
        if not thread_comments.github_count:
            return _FetchedChildren(published, github_count=None)
        total_count += thread_comments.github_count
    return _FetchedChildren(published, github_count=total_count - pending_count)


def _read_children(ask: ChildPage, first_page: Page[Any] | None) -> Steps[_FetchedChildren]:
    """Reads one list of children to its end.

    `first_page` is the page that came with the parent. Usually it is the whole list, and no request is needed. If it
    has more pages, the list is continued from there. If it is missing or faulty, the list is fetched from its start.
    """
    nodes = []
    cursor = None
    if first_page and not count_unreadable(first_page):
        is_entire_list = not first_page.has_next and len(first_page.nodes) >= first_page.count
        if is_entire_list:
            return _FetchedChildren(first_page.readable_nodes, first_page.count)
        if first_page.has_next and first_page.cursors:
            nodes = first_page.readable_nodes
            cursor = first_page.cursors[-1]

    pager = Pager(replace(ask, after=cursor))
    while not pager.done:
        page = yield from pager.next_page()
        nodes += page.readable_nodes
    github_count = None if page.failure else page.count
    return _FetchedChildren(nodes, github_count)
