"""The world's repositories as GraphQL objects."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from ghcrawl_dagster.clock import iso
from ghcrawl_dagster.simulator.execution import Json, NodeError
from ghcrawl_dagster.simulator.world import Repo, World


def made(typename: str, **fields: Any) -> Json:
    return {"__typename": typename, **fields}


def connection(
    name: str, items: Sequence[Any], show: Callable[[Any], Any], first: int = 0, after: str | None = None
) -> Json:
    """A cursor is an offset."""
    start = int(after or 0)
    page = list(enumerate(items[start : start + first], start + 1))
    return made(
        f"{name}Connection",
        totalCount=len(items),
        pageInfo=made("PageInfo", hasNextPage=start + first < len(items)),
        edges=[made(f"{name}Edge", cursor=str(n), node=partial(show, item)) for n, item in page],
        nodes=[partial(show, item) for _, item in page],
    )


@dataclass
class Objects:
    """Those of one request. `stats` counts the work that they take."""

    world: World
    stats: Counter[str]
    new_ids: bool
    find: Callable[[str], tuple[int, list[Repo]]]  # a search's count, and the rows that it can reach

    def root(self) -> Json:
        return made(
            "Query", search=self._search, node=self._node, repository=self._by_name, repositoryOwner=self._owner
        )

    def _search(self, type: str, query: str, first: int = 0, after: str | None = None) -> Json:
        self.stats["searches"] += 1
        count, rows = self.find(query)
        found = connection("Repository", rows, self._repository, first, after)
        return found | made("SearchConnection", repositoryCount=count)

    def _node(self, id: str) -> Json:
        self.stats["lookups"] += 1
        return self._repository(self.world.repos.get(int(id.rpartition("_")[2])))

    def _by_name(self, owner: str, name: str) -> Json:
        return self._repository(self.world.named(f"{owner}/{name}"))

    def _owner(self, login: str) -> Json | None:
        owned = self.world.owned_by(login)
        return made("User", id=f"U_{owned[0].owner}", login=owned[0].owner) if owned else None

    def _repository(self, repo: Repo | None) -> Json:
        self.stats["nodes"] += 1
        if not repo or repo.forbidden:
            raise NodeError("FORBIDDEN" if repo else "NOT_FOUND")
        return made(
            "Repository",
            id=repo.node_id if self.new_ids else f"legacy_{repo.id}",
            databaseId=repo.id,
            nameWithOwner=f"{repo.owner}/{repo.name}",
            stargazerCount=repo.stars,
            createdAt=iso(repo.created),
            primaryLanguage=repo.language and made("Language", name=repo.language),
            isArchived=repo.archived,
            isFork=repo.fork,
            isPrivate=repo.private,
            licenseInfo=repo.license and made("License", key=repo.license.lower(), spdxId=repo.license),
            repositoryTopics=partial(connection, "RepositoryTopic", repo.topics, _topic),
        )


def _topic(name: str) -> Json:
    return made("RepositoryTopic", topic=made("Topic", name=name))
