"""Resolves the root fields of a query, and turns the world's repositories and owners into GraphQL objects.

A resolver's parameters are named as in `schema.graphql`, because GraphQL's arguments are passed by keyword.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from ghcrawl_dagster.clock import iso
from ghcrawl_dagster.simulator.execution import Json, NodeError
from ghcrawl_dagster.simulator.posts import Posts
from ghcrawl_dagster.simulator.shapes import connection, graphql_object
from ghcrawl_dagster.simulator.world import Repo, World


@dataclass
class Objects:
    """The resolvers for one request."""

    world: World
    stats: Counter[str]  # The resolvers count their work here.
    new_ids: bool  # This is set if the request asked for GitHub's new form of node ids.
    run_search: Callable[[str], tuple[int, list[Repo]]]  # This returns a search's count, and the rows it can reach.

    def root(self) -> Json:
        return graphql_object(
            "Query",
            search=self._search,
            node=self._node,
            repository=self._repository_by_name,
            repositoryOwner=self._owner,
        )

    def _search(self, type: str, query: str, first: int = 0, after: str | None = None) -> Json:
        self.stats["searches"] += 1
        count, repos = self.run_search(query)
        page = connection("Repository", repos, self._repository, first, after)
        # A search's result is a page of repositories with a type of its own and one more field.
        return page | graphql_object("SearchConnection", repositoryCount=count)

    def _node(self, id: str) -> Json:
        """Looks up an object by its node id, whose prefix tells what it is."""
        self.stats["lookups"] += 1

        # A post's id is P_<repository id>_<serial>.
        if id.startswith("P_"):
            _, repo_id, serial = id.split("_")
            return self._posts(int(repo_id)).by_serial(int(serial))

        # The id of a release or of one of its files is RE_<repository id>_<serial>.
        if id.startswith("RE_"):
            return self.world.releases(int(id.split("_")[1])).by_id(id)

        # An owner's id is O_<login>, with the login that it had before any rename.
        if id.startswith("O_"):
            login = self.world.logins.get(id, id.removeprefix("O_"))
            owner = self._owner(login)
            if owner is None:
                raise NodeError("NOT_FOUND")
            return owner

        # A repository's id ends in _<database id>, in both the new and the legacy form.
        database_id = int(id.rpartition("_")[2])
        return self._repository(self.world.repos.get(database_id))

    def _repository_by_name(self, owner: str, name: str) -> Json:
        return self._repository(self.world.named(f"{owner}/{name}"))

    def _owner(self, login: str) -> Json | None:
        """Returns the owner with this login. An owner exists only as long as it has a repository."""
        owned = self.world.owned_by(login)
        if not owned:
            return None

        def repositories(first: int, isFork: bool, after: str | None = None, **_ignored: object) -> Json:
            public = [repo for repo in owned if not repo.private or repo.listed_as_public]
            listed = [repo for repo in public if repo.fork == isFork]
            return connection("Repository", listed, self._repository, first, after)

        exact_login = owned[0].owner  # The login that was asked for may differ in case.
        return graphql_object("RepositoryOwner", id=f"O_{exact_login}", login=exact_login, repositories=repositories)

    def _repository(self, repo: Repo | None) -> Json:
        self.stats["nodes"] += 1
        if repo is None:
            raise NodeError("NOT_FOUND")
        if repo.forbidden:
            raise NodeError("FORBIDDEN")
        tracker = self.world.trackers.get(repo.id)
        return graphql_object(
            "Repository",
            id=repo.node_id if self.new_ids else f"legacy_{repo.id}",
            databaseId=repo.id,
            nameWithOwner=f"{repo.owner}/{repo.name}",
            stargazerCount=repo.stars,
            createdAt=iso(repo.created),
            primaryLanguage=_language(repo.language),
            isArchived=repo.archived,
            isFork=repo.fork,
            isPrivate=repo.private,
            licenseInfo=_license(repo.license),
            description=repo.description,
            homepageUrl=repo.homepage,
            forkCount=repo.forks,
            diskUsage=repo.size_kb,
            pushedAt=iso(repo.last_push) if repo.last_push else None,
            defaultBranchRef=partial(self._default_branch, repo),
            hasIssuesEnabled=tracker.has_issues if tracker else True,
            issues=partial(self._items, repo, "Issue"),
            pullRequests=partial(self._items, repo, "PullRequest"),
            releases=partial(self._releases, repo),
            repositoryTopics=partial(connection, "RepositoryTopic", repo.topics, _topic),
        )

    def _posts(self, repo_id: int) -> Posts:
        return Posts(self.world.tracker(repo_id), self.stats)

    def _items(self, repo: Repo, kind: str, **arguments: Any) -> Json:
        return self._posts(repo.id).items(kind, **arguments)

    def _releases(self, repo: Repo, **arguments: Any) -> Json:
        return self.world.releases(repo.id).page(**arguments)

    def _default_branch(self, repo: Repo) -> Json | None:
        """Returns the branch with its count of commits. An empty repository has none."""
        # Only a query for a repository's details selects this field, so such queries are counted here.
        self.stats["details"] += 1
        if not repo.commits:
            return None
        history = graphql_object("Counted", totalCount=repo.commits)
        return graphql_object("Ref", target=graphql_object("Commit", history=history))


def _language(name: str | None) -> Json | None:
    return graphql_object("Language", name=name) if name else None


def _license(spdx_id: str | None) -> Json | None:
    return graphql_object("License", key=spdx_id.lower(), spdxId=spdx_id) if spdx_id else None


def _topic(name: str) -> Json:
    return graphql_object("RepositoryTopic", topic=graphql_object("Topic", name=name))
