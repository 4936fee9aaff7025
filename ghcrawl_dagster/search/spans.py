"""Cuts spans into parts, and joins them again.

A search returns at most 1,000 results, so a population has to be divided into smaller searches that neither overlap nor
leave a hole. A span describes one such search, as an interval of star counts and an interval of creation times. The
functions here only calculate, and ask GitHub nothing. Lists of spans are in ranking order: more stars first, then
earlier creation.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from ghcrawl_dagster.values.crawl.ranges import Range, Span

# These two only guide where to cut. A repository that lies beyond them still falls into the outermost part.
_GITHUB_BEGAN = 1_191_196_800  # This is 2007-10-01 in epoch seconds.
_STARS_RARELY_REACHED = 2**18


def is_wide(span: Span) -> bool:
    """Say whether a span covers more than a doubling of stars, which is too much to guess how it is populated."""
    return span.max_stars > 2 * span.min_stars + 1


def cut(span: Span, pieces: int, now: int) -> list[Span]:
    """Cut a span, which must not be a point, into two or more parts.

    A wide span is cut at each doubling of the star count, whatever `pieces` is, since the counts of those parts show
    how it is populated. Any other span is cut into up to `pieces` parts that should hold about equally many
    repositories: by stars if it has several star counts, and otherwise by creation time.
    """
    if is_wide(span):
        return _cut_at_doublings(span)
    if span.max_stars > span.min_stars:
        return _cut_by_star_curve(span, pieces)
    return cut_by_time(span, pieces, now)


def _cut_at_doublings(span: Span) -> list[Span]:
    highest_start = min(span.max_stars, max(_STARS_RARELY_REACHED, 2 * span.min_stars))
    starts = []
    stars = max(span.min_stars, 1)
    while stars <= highest_start:
        starts.append(stars)
        stars *= 2
    return cut_at_stars(span, starts)


def _cut_by_star_curve(span: Span, pieces: int) -> list[Span]:
    """Cut at equal steps of 1/s, since the number of repositories with at least s stars falls roughly as 1/s."""
    # The curve is shifted by half a star, which keeps it finite at zero stars.
    curve_at_bottom = 1 / (span.min_stars + 0.5)
    curve_above_top = 1 / (span.max_stars + 1.5)
    starts = []
    for piece in range(1, pieces):
        curve_at_cut = curve_at_bottom + (curve_above_top - curve_at_bottom) * piece / pieces
        stars = round(1 / curve_at_cut - 0.5)
        starts.append(clamp(stars, span.min_stars + 1, span.max_stars))
    return cut_at_stars(span, starts)


def cut_by_time(span: Span, pieces: int, now: int) -> list[Span]:
    """Cut a span into equal periods of creation time."""
    start, end = _populated_period(span, now)
    starts = [start + 1 + (end - start) * piece // pieces for piece in range(1, pieces)]
    return cut_at_seconds(span, starts)


def cut_at_share(span: Span, share: float, now: int) -> list[Span]:
    """Cut a span of at least two seconds in two, so that the earlier part has this share of its creation time."""
    start, end = _populated_period(span, now)
    second = start + round((end - start + 1) * share)
    return cut_at_seconds(span, [clamp(second, start + 1, end)])


def _populated_period(span: Span, now: int) -> tuple[int, int]:
    """Return the span's first and last second within the time in which GitHub has existed, if it has any such time."""
    start = max(span.first_created, _GITHUB_BEGAN)
    end = min(span.last_created, now)
    if start >= end:
        return span.first_created, span.last_created
    return start, end


def cut_at_stars(span: Span, starts: Iterable[int]) -> list[Span]:
    """Cut a span so that a new part begins at each of these star counts."""
    intervals = _intervals(span.min_stars, span.max_stars, starts)
    return [replace(span, min_stars=low, max_stars=high) for low, high in reversed(intervals)]


def cut_at_seconds(span: Span, starts: Iterable[int]) -> list[Span]:
    """Cut a span so that a new part begins at each of these creation times."""
    intervals = _intervals(span.first_created, span.last_created, starts)
    return [replace(span, first_created=first, last_created=last) for first, last in intervals]


def _intervals(low: int, high: int, starts: Iterable[int]) -> list[tuple[int, int]]:
    """Divide `low..high` into ascending intervals that include both ends. Starts that lie outside are ignored."""
    inner_starts = sorted({start for start in starts if low < start <= high})
    boundaries = [low, *inner_starts, high + 1]
    return [(start, next_start - 1) for start, next_start in pairwise(boundaries)]


def clamp(value: int, low: int, high: int) -> int:
    return min(max(value, low), high)


def join(first: Span, second: Span) -> Span | None:
    """Return the span that covers exactly these two, or None if they do not form a rectangle."""
    if first.min_stars == second.max_stars + 1 and _have_same_times(first, second):
        return replace(first, min_stars=second.min_stars)
    if first.last_created + 1 == second.first_created and _have_same_stars(first, second):
        return replace(first, last_created=second.last_created)
    return None


def _have_same_times(first: Span, second: Span) -> bool:
    return first.first_created == second.first_created and first.last_created == second.last_created


def _have_same_stars(first: Span, second: Span) -> bool:
    return first.min_stars == second.min_stars and first.max_stars == second.max_stars


def merge(ranges: Iterable[Range], max_count: int) -> list[tuple[Range, int]]:
    """Join neighbouring ranges as long as their counts add up to at most `max_count`.

    Each resulting range comes with the number of given ranges that it is made of.
    """
    merged: list[tuple[Range, int]] = []
    for current in ranges:
        range_count = 1
        # One join can allow another: once the periods of a star count are whole again, it fits the star count above.
        while merged:
            previous, previous_range_count = merged[-1]
            joined_span = join(previous.span, current.span)
            joined_count = previous.count + current.count
            if joined_span is None or joined_count > max_count:
                break
            merged.pop()
            current = Range(joined_span, joined_count)
            range_count += previous_range_count
        merged.append((current, range_count))
    return merged


def rest(population: Span, last: Span | None) -> Sequence[Span]:
    """Return the parts of the population that rank after `last`, or all of it if there is no `last`."""
    if last is None:
        return [population]
    remaining = []
    if last.last_created < population.last_created:
        created_later = replace(last, first_created=last.last_created + 1, last_created=population.last_created)
        remaining.append(created_later)
    if last.min_stars > population.min_stars:
        fewer_stars = replace(population, max_stars=last.min_stars - 1)
        remaining.append(fewer_stars)
    return remaining
