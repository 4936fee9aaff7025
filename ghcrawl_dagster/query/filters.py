"""Reads a `--filter`, which is written like a search query, as conditions on stored rows.

A filter takes only the qualifiers whose values are stored. As on GitHub, a repeated language, licence or owner means
that any one of them will do, and so does a repeated group.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date

from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.names import Name
from ghcrawl_dagster.query.keys import OWNER_KEYS
from ghcrawl_dagster.query.licenses import check_license
from ghcrawl_dagster.query.own_terms import GROUP_KEY, OwnTerm, split_own_terms
from ghcrawl_dagster.query.parsing import query_refusal, read_query, typed_tokens
from ghcrawl_dagster.query.ranges import range_of, range_text
from ghcrawl_dagster.query.spelling import language_key
from ghcrawl_dagster.query.tokens import is_qualifier
from ghcrawl_dagster.suggestions import did_you_mean
from ghcrawl_dagster.values import readings
from ghcrawl_dagster.values.groups import group_key

# The values for these keys are stored only for the repositories of which this part of a sync was read.
_PART_BY_KEY = {
    **dict.fromkeys(("topic", "license", "forks", "size", "pushed"), readings.DETAILS),
    **dict.fromkeys(("commits", "issues", "open-issues", "pull-requests"), readings.DETAILS),
    "contributors": readings.CONTRIBUTORS,
    "releases": readings.RELEASES,
}
_FILTER_KEYS = ("language", "stars", "created", "archived", *OWNER_KEYS, GROUP_KEY, *_PART_BY_KEY)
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
    def part(self) -> str | None:
        """The part of a sync that must have been read to judge a row, if any."""
        return _PART_BY_KEY.get(self.key)


@dataclass(frozen=True)
class Filter:
    """Selects the rows that meet all of its conditions. `text` is its standard spelling."""

    text: str = ""
    conditions: Sequence[Condition] = ()
    groups_of: str | None = None  # If a condition names groups, they are those of the list with this name.

    @property
    def parts(self) -> list[str]:
        return sorted({condition.part for condition in self.conditions if condition.part})

    @property
    def chosen_groups(self) -> list[str]:
        """The groups of which a row must be in one. There are none if any group, or no group, will do."""
        chosen = [condition for condition in self.conditions if condition.key == GROUP_KEY and not condition.negated]
        return [str(name) for condition in chosen for name in condition.values]


NO_FILTER = Filter()


@dataclass(frozen=True)
class Vocabulary:
    """What a filter's words refer to. Each function is called only if the filter needs it."""

    today: date  # A span counts back from this day.
    languages: Callable[[], Sequence[str]]
    groups: Callable[[], Sequence[str]]


def read_filter(typed: str, vocabulary: Vocabulary) -> Filter:
    try:
        own_terms, rest = split_own_terms(typed, vocabulary.today)
        # This check comes first, since the errors of `read_query` suggest qualifiers that a filter does not take.
        _check_keys(typed_tokens(rest))
        query = read_query(rest, "--filter")
        conditions = _conditions([*query.terms, *query.span_terms], vocabulary.languages)
        own_conditions = _own_conditions(own_terms, vocabulary.groups)
    except ValueError as error:
        raise query_refusal(error, "--filter") from None
    own_texts = sorted({text for condition in own_conditions for text in _own_spellings(condition)})
    return Filter(" ".join([*own_texts, str(query)]).strip(), conditions + own_conditions)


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


def _own_conditions(terms: Sequence[OwnTerm], stored_groups: Callable[[], Sequence[str]]) -> list[Condition]:
    conditions = []
    groups_by_negation: defaultdict[bool, list[str]] = defaultdict(list)
    for term in terms:
        if not term.value.strip():
            raise ValueError(f"{term.key}: has no value; put no space after the colon")
        if term.key == GROUP_KEY:
            groups_by_negation[term.negated] += _matching_groups(term.value, stored_groups())
        else:
            conditions.append(Condition(term.key, range_of(term.key, term.value), term.negated))
    return conditions + [Condition(GROUP_KEY, names, negated) for negated, names in groups_by_negation.items()]


def _matching_groups(typed: str, stored: Sequence[str]) -> list[str]:
    """Return the group with this name or, if there is none, the groups that the text lists with commas."""
    stored_by_key = {group_key(name): name for name in stored}
    names = [typed] if group_key(typed) in stored_by_key else typed.split(",")
    for name in names:
        if group_key(name) not in stored_by_key:
            hint = did_you_mean(name, stored, limit=3, compare_by=group_key)
            advice = hint or " `ghcrawl trending --per group` lists its groups."
            raise GhcrawlError(f"--filter: the list had no group '{one_line(name)}' at its last sync.{advice}")
    return [stored_by_key[group_key(name)] for name in names]


def _own_spellings(condition: Condition) -> list[str]:
    prefix = f"-{condition.key}:" if condition.negated else f"{condition.key}:"
    if condition.key == GROUP_KEY:
        return [f'{prefix}"{name}"' if " " in str(name) else f"{prefix}{name}" for name in condition.values]
    low, high = condition.values
    return [prefix + range_text(condition.key, int(low), int(high))]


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
