"""Finds the size of a population and the lowest star count of its top N from a few counts, for `ghcrawl plan`."""

from dataclasses import dataclass

from ghcrawl_dagster.crawl.planner import ranges_needed
from ghcrawl_dagster.github.transport.steps import Steps
from ghcrawl_dagster.query.model import Query
from ghcrawl_dagster.search import spans
from ghcrawl_dagster.search.counting import count_parts, count_top
from ghcrawl_dagster.values.crawl.ranges import Range

_PARTS_PER_ROUND = 18  # So many counts fit into one request.


@dataclass(frozen=True)
class Survey:
    top: Range  # This is the top of the population that holds the target, or all of it.
    lowest_stars: int | None  # It is None for an empty population.


def survey(query: Query, target: int, now: int) -> Steps[Survey]:
    """Narrows down the range that holds rank N, until that range has a single star count."""
    top = yield from count_top(query, query.span, target)
    last_range = top
    needed = min(target, top.count)
    while needed and last_range.span.min_stars < last_range.span.max_stars:
        _, parts = yield from count_parts(query, last_range, spans.cut(last_range.span, _PARTS_PER_ROUND, now))
        needed_from = [(part, count) for part, count in ranges_needed(parts, needed).items() if part.count]
        if not needed_from:
            break
        last_range, needed = needed_from[-1]
    return Survey(top, last_range.span.min_stars if top.count else None)
