"""Finds the repositories at given positions among those that were created in the same second.

If one page holds them, they are in the order of their ids. A larger crowd, such as a mass import, is halved by other
qualifiers. The halving depends only on the counts, and not on the positions, so every search sees the same order.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from operator import attrgetter

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.github.objects.repositories import Repository, Search
from ghcrawl_dagster.github.transport.connections import PAGE_SIZE, Page, Pager
from ghcrawl_dagster.github.transport.steps import Steps, both
from ghcrawl_dagster.github.transport.unread import Unread
from ghcrawl_dagster.query.keys import DATE_KEYS
from ghcrawl_dagster.query.model import Query
from ghcrawl_dagster.query.ranges import largest_value, range_of, range_text
from ghcrawl_dagster.search.counting import SORT_ORDERS, count_against_whole, search_page
from ghcrawl_dagster.values.crawl.ranges import SEARCH_CAP

Row = Repository | Unread

# A page of the full size may be shortened to fill up a request, and a shorter one is not.
MOST_ROWS = PAGE_SIZE - 1
# A crowd is halved by these, in this order. Stars come last because they change most often.
_QUALIFIERS = ("size", "forks", "pushed", "stars")


def whole_listing(page: Page[Repository]) -> list[Row] | None:
    """Return all the rows of a search in order, or None if this page does not settle that order.

    An unreadable row has no creation time, so it has no known place among readable ones.
    """
    by_id = {repository.database_id: repository for repository in page.readable_nodes}
    if len(by_id) == page.count:
        return _in_order(by_id.values())
    if len(page.nodes) == page.count and all(node is Unread.DENIED for node in page.nodes):
        return list(page.nodes)
    return None


def _in_order(repositories: Iterable[Repository]) -> list[Row]:
    return [*sorted(repositories, key=attrgetter("created_at", "database_id"))]


def find_in_second(
    crowd: Query, size: int, positions: Sequence[int], qualifiers: Sequence[str] = _QUALIFIERS
) -> Steps[dict[int, Row]]:
    """Find what stands at each position. One that lies past the end is left out."""
    positions = [position for position in positions if position < size]
    if not positions:
        return {}
    if size <= MOST_ROWS or not qualifiers:
        rows = yield from _list_all(crowd, size)
        return {position: rows[position] for position in positions}

    halves = _halves(crowd, qualifiers[0])
    if halves:
        size, (low_size, high_size) = yield from count_against_whole(_text(crowd), size, list(map(_text, halves)))
        # The halves do not add up if some repositories lack the value, as an empty one may lack a last push.
        if low_size + high_size == size:
            high_positions = [position - low_size for position in positions if position >= low_size]
            low_rows, high_rows = yield from both(
                find_in_second(halves[0], low_size, positions, qualifiers),
                find_in_second(halves[1], high_size, high_positions, qualifiers),
            )
            return low_rows | {low_size + position: row for position, row in high_rows.items()}
    return (yield from find_in_second(crowd, size, positions, qualifiers[1:]))


def _halves(crowd: Query, key: str) -> tuple[Query, Query] | None:
    """Cut the crowd's range of one qualifier in two, or return None if that cannot be done."""
    low, high = _range_in(crowd, key)
    if low == high or crowd.values(f"-{key}"):
        return None
    # Most sizes and counts are small, so their range is cut at its geometric mean.
    middle = (low + high) // 2 if key in DATE_KEYS else math.isqrt((low + 1) * (high + 1)) - 1
    return _narrowed(crowd, key, low, middle), _narrowed(crowd, key, middle + 1, high)


def _range_in(crowd: Query, key: str) -> tuple[int, int]:
    if key == "stars":
        return crowd.span.min_stars, crowd.span.max_stars
    values = crowd.values(key)
    return range_of(key, values[0]) if values else (0, largest_value(key))


def _narrowed(crowd: Query, key: str, low: int, high: int) -> Query:
    """GitHub does not intersect a repeated qualifier, so the new range replaces the query's own."""
    if key == "stars":
        return replace(crowd, span=replace(crowd.span, min_stars=low, max_stars=high))
    other_terms = [term for term in crowd.terms if not term.startswith(f"{key}:")]
    return replace(crowd, terms=(*other_terms, f"{key}:{range_text(key, low, high)}"))


def _list_all(crowd: Query, size: int) -> Steps[list[Row]]:
    """Read the crowd in several orders until all of it is known. Those that stay unknown come last, as unreadable."""
    if size > SEARCH_CAP:
        raise GhcrawlError(
            f"No uniform draw is possible: {size:,} repositories match `{_text(crowd)}`, search returns only "
            f"{SEARCH_CAP:,}, and no qualifier tells them apart. Leave them out of --query. Trying seeds until one "
            "misses them would skew the sample."
        )
    by_id: dict[int, Repository] = {}
    for sort_order in SORT_ORDERS:
        pager = Pager(Search(f"{_text(crowd)} sort:{sort_order}", first=min(size, MOST_ROWS)), search_page)
        while not pager.done and len(by_id) < size:
            page = yield from pager.next_page()
            by_id |= {repository.database_id: repository for repository in page.readable_nodes}
    return _in_order(by_id.values()) + [Unread.BROKEN] * (size - len(by_id))


def _text(crowd: Query) -> str:
    return crowd.search_text(crowd.span)
