"""The world's repositories as GraphQL objects."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from ghcrawl_dagster.clock import iso
from ghcrawl_dagster.simulator.execution import Json, NodeError
from ghcrawl_dagster.simulator.posts import Posts
from ghcrawl_dagster.simulator.shapes import connection, made
from ghcrawl_dagster.simulator.world import Repo, World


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
        if id.startswith("P_"):
            _, repo_id, serial = id.split("_")
            return Posts(self.world.tracker(int(repo_id)), self.stats).by_serial(int(serial))
        if id.startswith("O_"):
            if not (owner := self._owner(self.world.logins.get(id, id[2:]))):
                raise NodeError("NOT_FOUND")
            return owner
        return self._repository(self.world.repos.get(int(id.rpartition("_")[2])))

    def _by_name(self, owner: str, name: str) -> Json:
        return self._repository(self.world.named(f"{owner}/{name}"))

    def _owner(self, login: str) -> Json | None:
        if not (owned := self.world.owned_by(login)):
            return None

        def repositories(first: int, isFork: bool, after: str | None = None, **_: object) -> Json:
            public = [repo for repo in owned if not repo.private or repo.listed_as_public]
            listed = [repo for repo in public if repo.fork == isFork]
            return connection("Repository", listed, self._repository, first, after)

        login = owned[0].owner
        return made("RepositoryOwner", id=f"O_{login}", login=login, repositories=repositories)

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
            description=repo.description,
            homepageUrl=repo.homepage,
            forkCount=repo.stars // 9,
            diskUsage=repo.id % 90_000,
            pushedAt=iso(repo.created + 86_400) if repo.commits else None,
            defaultBranchRef=lambda: self._default_branch(repo),
            hasIssuesEnabled=repo.id not in self.world.trackers or self.world.trackers[repo.id].has_issues,
            issues=partial(self._items, repo, "Issue"),
            pullRequests=partial(self._items, repo, "PullRequest"),
            repositoryTopics=partial(connection, "RepositoryTopic", repo.topics, _topic),
        )

    def _items(self, repo: Repo, kind: str, **arguments: Any) -> Json:
        return Posts(self.world.tracker(repo.id), self.stats).items(kind, **arguments)

    def _default_branch(self, repo: Repo) -> Json | None:
        self.stats["details"] += 1
        commit = made("Commit", history=made("Counted", totalCount=repo.commits))
        return made("Ref", target=commit) if repo.commits else None


def _topic(name: str) -> Json:
    return made("RepositoryTopic", topic=made("Topic", name=name))
