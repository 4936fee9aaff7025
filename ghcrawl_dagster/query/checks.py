"""Checks of a whole query. Each raises ValueError for something that GitHub would reject, ignore or misread."""

import re
from collections import Counter
from itertools import pairwise

from ghcrawl_dagster.query.keys import OWNER_KEYS, REPEATABLE_KEYS
from ghcrawl_dagster.query.model import Query
from ghcrawl_dagster.query.tokens import OPERATORS, is_qualifier

# These two limits are GitHub's.
_MAX_TEXT_LENGTH = 256
_MAX_OPERATORS = 5

_ALLOWED_VALUES = {"has": ("funding-file",), "in": ("name", "description", "topics", "readme")}
_NEGATIONS = {"not", "no", "!", "-", "minus", "without", "except", "exclude", "excluding"}
_CONJUNCTIONS = {"and", "or", "&", "&&", "|", "||"}
_QUOTED_TEXT = re.compile(r'"[^"]*"')
# This matches the start of `>100` and of `stars>100`.
_COMPARISON_WITHOUT_COLON = re.compile(r"\w*[<>=]")


def check_syntax(tokens: list[str]) -> None:
    for token in tokens:
        outside_quotes = _QUOTED_TEXT.sub("", token)
        if "(" in outside_quotes or ")" in outside_quotes:
            raise ValueError("repository search has no parentheses")
    for token in tokens:
        if _COMPARISON_WITHOUT_COLON.match(token):
            raise ValueError(f"'{token}' is not a qualifier; write one as in stars:>100, with a colon and no space")


def check_operators(tokens: list[str]) -> None:
    """Require a word on both sides of each AND and OR, and after each NOT."""
    positions = [position for position, token in enumerate(tokens) if token in OPERATORS]
    if len(positions) > _MAX_OPERATORS:
        raise ValueError(f"GitHub takes at most {_MAX_OPERATORS} of AND, OR and NOT")
    for position in positions:
        operator = tokens[position]
        has_left_side = operator == "NOT" or _is_word_at(tokens, position - 1)
        has_right_side = _is_word_at(tokens, position + 1)
        if not has_left_side or not has_right_side:
            raise ValueError(f"{operator} joins only words; qualifiers all apply, and -topic:x negates one")


def _is_word_at(tokens: list[str], position: int) -> bool:
    return 0 <= position < len(tokens) and not is_qualifier(tokens[position])


def check_length(words: list[str]) -> None:
    text = " ".join(word for word in words if word not in OPERATORS)
    if len(text) > _MAX_TEXT_LENGTH:
        raise ValueError(f"GitHub takes at most {_MAX_TEXT_LENGTH} characters apart from qualifiers")


def check_repeats(qualifiers: list[str]) -> None:
    uses_by_key = Counter(qualifier.partition(":")[0] for qualifier in qualifiers)
    for key, uses in uses_by_key.items():
        if uses > 1 and key.removeprefix("-") not in REPEATABLE_KEYS:
            raise ValueError(f"GitHub does not intersect a repeated {key}:, so give it once, as a range a..b")


def check_words_beside_qualifiers(tokens: list[str]) -> None:
    """Refuse a word such as `not` or `or` beside a qualifier.

    GitHub would search for the word as text, and apply the qualifier unchanged.
    """
    for before, after in pairwise(tokens):
        if before.lower() in _NEGATIONS and is_qualifier(after):
            raise ValueError(
                f"'{before}' does not negate a qualifier; write -{after.removeprefix('-')} to leave those out, "
                f'or quote "{before}" to search for it'
            )
        _check_conjunction(before, neighbour=after)
        _check_conjunction(after, neighbour=before)


def _check_conjunction(word: str, neighbour: str) -> None:
    if word.lower() in _CONJUNCTIONS and is_qualifier(neighbour):
        raise ValueError(
            f"{word.upper()} joins only words; qualifiers all apply, "
            "and a comma means either, as in topic:a,b or language:a,b"
        )


def check_values(query: Query) -> None:
    """Refuse values that are well formed, but that would not select what the user means."""
    for term in filter(is_qualifier, query.terms):
        key, _, value = term.removeprefix("-").partition(":")
        if key in (*OWNER_KEYS, "repo") and value.partition("/")[0] == "@me":
            raise ValueError(f"{term} would mean another owner under each token; write the login in place of @me")
        if key in REPEATABLE_KEYS and value.startswith(("-", "!")):
            raise ValueError(f"nothing can match {term}; to leave those out, write -{key}:{value[1:]}")

    for key, allowed in _ALLOWED_VALUES.items():
        for value in query.values(key) + query.values(f"-{key}"):
            if any(choice not in allowed for choice in value.split(",")):
                raise ValueError(f"GitHub ignores {key}:{value}; it takes {', '.join(allowed)}")

    uses_custom_property = any(term.removeprefix("-").startswith("props.") for term in query.terms)
    if uses_custom_property and len(query.values("org")) != 1:
        raise ValueError("GitHub ignores props. unless the query has exactly one org:")
