"""GraphQL's lists: one page, the ask for one, and the pager that follows any of them to its end."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Generic, Self

from ghcrawl_dagster.github.transport.asks import Json
from ghcrawl_dagster.github.transport.nodes import (
    Model,
    ModelAsk,
    Node,
    as_object,
    errors_under,
    exceeds_resources,
    read_node,
    with_request_number,
)
from ghcrawl_dagster.github.transport.steps import Steps, fetch
from ghcrawl_dagster.github.transport.unread import Unread

PAGE_SIZE = 100
_LEAST_LOAD = 20  # a list takes time however little it returns
_TRIES = 3
_TOO_MANY_BROKEN = 10  # a page of so many nodes, all broken, is the request's fault and not theirs


def page_of(fields: str) -> str:
    return f"{{ totalCount pageInfo {{ hasNextPage }} edges {{ cursor node {{ {fields} }} }} }}"


@dataclass(frozen=True)
class Page(Generic[Model]):
    """`count` is that of the whole list. Each node has the cursor that leads to the one after it."""

    count: int
    nodes: Sequence[Model | Unread] = ()
    cursors: Sequence[str] = ()
    has_next: bool = False
    lost: Unread | None = None  # why the node that the list belongs to could not be read

    @property
    def whole(self) -> list[Model]:
        return [node for node in self.nodes if not isinstance(node, Unread)]


@dataclass(frozen=True, kw_only=True)
class PageAsk(ModelAsk[Model, Page[Model]]):
    """Its selection uses `$first` and `$after`, and has the shape that `page_of` gives."""

    first: int = PAGE_SIZE
    after: str | None = None

    count_field: ClassVar[str] = "totalCount"

    @property
    def load(self) -> int:
        return max(self.first, _LEAST_LOAD)

    def fitted(self, left: int, room: int) -> Self:
        # A full page is cut to fill the request; a short one is probably meant to be read without a seam.
        fills = self.first == PAGE_SIZE and left >= max(min(PAGE_SIZE / 2, room / 6), _LEAST_LOAD)
        return replace(self, first=left) if self.first > left and (fills or left == room) else self

    def lighter(self) -> Self:
        return replace(self, first=max(self.first // 3, 1))

    def numbered(self, answer: Page[Model], request_number: int) -> Page[Model]:
        return replace(answer, nodes=[with_request_number(node, request_number) for node in answer.nodes])

    def nodes_in(self, answer: Page[Model]) -> int:
        return len(answer.nodes)

    def variables(self) -> Mapping[str, tuple[str, object]]:
        return {"first": ("Int!", self.first), "after": ("String", self.after)}

    def read(self, value: Any, errors: Sequence[Json]) -> Page[Model] | None:
        return read_page(value, errors, self.read_one, self.after, self.count_field)


@dataclass(frozen=True)
class ListOf(PageAsk[Model]):
    """A list that belongs to a node. A subclass gives a selection on `node(id: $id)`, which calls the list `list`."""

    github_id: str

    def variables(self) -> Mapping[str, tuple[str, object]]:
        return {"id": ("ID!", self.github_id), **super().variables()}

    def read(self, value: Any, errors: Sequence[Json]) -> Page[Model] | None:
        if not as_object(value).get("list"):
            lost = read_node(Node, None, errors)
            return Page(0, lost=lost) if lost is Unread.DENIED or lost is Unread.NOT_FOUND else None
        return super().read(value["list"], errors_under(errors, "list"))

    def given_up(self, why: Unread) -> Page[Model]:
        return Page(0, lost=why)


def read_page(
    value: object,
    errors: Sequence[Json],
    read_one: Callable[[object, Sequence[Json]], Model | Unread],
    after: str | None = None,
    count_field: str = "totalCount",
) -> Page[Model] | None:
    connection = as_object(value)
    count, edges = read_count(connection, count_field, errors), connection.get("edges")
    has_next = as_object(connection.get("pageInfo")).get("hasNextPage")
    if count is None or not isinstance(edges, list) or not isinstance(has_next, bool):
        return None
    nodes: list[Model | Unread] = []
    cursors, cursor = [], after or ""
    for n, edge in enumerate(map(as_object, edges)):
        place = ("edges", n, "node") if edge else ("edges", n)
        nodes.append(read_one(edge.get("node"), errors and errors_under(errors, *place)))
        # After a null edge, the cursor before it re-reads one place and skips none.
        if isinstance(given := edge.get("cursor"), str) and given.isprintable():
            cursor = given
        cursors.append(cursor)
    if len(nodes) >= _TOO_MANY_BROKEN and all(node is Unread.BROKEN for node in nodes):
        return None
    return Page(count, nodes, cursors, has_next)


def read_count(connection: Json, field: str, errors: Sequence[Json]) -> int | None:
    count, placed = connection.get(field), [error for error in errors if isinstance(error.get("path"), list)]
    spoiled = exceeds_resources(placed) or any(not error["path"] for error in placed)
    return count if type(count) is int and 0 <= count < 2**31 and not spoiled else None


def fetch_page(ask: PageAsk[Model]) -> Steps[Page[Model]]:
    """Asks again while a node comes back broken."""
    for _ in range(_TRIES):
        page = yield from fetch(ask)
        if not any(node is Unread.BROKEN for node in page.nodes):
            break
    return page


class Pager(Generic[Model]):
    """Walks a list from the ask's own cursor. `get` answers each ask, for a list that needs something else."""

    def __init__(self, ask: PageAsk[Model], get: Callable[[Any], Steps[Page[Model]]] = fetch_page) -> None:
        self._ask, self._get = ask, get
        self.done = False

    def next_page(self, first: int | None = None) -> Steps[Page[Model]]:
        page = yield from self._get(replace(self._ask, first=first or self._ask.first))
        # A cursor that does not move would never end; the list's count tells its reader what is missing.
        self.done = not page.has_next or not page.cursors or page.cursors[-1] in ("", self._ask.after)
        if not self.done:
            self._ask = replace(self._ask, after=page.cursors[-1])
        return page
