"""Checks made before planning: that GitHub understands the query, and that search is not badly short today."""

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
from ghcrawl_dagster.values.crawls import Crawl
from ghcrawl_dagster.values.ranges import Span

_SAMPLE = 10
_LEAST_COLLAPSE = 10  # fewer are left to the lookups


def require_known_values(query: Query, is_new: bool = True) -> Steps[None]:
    """GitHub answers a value that it does not know by ignoring the qualifier, or by finding nothing.

    What a population has always left out may since have been deleted, which changes nothing.
    """
    qualifiers = [(term.removeprefix("-") if is_new else term).partition(":") for term in query.terms]
    values = [(key, value) for key, _, value in qualifiers if value]
    if is_new:
        # In `topic:a,b` one known topic would hide a slip in the other.
        unions = [value for key, value in values if key == "topic" and "," in value]
        values = [("topic", topic) for union in unions for topic in union.split(",") if topic] + values
    yield from together(_require_known(key, value) for key, value in values)


def _require_known(key: str, value: str) -> Steps[None]:
    if key in OWNER_KEYS:
        if (yield from fetch(OwnerByLogin(value))) is Unread.NOT_FOUND:
            raise query_refusal(f"GitHub has no user or organization '{value}'")
    elif key == "repo":
        found = yield from fetch(RepositoryByName(*value.partition("/")[::2]))
        if found is Unread.NOT_FOUND:
            raise query_refusal(f"GitHub has no repository '{value}'; write it as repo:owner/name")
        if not isinstance(found, Unread) and (name := f"{found.owner}/{found.name}").lower() != value:
            raise query_refusal(f"'{value}' was renamed, and search knows it only as repo:{name}")
    elif key in ("language", "license", "topic") and not (yield from _selects_some(f"{key}:{value}")):
        hint = {"language": ', and quote one of several words, as in language:"Vim Script"', "license": ", such as mit"}
        raise query_refusal(f"GitHub's search knows no {key} {value}. Check the spelling{hint.get(key, '')}")


def _selects_some(term: str) -> Steps[bool]:
    """Some, but not all."""
    alone = Query((term,))
    top = yield from count_top(alone, Span(), _SAMPLE)
    if not top.count:
        return False
    everything = yield from count(Query().search_text(top.span))
    if not adds_up(everything, top.count):
        return True
    # It was ignored, unless all on this server are alike.
    sample = yield from search_page(Search(f"{alone.search_text(top.span)} sort:stars", first=_SAMPLE))
    return term.startswith("language:") and len({repository.language for repository in sample.whole}) == 1


def require_no_collapse(query: Query, earlier: Crawl) -> Steps[None]:
    if (then := earlier.rows or 0) < _LEAST_COLLAPSE or earlier.lowest_stars is None:
        return
    text = query.search_text(replace(query.span, min_stars=max(earlier.lowest_stars, query.span.min_stars)))
    now = max((yield from together([count(text), count(text)])))
    if now < then / 2 and then - now >= _LEAST_COLLAPSE:
        raise GhcrawlError(
            f"The population has collapsed: `{text}` counts {now:,}, and crawl {earlier.id} ranked {then:,} of them. "
            "Run again later or, if it has really shrunk, crawl once with --accept-losses."
        )
