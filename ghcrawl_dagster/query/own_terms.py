"""Takes the terms that GitHub's search does not have out of a `--filter`, so that the rest reads as a query.

These are `group:`, the stored counts such as `commits:`, and a span in place of a date, as in `created:>=90d`.
"""

import re
from dataclasses import dataclass
from datetime import date

from ghcrawl_dagster.query.keys import DATE_KEYS
from ghcrawl_dagster.query.tokens import tidy
from ghcrawl_dagster.values.days import start_of_span

GROUP_KEY = "group"
COUNT_KEYS = ("commits", "issues", "open-issues", "pull-requests", "contributors", "releases")

_EPOCH = date(1970, 1, 1)
_SINGLE_QUOTES = str.maketrans("\u2018\u2019", "''")
_OWN_TERM = re.compile(
    rf"""
    (?<![^\s,;])(?P<minus>-?)
    (?:
        (?P<count_key>{"|".join(COUNT_KEYS)}):(?P<range>\S*?)(?=[,;]?(?:\s|$)|[,;]-?[a-z-]+:)
        | {GROUP_KEY}:\ ?
          (?:
            "(?P<quoted>[^"]*)"
            | '(?P<single_quoted>[^']*)'
            # A filter takes no bare words, so those that follow belong to the name, as in group:Web frameworks.
            | (?P<bare>[^"]*?)(?=[\s,;]+-?[a-z-]+:|$)
          )
    )
    [,;]?
    """,
    re.VERBOSE | re.IGNORECASE,
)
_DATE_TERM = re.compile(rf"(?P<key>\b(?:{'|'.join(DATE_KEYS)}):)(?P<value>\S+)", re.IGNORECASE)
_SPAN = re.compile(r"(?<![\w:-])\d{1,4}[a-z]+\b", re.IGNORECASE)


@dataclass(frozen=True)
class OwnTerm:
    key: str
    value: str
    negated: bool


def split_own_terms(typed: str, today: date) -> tuple[list[OwnTerm], str]:
    """Returns the own terms, and the rest of the filter with each span replaced by the date that it leads back to."""
    text = tidy(typed).translate(_SINGLE_QUOTES)
    terms = []
    for match in _OWN_TERM.finditer(text):
        negated = bool(match["minus"])
        if match["count_key"]:
            terms.append(OwnTerm(match["count_key"].lower(), match["range"], negated))
        else:
            name = match["quoted"] or match["single_quoted"] or match["bare"] or ""
            terms.append(OwnTerm(GROUP_KEY, name, negated))
    rest = _OWN_TERM.sub(" ", text)
    return terms, _DATE_TERM.sub(lambda term: _with_dates(term, today), rest)


def _with_dates(term: re.Match[str], today: date) -> str:
    key = term["key"]
    value = term["value"]
    if start_of_span(value, today):
        raise ValueError(f"write {key}>={value} for the last {value}, or {key}<{value} for the time before")

    def as_date(span: re.Match[str]) -> str:
        day = start_of_span(span[0], today)
        return str(max(day, _EPOCH)) if day else span[0]

    return key + _SPAN.sub(as_date, value)
