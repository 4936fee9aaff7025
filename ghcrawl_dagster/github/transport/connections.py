"""Reads GraphQL's paginated lists, which GraphQL calls *connections*.

A `PageAsk` fetches one `Page` of a list, and a `Pager` fetches page after page until the list ends. In the JSON, a page
is a list of *edges*. Each edge holds a node and a *cursor*, which is passed as `after` to continue behind that node.

A page can hold fewer nodes than were asked for, because the transport may shorten it to fit a request.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Generic, Self

from ghcrawl_dagster.github.transport.asks import Json, Variables
from ghcrawl_dagster.github.transport.nodes import (
    INTEGER_LIMIT,
    Model,
    ModelAsk,
    Node,
    as_object,
    errors_under,
    exceeds_resources,
    has_path,
    read_node,
    with_request_number,
)
from ghcrawl_dagster.github.transport.steps import Steps, fetch
from ghcrawl_dagster.github.transport.unread import Unread

PAGE_SIZE = 100  # GitHub returns no more nodes than this in one page.
_MIN_PAGE_LOAD = 20  # A page takes GitHub some time however few nodes it has.
_SHRINK_DIVISOR = 3  # A page that keeps timing out is divided by this.
_MAX_ATTEMPTS = 3
# If a page has at least this many nodes and all are broken, the request failed and the nodes are not at fault.
_BROKEN_NODES_TO_REJECT_PAGE = 10


def page_selection(node_fields: str) -> str:
    """Returns the GraphQL selection for a page of a list, in the shape that `read_page` parses."""
    return f"{{ totalCount pageInfo {{ hasNextPage }} edges {{ cursor node {{ {node_fields} }} }} }}"


@dataclass(frozen=True)
class Page(Generic[Model]):
    # This is GitHub's count of the entire list, and not of this page.
    count: int
    nodes: Sequence[Model | Unread] = ()
    # There is one cursor for each node. A page that is asked for after `cursors[i]` starts behind `nodes[i]`.
    cursors: Sequence[str] = ()
    has_next: bool = False
    # If the list could not be read at all, for example because its parent is gone, this says why.
    failure: Unread | None = None

    @property
    def readable_nodes(self) -> list[Model]:
        """The nodes that could be read."""
        return [node for node in self.nodes if not isinstance(node, Unread)]


@dataclass(frozen=True, kw_only=True)
class PageAsk(ModelAsk[Model, Page[Model]]):
    """An ask for up to `first` nodes of a list, starting behind the cursor `after`.

    A subclass's selection must use `$first` and `$after`, and have the shape that `page_selection` gives.
    """

    first: int = PAGE_SIZE
    after: str | None = None

    count_field: ClassVar[str] = "totalCount"

    @property
    def load(self) -> int:
        return max(self.first, _MIN_PAGE_LOAD)

    def shrink_to_fit(self, free_capacity: int, capacity: int) -> Self:
        if self.first <= free_capacity:
            return self

        # Any page is shortened if it does not even fit an empty request.
        is_request_empty = free_capacity == capacity
        # A full-size page is also shortened to fill up a request, if enough is free to make that worthwhile. A shorter
        # page is not, since its caller probably needs those nodes in one page, where they cannot change places.
        worthwhile_capacity = min(PAGE_SIZE / 2, capacity / 6)
        is_worth_filling = free_capacity >= worthwhile_capacity and free_capacity >= _MIN_PAGE_LOAD
        if is_request_empty or (self.first == PAGE_SIZE and is_worth_filling):
            return replace(self, first=free_capacity)
        return self

    def lighter_version(self) -> Self:
        return replace(self, first=max(self.first // _SHRINK_DIVISOR, 1))

    def add_request_number(self, answer: Page[Model], request_number: int) -> Page[Model]:
        return replace(answer, nodes=[with_request_number(node, request_number) for node in answer.nodes])

    def count_nodes(self, answer: Page[Model]) -> int:
        return len(answer.nodes)

    def variables(self) -> Variables:
        return {"first": ("Int!", self.first), "after": ("String", self.after)}

    def read(self, value: Any, errors: Sequence[Json]) -> Page[Model] | None:
        return read_page(value, errors, self.read_one, self.after, self.count_field)


@dataclass(frozen=True)
class NestedPageAsk(PageAsk[Model]):
    """An ask for a page of a list that belongs to a parent node, such as a repository's issues.

    `github_id` is the parent's id. A subclass's selection must start at `node(id: $id)`, and give the list the alias
    `list`.
    """

    github_id: str

    def variables(self) -> Variables:
        return {"id": ("ID!", self.github_id), **super().variables()}

    def read(self, value: Any, errors: Sequence[Json]) -> Page[Model] | None:
        connection = as_object(value).get("list")
        if connection:
            return super().read(connection, errors_under(errors, "list"))

        # The list is missing. That is a final answer if the errors say that it is forbidden or its parent is gone.
        why_missing = read_node(Node, None, errors)
        if why_missing is Unread.DENIED or why_missing is Unread.NOT_FOUND:
            return Page(count=0, failure=why_missing)
        return None

    def fallback_answer(self, why: Unread) -> Page[Model]:
        return Page(count=0, failure=why)


def read_page(
    value: object,
    errors: Sequence[Json],
    read_one: Callable[[object, Sequence[Json]], Model | Unread],
    after: str | None = None,
    count_field: str = "totalCount",
) -> Page[Model] | None:
    """Parses a page, using `read_one` for each node. Returns None if the page as a whole is unusable.

    `after` is the cursor that the page was asked for with.
    """
    connection = as_object(value)
    count = read_count(connection, count_field, errors)
    edges = connection.get("edges")
    has_next = as_object(connection.get("pageInfo")).get("hasNextPage")
    if count is None or not isinstance(edges, list) or not isinstance(has_next, bool):
        return None

    nodes: list[Model | Unread] = []
    cursors = []
    last_valid_cursor = after or ""
    for index, raw_edge in enumerate(edges):
        edge = as_object(raw_edge)
        # If the edge itself is null, the errors that explain it are at the edge's path.
        node_path = ("edges", index, "node") if edge else ("edges", index)
        node_errors = errors_under(errors, *node_path) if errors else ()
        nodes.append(read_one(edge.get("node"), node_errors))

        # An edge with no valid cursor gets the one before it. Resuming from there repeats a node, but skips none.
        cursor = edge.get("cursor")
        if isinstance(cursor, str) and cursor.isprintable():
            last_valid_cursor = cursor
        cursors.append(last_valid_cursor)

    if len(nodes) >= _BROKEN_NODES_TO_REJECT_PAGE and all(node is Unread.BROKEN for node in nodes):
        return None
    return Page(count, nodes, cursors, has_next)


def read_count(connection: Json, field: str, errors: Sequence[Json]) -> int | None:
    """Returns the list's total count, or None if it is invalid or an error puts it in doubt."""
    own_errors = [error for error in errors if has_path(error)]
    has_error_on_entire_list = any(error["path"] == [] for error in own_errors)
    if has_error_on_entire_list or exceeds_resources(own_errors):
        return None
    count = connection.get(field)
    # `isinstance` would accept True and False as well.
    if type(count) is int and 0 <= count < INTEGER_LIMIT:
        return count
    return None


