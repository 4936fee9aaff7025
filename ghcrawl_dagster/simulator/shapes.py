"""GraphQL's objects and lists, as `execute` takes them."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ghcrawl_dagster.simulator.execution import Json


def made(typename: str, **fields: Any) -> Json:
    return {"__typename": typename, **fields}


def connection(
    name: str,
    items: Sequence[Any],
    show: Callable[[Any], Any],
    first: int = 0,
    after: str | None = None,
    key: Callable[[Any], int] | None = None,
) -> Json:
    """A cursor is the key that the items are sorted by or, if there is none, an offset."""
    start = 0 if after is None else bisect_right(items, int(after), key=key) if key else int(after)
    page = [(key(item) if key else n, item) for n, item in enumerate(items[start : start + first], start + 1)]
    return made(
        f"{name}Connection",
        totalCount=len(items),
        pageInfo=made("PageInfo", hasNextPage=start + first < len(items)),
        edges=[made(f"{name}Edge", cursor=str(cursor), node=partial(show, item)) for cursor, item in page],
        nodes=[partial(show, item) for _, item in page],
    )
