"""Reads and writes the ranges that qualifiers such as `stars:>100` and `created:2020-01-01..2020-06-30` take.

A range is a pair of whole numbers, low and high, that both belong to it. Dates are epoch seconds. A range that is open
at the bottom begins at zero, and one that is open at the top ends at the largest value of its kind.
"""

import re
from collections.abc import Iterable
from datetime import UTC, datetime

from ghcrawl_dagster.clock import iso
from ghcrawl_dagster.query.counts import parse_count
from ghcrawl_dagster.query.keys import DATE_KEYS
from ghcrawl_dagster.query.tokens import lower_case
from ghcrawl_dagster.values.crawl.ranges import END_OF_TIME, MAX_STARS, Span

_DATE_WITH_OPTIONAL_TIME = re.compile(r"\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\d(Z|[+-]\d\d:?\d\d)?)?")
_SECONDS_IN_A_DAY = 86_400


def range_of(key: str, value: str) -> tuple[int, int]:
    """Return the range that one qualifier selects."""
    return _common_range(key, [f"{key}:{lower_case(value)}"])


def span_of_terms(terms: Iterable[str]) -> Span:
    """Return the span that satisfies all of these `stars:` and `created:` terms."""
    sorted_terms = sorted(terms)
    min_stars, max_stars = _common_range("stars", sorted_terms)
    first_created, last_created = _common_range("created", sorted_terms)
    return Span(min_stars, max_stars, first_created, last_created)


def span_qualifiers(span: Span) -> list[str]:
    """Return the qualifiers that select a span. One that would exclude nothing is left out."""
    ranges = {"stars": (span.min_stars, span.max_stars), "created": (span.first_created, span.last_created)}
    qualifiers = []
    for key, (low, high) in ranges.items():
        is_unlimited = low == 0 and high == largest_value(key)
        if not is_unlimited:
            qualifiers.append(f"{key}:{range_text(key, low, high)}")
    return qualifiers


def range_text(key: str, low: int, high: int) -> str:
    """Write a range in its one standard spelling."""
    is_date = key in DATE_KEYS
    low_text = iso(low) if is_date else str(low)
    high_text = iso(high) if is_date else str(high)
    if high == largest_value(key):
        return f">={low_text}"
    if low == high and not is_date:
        return low_text
    if low == 0:
        return f"<={high_text}"
    return f"{low_text}..{high_text}"


def largest_value(key: str) -> int:
    return END_OF_TIME if key in DATE_KEYS else MAX_STARS


def _common_range(key: str, terms: list[str]) -> tuple[int, int]:
    """Intersect the ranges of the terms that have this key."""
    terms_with_key = [term for term in terms if term.startswith(f"{key}:")]
    low = 0
    high = largest_value(key)
    for term in terms_with_key:
        term_low, term_high = _read_range(key, term.partition(":")[2])
        low = max(low, term_low)
        high = min(high, term_high)
    if low > high:
        raise ValueError(f"nothing can match {' '.join(terms_with_key)}")
    return low, high


def _read_range(key: str, value: str) -> tuple[int, int]:
    """Read `a..b`, in which `*` leaves an end open, or a single value with an optional comparison before it."""
    largest = largest_value(key)
    if ".." in value:
        start, _, end = value.partition("..")
        low = 0 if start == "*" else _read_value(key, start)[0]
        high = largest if end == "*" else _read_value(key, end)[1]
        return low, high

    operand = value.lstrip("<>=")
    operator = value.removesuffix(operand)
    first, last = _read_value(key, operand)
    ranges_by_operator = {
        "": (first, last),
        ">": (last + 1, largest),
        ">=": (first, largest),
        "<": (0, first - 1),
        "<=": (0, last),
    }
    if operator not in ranges_by_operator:
        raise ValueError(f"'{operator}' is not one of >, >=, < and <=")
    return ranges_by_operator[operator]


def _read_value(key: str, text: str) -> tuple[int, int]:
    """Return the range that a single value stands for. The two ends differ only for a date without a time."""
    if key not in DATE_KEYS:
        number = parse_count(text)
        return number, number
    text = text.upper()
    start = _epoch_seconds(text)
    has_time = "T" in text
    if has_time:
        return start, start
    return start, start + _SECONDS_IN_A_DAY - 1


def _epoch_seconds(text: str) -> int:
    """Read a date or a time, which is in UTC unless it names an offset."""
    not_a_date = ValueError(f"'{text}' is not a date such as 2020-01-31 or 2020-01-31T12:00:00Z")
    if not _DATE_WITH_OPTIONAL_TIME.fullmatch(text):
        raise not_a_date
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise not_a_date from None
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=UTC)
    return int(moment.timestamp())
