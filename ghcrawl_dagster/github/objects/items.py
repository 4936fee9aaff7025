"""The models and the asks for issues and pull requests, which together are called *items*.

An item is fetched with the first page of each of its child lists, such as its comments (see `comments`). For most
items that is all there is, so they need no further request. `TimestampPage` is a much cheaper ask, for only the ids and
timestamps of items.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Annotated, Any, Self

from pydantic import AwareDatetime, Field

from ghcrawl_dagster.clock import iso
from ghcrawl_dagster.github.objects.comments import (
    COMMENTS,
    LABELS,
    POST_FIELDS,
    REVIEWS,
    THREADS,
    ChildList,
    NodeWithId,
    Post,
    fields_with_body,
)
from ghcrawl_dagster.github.transport.asks import Json, RequestKind, Variables
from ghcrawl_dagster.github.transport.connections import NestedPageAsk, page_selection, read_page
from ghcrawl_dagster.github.transport.nodes import (
    Count,
    Identifier,
    NodeByIdAsk,
    NumericId,
    Text,
    as_object,
    errors_outside,
    errors_under,
    nested_value,
    read_node,
)
from ghcrawl_dagster.github.transport.unread import Unread

_ITEM_FIELDS = f"{POST_FIELDS} number title state createdAt updatedAt closedAt repository {{ databaseId }}"
TIMESTAMP_FIELDS = "id createdAt updatedAt"

# This is the most items that one request may hold. With 60 or more, GitHub is reported to drop nodes from their child
# lists and to lower the counts to match, without any error.
MAX_ITEMS_PER_REQUEST = 59
# An item comes with up to this many children in each list. Only about one item in a hundred has more.
_CHILDREN_PER_LIST = 40


class Item(Post):
    """An issue, or the part that a pull request has in common with one."""

    number: Count
    title: Text
    state: Identifier
    created_at: AwareDatetime
    updated_at: AwareDatetime
    closed_at: AwareDatetime | None
    # This is the database id of the repository that holds the item. It changes when an issue is transferred.
    repository_database_id: Annotated[NumericId, nested_value("databaseId")] = Field(alias="repository", exclude=True)
    # `ItemType.read` fills this with the first `Page` of each child list, or with None if that page was unusable.
    first_pages: dict[ChildList, Any] = Field(default_factory=dict, exclude=True)


class PullRequest(Item):
    merged_at: AwareDatetime | None


@dataclass(frozen=True)
class ItemType:
    """Describes what differs between issues and pull requests. Its two instances are `ISSUES` and `PULL_REQUESTS`."""

    table: str  # The items are stored in this database table.
    graphql_type: str
    field: str  # This GraphQL field of a repository lists the items.
    model: type[Item]
    fields: str  # These GraphQL fields are selected for each item, besides its child lists.
    lists: tuple[ChildList, ...]
    kind: RequestKind

    def fragment(self, name: str, children_per_list: int, with_bodies: bool) -> str:
        """Returns a GraphQL fragment that selects an item's fields and the first page of each of its child lists."""
        selections = [fields_with_body(self.model, self.fields, with_bodies)]
        for child_list in self.lists:
            arguments = f"first: {children_per_list} {child_list.arguments}"
            selections.append(f"{child_list.field}({arguments}) {child_list.page_selection(with_bodies)}")
        return f"fragment {name} on {self.graphql_type} {{ {' '.join(selections)} }}"

    def read(self, value: object, errors: Sequence[Json]) -> Item | Unread:
        """Parses an item and the first pages of its child lists.

        An error inside a child list affects only that list, which the caller can then fetch separately.
        """
        list_fields = [child_list.field for child_list in self.lists]
        # If the item itself is null, an error in one of its lists may be the reason, so all errors apply.
        item_errors = errors if value is None else errors_outside(errors, list_fields)
        item = read_node(self.model, value, item_errors)
        if isinstance(item, Unread):
            return item

        for child_list in self.lists:
            connection = as_object(value).get(child_list.field)
            list_errors = errors_under(errors, child_list.field) if errors else ()
            read_child = partial(read_node, child_list.model)
            item.first_pages[child_list] = read_page(connection, list_errors, read_child)
        return item


