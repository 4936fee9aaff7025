"""Whole numbers as people write them."""

import re


def parse_count(text: str) -> int:
    """A whole number as people write it: 100000, 100,000, 100_000, 100 000, 100k or 1.5m."""
    text = text.strip().lower()
    if re.fullmatch(r"\d{1,12}|\d{1,3}([,_\s]\d{3}){1,3}", text, re.ASCII):
        return int(re.sub(r"\D", "", text))
    if scaled := re.fullmatch(r"(\d{1,9}(?:\.\d{1,3})?) ?([kmb])", text, re.ASCII):
        return round(float(scaled[1]) * {"k": 10**3, "m": 10**6, "b": 10**9}[scaled[2]])
    raise ValueError(f"'{text}' is not a whole number")
