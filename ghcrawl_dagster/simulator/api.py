"""Answers GraphQL requests, with GitHub's cap, ties and hourly limit."""

import math
import random
import threading
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from ghcrawl_dagster.clock import Clock, iso
from ghcrawl_dagster.simulator.execution import Json, execute
from ghcrawl_dagster.simulator.objects import Objects
from ghcrawl_dagster.simulator.rest import star_history
from ghcrawl_dagster.simulator.shapes import made
from ghcrawl_dagster.simulator.world import Repo, World
from ghcrawl_dagster.values.pacific_days import pacific_day
from ghcrawl_dagster.values.ranges import SEARCH_CAP

TOKEN = "made-up-token"
REQUEST_S, SEARCH_S, NODE_S = 0.3, 0.13, 0.017  # fitted to published timings of the real API


@dataclass
class Response:
    status: int  # 0 drops the connection
    body: Json | list[Json] | bytes
    headers: dict[str, object] = field(default_factory=dict)
    seconds: float = 0


@dataclass
class Api:
    world: World
    clock: Clock = field(default_factory=Clock)
    points: int | None = 5000  # an hour
    busy_s: float = math.inf  # the response time that a minute may hold
    has_star_history: bool = True
    pace: float = 0  # 1 is GitHub's latency, and 0 none
    shuffle: float = 0.1  # the share of pages that see ties in another order
    shuffle_by: int = 4
    false_empty: float = 0
    intercept: Callable[[Json], Response | None] = lambda _: None  # sees each request's variables, or its path, first
    stats: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self._random, self._turn = random.Random(0), threading.Lock()
        self._used, self._reset = Counter[str](), 0
        self._blocked_until = 0.0
        self._busy: list[tuple[float, float]] = []  # when each recent request began and ends

    def answer(self, request: Json, headers: Mapping[str, str]) -> Response:
        """A GET is a request with a `path`."""
        bucket = "core" if "path" in request else "graphql"
        with self._turn:
            self.stats["requests"] += 1
            if headers.get("authorization") != f"Bearer {TOKEN}":
                return Response(401, {"message": "Bad credentials"}, {"x-ratelimit-remaining": 0})
            if self.clock.now() >= self._reset:
                self._used, self._reset = Counter(), int(self.clock.now()) + 3600
            if self.points and self._used[bucket] >= self.points:
                self.stats["refused"] += 1
                error: Json = {"type": "RATE_LIMITED", "message": "API rate limit exceeded"}
                status, body = (403, error) if bucket == "core" else (200, {"errors": [error]})
                return Response(status, body, self._limit_headers(bucket))
            if response := self._secondary_limit() or self.intercept(request.get("variables", request)):
                return response
            self._used[bucket] += 1
            if bucket == "core":
                return self._get(request["path"])
            return self._execute(request, "x-github-next-global-id" in headers)

    def _get(self, path: str) -> Response:
        self.stats["gets"] += 1
        status, body, has_next = star_history(
            self.world, path * self.has_star_history, pacific_day(self.clock.utcnow())
        )
        link = {"Link": '<the-next-page>; rel="next"'} if has_next else {}
        return Response(status, body, self._limit_headers("core") | link, self.pace * REQUEST_S)

    def _secondary_limit(self) -> Response | None:
        now = self.clock.now()
        if now >= self._blocked_until:
            if sum(max(min(end, now) - max(start, now - 60), 0) for start, end in self._busy) <= self.busy_s:
                return None
            self._blocked_until = now + 60
            self.stats["secondary_limits"] += 1
        return Response(
            403, {"message": "A secondary rate limit"}, {"retry-after": math.ceil(self._blocked_until - now)}
        )

    def _execute(self, request: Json, new_ids: bool) -> Response:
        before, now = self.stats.copy(), self.clock.now()
        self.stats["points"] += 1
        limit = self.points and made(
            "RateLimit",
            limit=self.points,
            cost=1,
            remaining=self.points - self._used["graphql"],
            resetAt=iso(self._reset),
        )
        body = execute(request, Objects(self.world, self.stats, new_ids, self._find).root() | {"rateLimit": limit})
        work = self.stats - before
        seconds = self.pace * (REQUEST_S + work["searches"] * SEARCH_S + work["nodes"] * NODE_S)
        self._busy = [*((start, end) for start, end in self._busy if end > now - 60), (now, now + seconds)]
        self.stats["most_in_flight"] = max(self.stats["most_in_flight"], sum(end > now for _, end in self._busy))
        return Response(200, body, self._limit_headers("graphql"), seconds)

    def _find(self, text: str) -> tuple[int, list[Repo]]:
        matches = [] if self._random.random() < self.false_empty else self.world.search(text)
        rows = [repo for repo in matches[: 2 * SEARCH_CAP] if not repo.phantom] if "sort:" in text else []
        if "sort:stars" not in text:
            rows.sort(key=lambda repo: repo.id, reverse=not text.endswith("-asc"))
        elif self._random.random() < self.shuffle:
            jolt = {repo.id: n + self._random.uniform(0, self.shuffle_by + 1) for n, repo in enumerate(rows)}
            rows.sort(key=lambda repo: (repo.lag - repo.stars, jolt[repo.id]))
        return len(matches), rows[:SEARCH_CAP]

    def _limit_headers(self, bucket: str) -> dict[str, object]:
        if not self.points:
            return {}
        values = {"limit": self.points, "remaining": self.points - self._used[bucket], "reset": self._reset}
        return {f"x-ratelimit-{name}": value for name, value in values.items()}
