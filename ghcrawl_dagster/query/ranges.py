"""Reads and writes the ranges of numbers and dates that qualifiers take."""

import re
from collections.abc import Callable
from datetime import UTC, datetime

from ghcrawl_dagster.clock import iso
from ghcrawl_dagster.query.counts import parse_count
from ghcrawl_dagster.query.keys import DATE_KEYS
from ghcrawl_dagster.query.tokens import lower_case
from ghcrawl_dagster.values.ranges import END_OF_TIME, MAX_STARS, Span

_MOMENT = re.compile(r"\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\d(Z|[+-]\d\d:?\d\d)?)?")


def range_of(key: str, value: str) -> tuple[int, int]:
    """Both ends of a qualifier's range. Those of a date are epoch seconds."""
    return intersect({f"{key}:{lower_case(value)}"}, key, END_OF_TIME if key in DATE_KEYS else MAX_STARS)


def intersect(terms: set[str], key: str, far: int) -> tuple[int, int]:
    mine = sorted(term for term in terms if term.startswith(f"{key}:"))
    low, high = 0, far
    for term in mine:
        start, end = _bounds(term.partition(":")[2], _seconds if key in DATE_KEYS else _number, far)
        low, high = max(low, start), min(high, end)
    if low > high:
        raise ValueError(f"nothing can match {' '.join(mine)}")
    return low, high


def _bounds(value: str, read: Callable[[str], tuple[int, int]], far: int) -> tuple[int, int]:
    if ".." in value:
        start, _, end = value.partition("..")
        return 0 if start == "*" else read(start)[0], far if end == "*" else read(end)[1]
    operand = value.lstrip("<>=")
    low, high = read(operand)
    bounds = {">": (high + 1, far), ">=": (low, far), "<": (0, low - 1), "<=": (0, high), "": (low, high)}
    if (operator := value.removesuffix(operand)) not in bounds:
        raise ValueError(f"'{operator}' is not one of >, >=, < and <=")
    return bounds[operator]


def _number(text: str) -> tuple[int, int]:
    return parse_count(text), parse_count(text)


def _seconds(text: str) -> tuple[int, int]:
    """The first and the last second of a day, or a single second twice."""
    text = text.upper()
    try:
        if not _MOMENT.fullmatch(text):
            raise ValueError
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(f"'{text}' is not a date such as 2020-01-31 or 2020-01-31T12:00:00Z") from None
    start = int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    return start, start if "T" in text else start + 86_399


def span_qualifiers(span: Span) -> list[str]:
    ranges = {
        "stars": range_text(span.min_stars, span.max_stars, MAX_STARS, str),
        "created": range_text(span.first_created, span.last_created, END_OF_TIME, iso),
    }
    return [f"{key}:{text}" for key, text in ranges.items() if text]


def range_text(low: int, high: int, far: int, show: Callable[[int], str]) -> str:
    if high == far:
        return f">={show(low)}" if low else ""
    if low == high and show is str:
        return show(low)
    return f"{show(low)}..{show(high)}" if low else f"<={show(high)}"
