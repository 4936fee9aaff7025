"""Checks, before a crawl or a sample begins, that GitHub understands the query and that search is working.

GitHub reports no error for a language, licence, topic or owner that it does not know. It ignores the qualifier or finds
nothing, so a typing mistake would crawl the wrong population. Each such value is therefore tried by itself first.
Search can also lose much of its index for a while, which shows as a count far below that of the earlier crawl.
"""

from dataclasses import replace

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.github.objects.owners import OwnerByLogin
from ghcrawl_dagster.github.objects.repositories import RepositoryByName, Search
from ghcrawl_dagster.github.transport.steps import Steps, fetch, together
from ghcrawl_dagster.github.transport.unread import Unread
from ghcrawl_dagster.query.keys import OWNER_KEYS
from ghcrawl_dagster.query.model import Query
from ghcrawl_dagster.query.parsing import query_refusal
from ghcrawl_dagster.search.counting import adds_up, count, count_top, search_page
from ghcrawl_dagster.values.crawl.crawls import Crawl
from ghcrawl_dagster.values.crawl.ranges import Span

_SAMPLE_SIZE = 10
# A loss of fewer repositories than this is no collapse, and is left to the lookups.
_SMALLEST_COLLAPSE = 10
# The values of these qualifiers are tried in a search. Each has the advice that is given if GitHub does not know one.
_SPELLING_ADVICE = {
    "language": 'Check the spelling, and quote one of several words, as in language:"Vim Script"',
    "license": "Check the spelling, such as mit",
    "topic": "Check the spelling",
}


def require_known_values(query: Query, is_new: bool = True) -> Steps[None]:
    """Refuse a query that names a language, licence, topic, owner or repository that GitHub does not know.

    `is_new` says that the population has not been crawled before. Only then are negated values checked too, since it
    changes nothing if something that a population has always left out is later deleted.
    """
    qualifiers = []
    for term in query.terms:
        key, _, value = term.partition(":")
        if is_new:
            key = key.removeprefix("-")
        if value:
            qualifiers.append((key, value))
    if is_new:
        qualifiers = _topics_in_lists(qualifiers) + qualifiers
    yield from together(_require_known(key, value) for key, value in qualifiers)


def _topics_in_lists(qualifiers: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Return each topic of a `topic:a,b` as a qualifier of its own, since a known one would hide a mistyped one."""
    topics = []
    for key, value in qualifiers:
        if key == "topic" and "," in value:
            topics += [("topic", topic) for topic in value.split(",") if topic]
    return topics


def _require_known(key: str, value: str) -> Steps[None]:
    if key in OWNER_KEYS:
        yield from _require_owner(value)
    elif key == "repo":
        yield from _require_repository(value)
    elif key in _SPELLING_ADVICE:
        is_known = yield from _search_knows(f"{key}:{value}")
        if not is_known:
            raise query_refusal(f"GitHub's search knows no {key} {value}. {_SPELLING_ADVICE[key]}")


def _require_owner(login: str) -> Steps[None]:
    owner = yield from fetch(OwnerByLogin(login))
    if owner is Unread.NOT_FOUND:
        raise query_refusal(f"GitHub has no user or organization '{login}'")


def _require_repository(full_name: str) -> Steps[None]:
    owner, _, name = full_name.partition("/")
    repository = yield from fetch(RepositoryByName(owner, name))
    if repository is Unread.NOT_FOUND:
        raise query_refusal(f"GitHub has no repository '{full_name}'; write it as repo:owner/name")
    if isinstance(repository, Unread):
        return
    current_name = f"{repository.owner}/{repository.name}"
    if current_name.lower() != full_name:
        raise query_refusal(f"'{full_name}' was renamed, and search knows it only as repo:{current_name}")


def _search_knows(term: str) -> Steps[bool]:
    """Say whether search understands a term, which shows in its selecting some repositories but not all."""
    term_alone = Query((term,))
    top = yield from count_top(term_alone, Span(), _SAMPLE_SIZE)
    if not top.count:
        return False
    count_without_term = yield from count(Query().search_text(top.span))
    if not adds_up(count_without_term, top.count):
        return True

    # The term changed nothing. So it was ignored, unless all repositories on this server have the same language.
    sample = yield from search_page(Search(f"{term_alone.search_text(top.span)} sort:stars", first=_SAMPLE_SIZE))
    languages = {repository.language for repository in sample.readable_nodes}
    return term.startswith("language:") and len(languages) == 1


def require_no_collapse(query: Query, earlier: Crawl) -> Steps[None]:
    """Fail if search now counts under half of what the earlier crawl ranked, down to that crawl's lowest star count."""
    ranked_then = earlier.rows or 0
    if ranked_then < _SMALLEST_COLLAPSE or earlier.lowest_stars is None:
        return
    floor = max(earlier.lowest_stars, query.span.min_stars)
    text = query.search_text(replace(query.span, min_stars=floor))
    # One count may be too low by chance, so the higher of two is used.
    counts = yield from together([count(text), count(text)])
    counted_now = max(counts)
    lost = ranked_then - counted_now
    if counted_now < ranked_then / 2 and lost >= _SMALLEST_COLLAPSE:
        raise GhcrawlError(
            f"The population has collapsed: `{text}` counts {counted_now:,}, "
            f"and crawl {earlier.id} ranked {ranked_then:,} of them. "
            "Run again later or, if it has really shrunk, crawl once with --accept-losses."
        )
