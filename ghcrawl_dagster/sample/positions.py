"""Finds the repositories at given positions of a slice, whose repositories are in the order of their creation.

It is an interpolation search. A count of the time before the expected creation of the wanted repository shows how far
off that guess was. After two or three, one short page holds the repository, and the page is sorted here, since GitHub's
own order is not stable.

Each find is checked: the counts before its page, the page itself, and one more count of all that follows must add up
to the count of the slice.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ghcrawl_dagster.github.objects.repositories import Search
from ghcrawl_dagster.github.transport.steps import Steps, together
from ghcrawl_dagster.query.model import Query
from ghcrawl_dagster.sample.crowds import MOST_ROWS, Row, find_in_second, whole_listing
from ghcrawl_dagster.search import spans
from ghcrawl_dagster.search.counting import adds_up, count, search_page
from ghcrawl_dagster.values.crawl.ranges import Range, Span

# A position that lies past the end of its slice has None.
Finds = dict[int, Row | None]

_ATTEMPTS = 4
# A slice that loses more than this share, and more than a few, has not just drifted: search has lost part of its index.
_LARGEST_LOSS = 0.05
_FEW = 3
# Reading this many rows takes about as long as two counts.
_ROWS_WORTH_READING = 14
# Guesses can creep towards a burst of repositories for ever. After this many, every second cut is a halving.
_GUESSES_BEFORE_HALVING = 4


class OutdatedFrameError(Exception):
    """A slice's count in the frame was wrong, or no longer holds."""


@dataclass(frozen=True)
class _Part:
    """A period of the slice that holds some of the wanted positions."""

    span: Span
    start: int  # So many of the slice's repositories were created before it.
    size: int  # This may be the difference of two counts, so it serves only for guessing.
    guesses: int = 0


@dataclass(frozen=True)
class _Cut:
    head: Span  # This is searched next.
    tail: Span | None
    rows_to_read: int = 0  # With 0, the head is only counted.


class SliceSearch:
    def __init__(self, query: Query, framed: Range, room_to_grow: int, now: int) -> None:
        self._query = query
        self._span = framed.span
        self._fewest = framed.count * (1 - _LARGEST_LOSS) - _FEW
        self._most = framed.count + room_to_grow
        self._now = now
        self._size = framed.count

    def find(self, positions: Sequence[int]) -> Steps[Finds]:
        """Find what stands at each position. A position whose check fails is searched for again."""
        finds: Finds = {}
        for _ in range(_ATTEMPTS):
            self._size = yield from count(self._query.search_text(self._span))
            if not self._fewest <= self._size <= self._most:
                continue
            finds |= {position: None for position in positions if position >= self._size and position not in finds}
            open_positions = sorted(set(positions) - finds.keys())
            finds |= yield from self._search(_Part(self._span, 0, self._size), open_positions)
            if len(finds) == len(positions):
                return finds
        raise OutdatedFrameError(self._query.search_text(self._span))

    def _search(self, part: _Part, positions: Sequence[int]) -> Steps[Finds]:
        """Return the finds that pass their check. `positions` are in ascending order."""
        if not positions:
            return {}
        if part.span.is_one_second:
            return (yield from self._search_second(part, positions))

        cut = _choose_cut(part, positions, self._now)
        head_size, rows = yield from self._look_at(cut.head, cut.rows_to_read)
        head_end = part.start + head_size
        in_head = [position for position in positions if position < head_end]
        in_tail = [position for position in positions if position >= head_end]
        guesses = 0 if in_head and in_tail else part.guesses + 1

        if rows is None:
            searches = [self._search(_Part(cut.head, part.start, head_size, guesses), in_head)]
        else:
            finds: Finds = {position: rows[position - part.start] for position in in_head}
            searches = [self._if_checked(finds, cut.head, head_end)]
        if cut.tail:
            searches.append(self._search(_Part(cut.tail, head_end, part.size - head_size, guesses), in_tail))
        all_finds = yield from together(searches)
        return {position: row for finds in all_finds for position, row in finds.items()}

    def _look_at(self, span: Span, rows_to_read: int) -> Steps[tuple[int, list[Row] | None]]:
        """Return the span's count, and its rows in order if one page gave them all."""
        text = self._query.search_text(span)
        if not rows_to_read:
            return (yield from count(text)), None
        page = yield from search_page(Search(f"{text} sort:stars", first=rows_to_read))
        return page.count, whole_listing(page)

    def _search_second(self, part: _Part, positions: Sequence[int]) -> Steps[Finds]:
        second = replace(self._query, span=part.span)
        size = yield from count(second.search_text(part.span))
        rows = yield from find_in_second(second, size, [position - part.start for position in positions])
        finds: Finds = {part.start + offset: row for offset, row in rows.items()}
        return (yield from self._if_checked(finds, part.span, part.start + size))

    def _if_checked(self, finds: Finds, span: Span, counted_so_far: int) -> Steps[Finds]:
        """Return the finds if the count up to the end of their span and the count after it add up to the slice."""
        if not finds:
            return {}
        counted_after = 0
        if span.last_created < self._span.last_created:
            after = replace(self._span, first_created=span.last_created + 1)
            counted_after = yield from count(self._query.search_text(after))
        return finds if adds_up(self._size, counted_so_far + counted_after) else {}


def _choose_cut(part: _Part, positions: Sequence[int], now: int) -> _Cut:
    """Aim at the middle one of the positions, and assume that repositories were created at an even rate."""
    if part.guesses >= _GUESSES_BEFORE_HALVING and part.guesses % 2 == 0:
        head, tail = spans.cut_at_share(part.span, 0.5, now)
        return _Cut(head, tail)

    size = max(part.size, positions[-1] - part.start + 1)
    if size <= min(_ROWS_WORTH_READING * len(positions), MOST_ROWS):
        return _Cut(part.span, None, rows_to_read=min(size + _FEW, MOST_ROWS))

    ahead = positions[len(positions) // 2] - part.start
    # A guess misses by about the square root of its distance from the nearer end.
    error = math.sqrt(min(ahead + 1, size - ahead))
    if ahead >= _ROWS_WORTH_READING:
        # A count that stops a little short brings the position close to the start of the tail.
        head, tail = spans.cut_at_share(part.span, (ahead - error) / size, now)
        return _Cut(head, tail)
    expected_rows = ahead + 2 + 1.5 * error
    head, tail = spans.cut_at_share(part.span, expected_rows / size, now)
    return _Cut(head, tail, rows_to_read=math.ceil(expected_rows + 2 * math.sqrt(expected_rows)))
