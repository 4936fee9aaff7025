"""Refuses combinations of words and qualifiers that GitHub would ignore or misread."""

import re
from itertools import pairwise

from ghcrawl_dagster.query.keys import OWNER_KEYS, REPEATABLE_KEYS
from ghcrawl_dagster.query.model import Query
from ghcrawl_dagster.query.tokens import OPERATORS, is_qualifier

_CHOICES = {"has": ("funding-file",), "in": ("name", "description", "topics", "readme")}
_NEGATIONS = {"not", "no", "!", "-", "minus", "without", "except", "exclude", "excluding"}
_CONJUNCTIONS = {"and", "or", "&", "&&", "|", "||"}
_MAX_OPERATORS = 5  # GitHub's limit


def check_operators(tokens: list[str]) -> None:
    if any(re.search(r"[()]", re.sub(r'"[^"]*"', "", token)) for token in tokens):
        raise ValueError("repository search has no parentheses")
    if stray := [token for token in tokens if re.match(r"[<>=]|\w+[<>=]", token)]:
        raise ValueError(f"'{stray[0]}' is not a qualifier; write one as in stars:>100, with a colon and no space")
    places = [place for place, token in enumerate(tokens) if token in OPERATORS]
    if len(places) > _MAX_OPERATORS:
        raise ValueError(f"GitHub takes at most {_MAX_OPERATORS} of AND, OR and NOT")
    for place in places:
        operator = tokens[place]
        for side in [place + 1] if operator == "NOT" else [place - 1, place + 1]:
            if not 0 <= side < len(tokens) or is_qualifier(tokens[side]):
                raise ValueError(f"{operator} joins only words; qualifiers all apply, and -topic:x negates one")


def check_words_beside_qualifiers(tokens: list[str]) -> None:
    """GitHub would search for a word such as `not`, and apply the qualifier after it unchanged."""
    for before, after in pairwise(tokens):
        if before.lower() in _NEGATIONS and is_qualifier(after):
            raise ValueError(
                f"'{before}' does not negate a qualifier; write -{after.removeprefix('-')} to leave those out, "
                f'or quote "{before}" to search for it'
            )
        for word, other in ((before, after), (after, before)):
            if word.lower() in _CONJUNCTIONS and is_qualifier(other):
                raise ValueError(
                    f"{word.upper()} joins only words; qualifiers all apply, "
                    "and a comma means either, as in topic:a,b or language:a,b"
                )


def check_values(query: Query) -> None:
    for term in filter(is_qualifier, query.terms):
        key, _, value = term.removeprefix("-").partition(":")
        if key in (*OWNER_KEYS, "repo") and value.partition("/")[0] == "@me":
            raise ValueError(f"{term} would mean another owner under each token; write the login in place of @me")
        if key in REPEATABLE_KEYS and value.startswith(("-", "!")):
            raise ValueError(f"nothing can match {term}; to leave those out, write -{key}:{value[1:]}")
    for key, choices in _CHOICES.items():
        for value in query.values(key) + query.values(f"-{key}"):
            if not set(value.split(",")) <= set(choices):
                raise ValueError(f"GitHub ignores {key}:{value}; it takes {', '.join(choices)}")
    if any(term.removeprefix("-").startswith("props.") for term in query.terms) and len(query.values("org")) != 1:
        raise ValueError("GitHub ignores props. unless the query has exactly one org:")
