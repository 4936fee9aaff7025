"""Repositories: by search, by id and by name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AfterValidator, AwareDatetime, BeforeValidator, Field, StrictBool

from ghcrawl_dagster.github.transport.asks import FieldAsk, Json, Kind
from ghcrawl_dagster.github.transport.connections import PAGE_SIZE, PageAsk, read_count
from ghcrawl_dagster.github.transport.nodes import (
    ById,
    Count,
    Name,
    NodeAsk,
    NumberedNode,
    NumericId,
    as_object,
    inside,
)

# `stargazers { totalCount }` is forbidden to Actions' token, and would null the whole repository.
FIELDS = "id databaseId nameWithOwner stargazerCount createdAt primaryLanguage { name } isArchived isFork isPrivate"
_FRAGMENT = f"fragment repository on Repository {{ {FIELDS} }}"
TOPICS = "repositoryTopics(first: 100) { nodes { topic { name } } }"  # GitHub allows a repository 20


def _topic_names(value: object) -> object:
    nodes = as_object(value).get("nodes")
    return [as_object(as_object(node).get("topic")).get("name") for node in nodes] if isinstance(nodes, list) else None


Topics = Annotated[list[Name], BeforeValidator(_topic_names), AfterValidator(sorted), Field(alias="repositoryTopics")]


class Repository(NumberedNode):
    github_id: Name = Field(alias="id")
    database_id: NumericId
    owner: Annotated[Name, BeforeValidator(lambda full: str(full).partition("/")[0])] = Field(alias="nameWithOwner")
    name: Annotated[Name, BeforeValidator(lambda full: str(full).partition("/")[2])] = Field(alias="nameWithOwner")
    star_count: Count = Field(alias="stargazerCount")
    created_at: AwareDatetime
    language: Annotated[Name | None, inside("name")] = Field(alias="primaryLanguage")
    is_archived: StrictBool
    is_fork: StrictBool = Field(exclude=True)
    is_private: StrictBool = Field(exclude=True)


@dataclass(frozen=True)
class CountSearch(FieldAsk[int]):
    text: str
    pause_s: float = 0

    kind = Kind("count", start=10, least=1, most=20, fewest_asks=5)
    # It selects no node, but 1 is the least `first` that GitHub documents.
    selection = "search(type: REPOSITORY, query: $q, first: 1) { repositoryCount }"

    @property
    def delay_s(self) -> float:
        return self.pause_s

    def variables(self) -> Mapping[str, tuple[str, object]]:
        return {"q": ("String!", self.text)}

    def read(self, value: Any, errors: Sequence[Json]) -> int | None:
        return read_count(as_object(value), "repositoryCount", errors)

    def nodes_in(self, answer: int) -> int:
        return 0


@dataclass(frozen=True)
class Search(PageAsk[Repository]):
    text: str

    kind = Kind("page", start=PAGE_SIZE, least=5, most=4 * PAGE_SIZE)
    selection = """search(type: REPOSITORY, query: $q, first: $first, after: $after) {
        repositoryCount pageInfo { hasNextPage } edges { cursor node { ...repository } }
    }"""
    fragments = _FRAGMENT
    model, count_field = Repository, "repositoryCount"

    def variables(self) -> Mapping[str, tuple[str, object]]:
        return {"q": ("String!", self.text), **super().variables()}


class LookedUp(Repository):
    """With what else a query can select by."""

    topics: Topics = Field(exclude=True)
    license_key: Annotated[Name | None, inside("key")] = Field(alias="licenseInfo", exclude=True)


class Lookup(ById[LookedUp]):
    kind = Kind("lookup", start=100, least=1, most=100, fewest_asks=100)
    fragments = f"fragment node on Repository {{ {FIELDS} {TOPICS} licenseInfo {{ key }} }}"
    model = LookedUp


class RepositoryById(ById[Repository]):
    kind = Kind("id", start=100, least=1, most=100, fewest_asks=100)
    fragments, model = f"fragment node on Repository {{ {FIELDS} }}", Repository


@dataclass(frozen=True)
class RepositoryByName(NodeAsk[Repository]):
    """It follows renames."""

    owner: str
    name: str

    kind = Kind("name", start=100, least=1, most=100, fewest_asks=100)
    selection = "repository(owner: $owner, name: $name) { ...repository }"
    fragments, model = _FRAGMENT, Repository

    def variables(self) -> Mapping[str, tuple[str, object]]:
        return {"owner": ("String!", self.owner), "name": ("String!", self.name)}
