"""The asks for an owner, meaning a user or an organization, and for the repositories that it owns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from ghcrawl_dagster.github.objects.repositories import REPOSITORY_FIELDS, Repository
from ghcrawl_dagster.github.transport.asks import GraphQLAsk, Json, RequestKind, Variables
from ghcrawl_dagster.github.transport.connections import PAGE_SIZE, NestedPageAsk, page_selection
from ghcrawl_dagster.github.transport.nodes import Identifier, Node, read_node
from ghcrawl_dagster.github.transport.unread import Unread


class Owner(Node):
    github_id: Identifier = Field(alias="id")
    login: Identifier


@dataclass(frozen=True)
class OwnerByLogin(GraphQLAsk[Owner | Unread]):
    login: str

    kind = RequestKind("owner", initial_capacity=100, min_capacity=1, max_capacity=100, min_asks=100)
    selection = "repositoryOwner(login: $login) { id login }"

    def variables(self) -> Variables:
        return {"login": ("String!", self.login)}

    def read(self, value: Any, errors: Sequence[Json]) -> Owner | Unread | None:
        if value is None and not errors:
            # For an unknown login, GitHub returns null without the usual NOT_FOUND error.
            return Unread.NOT_FOUND
        owner = read_node(Owner, value, errors)
        return None if owner is Unread.BROKEN else owner


class OwnedRepositories(NestedPageAsk[Repository]):
    """An ask for one page of an owner's public repositories, without forks."""

    kind = RequestKind("owned", initial_capacity=PAGE_SIZE, min_capacity=1, max_capacity=3 * PAGE_SIZE)
    # Without `ownerAffiliations`, GitHub would also list other people's repositories that the owner collaborates on.
    # The order is by creation time, because any other order can change between two pages.
    selection = f"""node(id: $id) {{ ... on RepositoryOwner {{ list: repositories(
        first: $first, after: $after, ownerAffiliations: [OWNER], isFork: false, privacy: PUBLIC,
        orderBy: {{ field: CREATED_AT, direction: ASC }}
    ) {page_selection(REPOSITORY_FIELDS)} }} }}"""
    model = Repository
