"""What the seams between a search's pages can hide."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from ghcrawl_dagster.crawl.membership import is_eligible
from ghcrawl_dagster.github.objects.repositories import Repository, Search
from ghcrawl_dagster.github.transport.connections import Page
from ghcrawl_dagster.github.transport.unread import Unread
from ghcrawl_dagster.values.ranges import Span

REACH = 6  # rows on each side of a seam: ties usually move only a few places


def around_torn_seams(text: str, pages: Sequence[Page[Repository]]) -> Iterator[Search]:
    """Searches that straddle each seam at which rows have moved: one came twice, or the count fell."""
    for before, after in pairwise(pages):
        twice = _ids(before) & _ids(after)
        if (twice or after.count < before.count) and len(before.cursors) > REACH >= len(twice):
            yield Search(text, first=2 * REACH, after=before.cursors[-REACH - 1])


def fell_past_reach(pages: Sequence[Page[Repository]]) -> bool:
    return any(0 < after.count < before.count - REACH for before, after in pairwise(pages))


def left_since_checkpoint(page: Page[Repository], known: set[int]) -> int:
    """A checkpoint's cursor leads to the last rows read. Each that does not come again stands for one who left."""
    nulls = sum(map(is_unreadable, page.nodes[:REACH]))
    return max(REACH - len(_ids(page) & known) - nulls, 0) if nulls < REACH else REACH


def distinct_unreadable(span: Span, pages: Sequence[Page[Repository]]) -> int:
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
    return node is not Unread.BROKEN if isinstance(node, Unread) else not is_eligible(node)


def _ids(page: Page[Repository]) -> set[int]:
    return {node.database_id for node in page.whole}


def _stars(nodes: Sequence[Repository | Unread]) -> Iterator[int]:
    return (node.star_count for node in nodes if isinstance(node, Repository) and is_eligible(node))
