"""Counts the repositories that a search matches, without trusting a zero.

GitHub's search sometimes finds nothing for a while, although there are matches, and reports no error. A crawl that
believed such a zero would silently leave out a whole range. A zero is therefore accepted only when it comes again after
pauses, while a control search, which must find something, does. The counts of a range's parts are also checked against
the count of the whole.
"""

from collections.abc import Sequence
from dataclasses import replace

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.github.objects.repositories import Repository, Search, SearchCount
from ghcrawl_dagster.github.transport.connections import Page
from ghcrawl_dagster.github.transport.steps import Steps, fetch, fetch_all, together
from ghcrawl_dagster.query.model import Query
from ghcrawl_dagster.values.crawl.ranges import Range, Span

# A page that contradicts its count is asked for at most this many times.
PAGE_TRIES = 5
# Paging can skip rows that tie under one sort order, and they may not tie under the next.
SORT_ORDERS = ("stars", "updated-asc", "updated", "forks")

# These control searches must find something. The second is for a server so small that the first does not.
CONTROL_SEARCHES = ("is:public stars:>=100", "is:public")
_PAUSES_S = (0.5, 1, 1, 2, 4, 8, 15, 30, 60)
_CONFIRMATIONS_OF_ZERO = 2
_ATTEMPTS_WITH_FIRST_CONTROL = 4

# Stars move between two counts, so two counts of the same repositories may differ by this number plus this share.
_DRIFT_REPOSITORIES = 2
_DRIFT_SHARE = 0.001

# The search for the top starts at this star count, which about 7,000 repositories have.
_FIRST_FLOOR = 2**13
# Each lower floor aims at this multiple of what is needed, so that one more count is usually enough.
_FLOOR_MARGIN = 1.3
# One step divides the floor by no more than this.
_LARGEST_FLOOR_STEP = 16


def count(text: str) -> Steps[int]:
    """Count the matches of a search, and confirm the answer if it is zero."""
    matches = yield from fetch(SearchCount(text))
    if matches:
        return matches
    return (yield from _recheck_zero(text))


def search_page(search: Search) -> Steps[Page[Repository]]:
    """Fetch a page of a search, and fetch it again if it wrongly says that nothing matches."""
    for _ in range(PAGE_TRIES):
        page = yield from fetch(search)
        if page.count:
            break
        true_count = yield from _recheck_zero(search.text)
        if not true_count:
            break
    return page


def _recheck_zero(text: str) -> Steps[int]:
    """Return the true count of a search that has just found nothing.

    Each attempt pauses, and then runs the search twice between two control searches. Its zero counts as a confirmation
    only if both control searches found something.
    """
    confirmations = 0
    control = CONTROL_SEARCHES[0]
    for attempt, pause_s in enumerate(_PAUSES_S):
        asks = [SearchCount(control, pause_s), SearchCount(text), SearchCount(text), SearchCount(control)]
        control_before, first_count, second_count, control_after = yield from fetch_all(asks)
        if first_count or second_count:
            return first_count or second_count
        if control_before and control_after:
            confirmations += 1
        if confirmations == _CONFIRMATIONS_OF_ZERO:
            return 0
        if not confirmations and attempt + 1 >= _ATTEMPTS_WITH_FIRST_CONTROL:
            # The server may be too small for the first control search, so the two take turns from here on.
            control = CONTROL_SEARCHES[attempt % len(CONTROL_SEARCHES)]
    raise GhcrawlError(
        "GitHub's search finds nothing, even where it must, so no count can be believed. Run again later."
    )


def count_top(query: Query, span: Span, need: int) -> Steps[Range]:
    """Return the most starred part of a span that holds at least `need` repositories, or else the whole span.

    The lowest star count, the floor, is lowered step by step. Counting the whole span at once is not safe, since GitHub
    may answer a count of hundreds of millions in part or not at all.
    """
    floor = min(_FIRST_FLOOR, span.max_stars // 2)
    while True:
        top = replace(span, min_stars=max(floor, span.min_stars))
        is_whole_span = top == span
        matches = yield from _count_on_the_way_down(query.search_text(top), is_last=is_whole_span)
        if matches >= need or is_whole_span:
            return Range(top, matches)
        floor = _lower_floor(floor, matches, need)


def _count_on_the_way_down(text: str, is_last: bool) -> Steps[int]:
    matches = yield from fetch(SearchCount(text))
    if matches:
        return matches
    if not is_last:
        # A wrong zero here only makes the next count larger, so one control search with no pause is check enough.
        search_is_working = yield from fetch(SearchCount(CONTROL_SEARCHES[0]))
        if search_is_working:
            return 0
    return (yield from _recheck_zero(text))


def _lower_floor(floor: int, matches: int, need: int) -> int:
    """Guess the star count that `need` repositories reach, given that `matches` of them reach `floor`."""
    # The number of repositories with at least s stars falls roughly as 1/s.
    guess = int(floor * matches / need / _FLOOR_MARGIN)
    lowest_allowed = max(floor // _LARGEST_FLOOR_STEP, 1)
    return min(max(guess, lowest_allowed), floor - 1)


def adds_up(whole: int, total: int) -> bool:
    """Say whether two counts agree, allowing for stars that moved in between. Zero agrees only with zero."""
    if whole == 0 or total == 0:
        return whole == total
    return abs(whole - total) <= _DRIFT_REPOSITORIES + whole * _DRIFT_SHARE


def count_parts(query: Query, whole: Range, parts: Sequence[Span]) -> Steps[tuple[int, list[Range]]]:
    """Count the parts of a range, and return the latest count of the whole range, and the parts with their counts."""
    part_texts = [query.search_text(part) for part in parts]
    whole_count, counts = yield from count_against_whole(query.search_text(whole.span), whole.count, part_texts)
    return whole_count, [Range(part, part_count) for part, part_count in zip(parts, counts, strict=True)]


def count_against_whole(whole: str, whole_count: int, parts: Sequence[str]) -> Steps[tuple[int, list[int]]]:
    """Count the searches that divide the search `whole`, and count again where they do not add up to it.

    Returns the latest count of the whole, and the counts of the parts.
    """
    first_counts = yield from fetch_all([SearchCount(part) for part in parts])
    counts = dict(zip(parts, first_counts, strict=True))
    counts[whole] = whole_count

    # An empty part is the likely cause of a mismatch, so the first retry covers only those. The second counts all
    # parts again, at one moment.
    for recount_all_parts in (False, True):
        total = sum(counts[part] for part in parts)
        empty_parts = [part for part in parts if not counts[part]]
        zero_may_be_wrong = bool(empty_parts) and total < counts[whole]
        if adds_up(counts[whole], total) and not zero_may_be_wrong:
            break
        doubted = [whole, *(parts if recount_all_parts else empty_parts)]
        new_counts = yield from together(map(count, doubted))
        for text, new_count in zip(doubted, new_counts, strict=True):
            # A zero never replaces an earlier count. If those repositories stay away, they are reported as a gap.
            if new_count:
                counts[text] = new_count
    return counts[whole], [counts[part] for part in parts]
