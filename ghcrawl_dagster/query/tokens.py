"""Splits the text of a query into words and qualifiers."""

import re

OPERATORS = {"AND", "OR", "NOT"}
_TYPOGRAPHY = str.maketrans({"\u201c": '"', "\u201d": '"', "\u2026": "..", "\u2265": ">=", "\u2264": "<="})


def tidy(text: str) -> str:
    return " ".join(text.translate(_TYPOGRAPHY).split())


def lower_case(text: str) -> str:
    """But for a letter such as İ, whose small form is two characters and another word."""
    return "".join(letter.lower() if len(letter.lower()) == 1 else letter for letter in text)


def split_tokens(text: str) -> list[str]:
    if not re.sub("[\u200c\u200d]", "", text).isprintable():  # the joiners are part of words and of emoji
        raise ValueError("it holds a control character")
    if text.count('"') % 2:
        raise ValueError("a quotation mark is not closed")
    return re.findall(r'(?:[^ "]|"[^"]*")+', text)


def is_qualifier(token: str) -> bool:
    return ":" in token.partition('"')[0]
