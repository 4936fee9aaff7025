"""What a crawl will take, from a few counts."""

import math
from dataclasses import dataclass

from ghcrawl_dagster.crawl import spans
from ghcrawl_dagster.crawl.counting import count_parts, count_top
from ghcrawl_dagster.crawl.planner import FILL, leading
from ghcrawl_dagster.github.budget import DOCUMENTED_SHARE
from ghcrawl_dagster.github.connections import PAGE_SIZE
from ghcrawl_dagster.github.repositories import Search
from ghcrawl_dagster.github.sizing import SAFE_S
from ghcrawl_dagster.github.steps import Steps
from ghcrawl_dagster.query import Query
from ghcrawl_dagster.values.crawls import Crawl
from ghcrawl_dagster.values.ranges import Range

ACTIONS_LIMIT_S = 6 * 3600
_FAST_PAGE_S, _SLOW_PAGE_S = 2.0, 5.0  # a hundred repositories, by reports of 2025 and of 2026
_PACKING = 0.95  # what is left of a request's room after packing and repair
_COUNTS_PER_RANGE, _COUNTS_PER_REQUEST, _COUNT_S = 1.5, 18, 0.15
_THIN_REQUESTS = 4  # for each slot: a range yields one page at a time, so the last few cannot fill their requests
_PLANNING_REQUESTS = 8  # the first rounds and the recount, which do not fill their requests


@dataclass(frozen=True)
class Pace:
    page_s: float
    in_flight: float
    most_pages: float = Search.kind.most / PAGE_SIZE * _PACKING  # in a request


@dataclass(frozen=True)
class Estimate:
    ranges: int
    points: int
    seconds: int


def paces(concurrency: int, last: Crawl | None = None, learnt_share: float | None = None) -> list[Pace]:
    """The last crawl's own, or else the best and the worst that are reported."""
    if last and (nodes := last.counters.get("nodes.page", 0)):
        pages, in_flight = nodes / PAGE_SIZE, min(concurrency, learnt_share or concurrency)
        full_requests = max(last.counters["requests.page"] - _THIN_REQUESTS * in_flight, pages / Pace.most_pages)
        return [Pace(last.counters["seconds.page"] / pages, in_flight, pages / full_requests)]
    return [Pace(_FAST_PAGE_S, concurrency), Pace(_SLOW_PAGE_S, DOCUMENTED_SHARE)]


def estimate(repositories: int, pace: Pace, token_limit: int | None) -> Estimate:
    ranges, pages = math.ceil(repositories / FILL * 1.05), repositories / PAGE_SIZE
    pages_per_request = min(SAFE_S / max(pace.page_s, 1e-3) * _PACKING, pace.most_pages)
    thin = min(max(pages - pages / pages_per_request, 0), _THIN_REQUESTS * pace.in_flight)
    counts = ranges * _COUNTS_PER_RANGE
    points = math.ceil(pages / pages_per_request + thin + counts / _COUNTS_PER_REQUEST + _PLANNING_REQUESTS)
    busy_s = (pages + counts * _COUNT_S / _FAST_PAGE_S) * pace.page_s
    seconds = max(busy_s / pace.in_flight, min(pages, FILL / PAGE_SIZE) * pace.page_s) + _PLANNING_REQUESTS
    return Estimate(ranges, points, with_waits(seconds, points, token_limit))


def with_waits(seconds: float, points: int, token_limit: int | None) -> int:
    if token_limit and points:
        hours_spent, last_hour = divmod(points, token_limit)
        seconds = max(seconds, hours_spent * 3600 + seconds * last_hour / points)
    return round(seconds)


def survey(query: Query, target: int, now: int) -> Steps[tuple[Range, int | None]]:
    """The top of the population that holds `target`, or all of it, and the lowest star count among those."""
    top = part = yield from count_top(query, query.span, target)
    need = min(target, part.count)
    while need and part.span.min_stars < part.span.max_stars:
        parts: list[Range]
        _, parts = yield from count_parts(query, part, spans.cut(part.span, 18, now))
        filled = [(candidate, left) for candidate, left in leading(parts, need).items() if candidate.count]
        if not filled:
            break
        part, need = filled[-1]
    return top, part.span.min_stars if top.count else None
