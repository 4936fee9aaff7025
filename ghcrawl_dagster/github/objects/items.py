"""Issues and pull requests, together called items, each with the first page of every list under it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Annotated, Any, Self

from pydantic import AwareDatetime, Field

from ghcrawl_dagster.clock import iso
from ghcrawl_dagster.github.objects.comments import (
    COMMENTS,
    LABELS,
    POST,
    REVIEWS,
    THREADS,
    ChildList,
    Identified,
    Post,
)
from ghcrawl_dagster.github.transport.asks import Json, Kind
from ghcrawl_dagster.github.transport.connections import ListOf, page_of, read_page
from ghcrawl_dagster.github.transport.nodes import (
    ById,
    Count,
    Name,
    NumericId,
    Text,
    as_object,
    errors_outside,
    errors_under,
    inside,
    read_node,
)
from ghcrawl_dagster.github.transport.unread import Unread

_FIELDS = f"{POST} number title state createdAt updatedAt closedAt repository {{ databaseId }}"
MOST_PARENTS = 59  # from 60 in a request, the lists under them are reported to lose nodes, and their counts, unseen
_INLINE = 40  # children of each list; about one item in a hundred has more


class Item(Post):
    number: Count
    title: Text
    state: Name
    created_at: AwareDatetime
    updated_at: AwareDatetime
    closed_at: AwareDatetime | None
    home: Annotated[NumericId, inside("databaseId")] = Field(alias="repository", exclude=True)
    # A list whose first page did not come whole has None.
    first_pages: dict[ChildList, Any] = Field(default_factory=dict, exclude=True)


class PullRequest(Item):
    merged_at: AwareDatetime | None


@dataclass(frozen=True)
class ItemType:
    table: str
    graphql_type: str
    field: str
    model: type[Item]
    fields: str
    lists: tuple[ChildList, ...]
    kind: Kind

    def fragment(self, inline: int) -> str:
        lists = " ".join(
            f"{each.field}(first: {inline} {each.arguments}) {page_of(each.fields)}" for each in self.lists
        )
        return f"fragment item{inline} on {self.graphql_type} {{ {self.fields} {lists} }}"

    def read(self, value: object, errors: Sequence[Json]) -> Item | Unread:
        """A fault inside a list spoils only that list, which is then read by itself."""
        own = errors if value is None else errors_outside(errors, [each.field for each in self.lists])
        if isinstance(item := read_node(self.model, value, own), Unread):
            return item
        for each in self.lists:
            inner = errors and errors_under(errors, each.field)
            item.first_pages[each] = read_page(as_object(value).get(each.field), inner, partial(read_node, each.model))
        return item


ISSUES = ItemType(
    "issues", "Issue", "issues", Item, _FIELDS, (LABELS, COMMENTS), Kind("issues", 50, 1, MOST_PARENTS, 10)
)
PULL_REQUESTS = ItemType(
    "pull_requests",
    "PullRequest",
    "pullRequests",
    PullRequest,
    f"{_FIELDS} mergedAt",
    (LABELS, COMMENTS, REVIEWS, THREADS),
    Kind("pull_requests", 25, 1, MOST_PARENTS, 10),
)


@dataclass(frozen=True, kw_only=True)
class _OfItems:
    """`inline` is how many children of each list come with an item."""

    of: ItemType
    inline: int = _INLINE

    @property
    def kind(self) -> Kind:
        return self.of.kind

    @property
    def fragments(self) -> str:
        return self.of.fragment(self.inline)

    def read_one(self, value: object, errors: Sequence[Json]) -> Item | Unread:
        return self.of.read(value, errors)


@dataclass(frozen=True)
class ItemPage(_OfItems, ListOf[Item]):
    """Of one repository. The cursor is a key and not an offset, so nothing shifts when others come or go."""

    order: str
    direction: str

    @property
    def selection(self) -> str:
        return _list_selection(self.of, f"...item{self.inline}")

    @property
    def load(self) -> int:
        return self.first

    def lighter(self) -> Self:
        return super().lighter() if self.first > 1 else replace(self, inline=1)

    def variables(self) -> Mapping[str, tuple[str, object]]:
        return {"order": ("IssueOrder!", {"field": self.order, "direction": self.direction}), **super().variables()}


@dataclass(frozen=True)
class ItemById(_OfItems, ById[Item]):
    @property
    def selection(self) -> str:
        return f"node(id: $id) {{ ...item{self.inline} }}"

    def lighter(self) -> Self:
        return replace(self, inline=1)


STAMP_FIELDS = "id createdAt updatedAt"


class Stamp(Identified):
    created_at: AwareDatetime
    updated_at: AwareDatetime


@dataclass(frozen=True)
class StampPage(ListOf[Stamp]):
    """Ids and times alone. Only issues can be narrowed to those updated `since`."""

    of: ItemType
    since: datetime | None = None
    order: str = "CREATED_AT"
    direction: str = "DESC"

    kind = Kind("stamps", start=100, least=1, most=300)
    model = Stamp

    @property
    def selection(self) -> str:
        return _list_selection(self.of, STAMP_FIELDS, "filterBy: { since: $since }" * bool(self.since))

    def variables(self) -> Mapping[str, tuple[str, object]]:
        since = {"since": ("DateTime", iso(self.since))} if self.since else {}
        return {
            "order": ("IssueOrder!", {"field": self.order, "direction": self.direction}),
            **since,
            **super().variables(),
        }


def _list_selection(of: ItemType, fields: str, arguments: str = "") -> str:
    page = f"list: {of.field}(first: $first, after: $after, orderBy: $order {arguments}) {page_of(fields)}"
    return f"node(id: $id) {{ ... on Repository {{ {page} }} }}"
