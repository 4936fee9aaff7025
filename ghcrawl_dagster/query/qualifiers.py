"""Checks one qualifier and gives it its standard spelling."""

import re

from ghcrawl_dagster.clock import iso
from ghcrawl_dagster.query.keys import (
    DATE_KEYS,
    FLAG_KEYS,
    IMPLIED_TERMS,
    KNOWN_KEYS,
    NUMBER_KEYS,
)
from ghcrawl_dagster.query.ranges import intersect, range_text
from ghcrawl_dagster.query.tokens import lower_case
from ghcrawl_dagster.suggestions import did_you_mean
from ghcrawl_dagster.values.ranges import END_OF_TIME, MAX_STARS


def normalize_qualifier(token: str) -> str:
    written_key, _, value = lower_case(token).partition(":")
    key = written_key.removeprefix("-")
    value = re.sub(r'^"([^ ()]*)"$', r"\1", value)
    term = f"{written_key}:{value}"
    if term in IMPLIED_TERMS:
        return term
    if key not in KNOWN_KEYS and not key.startswith("props."):
        hint = did_you_mean(key, sorted(KNOWN_KEYS), show_as="{}:")
        ending = f";{hint.lower()}" if hint else "."
        raise ValueError(f"{key}: is not a qualifier of repository search{ending} Quote it to search for the text")
    if not value:
        raise ValueError(f"{key}: has no value; put no space after the colon")
    if key == "sort":
        raise ValueError(f"{term} cannot be honoured: the result is always ordered by stars")
    if key == "is" and value not in ("sponsorable", "public", "private", "internal", "fork"):
        raise ValueError(f"{term} is not part of repository search; is: takes public or sponsorable")
    if key == "fork" or (key == "is" and value != "sponsorable"):
        raise ValueError(f"{term} cannot be honoured: the population is public repositories that are not forks")
    if key in FLAG_KEYS and value not in ("true", "false"):
        raise ValueError(f"{key}: takes true or false")
    if key in ("stars", "created") and key != written_key:
        raise ValueError(f"{term} cannot be honoured: give the range that you want, without the minus")
    if key in NUMBER_KEYS | DATE_KEYS:
        far, show = (END_OF_TIME, iso) if key in DATE_KEYS else (MAX_STARS, str)
        low, high = intersect({f"{key}:{value}"}, key, far)
        return f"{written_key}:{range_text(low, high, far, show) or '>=' + show(0)}"
    return term
