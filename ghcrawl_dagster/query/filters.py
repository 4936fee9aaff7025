"""A search as conditions on stored rows. As on GitHub, a repeated language, licence or owner means either."""

import difflib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.query import OWNER_KEYS, query_refusal, range_of, read_query
from ghcrawl_dagster.query.spelling import language_key

_OF_DETAILS = ("topic", "license", "forks", "size", "pushed")
_KEYS = ("language", "stars", "created", "archived", *OWNER_KEYS, *_OF_DETAILS)
_RANGES = ("stars", "created", "forks", "size", "pushed")


@dataclass(frozen=True)
class Condition:
    """`values` are the two ends of a range, or else names, of which any will do."""

    key: str
    values: Sequence[int] | Sequence[str]
    negated: bool = False

    @property
    def needs_details(self) -> bool:
        return self.key in _OF_DETAILS


@dataclass(frozen=True)
class Filter:
    """All of its conditions hold. `text` is its one spelling."""

    text: str = ""
    conditions: Sequence[Condition] = ()

    @property
    def needs_details(self) -> bool:
        return any(condition.needs_details for condition in self.conditions)


def read_filter(typed: str, stored_languages: Callable[[], Sequence[str]]) -> Filter:
    query = read_query(typed, "--filter")
    conditions, either = [], defaultdict[tuple[str, bool], list[str]](list)
    for term in [*query.terms, *query.span_terms]:
        written, colon, value = term.partition(":")
        key, negated, value = written.removeprefix("-"), written.startswith("-"), value.strip('"')
        if not colon or key not in _KEYS:
            usable = ", ".join(f"{each}:" for each in _KEYS)
            raise query_refusal(f"'{term}' cannot be judged from what is stored; a filter takes {usable}", "--filter")
        if key in _RANGES:
            conditions.append(Condition(key, range_of(key, value), negated))
        elif key == "language":
            either[key, negated] += languages_meant(value, stored_languages(), "--filter")
        elif key in ("topic", "archived"):
            conditions.append(Condition(key, value.split(","), negated))
        else:
            either["owner" if key in OWNER_KEYS else key, negated].append(value.removeprefix("@"))
    conditions += [Condition(key, values, negated) for (key, negated), values in either.items()]
    return Filter(str(query), conditions)


def languages_meant(typed: str, stored: Sequence[str], flag: str) -> list[str]:
    by_key = {language_key(name): name for name in stored}
    if language_key(typed) not in by_key:
        near = [by_key[key] for key in difflib.get_close_matches(language_key(typed), by_key, 3)]
        hint = f" Did you mean {' or '.join(near)}?" if near else ""
        raise GhcrawlError(f"{flag}: no stored repository is written in '{one_line(typed)}'.{hint}")
    return [name for name in stored if language_key(name) == language_key(typed)]
