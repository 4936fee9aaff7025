"""What the seams between a search's pages can hide."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from ghcrawl_dagster.values.ranges import Page, Repository, Search, Span, Unread

_REACH = 6  # rows on each side of a seam: ties usually move only a few places


def around_torn_seams(text: str, pages: Sequence[Page]) -> Iterator[Search]:
    """Searches that straddle each seam at which rows have moved: one came twice, or the count fell."""
    for before, after in pairwise(pages):
        twice = _ids(before) & _ids(after)
        if (twice or after.count < before.count) and len(before.cursors) > _REACH >= len(twice):
            yield Search(text, 2 * _REACH, before.cursors[-_REACH - 1])


def distinct_unreadable(span: Span, pages: Sequence[Page]) -> int:
    """At least how many repositories stand behind the lasting nulls.

    A null has no id, so one on a later page may be an earlier one again, unless it must have fewer stars.
    """
    distinct, fewest_stars_so_far = 0, span.max_stars + 1
    for page in pages:
        nulls = [n for n, node in enumerate(page.nodes) if is_unreadable(node)]
        distinct += sum(next(_stars(page.nodes[n::-1]), span.max_stars) < fewest_stars_so_far for n in nulls)
        if nulls:
            fewest_stars_so_far = next(_stars(page.nodes[nulls[-1] :]), span.min_stars)
    return distinct


def is_unreadable(node: Repository | Unread) -> bool:
    return isinstance(node, Unread) and node is not Unread.BROKEN


def _ids(page: Page) -> set[int]:
    return {node.database_id for node in page.nodes if isinstance(node, Repository)}


def _stars(nodes: Sequence[Repository | Unread]) -> Iterator[int]:
    return (node.star_count for node in nodes if isinstance(node, Repository))
