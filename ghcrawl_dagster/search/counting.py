"""Counts that can be believed, although search sometimes finds nothing, wrongly, for a spell."""

from collections.abc import Sequence
from dataclasses import replace

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.github.objects.repositories import CountSearch, Repository, Search
from ghcrawl_dagster.github.transport.connections import Page
from ghcrawl_dagster.github.transport.steps import Steps, fetch, fetch_all, together
from ghcrawl_dagster.query.model import Query
from ghcrawl_dagster.values.ranges import Range, Span

TRIES = 5
_DRIFT = 0.001  # stars move between two counts
_PAUSES_S = (0.5, 1, 1, 2, 4, 8, 15, 30, 60)
_CONFIRMATIONS = 2
# Searches that must find something. The second is for a server so small that the first does not.
WITNESSES = ("is:public stars:>=100", "is:public")
_FIRST_FLOOR = 2**13  # about 7,000 repositories have so many stars


def count(text: str) -> Steps[int]:
    return (yield from fetch(CountSearch(text))) or (yield from _count_again(text))


def search_page(search: Search) -> Steps[Page[Repository]]:
    for _ in range(TRIES):
        page = yield from fetch(search)
        if page.count or not (yield from _count_again(search.text)):
            break
    return page


def _count_again(text: str) -> Steps[int]:
    """A zero is believed when it has come again, after pauses, between two searches that did find something."""
    confirmed, witness = 0, WITNESSES[0]
    for attempt, pause_s in enumerate(_PAUSES_S):
        asks = [CountSearch(witness, pause_s), CountSearch(text), CountSearch(text), CountSearch(witness)]
        before, first, second, after = yield from fetch_all(asks)
        if first or second:
            return first or second
        confirmed += bool(before and after)
        if confirmed == _CONFIRMATIONS:
            return 0
        if not confirmed and attempt >= 3:
            witness = WITNESSES[attempt % 2]
    raise GhcrawlError(
        "GitHub's search finds nothing, even where it must, so no count can be believed. Run again later."
    )


def count_top(query: Query, span: Span, need: int) -> Steps[Range]:
    """The top of a span, down to a star count that holds `need`, or all of it.

    It feels its way down, since GitHub may answer a count of hundreds of millions in part or not at all.
    """
    floor = min(_FIRST_FLOOR, span.max_stars // 2)
    while True:
        top = replace(span, min_stars=max(floor, span.min_stars))
        text = query.search_text(top)
        found = yield from fetch(CountSearch(text))
        # On the way down, a wrong zero costs only a larger count, so a search that finds something is proof enough.
        if not found and (top == span or not (yield from fetch(CountSearch(WITNESSES[0])))):
            found = yield from _count_again(text)
        if found >= need or top == span:
            return Range(top, found)
        # The number of repositories with at least s stars falls roughly as 1/s.
        floor = min(max(int(floor * found / need / 1.3), floor // 16, 1), floor - 1)


def adds_up(whole: int, total: int) -> bool:
    return bool(whole) == bool(total) and abs(whole - total) <= 2 + whole * _DRIFT


def count_parts(query: Query, whole: Range, parts: Sequence[Span]) -> Steps[tuple[int, list[Range]]]:
    """Count the parts of a range, and ask again where they do not add up to it. Returns its count, and them."""
    first = yield from fetch_all([CountSearch(query.search_text(part)) for part in parts])
    counts = dict(zip(parts, first, strict=True)) | {whole.span: whole.count}
    for everything in (False, True):
        total = sum(counts[part] for part in parts)
        empty = [part for part in parts if not counts[part]]
        if adds_up(counts[whole.span], total) and not (empty and total < counts[whole.span]):
            break
        # An empty part is the likely culprit. Failing that, all are counted again, at one moment.
        doubted = [whole.span, *(parts if everything else empty)]
        again = yield from together(count(query.search_text(span)) for span in doubted)
        # What was found before is never written off as zero: if it stays away, it is a gap.
        counts |= {span: found for span, found in zip(doubted, again, strict=True) if found}
    return counts[whole.span], [Range(part, counts[part]) for part in parts]