def fetch_page(ask: PageAsk[Model]) -> Steps[Page[Model]]:
    """Fetches a page, and tries again a few times if any of its nodes comes back as `Unread.BROKEN`."""
    for _ in range(_MAX_ATTEMPTS):
        page = yield from fetch(ask)
        if not any(node is Unread.BROKEN for node in page.nodes):
            break
    return page


class Pager(Generic[Model]):
    """Fetches a list page by page, starting with `ask`. Call `next_page` until `done` is true.

    `get` fetches each page. Pass another function for a list that needs its own checks or retries.
    """

    def __init__(self, ask: PageAsk[Model], get: Callable[[Any], Steps[Page[Model]]] = fetch_page) -> None:
        self._ask = ask
        self._fetch_page = get
        self.done = False

    def next_page(self, first: int | None = None) -> Steps[Page[Model]]:
        """Fetches the next page. `first` overrides the size of this one page."""
        page_size = first or self._ask.first
        page = yield from self._fetch_page(replace(self._ask, first=page_size))

        # A cursor that does not advance would loop forever, so it ends the list too. The caller can tell from the
        # list's count that nodes are missing.
        next_cursor = page.cursors[-1] if page.cursors else ""
        has_advanced = next_cursor not in ("", self._ask.after)
        self.done = not page.has_next or not has_advanced
        if not self.done:
            self._ask = replace(self._ask, after=next_cursor)
        return page
