"""GraphQL requests. Search text, cursors and ids travel as variables, never inside the document."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from ghcrawl_dagster.values.ranges import Ask, Lookup, Search

Kind: TypeAlias = Literal["count", "page", "lookup"]

_RATE_LIMIT = "rateLimit { limit cost remaining resetAt }"
_PAGE = "pageInfo { hasNextPage } edges { cursor node { ...repository } }"
# `stargazers { totalCount }` is forbidden to Actions' token, and would null the whole repository.
_FRAGMENT = (
    "fragment repository on Repository { id databaseId nameWithOwner stargazerCount createdAt "
    "primaryLanguage { name } isArchived isFork isPrivate }"
)


def kind_of(ask: Ask) -> Kind:
    if isinstance(ask, Lookup):
        return "lookup"
    return "page" if ask.first else "count"


def request_body(asks: Sequence[Ask]) -> dict[str, object]:
    """One request for asks of one kind. Search number n answers under the alias `s<n>`."""
    if ids := [ask.github_id for ask in asks if isinstance(ask, Lookup)]:
        query = f"query($ids: [ID!]!) {{ nodes(ids: $ids) {{ ...repository }} {_RATE_LIMIT} }} {_FRAGMENT}"
        return {"query": query, "variables": {"ids": ids}}

    declarations, fields = [], []
    variables: dict[str, object] = {}
    for n, search in enumerate(ask for ask in asks if isinstance(ask, Search)):
        declarations.append(f"$q{n}: String!, $first{n}: Int!, $after{n}: String")
        arguments = f"type: REPOSITORY, query: $q{n}, first: $first{n}, after: $after{n}"
        fields.append(f"s{n}: search({arguments}) {{ repositoryCount {_PAGE if search.first else ''} }}")
        # A count selects no node, but 1 is the least `first` that GitHub documents.
        variables |= {f"q{n}": search.text, f"first{n}": search.first or 1, f"after{n}": search.after}
    fragment = _FRAGMENT if kind_of(asks[0]) == "page" else ""
    query = f"query({', '.join(declarations)}) {{ {' '.join(fields)} {_RATE_LIMIT} }} {fragment}"
    return {"query": query, "variables": variables}
