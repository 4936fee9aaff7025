"""Answers ghcrawl's own GraphQL requests, by their variables, with GitHub's cap, ties and hourly limit."""

import random
import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ghcrawl_dagster.clock import Clock, iso
from ghcrawl_dagster.simulator.world import Repo, World
from ghcrawl_dagster.values.ranges import SEARCH_CAP

Json = dict[str, Any]
TOKEN = "made-up-token"
REQUEST_S, SEARCH_S, NODE_S = 0.3, 0.13, 0.017  # fitted to published timings of the real API


@dataclass
class Response:
    status: int  # 0 drops the connection
    body: Json | bytes
    headers: dict[str, object] = field(default_factory=dict)
    seconds: float = 0


@dataclass
class Api:
    world: World
    clock: Clock = field(default_factory=Clock)
    points: int | None = 5000  # an hour
    pace: float = 0  # 1 is GitHub's latency, and 0 none
    shuffle: float = 0.1  # the share of pages that see ties in another order
    shuffle_by: int = 4
    false_empty: float = 0
    intercept: Callable[[Json], Response | None] = lambda _: None  # sees each request's variables first
    stats: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self._random, self._turn = random.Random(0), threading.Lock()
        self._used = self._reset = 0

    def answer(self, request: Json, authorization: str) -> Response:
        with self._turn:
            self.stats["requests"] += 1
            if authorization != f"Bearer {TOKEN}":
                return Response(401, {"message": "Bad credentials"}, {"x-ratelimit-remaining": 0})
            if self.clock.now() >= self._reset:
                self._used, self._reset = 0, int(self.clock.now()) + 3600
            if self.points and self._used >= self.points:
                self.stats["refused"] += 1
                error = {"type": "RATE_LIMITED", "message": "API rate limit exceeded"}
                return Response(200, {"errors": [error]}, self._limit_headers())
            return self.intercept(request["variables"]) or self._execute(request)

    def _execute(self, request: Json) -> Response:
        variables, before = request["variables"], self.stats.copy()
        errors: list[Json] = []
        data: Json = {}
        if "ids" in variables:
            self.stats["lookups"] += len(variables["ids"])
            repos = (self.world.repos.get(int(node_id.rpartition("_")[2])) for node_id in variables["ids"])
            data["nodes"] = [self._node(repo, ["nodes", n], errors) for n, repo in enumerate(repos)]
        for n in range(sum(name.startswith("q") for name in variables)):
            first = variables[f"first{n}"] if "edges" in request["query"] else 0
            data[f"s{n}"] = self._search(f"s{n}", variables[f"q{n}"], first, int(variables[f"after{n}"] or 0), errors)
        self._used += 1
        self.stats["points"] += 1
        data["rateLimit"] = {"cost": 1} if self.points else None
        work = self.stats - before
        seconds = self.pace * (REQUEST_S + work["searches"] * SEARCH_S + work["nodes"] * NODE_S)
        body = {"data": data, "errors": errors} if errors else {"data": data}
        return Response(200, body, self._limit_headers(), seconds)

    def _search(self, alias: str, text: str, first: int, start: int, errors: list[Json]) -> Json:
        self.stats["searches"] += 1
        matches = [] if self._random.random() < self.false_empty else self.world.search(text)
        rows = [repo for repo in matches[: 2 * SEARCH_CAP] if not repo.phantom] if first else []
        if "sort:stars" not in text:
            rows.sort(key=lambda repo: repo.id, reverse=not text.endswith("-asc"))
        elif self._random.random() < self.shuffle:
            jolt = {repo.id: n + self._random.uniform(0, self.shuffle_by + 1) for n, repo in enumerate(rows)}
            rows.sort(key=lambda repo: (repo.lag - repo.stars, jolt[repo.id]))
        del rows[SEARCH_CAP:]
        edges = [
            {"cursor": str(start + n + 1), "node": self._node(repo, [alias, "edges", n, "node"], errors)}
            for n, repo in enumerate(rows[start : start + first])
        ]
        return {"repositoryCount": len(matches), "edges": edges, "pageInfo": {"hasNextPage": start + first < len(rows)}}

    def _node(self, repo: Repo | None, path: list[str | int], errors: list[Json]) -> Json | None:
        self.stats["nodes"] += 1
        if not repo or repo.forbidden:
            errors.append({"type": "FORBIDDEN" if repo else "NOT_FOUND", "path": path, "message": "Not for you"})
            return None
        return {
            "id": repo.node_id,
            "databaseId": repo.id,
            "nameWithOwner": f"{repo.owner}/{repo.name}",
            "stargazerCount": repo.stars,
            "createdAt": iso(repo.created),
            "primaryLanguage": repo.language and {"name": repo.language},
            "isArchived": repo.archived,
            "isFork": False,
            "isPrivate": repo.private,
        }

    def _limit_headers(self) -> dict[str, object]:
        if not self.points:
            return {}
        values = {"limit": self.points, "remaining": self.points - self._used, "reset": self._reset}
        return {f"x-ratelimit-{name}": value for name, value in values.items()}
