"""Reads a `--filter`, which is written like a search query, as conditions on stored rows.

A filter takes only the qualifiers whose values are stored. As on GitHub, a repeated language, licence or owner means
that any one of them will do.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.names import Name
from ghcrawl_dagster.query.keys import OWNER_KEYS
from ghcrawl_dagster.query.licenses import check_license
from ghcrawl_dagster.query.parsing import query_refusal, read_query, typed_tokens
from ghcrawl_dagster.query.ranges import range_of
from ghcrawl_dagster.query.spelling import language_key
from ghcrawl_dagster.query.tokens import is_qualifier
from ghcrawl_dagster.suggestions import did_you_mean

# The values for these keys are stored only for repositories whose details were read.
_DETAIL_KEYS = ("topic", "license", "forks", "size", "pushed")
_FILTER_KEYS = ("language", "stars", "created", "archived", *OWNER_KEYS, *_DETAIL_KEYS)
_RANGE_KEYS = ("stars", "created", "forks", "size", "pushed")
_TOPIC = re.compile(r"[a-z0-9][a-z0-9-]{0,49}")
# These terms change nothing, since all that is stored is public and ranked by stars.
_ALWAYS_TRUE = ("is:public", "-is:private", "sort:stars", "sort:stars-desc")


@dataclass(frozen=True)
class Condition:
    """One test of a row. `values` are the two ends of a range, or else names of which the row must have one."""

    key: str
    values: Sequence[int] | Sequence[str]
    negated: bool = False

    @property
    def needs_details(self) -> bool:
        return self.key in _DETAIL_KEYS


@dataclass(frozen=True)
class Filter:
    """Selects the rows that meet all of its conditions. `text` is its standard spelling."""

    text: str = ""
    conditions: Sequence[Condition] = ()

    @property
    def needs_details(self) -> bool:
        return any(condition.needs_details for condition in self.conditions)


NO_FILTER = Filter()


def read_filter(typed: str, stored_languages: Callable[[], Sequence[str]]) -> Filter:
    """Read a typed filter. `stored_languages` is called only if the filter names a language."""
    try:
        # This check comes first, since the errors of `read_query` suggest qualifiers that a filter does not take.
        _check_keys(typed_tokens(typed))
        query = read_query(typed, "--filter")
        conditions = _conditions([*query.terms, *query.span_terms], stored_languages)
    except ValueError as error:
        raise query_refusal(error, "--filter") from None
    return Filter(str(query), conditions)


def matching_languages(typed: str, stored: Sequence[str], flag: str) -> list[str]:
    """Return the stored language names that a typed name or alias stands for, and fail if there is none."""
    typed_key = language_key(typed)
    stored_by_key = {language_key(name): name for name in stored}
    if typed_key not in stored_by_key:
        hint = did_you_mean(typed, stored_by_key.values(), limit=3, compare_by=language_key)
        raise GhcrawlError(f"{flag}: no stored repository is written in '{one_line(typed)}'.{hint}")
    return [name for name in stored if language_key(name) == typed_key]


def _check_keys(tokens: Sequence[str]) -> None:
    """Refuse any token that cannot be checked against stored rows."""
    usable = ", ".join(f"{key}:" for key in _FILTER_KEYS)
    for token in tokens:
        key = token.lower().removeprefix("-").partition(":")[0]
        if token.lower() in _ALWAYS_TRUE:
            continue
        if is_qualifier(token) and key in _FILTER_KEYS:
            continue
        if key == "fork" or token.lower() == "is:fork":
            raise ValueError("a crawl leaves forks out anyway, and which watched repositories are forks is not stored")
        if not is_qualifier(token):
            raise ValueError(
                f"'{token}' is not a qualifier. Write one as in stars:>100, or as in -topic:awesome to leave "
                f"those out; a filter takes {usable}"
            )
        hint = did_you_mean(key, _FILTER_KEYS, show_as="{}:")
        raise ValueError(
            f"'{token}' cannot be judged from what is stored.{hint} Of the qualifiers, a filter takes {usable}"
        )


def _conditions(terms: Sequence[str], stored_languages: Callable[[], Sequence[str]]) -> list[Condition]:
    conditions = []
    # Languages, licences and owners are collected by key and negation, and each collection becomes one condition.
    alternatives: defaultdict[tuple[str, bool], list[str]] = defaultdict(list)
    for term in terms:
        signed_key, _, quoted_value = term.partition(":")
        key = signed_key.removeprefix("-")
        negated = signed_key.startswith("-")
        value = quoted_value.strip('"')
        if key in _RANGE_KEYS:
            conditions.append(Condition(key, range_of(key, value), negated))
        elif key == "archived":
            conditions.append(Condition(key, [value], negated))
        elif key == "topic":
            conditions.append(Condition(key, _topics(value), negated))
        elif key == "language":
            alternatives[key, negated] += matching_languages(value, stored_languages(), "--filter")
        elif key == "license":
            check_license(value)
            alternatives[key, negated].append(value)
        else:
            alternatives["owner", negated].append(_login(value))
    for (key, negated), values in alternatives.items():
        conditions.append(Condition(key, values, negated))
    return conditions


def _topics(value: str) -> list[str]:
    topics = value.split(",")
    for topic in topics:
        if not _TOPIC.fullmatch(topic):
            raise ValueError(f"'{topic}' cannot be a topic, which has only letters, digits and hyphens, and at most 50")
    return topics


def _login(value: str) -> str:
    login = value.removeprefix("@")
    if not Name(login).is_valid:
        raise ValueError(f"'{value}' cannot be an owner; write just the login, as in org:rust-lang")
    return login
