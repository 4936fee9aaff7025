"""Answers requests as GitHub does, with its rate limits, its latency and the faults of its search."""

import math
import random
import threading
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from ghcrawl_dagster.clock import Clock, iso
from ghcrawl_dagster.simulator.execution import Json, execute
from ghcrawl_dagster.simulator.objects import Objects
from ghcrawl_dagster.simulator.rest import NOT_FOUND, rest_page
from ghcrawl_dagster.simulator.shapes import graphql_object
from ghcrawl_dagster.simulator.world import Repo, World
from ghcrawl_dagster.values.crawl.ranges import SEARCH_CAP
from ghcrawl_dagster.values.stars.pacific_days import pacific_day

TOKEN = "made-up-token"

# A response takes this long for the request, for each search in it, and for each repository that it returns.
# The three numbers are fitted to published timings of the real API.
REQUEST_S = 0.3
SEARCH_S = 0.13
NODE_S = 0.017

_MINUTE_S = 60
_HOUR_S = 3_600
# GitHub counts REST and GraphQL requests against separate hourly limits, and has these names for the two.
_REST = "core"
_GRAPHQL = "graphql"
_RATE_LIMIT_PATH = "/rate_limit"


@dataclass
class Response:
    status: int  # With a status of 0, the server closes the connection without an answer.
    body: Json | list[Json] | bytes
    headers: dict[str, object] = field(default_factory=dict)
    seconds: float = 0  # The server delays the response until this much time has passed.


