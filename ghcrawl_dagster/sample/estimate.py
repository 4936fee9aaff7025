"""Estimates what a sample will cost, for `ghcrawl plan`."""

import math

from ghcrawl_dagster.github.transport.sizing import TARGET_RESPONSE_S
from ghcrawl_dagster.sample.frame import FEWEST_SLICES
from ghcrawl_dagster.values.costs import Between, Cost

# These are GitHub's times for one search and for one row, by others' reports of fast and of slow days.
_SEARCH_S = Between(0.12, 0.26)
_ROW_S = Between(0.017, 0.045)
# The figures below were measured on the simulator.
_SEARCHES_PER_SLICE = 5
_FEWEST_SEARCHES_PER_DRAW = 2.5
_SEARCHES_PER_DOUBLING = 0.25  # A draw takes so many more each time that the distance between two draws doubles.
_ROWS_PER_DRAW = 13
_REQUEST_FILL = 0.8
_THIN_REQUESTS = 20  # The first and the last rounds of searches do not fill their requests.


def sample_cost(draws: int, population_size: int) -> Cost:
    gap = max(population_size / draws, 1)
    # Where draws lie close together, they share their pages and their counts.
    pages = min(draws, population_size / _ROWS_PER_DRAW**2 + draws * min(gap / 100, 1))
    searches_per_page = _FEWEST_SEARCHES_PER_DRAW + _SEARCHES_PER_DOUBLING * math.log2(gap)
    searches = _SEARCHES_PER_SLICE * FEWEST_SLICES + pages * searches_per_page
    rows = min(draws * _ROWS_PER_DRAW, population_size)
    response_s = _SEARCH_S * searches + _ROW_S * rows
    full_requests = response_s * (1 / (TARGET_RESPONSE_S * _REQUEST_FILL))
    return Cost(points=full_requests + Between(_THIN_REQUESTS, _THIN_REQUESTS), response_s=response_s)
