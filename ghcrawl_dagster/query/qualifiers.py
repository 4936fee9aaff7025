"""Checks one qualifier and gives it its standard spelling."""

import re

from ghcrawl_dagster.query.keys import DATE_KEYS, FLAG_KEYS, IMPLIED_TERMS, KNOWN_KEYS, NUMBER_KEYS, SPAN_KEYS
from ghcrawl_dagster.query.ranges import range_of, range_text
from ghcrawl_dagster.query.tokens import lower_case
from ghcrawl_dagster.suggestions import did_you_mean

# A value needs its quotes only if it has a space or a parenthesis.
_NEEDLESSLY_QUOTED = re.compile(r'^"([^ ()]*)"$')
_VALUES_OF_IS = ("sponsorable", "public", "private", "internal", "fork")


def normalize_qualifier(token: str) -> str:
    """Return a qualifier in its standard spelling, or raise ValueError if a crawl cannot use it."""
    signed_key, _, written_value = lower_case(token).partition(":")
    value = _NEEDLESSLY_QUOTED.sub(r"\1", written_value)
    term = f"{signed_key}:{value}"
    if term in IMPLIED_TERMS:
        return term

    key = signed_key.removeprefix("-")
    _check_key(key)
    _check_value(term, key, value)
    if key in SPAN_KEYS and signed_key.startswith("-"):
        raise ValueError(f"{term} cannot be honoured: give the range that you want, without the minus")
    if key in NUMBER_KEYS or key in DATE_KEYS:
        low, high = range_of(key, value)
        return f"{signed_key}:{range_text(key, low, high)}"
    return term


def _check_key(key: str) -> None:
    is_custom_property = key.startswith("props.")
    if key in KNOWN_KEYS or is_custom_property:
        return
    hint = did_you_mean(key, sorted(KNOWN_KEYS), show_as="{}:")
    ending = f";{hint.lower()}" if hint else "."
    raise ValueError(f"{key}: is not a qualifier of repository search{ending} Quote it to search for the text")


def _check_value(term: str, key: str, value: str) -> None:
    """Check a term that is not among the implied ones, so any `sort:` or `fork:` here contradicts what a crawl does."""
    if not value:
        raise ValueError(f"{key}: has no value; put no space after the colon")
    if key == "sort":
        raise ValueError(f"{term} cannot be honoured: the result is always ordered by stars")
    if key == "is" and value not in _VALUES_OF_IS:
        raise ValueError(f"{term} is not part of repository search; is: takes public or sponsorable")
    if key == "fork" or (key == "is" and value != "sponsorable"):
        raise ValueError(f"{term} cannot be honoured: the population is public repositories that are not forks")
    if key in FLAG_KEYS and value not in ("true", "false"):
        raise ValueError(f"{key}: takes true or false")
