"""Turns the text of a query into a `Query`.

`read_query` is for text that a user has typed. `parse_query` is for the name of a stored population, which must keep
its meaning even if this release would normalize or refuse the same text from a user.
"""

from collections.abc import Collection

from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.query import checks
from ghcrawl_dagster.query.keys import IMPLIED_TERMS, SPAN_KEYS
from ghcrawl_dagster.query.model import Query
from ghcrawl_dagster.query.qualifiers import normalize_qualifier
from ghcrawl_dagster.query.ranges import span_of_terms
from ghcrawl_dagster.query.spelling import normalize_punctuation, rewrite_misread_qualifiers
from ghcrawl_dagster.query.tokens import OPERATORS, is_qualifier, lower_case, split_tokens, tidy

_QUERY_SETTING = "GHCRAWL_QUERY (--query)"


def read_query(typed: str, setting: str = _QUERY_SETTING) -> Query:
    """Read a query as people type or paste it, and refuse what GitHub would ignore or misread."""
    try:
        tokens = typed_tokens(typed)
        checks.check_words_beside_qualifiers(tokens)
        query = _parse(" ".join(tokens))
        checks.check_values(query)
    except ValueError as error:
        raise query_refusal(error, setting) from None
    return query


def typed_tokens(typed: str) -> list[str]:
    """Return the words and qualifiers of a typed query, normalized but not yet checked."""
    text = normalize_punctuation(tidy(typed))
    return split_tokens(rewrite_misread_qualifiers(text))


def parse_query(text: str) -> Query:
    """Read a query literally, with no guess at what was meant."""
    try:
        return _parse(tidy(text))
    except ValueError as error:
        raise query_refusal(error) from None


def stored_spelling(typed: str, stored: Collection[str]) -> str:
    """Return the name of the stored population that a typed query means, or else the query's standard spelling.

    Earlier releases normalized only the punctuation, or nothing, so the same text may be stored under another name.
    """
    stored_by_lower_case = {name.lower(): name for name in stored}
    for read in (read_query, _parse_with_normal_punctuation, parse_query):
        try:
            name = str(read(typed))
        except GhcrawlError:
            continue
        if name in stored:
            return name
        if name.lower() in stored_by_lower_case:
            return stored_by_lower_case[name.lower()]
    return str(read_query(typed))


def _parse_with_normal_punctuation(typed: str) -> Query:
    return parse_query(normalize_punctuation(tidy(typed)))


def query_refusal(reason: object, setting: str = _QUERY_SETTING) -> GhcrawlError:
    """Return the error that refuses a query. It adds the full stop after the reason."""
    return GhcrawlError(f"{setting}: {one_line(reason)}.")


def _parse(text: str) -> Query:
    """Build the `Query`. Words keep their order, which operators depend on, and qualifiers are sorted."""
    tokens = split_tokens(text)
    checks.check_syntax(tokens)
    checks.check_operators(tokens)

    words = [_normalize_word(token) for token in tokens if not is_qualifier(token)]
    checks.check_length(words)

    qualifiers = {normalize_qualifier(token) for token in tokens if is_qualifier(token)}
    span_terms = {qualifier for qualifier in qualifiers if qualifier.partition(":")[0] in SPAN_KEYS}
    other_qualifiers = sorted(qualifiers - span_terms - IMPLIED_TERMS)
    checks.check_repeats(other_qualifiers)
    return Query((*words, *other_qualifiers), span_of_terms(span_terms))


def _normalize_word(word: str) -> str:
    """Convert a word to lower case, unless it is an operator, which GitHub recognizes only in upper case."""
    return word if word in OPERATORS else lower_case(word)
