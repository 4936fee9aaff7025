"""Splits the top of a population into ranges that each fit under search's cap of 1,000 results."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace

from ghcrawl_dagster.github.transport.connections import PAGE_SIZE
from ghcrawl_dagster.github.transport.steps import Steps, together
from ghcrawl_dagster.query.model import Query
from ghcrawl_dagster.search import spans
from ghcrawl_dagster.search.counting import count_parts, count_top
from ghcrawl_dagster.values.ranges import SEARCH_CAP, Range, Span

log = logging.getLogger(__name__)

FILL = 800  # what a cut aims at, leaving room for a wrong guess
_OVERSHOOT = 2 * PAGE_SIZE  # how far past the need the last range may reach
_WIDEST_CUT = 100
_SPLITS_SHOWN = 3


def plan(query: Query, unplanned: Sequence[Span], need: int, now: int) -> Steps[list[Range]]:
    """The leading part of `unplanned` that holds `need` repositories, or all of it, with no hole and no overlap.

    Only a range of one star count and one creation second can be left over the cap.
    """
    ranges: list[Range] = []
    for span in unplanned:
        if (left := need - sum(part.count for part in ranges)) > 0:
            ranges.append((yield from count_top(query, span, left)))
    while True:
        wanted = leading(ranges, need)
        crowded = {part: left for part, left in wanted.items() if _pieces(part, left) > 1}
        if not crowded:
            return [merged for merged, _ in spans.merge(wanted, SEARCH_CAP - PAGE_SIZE)]
        splits = yield from together(_split(query, part, left, now) for part, left in crowded.items())
        parts_of = dict(zip(crowded, splits, strict=True))
        _log_splits(query, parts_of)
        ranges = [part for whole in ranges for part in parts_of.get(whole, [whole])]


def leading(ranges: Sequence[Range], need: int) -> dict[Range, int]:
    """The ranges up to the one that meets the need, each with the need that is left when it begins."""
    wanted = {}
    for part in ranges:
        if need <= 0:
            break
        wanted[part] = need
        need -= part.count
    return wanted


def _pieces(part: Range, need: int) -> int:
    if part.span.is_point:
        return 1
    if part.count > SEARCH_CAP:
        return math.ceil(part.count / FILL)
    return math.ceil(part.count / _OVERSHOOT) if part.count > need + _OVERSHOOT else 1


def _split(query: Query, whole: Range, need: int, now: int) -> Steps[list[Range]]:
    parts = spans.cut(whole.span, min(_pieces(whole, need), _WIDEST_CUT), now)
    if not spans.is_wide(whole.span):
        # Parts that lie well past the need are counted as one.
        keep = math.ceil(len(parts) * need / whole.count * 1.1) + 1
        parts = [*parts[:keep], _hull(parts[keep:])] if parts[keep:] else parts
    _, counted = yield from count_parts(query, whole, parts)
    return counted


def _hull(parts: Sequence[Span]) -> Span:
    return replace(parts[0], min_stars=parts[-1].min_stars, last_created=parts[-1].last_created)


def _log_splits(query: Query, parts_of: dict[Range, list[Range]]) -> None:
    """One line a round, however many ranges there are."""
    shown = [
        f"`{query.search_text(whole.span)}` ({whole.count:,}) into {len(parts)}"
        for whole, parts in list(parts_of.items())[:_SPLITS_SHOWN]
    ]
    more = len(parts_of) - len(shown)
    log.info("Split %s%s.", ", ".join(shown), f", and {more:,} more" if more else "")