@dataclass
class Api:
    """GitHub's API over a `World`. A test may change any of these fields between two requests."""

    world: World
    clock: Clock = field(default_factory=Clock)
    # The primary rate limit allows this many requests an hour, as each costs one point. None turns the limit off.
    points: int | None = 5000
    # The secondary rate limit allows this many seconds of response time in any minute.
    busy_s: float = math.inf
    # If this is off, the REST endpoint for past stars answers 404.
    has_star_history: bool = True
    # All response times are multiplied by this. So 1 gives GitHub's latency, and 0 gives none.
    pace: float = 0
    # This share of search pages has repositories with equal stars in a different order.
    shuffle: float = 0.1
    # On such a page, a repository moves by at most this many places.
    shuffle_by: int = 4
    # This share of searches wrongly finds nothing.
    false_empty: float = 0
    # A search that matches more repositories than this reports too low a count.
    partial_above: float = math.inf
    # This hook gets a GraphQL request's variables, or a REST request's {"path": ...}, if no limit refuses the request.
    # If it returns a response, that is sent in place of the real one.
    intercept: Callable[[Json], Response | None] = lambda _: None
    # This counts the requests and the work that they caused, for tests and benchmarks to read.
    stats: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self._random = random.Random(0)
        self._lock = threading.Lock()
        self._points_used: Counter[str] = Counter()  # The keys are _REST and _GRAPHQL.
        self._points_reset_at = 0
        self._blocked_until = 0.0
        self._recent_requests: list[tuple[float, float]] = []  # Each pair is a GraphQL request's start and end time.

    def answer(self, request: Json, headers: Mapping[str, str]) -> Response:
        """Answers a GraphQL request, or a REST request that is given as {"path": ...}. Header names are lower case."""
        resource = _REST if "path" in request else _GRAPHQL
        with self._lock:
            self.stats["requests"] += 1
            if headers.get("authorization") != f"Bearer {TOKEN}":
                return Response(401, {"message": "Bad credentials"}, {"x-ratelimit-remaining": 0})
            if refusal := self._primary_limit_refusal(resource):
                return refusal
            if refusal := self._secondary_limit_refusal():
                return refusal
            if replacement := self.intercept(request.get("variables", request)):
                return replacement

            self._points_used[resource] += 1
            if resource == _REST:
                return self._answer_rest(request["path"])
            new_ids = "x-github-next-global-id" in headers
            return self._execute(request, new_ids)

    def _primary_limit_refusal(self, resource: str) -> Response | None:
        """Returns GitHub's refusal if this hour's points are used up. When the hour is over, it starts the next."""
        if self.clock.now() >= self._points_reset_at:
            self._points_used = Counter()
            self._points_reset_at = int(self.clock.now()) + _HOUR_S
        if not self.points or self._points_used[resource] < self.points:
            return None

        self.stats["refused"] += 1
        error: Json = {"type": "RATE_LIMITED", "message": "API rate limit exceeded"}
        if resource == _REST:
            return Response(403, error, self._rate_limit_headers(resource))
        return Response(200, {"errors": [error]}, self._rate_limit_headers(resource))

    def _secondary_limit_refusal(self) -> Response | None:
        """Returns GitHub's refusal if the server was too busy. From then on, it refuses all requests for a minute."""
        now = self.clock.now()
        if now >= self._blocked_until:
            if self._busy_seconds_in_last_minute(now) <= self.busy_s:
                return None
            self._blocked_until = now + _MINUTE_S
            self.stats["secondary_limits"] += 1
        retry_after_s = math.ceil(self._blocked_until - now)
        return Response(403, {"message": "A secondary rate limit"}, {"retry-after": retry_after_s})

    def _busy_seconds_in_last_minute(self, now: float) -> float:
        """Adds up the part of each request's response time that falls into the minute before `now`."""
        minute_start = now - _MINUTE_S
        busy_s = 0.0
        for start, end in self._recent_requests:
            overlap_s = min(end, now) - max(start, minute_start)
            busy_s += max(overlap_s, 0)
        return busy_s

    def _answer_rest(self, path: str) -> Response:
        if path == _RATE_LIMIT_PATH:
            # A server with no limits does not have this endpoint. The crawler reads only the headers.
            return Response(200 if self.points else 404, {}, self._rate_limit_headers(_REST))
        self.stats["gets"] += 1
        today = pacific_day(self.clock.utcnow())
        lacks_endpoint = "/stargazers/" in path and not self.has_star_history
        page = NOT_FOUND if lacks_endpoint else rest_page(self.world, path, today)
        headers = self._rate_limit_headers(_REST)
        if page.last_page:
            # The crawler never follows these links, so they need no real URLs.
            headers["Link"] = f'<the-next-page>; rel="next", <?per_page=1&page={page.last_page}>; rel="last"'
        return Response(page.status, page.body, headers, seconds=self.pace * REQUEST_S)

    def _execute(self, request: Json, new_ids: bool) -> Response:
        """Runs a GraphQL query. Its response time depends on the searches and repositories that it took."""
        stats_before = self.stats.copy()
        now = self.clock.now()
        self.stats["points"] += 1
        root = Objects(self.world, self.stats, new_ids, self._search).root()
        root["rateLimit"] = self._rate_limit_object()
        body = execute(request, root)

        work = self.stats - stats_before
        seconds = self.pace * (REQUEST_S + work["searches"] * SEARCH_S + work["nodes"] * NODE_S)
        self._record_request(now, seconds)
        return Response(200, body, self._rate_limit_headers(_GRAPHQL), seconds)

    def _record_request(self, now: float, seconds: float) -> None:
        """Adds a request to the recent ones, and forgets those that ended more than a minute ago."""
        self._recent_requests = [(start, end) for start, end in self._recent_requests if end > now - _MINUTE_S]
        self._recent_requests.append((now, now + seconds))
        in_flight = len([end for _, end in self._recent_requests if end > now])
        self.stats["most_in_flight"] = max(self.stats["most_in_flight"], in_flight)

    def _search(self, text: str) -> tuple[int, list[Repo]]:
        """Returns a search's count of matches, and the repositories that paging through it can reach."""
        is_falsely_empty = self._random.random() < self.false_empty
        matches = [] if is_falsely_empty else self.world.search(text)

        # A search without a sort order is only asked for its count, so it gets no rows.
        rows = []
        if "sort:" in text:
            # More than the cap is taken, so that a repository beyond it can move up when the order changes below.
            rows = [repo for repo in matches[: 2 * SEARCH_CAP] if not repo.phantom]

        if "sort:stars" in text:
            if self._random.random() < self.shuffle:
                self._shuffle_ties(rows)
        else:
            # For any other sort order, such as by update, the order of the ids stands in.
            is_ascending = text.endswith("-asc")
            rows.sort(key=lambda repo: repo.id, reverse=not is_ascending)

        count = len(matches)
        if count > self.partial_above:
            count = int(count * self._random.uniform(0.3, 0.99))
        return count, rows[:SEARCH_CAP]

    def _shuffle_ties(self, rows: list[Repo]) -> None:
        """Reorders the repositories that have equal stars, by adding a random offset to the position of each."""
        new_positions = {}
        for position, repo in enumerate(rows):
            new_positions[repo.id] = position + self._random.uniform(0, self.shuffle_by + 1)
        rows.sort(key=lambda repo: (-repo.indexed_stars, new_positions[repo.id]))

    def _rate_limit_object(self) -> Json | None:
        if not self.points:
            return None
        return graphql_object(
            "RateLimit",
            limit=self.points,
            cost=1,
            remaining=self.points - self._points_used[_GRAPHQL],
            resetAt=iso(self._points_reset_at),
        )

    def _rate_limit_headers(self, resource: str) -> dict[str, object]:
        if not self.points:
            return {}
        return {
            "x-ratelimit-limit": self.points,
            "x-ratelimit-remaining": self.points - self._points_used[resource],
            "x-ratelimit-reset": self._points_reset_at,
        }
