"""Estimates the points and the time of a crawl from the number of repositories and the pace of the server."""

import math
from dataclasses import dataclass

from ghcrawl_dagster.crawl.planner import TARGET_RANGE_SIZE
from ghcrawl_dagster.github.objects.repositories import Search
from ghcrawl_dagster.github.transport.connections import PAGE_SIZE
from ghcrawl_dagster.github.transport.sizing import TARGET_RESPONSE_S
from ghcrawl_dagster.values.costs import with_waits

# The seconds for a page of 100 repositories, by reports of 2025 and of 2026.
FAST_PAGE_S = 2.0
SLOW_PAGE_S = 5.0
_COUNT_S = 0.15  # This is the time of one count on a server whose pages are fast.
_COUNTS_PER_RANGE = 1.5
_COUNTS_PER_REQUEST = 18
_SPARE_RANGES = 1.05  # Not every range is full.
_PACKING = 0.95  # Packing and repairs leave this share of a request's capacity for new pages.
# A range yields one page at a time, so the last few requests of each slot cannot be filled.
THIN_REQUESTS_PER_SLOT = 4
# The first rounds of planning and the recount do not fill their requests. Each takes a point and about a second.
_PLANNING_REQUESTS = 8
MOST_PAGES_PER_REQUEST = Search.kind.max_capacity / PAGE_SIZE * _PACKING


@dataclass(frozen=True)
class Pace:
    page_s: float
    in_flight: float
    most_pages_per_request: float = MOST_PAGES_PER_REQUEST


@dataclass(frozen=True)
class Estimate:
    ranges: int
    points: int
    seconds: int


def estimate(repositories: int, pace: Pace, token_limit: int | None) -> Estimate:
    ranges = math.ceil(repositories / TARGET_RANGE_SIZE * _SPARE_RANGES)
    pages = repositories / PAGE_SIZE
    counts = ranges * _COUNTS_PER_RANGE

    pages_within_timeout = TARGET_RESPONSE_S / max(pace.page_s, 1e-3) * _PACKING
    full_requests = pages / min(pages_within_timeout, pace.most_pages_per_request)
    thin_requests = min(max(pages - full_requests, 0), THIN_REQUESTS_PER_SLOT * pace.in_flight)
    points = math.ceil(full_requests + thin_requests + counts / _COUNTS_PER_REQUEST + _PLANNING_REQUESTS)

    response_s = (pages + counts * _COUNT_S / FAST_PAGE_S) * pace.page_s
    # The pages of one range are read one after another, however many slots there are.
    one_range_s = min(pages, TARGET_RANGE_SIZE / PAGE_SIZE) * pace.page_s
    seconds = max(response_s / pace.in_flight, one_range_s) + _PLANNING_REQUESTS
    return Estimate(ranges, points, with_waits(seconds, points, token_limit))
