"""The HTML report. Every list in it is bounded, so its size does not grow with the target."""

from collections.abc import Sequence
from itertools import pairwise
from urllib.parse import urlsplit

import jinja2

from ghcrawl_dagster.postgres.comparison import Comparison
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.crawls import CrawlStore
from ghcrawl_dagster.postgres.histories import HistoryStore
from ghcrawl_dagster.postgres.rankings import RankingStore
from ghcrawl_dagster.report import charts
from ghcrawl_dagster.report.notices import coverage
from ghcrawl_dagster.report.summary import describe_proof, duration
from ghcrawl_dagster.values.crawls import Crawl
from ghcrawl_dagster.values.growth import Mover

_MOVERS, _LEADERS, _LANGUAGES, _CURVE_CRAWLS = 10, 2_000, 10, 30
_BAND_STARTS = [0, *(step * 10**power for power in range(10) for step in (1, 2, 5))][:-1]


def render_report(database: Database, crawl: Crawl, made_up: bool, notices: Sequence[str]) -> str:
    rankings, previous = RankingStore(database), CrawlStore(database).baseline(crawl)
    comparison = previous and Comparison(database, crawl, previous)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ghcrawl_dagster", "report"), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["n"] = "{:,}".format
    return environment.get_template("page.html.jinja").render(
        crawl=crawl,
        previous=previous,
        made_up=made_up,
        notices=[*notices, *(coverage(crawl, previous) if previous else [])],
        site=None if made_up else f"https://{(urlsplit(crawl.endpoint).hostname or '').removeprefix('api.')}",
        proof=describe_proof(crawl),
        took=duration(crawl.seconds),
        changes=comparison and comparison.changes(),
        gainers=comparison and [(mover, _curve(database, crawl, mover)) for mover in comparison.gainers(_MOVERS)],
        newcomers=comparison and comparison.newcomers(_MOVERS),
        departures=comparison and comparison.departures(_MOVERS),
        gone=comparison and comparison.gone(),
        star_chart=_star_chart(rankings, crawl) if crawl.rows else "",
        language_chart=_language_chart(rankings, crawl) if crawl.rows else "",
        leaders=list(rankings.rows(crawl, _LEADERS)),
    )


def _curve(database: Database, crawl: Crawl, mover: Mover) -> str:
    shown = HistoryStore(database).observations(mover.database_id, crawl.query, crawl.finished_in)[-_CURVE_CRAWLS:]
    return charts.curve([seen.finished_at for seen in shown], [seen.observed_star_count for seen in shown])


def _star_chart(rankings: RankingStore, crawl: Crawl) -> str:
    counts = rankings.star_bands(crawl, _BAND_STARTS)
    bands = [(start, end) for start, end in pairwise(_BAND_STARTS) if min(counts) <= start <= max(counts)]
    return charts.bars({f"{start:,} to {end - 1:,}": counts.get(start, 0) for start, end in reversed(bands)})


def _language_chart(rankings: RankingStore, crawl: Crawl) -> str:
    counts = rankings.languages(crawl)
    none = counts.pop(None, 0)
    named = [(str(language), count) for language, count in counts.items()]
    rest = {"Other": sum(count for _, count in named[_LANGUAGES:]), "None detected": none}
    return charts.bars(dict(named[:_LANGUAGES]) | {label: count for label, count in rest.items() if count})
