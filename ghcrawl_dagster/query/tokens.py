"""Splits the text of a query into tokens. A token is a word, a quoted phrase, an operator or a qualifier."""

import re

OPERATORS = {"AND", "OR", "NOT"}

# A word processor writes curly quotes, an ellipsis and comparison signs in place of what was typed.
_TYPOGRAPHY = str.maketrans({"\u201c": '"', "\u201d": '"', "\u2026": "..", "\u2265": ">=", "\u2264": "<="})
# These zero-width characters are not printable, but they are part of ordinary words in some scripts, and of emoji.
_JOINERS = re.compile("[\u200c\u200d]")
# A token ends at the first space outside double quotes.
_TOKEN = re.compile(r'(?:[^ "]|"[^"]*")+')


def tidy(text: str) -> str:
    """Replace typographic characters with plain ones, and each run of white space with one space."""
    return " ".join(text.translate(_TYPOGRAPHY).split())


def lower_case(text: str) -> str:
    """Convert to lower case, except a letter such as İ, which would become two characters and change the word."""
    return "".join(letter.lower() if len(letter.lower()) == 1 else letter for letter in text)


def split_tokens(text: str) -> list[str]:
    if not _JOINERS.sub("", text).isprintable():
        raise ValueError("it holds a control character")
    if text.count('"') % 2 == 1:
        raise ValueError("a quotation mark is not closed")
    return _TOKEN.findall(text)


def is_qualifier(token: str) -> bool:
    """Say whether a token has a colon before any quotation mark."""
    before_quotes = token.partition('"')[0]
    return ":" in before_quotes
