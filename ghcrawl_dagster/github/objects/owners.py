"""Users and organizations, and what they own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from ghcrawl_dagster.github.objects.repositories import FIELDS, Repository
from ghcrawl_dagster.github.transport.asks import FieldAsk, Json, Kind
from ghcrawl_dagster.github.transport.connections import PAGE_SIZE, ListOf, page_of
from ghcrawl_dagster.github.transport.nodes import Name, Node, read_node
from ghcrawl_dagster.github.transport.unread import Unread


class Owner(Node):
    github_id: Name = Field(alias="id")
    login: Name


@dataclass(frozen=True)
class OwnerByLogin(FieldAsk[Owner | Unread]):
    login: str

    kind = Kind("owner", start=100, least=1, most=100, fewest_asks=100)
    selection = "repositoryOwner(login: $login) { id login }"

    def variables(self) -> Mapping[str, tuple[str, object]]:
        return {"login": ("String!", self.login)}

    def read(self, value: Any, errors: Sequence[Json]) -> Owner | Unread | None:
        if value is None and not errors:  # an unknown owner comes with no error
            return Unread.NOT_FOUND
        owner = read_node(Owner, value, errors)
        return None if owner is Unread.BROKEN else owner


class OwnedRepositories(ListOf[Repository]):
    """Without `ownerAffiliations`, other people's would be listed too. No other order holds still during a walk."""

    kind = Kind("owned", start=PAGE_SIZE, least=1, most=3 * PAGE_SIZE)
    selection = f"""node(id: $id) {{ ... on RepositoryOwner {{ list: repositories(
        first: $first, after: $after, ownerAffiliations: [OWNER], isFork: false, privacy: PUBLIC,
        orderBy: {{ field: CREATED_AT, direction: ASC }}
    ) {page_of(FIELDS)} }} }}"""
    model = Repository
