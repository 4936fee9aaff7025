"""Estimates in words: one figure if this database has measured its server, and a range if not."""

import math
import re
from collections.abc import Callable, Sequence
from datetime import timedelta

from ghcrawl_dagster.crawl.estimate import ACTIONS_LIMIT_S, Estimate, Pace, paces, with_waits
from ghcrawl_dagster.github.budget import faded
from ghcrawl_dagster.github.details import DetailsById
from ghcrawl_dagster.github.sizing import SAFE_S
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.crawls import CrawlStore
from ghcrawl_dagster.postgres.pauses import learnt_share
from ghcrawl_dagster.values.wording import duration

_DETAILS_S = (0.16, 0.3)  # for one repository, by reports
_ENOUGH_NODES = 1_000  # in a smaller crawl, the fixed cost of each request outweighs the rest


def known_paces(database: Database | None, endpoint: str, concurrency: int) -> tuple[list[Pace], str]:
    """And what they rest on."""
    for crawl in CrawlStore(database).latest(20) if database else []:
        if database and crawl.endpoint == endpoint and crawl.counters.get("nodes.page", 0) >= _ENOUGH_NODES:
            learnt = learnt_share(database)
            share = learnt and faded(learnt[0], database.clock.utcnow() - learnt[1])
            return paces(concurrency, crawl, share), f"by the figures of crawl {crawl.id}"
    return paces(concurrency), "as GitHub's latency and its limit on this token are not known yet"


def roughly(seconds: int) -> str:
    return re.sub(r"\d+\.\d+", lambda number: f"{float(number[0]):.2g}", duration(seconds))


def span_of(values: Sequence[int], show: Callable[[int], str] = "{:,}".format) -> str:
    low, high = show(min(values)), show(max(values))
    return f"about {low}" if low == high else f"{low} to {high}"


def details_forecast(repositories: int, known: Sequence[Pace], token_limit: int | None, fresh_for: timedelta) -> str:
    points = [math.ceil(repositories / min(SAFE_S / each, DetailsById.kind.most)) for each in _DETAILS_S]
    seconds = [
        with_waits(repositories * each / pace.in_flight, cost, token_limit)
        for each, cost, pace in zip(_DETAILS_S, points, (known[0], known[-1]), strict=True)
    ]
    again = f"each is read again after {fresh_for / timedelta(days=1):g} days"
    return f"{span_of(points)} more points and {span_of(seconds, roughly)} for all {repositories:,}; {again}"


def too_long_for_actions(estimates: Sequence[Estimate]) -> str | None:
    seconds = [each.seconds for each in estimates]
    if max(seconds) <= ACTIONS_LIMIT_S:
        return None
    return (
        f"This crawl needs {span_of(seconds, roughly)}, which {'is' if min(seconds) > ACTIONS_LIMIT_S else 'may be'} "
        "more than the six hours of a GitHub Actions job. A run that is cut short is resumed only by one that starts "
        "within GHCRAWL_STALE_HOURS."
    )
