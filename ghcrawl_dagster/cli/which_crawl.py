"""Which crawl a user means."""

import re
from datetime import date, timedelta

from ghcrawl_dagster.cli.common import clock
from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.postgres.crawl.crawls import CrawlStore
from ghcrawl_dagster.report.export import require_finished
from ghcrawl_dagster.settings import Settings
from ghcrawl_dagster.values.crawls import Crawl
from ghcrawl_dagster.values.days import months_before, parse_day
from ghcrawl_dagster.values.wording import population


def latest(crawls: CrawlStore, settings: Settings) -> Crawl:
    query = crawls.population_of(settings.query_text)
    if crawl := crawls.of_day(query):
        return crawl
    others = [f"--query '{other}'" for other in crawls.populations()]
    hint = f"Finished crawls have {' or '.join(others[:3])}." if others else "Run `ghcrawl crawl` first."
    if settings.demo:
        hint = "Run `ghcrawl demo` first."
    raise GhcrawlError(f"No crawl of {population(query)} has finished. {hint}")


def as_of(crawls: CrawlStore, settings: Settings, text: str | None) -> Crawl:
    """A crawl's number, or the crawl that stands for a UTC day."""
    if text is None:
        return latest(crawls, settings)
    if number := re.fullmatch(r"#?([0-9]{1,7})", text.strip()):
        crawl = require_finished(crawls.get(int(number[1])))
        if settings.query_text and crawls.population_of(settings.query_text) != crawl.query:
            raise GhcrawlError(
                f"--as-of: crawl {crawl.id} is of {population(crawl.query)}, and not of the query that is given. "
                "Give a date, or leave out GHCRAWL_QUERY (--query)."
            )
        return crawl
    day = _date(text, "--as-of takes a date such as 2026-01-31, or a crawl's number from `ghcrawl status`")
    last = latest(crawls, settings)
    nearest = crawls.of_day(last.query, day) or crawls.first_like(last) or last
    if nearest.day != day:
        raise GhcrawlError(f"--as-of: no crawl finished on {day} (UTC); crawl {nearest.id} did on {nearest.day}.")
    return nearest


def baseline(crawls: CrawlStore, now: Crawl, since: str | None) -> Crawl | None:
    """What to compare `now` with: a crawl up to that day or, if the history is shorter, its first.

    The default is the last earlier day or, if there is none, the crawl before.
    """
    if since is None:
        return crawls.baseline(now, now.day - timedelta(days=1)) or crawls.baseline(now)
    day = since_day(since, now.day)
    if (first := crawls.first_like(now)) and day >= now.day:
        raise GhcrawlError(f"--since must lie before the day of the latest crawl, {now.day}.")
    return crawls.baseline(now, day) or first


def since_day(since: str, last: date) -> date:
    """A date, or a span back from `last`. Months and years are the calendar's."""
    span = re.fullmatch(
        r"([0-9]{1,4}) ?(d|days?|w|wks?|weeks?|m|mos?|months?|y|yrs?|years?)( ago)?", since.strip().lower()
    )
    if not span:
        return _date(since, "--since takes a span such as 7d, 2w, 3mo or 1y, or a date such as 2026-01-31")
    count, unit = int(span[1]), span[2][0]
    if unit in "dw":
        return last - timedelta(days=count * (7 if unit == "w" else 1))
    return months_before(last, count * 12 if unit == "y" else count)


def _date(text: str, usage: str) -> date:
    word = text.strip().lower()
    if word in ("today", "yesterday"):
        return clock().utcnow().date() - timedelta(days=word == "yesterday")
    try:
        return parse_day(word)
    except ValueError:
        raise GhcrawlError(f"{usage}, not '{one_line(text)}'.") from None
