"""Reads whole numbers as people write them."""

import re

_DIGITS = re.compile(r"\d{1,12}", re.ASCII)
_GROUPS_OF_THREE_DIGITS = re.compile(r"\d{1,3}([,_\s]\d{3}){1,3}", re.ASCII)
_NUMBER_WITH_SUFFIX = re.compile(r"(?P<number>\d{1,9}(?:\.\d{1,3})?) ?(?P<suffix>[kmb])", re.ASCII)
_MULTIPLIERS = {"k": 10**3, "m": 10**6, "b": 10**9}


def parse_count(text: str) -> int:
    """Read a whole number such as 100000, 100,000, 100_000, 100 000, 100k or 1.5m."""
    text = text.strip().lower()
    if _DIGITS.fullmatch(text) or _GROUPS_OF_THREE_DIGITS.fullmatch(text):
        return int(re.sub(r"\D", "", text))
    if match := _NUMBER_WITH_SUFFIX.fullmatch(text):
        return round(float(match["number"]) * _MULTIPLIERS[match["suffix"]])
    raise ValueError(f"'{text}' is not a whole number")
