"""Helpers for calendar dates."""

import re
from datetime import date


def parse_day(text: str) -> date:
    """Read a date that starts with the year, such as 2026-01-05, 2026-1-5, 2026/01/05 or 20260105.

    Anything else raises ValueError. dateutil's parser is not used, because it would guess what 01/02/2026 means.
    """
    with_dashes = text.replace("/", "-")
    zero_padded = re.sub(r"\b(\d)\b", r"0\1", with_dashes)
    return date.fromisoformat(zero_padded)
