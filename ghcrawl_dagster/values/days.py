"""Helpers for calendar dates."""

import re
from datetime import date, timedelta

from dateutil.relativedelta import relativedelta

_SPAN = re.compile(r"(?P<count>[0-9]{1,4}) ?(?P<unit>d|days?|w|wks?|weeks?|m|mos?|months?|y|yrs?|years?)( ago)?")


def parse_day(text: str) -> date:
    """Read a date that starts with the year, such as 2026-01-05, 2026-1-5, 2026/01/05 or 20260105.

    Anything else raises ValueError. dateutil's parser is not used, because it would guess what 01/02/2026 means.
    """
    with_dashes = text.replace("/", "-")
    zero_padded = re.sub(r"\b(\d)\b", r"0\1", with_dashes)
    return date.fromisoformat(zero_padded)


def start_of_span(text: str, last_day: date) -> date | None:
    """The day that lies a span such as `7d` or `3mo` before `last_day`, or None if the text is no span."""
    span = _SPAN.fullmatch(text.strip().lower())
    if not span:
        return None
    count = int(span["count"])
    unit = span["unit"]
    if unit.startswith("d"):
        return last_day - timedelta(days=count)
    if unit.startswith("w"):
        return last_day - timedelta(weeks=count)
    if unit.startswith("m"):
        return months_before(last_day, count)
    return months_before(last_day, 12 * count)


def months_before(day: date, months: int) -> date:
    """The date that many calendar months before `day`, but no earlier than January of the year 1."""
    try:
        return day - relativedelta(months=months)
    except ValueError:  # Python has no dates before the year 1.
        return date.min.replace(day=day.day)
