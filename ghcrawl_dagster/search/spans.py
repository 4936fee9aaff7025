"""The geometry of spans. Lists of them are in ranking order: more stars first, then earlier creation."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from ghcrawl_dagster.values.ranges import Range, Span

_GITHUB_BEGAN = 1_191_196_800  # 2007-10-01; only a first guess at where to cut
_STARS_RARELY_REACH = 2**18  # likewise


def is_wide(span: Span) -> bool:
    """Too wide to guess how its repositories lie."""
    return span.max_stars > 2 * span.min_stars + 1


def cut(span: Span, pieces: int, now: int) -> list[Span]:
    """Two or more parts, of about equal population if the usual star curve holds. The span must not be a point."""
    low, high = span.min_stars, span.max_stars
    if is_wide(span):  # learn the curve from doublings
        top = min(high, max(_STARS_RARELY_REACH, 2 * low))
        return cut_at_stars(span, (2**n * max(low, 1) for n in range(32) if 2**n * max(low, 1) <= top))
    if high > low:
        # The number of repositories with at least s stars falls roughly as 1/s.
        first, last = 1 / (low + 0.5), 1 / (high + 1.5)
        guesses = (round(1 / (first + (last - first) * n / pieces) - 0.5) for n in range(1, pieces))
        return cut_at_stars(span, (min(max(guess, low + 1), high) for guess in guesses))
    return cut_by_time(span, pieces, now)


def cut_by_time(span: Span, pieces: int, now: int) -> list[Span]:
    start, end = max(span.first_created, _GITHUB_BEGAN), min(span.last_created, now)
    if start >= end:
        start, end = span.first_created, span.last_created
    return cut_at_seconds(span, (start + 1 + (end - start) * n // pieces for n in range(1, pieces)))


def cut_at_stars(span: Span, starts: Iterable[int]) -> list[Span]:
    edges = _edges(span.min_stars, span.max_stars, starts)
    return [replace(span, min_stars=low, max_stars=high) for low, high in reversed(edges)]


def cut_at_seconds(span: Span, starts: Iterable[int]) -> list[Span]:
    edges = _edges(span.first_created, span.last_created, starts)
    return [replace(span, first_created=first, last_created=last) for first, last in edges]


def _edges(low: int, high: int, starts: Iterable[int]) -> list[tuple[int, int]]:
    inner = sorted({start for start in starts if low < start <= high})
    return [(start, following - 1) for start, following in pairwise([low, *inner, high + 1])]


def join(first: Span, second: Span) -> Span | None:
    """The span that two neighbours make, if they make one."""
    if first.min_stars == second.max_stars + 1 and _times(first) == _times(second):
        return replace(first, min_stars=second.min_stars)
    if first.last_created + 1 == second.first_created and _stars(first) == _stars(second):
        return replace(first, last_created=second.last_created)
    return None


def merge(ranges: Iterable[Range], most: int) -> list[tuple[Range, int]]:
    """Join neighbours up to a count of `most`. Each result comes with the number of ranges that it took."""
    merged: list[tuple[Range, int]] = []
    for current in ranges:
        taken = 1
        while merged:
            before, taken_before = merged[-1]
            span = join(before.span, current.span)
            if not span or before.count + current.count > most:
                break
            current, taken = Range(span, before.count + current.count), taken_before + taken
            merged.pop()
        merged.append((current, taken))
    return merged


def rest(population: Span, last: Span | None) -> Sequence[Span]:
    """What ranks after `last`."""
    if last is None:
        return [population]
    spans = []
    if last.last_created < population.last_created:
        spans.append(replace(last, first_created=last.last_created + 1, last_created=population.last_created))
    if last.min_stars > population.min_stars:
        spans.append(replace(population, max_stars=last.min_stars - 1))
    return spans


def _times(span: Span) -> tuple[int, int]:
    return span.first_created, span.last_created


def _stars(span: Span) -> tuple[int, int]:
    return span.min_stars, span.max_stars
