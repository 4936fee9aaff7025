"""Turns the text of a query into a `Query`."""

from collections import Counter
from collections.abc import Callable, Collection
from contextlib import suppress

from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.query.checks import check_operators, check_values, check_words_beside_qualifiers
from ghcrawl_dagster.query.keys import IMPLIED_TERMS, KNOWN_KEYS, REPEATABLE_KEYS
from ghcrawl_dagster.query.model import Query
from ghcrawl_dagster.query.qualifiers import normalize_qualifier
from ghcrawl_dagster.query.ranges import intersect
from ghcrawl_dagster.query.spelling import mended, with_plain_qualifiers
from ghcrawl_dagster.query.tokens import OPERATORS, is_qualifier, lower_case, split_tokens, tidy
from ghcrawl_dagster.values.ranges import END_OF_TIME, MAX_STARS, Span

_SETTING = "GHCRAWL_QUERY (--query)"
_MAX_TEXT = 256  # GitHub's limit


def read_query(typed: str, setting: str = _SETTING) -> Query:
    """As people type or paste it. What GitHub would ignore or misread is refused."""
    try:
        tokens = typed_tokens(typed)
        check_words_beside_qualifiers(tokens)
        query = _parse(" ".join(tokens))
        check_values(query)
    except ValueError as error:
        raise query_refusal(error, setting) from None
    return query


def typed_tokens(typed: str) -> list[str]:
    """The words and qualifiers of a query, mended but not yet checked."""
    text = with_plain_qualifiers(mended(tidy(typed), KNOWN_KEYS))
    return split_tokens(text)


def parse_query(text: str) -> Query:
    """Word for word, as the name of a stored population is."""
    try:
        return _parse(tidy(text))
    except ValueError as error:
        raise query_refusal(error) from None


def stored_spelling(typed: str, stored: Collection[str]) -> str:
    """The population that a question means. An earlier release may have mended less, or nothing."""
    by_name = {name.lower(): name for name in stored}
    readings: tuple[Callable[[], Query], ...] = (
        lambda: read_query(typed),
        lambda: parse_query(mended(tidy(typed), KNOWN_KEYS)),
        lambda: parse_query(typed),
    )
    for read in readings:
        with suppress(GhcrawlError):
            if (name := str(read())) in stored or name.lower() in by_name:
                return name if name in stored else by_name[name.lower()]
    return str(read_query(typed))


def query_refusal(reason: object, setting: str = _SETTING) -> GhcrawlError:
    return GhcrawlError(f"{setting}: {one_line(reason)}.")


def _parse(text: str) -> Query:
    tokens = split_tokens(text)
    check_operators(tokens)
    words = [token if token in OPERATORS else lower_case(token) for token in tokens if not is_qualifier(token)]
    if len(" ".join(word for word in words if word not in OPERATORS)) > _MAX_TEXT:
        raise ValueError(f"GitHub takes at most {_MAX_TEXT} characters apart from qualifiers")

    written = {normalize_qualifier(token) for token in tokens if is_qualifier(token)} - IMPLIED_TERMS
    ours = {term for term in written if term.startswith(("stars:", "created:"))}
    others = sorted(written - ours)
    for key, times in Counter(term.partition(":")[0] for term in others).items():
        if times > 1 and key.removeprefix("-") not in REPEATABLE_KEYS:
            raise ValueError(f"GitHub does not intersect a repeated {key}:, so give it once, as a range a..b")
    span = Span(*intersect(ours, "stars", MAX_STARS), *intersect(ours, "created", END_OF_TIME))
    return Query((*words, *others), span)
