"""Builds GraphQL objects and paged lists (connections), in the form that `execute` takes."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ghcrawl_dagster.simulator.execution import Json


def graphql_object(typename: str, **fields: Any) -> Json:
    return {"__typename": typename, **fields}


def connection(
    item_type: str,
    items: Sequence[Any],
    to_object: Callable[[Any], Any],
    first: int = 0,
    after: str | None = None,
    sort_key: Callable[[Any], int] | None = None,
) -> Json:
    """Returns the page of up to `first` items that follows the cursor `after`.

    If the items are sorted by `sort_key`, an item's cursor is its key, so paging survives changes to the list.
    Otherwise the cursor is the item's position, counted from 1, as in GitHub's search.

    `to_object` turns an item into a GraphQL object. It is called only if the query selects that item's fields.
    """
    if after is None:
        start = 0
    elif sort_key:
        start = bisect_right(items, int(after), key=sort_key)
    else:
        start = int(after)
    end = start + first

    edges = []
    nodes = []
    for position, item in enumerate(items[start:end], start + 1):
        cursor = sort_key(item) if sort_key else position
        resolver = partial(to_object, item)
        edges.append(graphql_object(f"{item_type}Edge", cursor=str(cursor), node=resolver))
        nodes.append(resolver)
    return graphql_object(
        f"{item_type}Connection",
        totalCount=len(items),
        pageInfo=graphql_object("PageInfo", hasNextPage=end < len(items)),
        edges=edges,
        nodes=nodes,
    )
