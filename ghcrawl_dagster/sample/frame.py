"""The sampling frame: a population's counts by slices of creation time, and the tickets that are drawn from them.

GitHub may answer a broad search with too low a count, and does not say so. A count is therefore used only if it is one
of several that add up to the count of a larger period. Each draw checks its own slice again.

Repositories join and leave the population during a draw. So there are more tickets than repositories, and each slice
gets some of the spare ones. A spare ticket is a blank unless its slice has grown. Every repository thus keeps exactly
one ticket, and with it the same chance.
"""

import hashlib
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.github.transport.steps import Steps, together
from ghcrawl_dagster.query.model import Query
from ghcrawl_dagster.search import spans
from ghcrawl_dagster.search.counting import adds_up, count, count_parts
from ghcrawl_dagster.values.crawl.ranges import SEARCH_CAP, Range
from ghcrawl_dagster.values.wording import population

# No slice holds more than the population divided by this, unless the population is small.
FEWEST_SLICES = 64
# The first counts are of about a year each, since GitHub may not answer one of hundreds of millions at all.
_FIRST_PERIODS = 20
_MOST_PIECES_OF_A_CUT = 16
_MOST_PERIODS = 5_000

# A change to these two would change which rows a seed selects.
_REPOSITORIES_PER_SPARE_TICKET = 20
_FEWEST_SPARE_TICKETS = 100


class Place(NamedTuple):
    """Where a ticket's repository stands."""

    slice_number: int
    position: int  # So many of the slice's repositories come before it.


class Frame:
    def __init__(self, slices: Sequence[Range]) -> None:
        self.slices = slices
        self._starts = [0, *accumulate(each.count for each in slices)]
        self.size = self._starts[-1]
        spare_tickets = self.size // _REPOSITORIES_PER_SPARE_TICKET + _FEWEST_SPARE_TICKETS
        self.ticket_count = self.size + spare_tickets
        self.room_to_grow = spare_tickets // len(slices)  # Each slice has at least this many spare tickets.

    def places(self, seed: int) -> Iterator[Place]:
        """Yield every ticket's place, in the order in which the seed draws them.

        Which repository a ticket finds does not depend on how the frame was cut into slices.
        """
        return map(self._place_of, _shuffled(self.ticket_count, seed))

    def _place_of(self, ticket: int) -> Place:
        if ticket < self.size:
            slice_number = bisect_right(self._starts, ticket) - 1
            return Place(slice_number, ticket - self._starts[slice_number])
        # The spare tickets are dealt to the slices in turn.
        turn, slice_number = divmod(ticket - self.size, len(self.slices))
        return Place(slice_number, self.slices[slice_number].count + turn)


def _shuffled(length: int, seed: int) -> Iterator[int]:
    """Yield `range(length)` as the Fisher-Yates shuffle orders it, and keep only the numbers that have been moved.

    SHA-256 makes the choices, because Python does not promise the same random integers in every version.
    """
    moved: dict[int, int] = {}
    for step in range(length):
        digest = hashlib.sha256(f"{seed}:{step}".encode()).digest()
        chosen = step + int.from_bytes(digest) % (length - step)
        yield moved.get(chosen, chosen)
        moved[chosen] = moved.pop(step, step)


def count_frame(query: Query, fewest_slices: int, now: int) -> Steps[Frame]:
    """Count the population in checked slices. Unless it is small, none holds more than one `fewest_slices`th of it."""
    first_spans = spans.cut_by_time(query.span, _FIRST_PERIODS, now)
    first_counts = yield from together(count(query.search_text(span)) for span in first_spans)
    periods = list(map(Range, first_spans, first_counts))
    checked: set[Range] = set()

    while len(periods) <= _MOST_PERIODS:
        largest = max(sum(period.count for period in periods) // fewest_slices, SEARCH_CAP)
        to_cut = [period for period in periods if _needs_cut(period, period in checked, largest)]
        if not to_cut:
            return Frame([joined for joined, _ in spans.merge(periods, largest)])

        cuts = yield from together(_cut_and_count(query, period, largest, now) for period in to_cut)
        parts_by_period = {}
        for period, (whole_count, parts) in zip(to_cut, cuts, strict=True):
            parts_by_period[period] = parts
            if adds_up(whole_count, sum(part.count for part in parts)):
                checked.update(parts)
        periods = [part for period in periods for part in parts_by_period.get(period, [period])]
    raise GhcrawlError(
        "GitHub's counts do not add up, however narrow the searches are, so no draw could be uniform. Run again later."
    )


def require_enough(frame: Frame, size: int, query: Query) -> None:
    if frame.size < size:
        raise GhcrawlError(f"Cannot draw {size:,}: search counts only {frame.size:,} of {population(str(query))}.")


def _needs_cut(period: Range, is_checked: bool, largest: int) -> bool:
    """A zero has been confirmed by the counting itself, and one second is checked when a draw falls into it."""
    if period.count == 0 or period.span.is_one_second:
        return False
    return period.count > largest or not is_checked


def _cut_and_count(query: Query, period: Range, largest: int, now: int) -> Steps[tuple[int, list[Range]]]:
    pieces = min(period.count // largest + 2, _MOST_PIECES_OF_A_CUT)
    return count_parts(query, period, spans.cut_by_time(period.span, pieces, now))
