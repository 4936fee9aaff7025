"""What a crawl will take, from a few counts."""

import math
from dataclasses import dataclass

from ghcrawl_dagster.crawl import spans
from ghcrawl_dagster.crawl.counting import count_parts, count_top
from ghcrawl_dagster.crawl.planner import FILL, leading
from ghcrawl_dagster.github.connections import PAGE_SIZE
from ghcrawl_dagster.github.steps import Steps
from ghcrawl_dagster.query import Query
from ghcrawl_dagster.values.ranges import Range

ACTIONS_LIMIT_S = 6 * 3600
_PAGE_S = 2.13  # the published mean for a page of 100 repositories
_NODES_PER_REQUEST = 280  # three pages, less what packing and repair lose
_COUNTS_PER_RANGE, _COUNTS_PER_REQUEST = 1.5, 18
_PLANNING_REQUESTS = 10  # the first rounds and the recount, which do not fill their requests


@dataclass(frozen=True)
class Estimate:
    ranges: int
    points: int
    seconds: int


def estimate(repositories: int, concurrency: int, token_limit: int | None) -> Estimate:
    ranges = math.ceil(repositories / FILL * 1.05)
    pages = repositories / PAGE_SIZE
    # A range yields one page at a time, so the last few ranges cannot fill their requests.
    thin = min(pages * (1 - PAGE_SIZE / _NODES_PER_REQUEST), 4 * concurrency)
    counts = ranges * _COUNTS_PER_RANGE / _COUNTS_PER_REQUEST
    points = math.ceil(repositories / _NODES_PER_REQUEST + thin + counts + _PLANNING_REQUESTS)
    seconds = max(pages / concurrency, min(pages, FILL / PAGE_SIZE)) * _PAGE_S + _PLANNING_REQUESTS
    if token_limit:
        hours_spent, last_hour = divmod(points, token_limit)
        seconds = max(seconds, hours_spent * 3600 + seconds * last_hour / points)
    return Estimate(ranges, points, round(seconds))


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
