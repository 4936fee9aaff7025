"""Counts that can be believed, although a search sometimes wrongly finds nothing."""

from collections.abc import Sequence

from ghcrawl_dagster.query import Query
from ghcrawl_dagster.values.ranges import Page, Range, Search, Span, Steps

TRIES = 5
_DRIFT = 0.001  # stars move between two counts


def search_until_believed(search: Search) -> Steps[Page]:
    """Ask until the search finds something, or has found nothing too often to be wrong."""
    for _ in range(TRIES):
        (page,) = yield [search]
        if page.count:
            break
    return page


def count(query: Query, span: Span) -> Steps[Range]:
    page = yield from search_until_believed(Search(query.search_text(span)))
    return Range(span, page.count)


def adds_up(whole: int, total: int) -> bool:
    return bool(whole) == bool(total) and abs(whole - total) <= 2 + whole * _DRIFT


def count_parts(query: Query, whole: Range, parts: Sequence[Span]) -> Steps[tuple[int, list[Range]]]:
    """Count the parts of a range, and ask again where they do not add up to it. Returns its count, and them."""
    counts = dict.fromkeys(parts, 0) | {whole.span: whole.count}
    doubted = list(parts)
    for attempt in range(TRIES):
        pages = yield [Search(query.search_text(span)) for span in doubted]
        counts |= {span: page.count for span, page in zip(doubted, pages, strict=True) if page.count}
        total = sum(counts[part] for part in parts)
        empty = [part for part in parts if not counts[part]]
        hides_some = bool(empty) and total < counts[whole.span]
        if adds_up(counts[whole.span], total) and not hides_some:
            break
        # An empty part is the likely culprit. Failing that, all are counted again, at one moment.
        everything = attempt == (1 if hides_some else 0)
        doubted = [whole.span, *(parts if everything else empty)]
    return counts[whole.span], [Range(part, counts[part]) for part in parts]