ISSUES = ItemType(
    table="issues",
    graphql_type="Issue",
    field="issues",
    model=Item,
    fields=_ITEM_FIELDS,
    lists=(LABELS, COMMENTS),
    kind=RequestKind("issues", initial_capacity=50, min_capacity=1, max_capacity=MAX_ITEMS_PER_REQUEST, min_asks=10),
)
PULL_REQUESTS = ItemType(
    table="pull_requests",
    graphql_type="PullRequest",
    field="pullRequests",
    model=PullRequest,
    fields=f"{_ITEM_FIELDS} mergedAt",
    lists=(LABELS, COMMENTS, REVIEWS, THREADS),
    kind=RequestKind(
        "pull_requests", initial_capacity=25, min_capacity=1, max_capacity=MAX_ITEMS_PER_REQUEST, min_asks=10
    ),
)


@dataclass(frozen=True, kw_only=True)
class _ItemAskMixin:
    """The part that `ItemPage` and `ItemById` share. `item_type` says whether they fetch issues or pull requests."""

    item_type: ItemType
    with_bodies: bool
    children_per_list: int = _CHILDREN_PER_LIST

    @property
    def kind(self) -> RequestKind:
        return self.item_type.kind

    @property
    def fragment_name(self) -> str:
        # Asks in one request can differ in their number of children, and then their fragments need different names.
        return f"item{self.children_per_list}"

    @property
    def fragments(self) -> str:
        return self.item_type.fragment(self.fragment_name, self.children_per_list, self.with_bodies)

    def read_one(self, value: object, errors: Sequence[Json]) -> Item | Unread:
        return self.item_type.read(value, errors)


@dataclass(frozen=True)
class ItemPage(_ItemAskMixin, NestedPageAsk[Item]):
    """An ask for one page of a repository's issues or pull requests.

    The list's cursor is a sort key and not an offset, so pages do not shift when other items are added or deleted.
    """

    order: str  # This is "CREATED_AT" or "UPDATED_AT".
    direction: str  # This is "ASC" or "DESC".

    @property
    def selection(self) -> str:
        return _item_list_selection(self.item_type, f"...{self.fragment_name}")

    @property
    def load(self) -> int:
        return self.first

    def lighter_version(self) -> Self:
        """Shortens the page, and once it is down to one item, shortens that item's child lists."""
        if self.first > 1:
            return super().lighter_version()
        return replace(self, children_per_list=1)

    def variables(self) -> Variables:
        return {**_order_variable(self.order, self.direction), **super().variables()}


@dataclass(frozen=True)
class ItemById(_ItemAskMixin, NodeByIdAsk[Item]):
    @property
    def selection(self) -> str:
        return f"node(id: $id) {{ ...{self.fragment_name} }}"

    def lighter_version(self) -> Self:
        return replace(self, children_per_list=1)


class ItemTimestamps(NodeWithId):
    """An item's id and timestamps, which are enough to tell whether it is new or has changed."""

    created_at: AwareDatetime
    updated_at: AwareDatetime


@dataclass(frozen=True)
class TimestampPage(NestedPageAsk[ItemTimestamps]):
    """An ask for one page of a repository's issues or pull requests, with only their ids and timestamps."""

    item_type: ItemType
    # This keeps only the items that were updated at or after this time. GitHub has that filter only for issues.
    since: datetime | None = None
    order: str = "CREATED_AT"
    direction: str = "DESC"

    # The name "stamps" is part of the keys of usage counters that are stored in the database.
    kind = RequestKind("stamps", initial_capacity=100, min_capacity=1, max_capacity=300)
    model = ItemTimestamps

    @property
    def selection(self) -> str:
        filter_argument = "filterBy: { since: $since }" if self.since else ""
        return _item_list_selection(self.item_type, TIMESTAMP_FIELDS, filter_argument)

    def variables(self) -> Variables:
        since_variable = {"since": ("DateTime", iso(self.since))} if self.since else {}
        return {**_order_variable(self.order, self.direction), **since_variable, **super().variables()}


def _item_list_selection(item_type: ItemType, item_fields: str, filter_argument: str = "") -> str:
    """Returns the GraphQL selection for one page of a repository's items, sorted by the variable `$order`."""
    arguments = f"first: $first, after: $after, orderBy: $order {filter_argument}"
    list_selection = f"list: {item_type.field}({arguments}) {page_selection(item_fields)}"
    return f"node(id: $id) {{ ... on Repository {{ {list_selection} }} }}"


def _order_variable(order: str, direction: str) -> Variables:
    return {"order": ("IssueOrder!", {"field": order, "direction": direction})}
