"""The model of a repository, and the asks that fetch repositories by search, by id and by name."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AfterValidator, AwareDatetime, BeforeValidator, Field, StrictBool

from ghcrawl_dagster.github.transport.asks import GraphQLAsk, Json, RequestKind, Variables
from ghcrawl_dagster.github.transport.connections import PAGE_SIZE, PageAsk, read_count
from ghcrawl_dagster.github.transport.nodes import (
    Count,
    Identifier,
    NodeAsk,
    NodeByIdAsk,
    NumberedNode,
    NumericId,
    as_object,
    nested_value,
)

# Do not replace `stargazerCount` with `stargazers { totalCount }`. The token of GitHub Actions may not read that, and
# the error would turn the entire repository into null.
REPOSITORY_FIELDS = (
    "id databaseId nameWithOwner stargazerCount createdAt primaryLanguage { name } isArchived isFork isPrivate"
)
_REPOSITORY_FRAGMENT = f"fragment repository on Repository {{ {REPOSITORY_FIELDS} }}"
# GitHub allows a repository 20 topics, so one page holds them all.
TOPICS_FIELD = "repositoryTopics(first: 100) { nodes { topic { name } } }"


def _topic_names(repository_topics: object) -> object:
    """Flattens the JSON of `TOPICS_FIELD` into a list of names. Anything malformed gives None, which is invalid."""
    nodes = as_object(repository_topics).get("nodes")
    if not isinstance(nodes, list):
        return None
    topics = [as_object(node).get("topic") for node in nodes]
    return [as_object(topic).get("name") for topic in topics]


def _owner_part(name_with_owner: object) -> str:
    owner, _, _ = str(name_with_owner).partition("/")
    return owner


def _name_part(name_with_owner: object) -> str:
    _, _, name = str(name_with_owner).partition("/")
    return name


# This is the type of a model's field that holds the sorted names of a repository's topics.
Topics = Annotated[
    list[Identifier], BeforeValidator(_topic_names), AfterValidator(sorted), Field(alias="repositoryTopics")
]


class Repository(NumberedNode):
    github_id: Identifier = Field(alias="id")
    database_id: NumericId
    owner: Annotated[Identifier, BeforeValidator(_owner_part)] = Field(alias="nameWithOwner")
    name: Annotated[Identifier, BeforeValidator(_name_part)] = Field(alias="nameWithOwner")
    star_count: Count = Field(alias="stargazerCount")
    created_at: AwareDatetime
    language: Annotated[Identifier | None, nested_value("name")] = Field(alias="primaryLanguage")
    is_archived: StrictBool
    is_fork: StrictBool = Field(exclude=True)
    is_private: StrictBool = Field(exclude=True)


def is_eligible(repository: Repository) -> bool:
    """Says whether a repository is public and not a fork.

    Search should return no others, but its index trails behind such changes, and a lookup by id returns anything.
    """
    return not repository.is_fork and not repository.is_private


@dataclass(frozen=True)
class SearchCount(GraphQLAsk[int]):
    """An ask for the number of repositories that match a search. All requests first wait for `pause_s` seconds."""

    text: str
    pause_s: float = 0

    kind = RequestKind("count", initial_capacity=10, min_capacity=1, max_capacity=50, min_asks=5)
    # No repository is selected, but the lowest value of `first` that GitHub documents is 1.
    selection = "search(type: REPOSITORY, query: $q, first: 1) { repositoryCount }"

    @property
    def delay_s(self) -> float:
        return self.pause_s

    def variables(self) -> Variables:
        return {"q": ("String!", self.text)}

    def read(self, value: Any, errors: Sequence[Json]) -> int | None:
        return read_count(as_object(value), "repositoryCount", errors)

    def count_nodes(self, answer: int) -> int:
        return 0


@dataclass(frozen=True)
class Search(PageAsk[Repository]):
    """An ask for one page of the repositories that match a search."""

    text: str

    kind = RequestKind("page", initial_capacity=PAGE_SIZE, min_capacity=5, max_capacity=4 * PAGE_SIZE)
    selection = """search(type: REPOSITORY, query: $q, first: $first, after: $after) {
        repositoryCount pageInfo { hasNextPage } edges { cursor node { ...repository } }
    }"""
    fragments = _REPOSITORY_FRAGMENT
    model = Repository
    count_field = "repositoryCount"

    def variables(self) -> Variables:
        return {"q": ("String!", self.text), **super().variables()}


class RepositoryWithTopics(Repository):
    """A repository with its topics and licence, which are needed to check whether it still matches a query."""

    topics: Topics = Field(exclude=True)
    license_key: Annotated[Identifier | None, nested_value("key")] = Field(alias="licenseInfo", exclude=True)


class RepositoryWithTopicsById(NodeByIdAsk[RepositoryWithTopics]):
    """An ask for a repository by id, with its topics and licence. A crawl uses it for one that search left out."""

    kind = RequestKind("lookup", initial_capacity=100, min_capacity=1, max_capacity=100, min_asks=100)
    fragments = f"fragment node on Repository {{ {REPOSITORY_FIELDS} {TOPICS_FIELD} licenseInfo {{ key }} }}"
    model = RepositoryWithTopics


class RepositoryById(NodeByIdAsk[Repository]):
    kind = RequestKind("id", initial_capacity=100, min_capacity=1, max_capacity=100, min_asks=100)
    fragments = f"fragment node on Repository {{ {REPOSITORY_FIELDS} }}"
    model = Repository


@dataclass(frozen=True)
class RepositoryByName(NodeAsk[Repository]):
    """An ask for a repository by name. GitHub follows renames, so the answer may have another owner or name."""

    owner: str
    name: str

    kind = RequestKind("name", initial_capacity=100, min_capacity=1, max_capacity=100, min_asks=100)
    selection = "repository(owner: $owner, name: $name) { ...repository }"
    fragments = _REPOSITORY_FRAGMENT
    model = Repository

    def variables(self) -> Variables:
        return {"owner": ("String!", self.owner), "name": ("String!", self.name)}
