"""Estimates in words: one figure if this database has measured its server, and a range if not."""

from collections.abc import Callable, Sequence

from ghcrawl_dagster.crawl.estimate import ACTIONS_LIMIT_S, Estimate, Pace, paces
from ghcrawl_dagster.github.budget import faded
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.crawls import CrawlStore
from ghcrawl_dagster.postgres.pauses import learnt_share
from ghcrawl_dagster.report.summary import duration

_ENOUGH_NODES = 1_000  # in a smaller crawl, the fixed cost of each request outweighs the rest


def known_paces(database: Database | None, endpoint: str, concurrency: int) -> tuple[list[Pace], str]:
    """And what they rest on."""
    for crawl in CrawlStore(database).latest(20) if database else []:
        if database and crawl.endpoint == endpoint and crawl.counters.get("nodes.page", 0) >= _ENOUGH_NODES:
            learnt = learnt_share(database)
            share = learnt and faded(learnt[0], database.clock.utcnow() - learnt[1])
            return paces(concurrency, crawl, share), f"by the figures of crawl {crawl.id}"
    return paces(concurrency), "as GitHub's latency and its limit on this token are not known yet"


def span_of(values: Sequence[int], show: Callable[[int], str] = "{:,}".format) -> str:
    low, high = show(min(values)), show(max(values))
    return f"about {low}" if low == high else f"{low} to {high}"


def too_long_for_actions(estimates: Sequence[Estimate]) -> str | None:
    seconds = [each.seconds for each in estimates]
    if max(seconds) <= ACTIONS_LIMIT_S:
        return None
    return (
        f"This crawl needs {span_of(seconds, duration)}, which {'is' if min(seconds) > ACTIONS_LIMIT_S else 'may be'} "
        "more than the six hours of a GitHub Actions job. A run that is cut short is resumed only by one that starts "
        "within GHCRAWL_STALE_HOURS."
    )
