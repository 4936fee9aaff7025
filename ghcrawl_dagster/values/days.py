"""Helpers for calendar dates."""

import re
from datetime import date

from dateutil.relativedelta import relativedelta


def parse_day(text: str) -> date:
    """Read a date that starts with the year, such as 2026-01-05, 2026-1-5, 2026/01/05 or 20260105.

    Anything else raises ValueError. dateutil's parser is not used, because it would guess what 01/02/2026 means.
    """
    with_dashes = text.replace("/", "-")
    zero_padded = re.sub(r"\b(\d)\b", r"0\1", with_dashes)
    return date.fromisoformat(zero_padded)


def months_before(day: date, months: int) -> date:
    """The date that many calendar months before `day`, but no earlier than January of the year 1."""
    try:
        return day - relativedelta(months=months)
    except ValueError:  # Python has no dates before the year 1.
        return date.min.replace(day=day.day)
