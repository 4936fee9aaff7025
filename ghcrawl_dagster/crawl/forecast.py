"""Forecasts a crawl: with one figure if this database has measured its server, and with a span if not."""

from collections.abc import Sequence
from dataclasses import dataclass

from ghcrawl_dagster.crawl.estimate import (
    FAST_PAGE_S,
    MOST_PAGES_PER_REQUEST,
    SLOW_PAGE_S,
    THIN_REQUESTS_PER_SLOT,
    Pace,
    estimate,
)
from ghcrawl_dagster.github.transport.budget import DOCUMENTED_SHARE
from ghcrawl_dagster.github.transport.connections import PAGE_SIZE
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.crawl.crawls import CrawlStore
from ghcrawl_dagster.postgres.token_state import learnt_paces
from ghcrawl_dagster.settings.github import GitHubSettings
from ghcrawl_dagster.values.costs import Allowance, Between
from ghcrawl_dagster.values.crawl.crawls import Crawl
from ghcrawl_dagster.values.pace import FIRST_IN_FLIGHT, MOST_IN_FLIGHT

_CRAWLS_SEARCHED = 20
_ENOUGH_NODES = 1_000  # In a smaller crawl, the fixed cost of each request outweighs the rest.


@dataclass(frozen=True)
class KnownPaces:
    paces: Sequence[Pace]
    basis: str  # It completes a sentence about the time.

    def allowance(self, token_limit: int | None) -> Allowance:
        return Allowance(_span([pace.in_flight for pace in self.paces]), token_limit)


@dataclass(frozen=True)
class Forecast:
    ranges: Between
    points: Between
    seconds: Between


def forecast(repositories: int, known: KnownPaces, token_limit: int | None) -> Forecast:
    estimates = [estimate(repositories, pace, token_limit) for pace in known.paces]
    return Forecast(
        ranges=_span([each.ranges for each in estimates]),
        points=_span([each.points for each in estimates]),
        seconds=_span([each.seconds for each in estimates]),
    )


def reported_paces(github: GitHubSettings) -> KnownPaces:
    """The best and the worst that others have reported of GitHub."""
    paces = [Pace(FAST_PAGE_S, github.concurrency or MOST_IN_FLIGHT), Pace(SLOW_PAGE_S, DOCUMENTED_SHARE)]
    return KnownPaces(paces, "as GitHub's latency and its limit on this token are not known yet")


def known_paces(database: Database, github: GitHubSettings) -> KnownPaces:
    """The pace of the last sizeable crawl of this server, or else the reported ones."""
    learnt = learnt_paces(database).get(github.token_kind)
    in_flight: float = github.concurrency or FIRST_IN_FLIGHT
    if learnt:
        in_flight = learnt.expected_in_flight(github.concurrency, database.clock.utcnow())

    for crawl in CrawlStore(database).latest(_CRAWLS_SEARCHED):
        if crawl.endpoint == github.endpoint and crawl.counters.get("nodes.page", 0) >= _ENOUGH_NODES:
            return KnownPaces([_pace_of(crawl, in_flight)], f"by the figures of crawl {crawl.id}")
    if learnt:
        paces = [Pace(FAST_PAGE_S, in_flight), Pace(SLOW_PAGE_S, in_flight)]
        return KnownPaces(paces, "as GitHub's latency for searches is not known yet")
    return reported_paces(github)


def _pace_of(crawl: Crawl, in_flight: float) -> Pace:
    pages = crawl.counters["nodes.page"] / PAGE_SIZE
    requests_without_thin = crawl.counters["requests.page"] - THIN_REQUESTS_PER_SLOT * in_flight
    full_requests = max(requests_without_thin, pages / MOST_PAGES_PER_REQUEST)
    return Pace(crawl.counters["seconds.page"] / pages, in_flight, pages / full_requests)


def _span(values: Sequence[float]) -> Between:
    return Between(min(values), max(values))
