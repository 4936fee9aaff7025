"""Splits the top of a population into ranges that are each small enough for one search.

A search returns at most 1,000 results, but it counts all of its matches. The planner first finds a star count above
which enough repositories lie. It then works in rounds: it cuts every range that is too large, and counts the parts.
When none is too large, it joins small neighbours again, so that reading them takes fewer requests.
"""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace

from ghcrawl_dagster.github.transport.connections import PAGE_SIZE
from ghcrawl_dagster.github.transport.steps import Steps, together
from ghcrawl_dagster.query.model import Query
from ghcrawl_dagster.search import spans
from ghcrawl_dagster.search.counting import count_parts, count_top
from ghcrawl_dagster.values.crawl.ranges import SEARCH_CAP, Range, Span

log = logging.getLogger(__name__)

# A cut aims at this many repositories in each part. That is below the cap, to leave room for a wrong guess.
TARGET_RANGE_SIZE = 800
# Joined ranges stay a page below the cap, so that they can grow before they are read.
_LARGEST_JOINED_RANGE = SEARCH_CAP - PAGE_SIZE
# The last range may hold this many more repositories than are needed.
_ALLOWED_OVERSHOOT = 2 * PAGE_SIZE
_MOST_PARTS_IN_A_CUT = 100
# A cut keeps this multiple of the parts that should be needed, since the parts are only roughly equal.
_NEEDED_PARTS_MARGIN = 1.1
_SPLITS_LOGGED = 3


def plan(query: Query, unplanned: Sequence[Span], need: int, now: int) -> Steps[list[Range]]:
    """Return ranges that cover the first `need` repositories of `unplanned`, or all of them if there are fewer.

    The ranges leave no hole and do not overlap. Only a range of one star count and one creation second can be left
    over the cap, since it cannot be cut.
    """
    ranges = yield from _count_tops(query, unplanned, need)
    while True:
        needed = ranges_needed(ranges, need)
        too_large = [part for part, still_needed in needed.items() if _pieces_to_cut(part, still_needed) > 1]
        if not too_large:
            return [joined for joined, _ in spans.merge(needed, _LARGEST_JOINED_RANGE)]
        splits = yield from together(_split(query, whole, needed[whole], now) for whole in too_large)
        parts_by_range = dict(zip(too_large, splits, strict=True))
        _log_splits(query, parts_by_range)
        ranges = _replace_with_parts(ranges, parts_by_range)


def _count_tops(query: Query, unplanned: Sequence[Span], need: int) -> Steps[list[Range]]:
    """Take the top of one span after another, until they hold `need` repositories together."""
    tops = []
    still_needed = need
    for span in unplanned:
        if still_needed <= 0:
            break
        top = yield from count_top(query, span, still_needed)
        tops.append(top)
        still_needed -= top.count
    return tops


def ranges_needed(ranges: Sequence[Range], need: int) -> dict[Range, int]:
    """Return the first ranges that together hold `need` repositories.

    Each maps to the number of repositories that are still needed where it begins.
    """
    needed = {}
    still_needed = need
    for part in ranges:
        if still_needed <= 0:
            break
        needed[part] = still_needed
        still_needed -= part.count
    return needed


def _pieces_to_cut(part: Range, need: int) -> int:
    """Return the number of pieces that a range should be cut into, which is 1 if it can stay as it is."""
    if part.span.is_point:
        return 1
    if part.count > SEARCH_CAP:
        return math.ceil(part.count / TARGET_RANGE_SIZE)
    if part.count > need + _ALLOWED_OVERSHOOT:
        # This is the last range. It fits one search, but much of it would be read for nothing.
        return math.ceil(part.count / _ALLOWED_OVERSHOOT)
    return 1


def _split(query: Query, whole: Range, need: int, now: int) -> Steps[list[Range]]:
    """Cut a range and count its parts."""
    pieces = min(_pieces_to_cut(whole, need), _MOST_PARTS_IN_A_CUT)
    parts = spans.cut(whole.span, pieces, now)
    if not spans.is_wide(whole.span):
        # The parts are about equal, so those that lie well past the need are known, and one count does for them all.
        needed_parts = math.ceil(len(parts) * need / whole.count * _NEEDED_PARTS_MARGIN) + 1
        if len(parts) > needed_parts:
            parts = [*parts[:needed_parts], _covering_span(parts[needed_parts:])]
    _, counted_parts = yield from count_parts(query, whole, parts)
    return counted_parts


def _covering_span(parts: Sequence[Span]) -> Span:
    """Return the one span that covers these consecutive parts of a cut."""
    return replace(parts[0], min_stars=parts[-1].min_stars, last_created=parts[-1].last_created)


def _replace_with_parts(ranges: Sequence[Range], parts_by_range: dict[Range, list[Range]]) -> list[Range]:
    refined = []
    for whole in ranges:
        refined += parts_by_range.get(whole, [whole])
    return refined


def _log_splits(query: Query, parts_by_range: dict[Range, list[Range]]) -> None:
    """Log one line for the round, however many ranges were split in it."""
    first_splits = list(parts_by_range.items())[:_SPLITS_LOGGED]
    descriptions = [
        f"`{query.search_text(whole.span)}` ({whole.count:,}) into {len(parts)}" for whole, parts in first_splits
    ]
    other_splits = len(parts_by_range) - len(first_splits)
    if other_splits:
        descriptions.append(f"and {other_splits:,} more")
    log.info("Split %s.", ", ".join(descriptions))
