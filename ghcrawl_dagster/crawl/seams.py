"""Works out what may have been skipped, or counted twice, between the pages of a search.

A seam is the boundary between two pages. GitHub's search cursor is only an offset, and the results move between two
requests: ties change places, and repositories leave the range. A page can therefore repeat a row of the page before,
and skip another. The functions here find the signs of that in the pages, and ask GitHub nothing themselves.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from ghcrawl_dagster.github.objects.repositories import Repository, Search, is_eligible
from ghcrawl_dagster.github.transport.connections import Page
from ghcrawl_dagster.github.transport.unread import Unread
from ghcrawl_dagster.values.crawl.ranges import Span

# This many rows on each side of a seam are read again. Ties usually move only a few places.
OVERLAP_ROWS = 6


def cursor_before_seam(page: Page[Repository]) -> str | None:
    """Return the cursor that leads to the last `OVERLAP_ROWS` rows of a page, or None if the page is too short."""
    if len(page.cursors) <= OVERLAP_ROWS:
        return None
    return page.cursors[-OVERLAP_ROWS - 1]


def searches_across_moved_seams(text: str, pages: Sequence[Page[Repository]]) -> Iterator[Search]:
    """Yield a small search across each seam at which rows have moved, to find the rows that were skipped there."""
    for before, after in pairwise(pages):
        repeated_ids = _ids(before) & _ids(after)
        rows_have_moved = bool(repeated_ids) or after.count < before.count
        # If more rows than this have moved, a small search cannot find all that were skipped.
        is_within_reach = len(repeated_ids) <= OVERLAP_ROWS
        cursor = cursor_before_seam(before)
        if rows_have_moved and is_within_reach and cursor is not None:
            yield Search(text, first=2 * OVERLAP_ROWS, after=cursor)


def count_fell_past_overlap(pages: Sequence[Page[Repository]]) -> bool:
    """Say whether so many rows left between two pages that a search across their seam cannot find all it skipped."""
    return any(0 < after.count < before.count - OVERLAP_ROWS for before, after in pairwise(pages))


def departures_since_checkpoint(page: Page[Repository], known_ids: set[int]) -> int:
    """Estimate, from the first page after a resume, how many rows before it have left the range.

    A checkpoint's cursor leads to the last `OVERLAP_ROWS` rows that were read. Each row that left has moved one of
    those out of the page. A result of `OVERLAP_ROWS` means that many or more, or that there is no way to tell.
    """
    unreadable = count_unreadable(page.nodes[:OVERLAP_ROWS])
    if unreadable >= OVERLAP_ROWS:
        return OVERLAP_ROWS
    met_again = len(_ids(page) & known_ids)
    return max(OVERLAP_ROWS - met_again - unreadable, 0)


def distinct_unreadable(span: Span, pages: Sequence[Page[Repository]]) -> int:
    """Return a lower bound on the number of different repositories behind the unreadable rows of these pages.

    An unreadable row has no id, so one on a later page may be a repeat of an earlier one. It is counted only if its
    readable neighbours show that it has fewer stars than all unreadable rows of earlier pages.
    """
    distinct = 0
    earlier_rows_min_stars = span.max_stars + 1
    for page in pages:
        positions = [position for position, node in enumerate(page.nodes) if is_unreadable(node)]
        for position in positions:
            rows_above_nearest_first = list(reversed(page.nodes[: position + 1]))
            max_stars = _first_star_count(rows_above_nearest_first, default=span.max_stars)
            if max_stars < earlier_rows_min_stars:
                distinct += 1
        if positions:
            rows_below = page.nodes[positions[-1] :]
            earlier_rows_min_stars = _first_star_count(rows_below, default=span.min_stars)
    return distinct


def count_unreadable(nodes: Sequence[Repository | Unread]) -> int:
    return len([node for node in nodes if is_unreadable(node)])


def is_unreadable(node: Repository | Unread) -> bool:
    """Say whether a row is lost for good. A broken one is not, since it may come whole the next time."""
    if isinstance(node, Unread):
        return node is not Unread.BROKEN
    return not is_eligible(node)


def _ids(page: Page[Repository]) -> set[int]:
    return {node.database_id for node in page.readable_nodes}


def _first_star_count(nodes: Sequence[Repository | Unread], default: int) -> int:
    """Return the star count of the first readable row."""
    for node in nodes:
        if isinstance(node, Repository) and is_eligible(node):
            return node.star_count
    return default
