"""Finds the crawl that a user means by `--as-of` and `--since`."""

import re
from datetime import date, timedelta

from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.postgres.crawl.crawls import CrawlStore
from ghcrawl_dagster.report.exports.export import require_finished
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.values.crawl.crawls import Crawl
from ghcrawl_dagster.values.days import parse_day, start_of_span
from ghcrawl_dagster.values.wording import population

_MAX_SUGGESTED_QUERIES = 3
# A crawl's number has at most seven digits, so that 20260131 is read as a date.
_CRAWL_NUMBER = re.compile(r"#?(?P<number>[0-9]{1,7})")


def crawl_as_of(crawls: CrawlStore, settings: Settings, as_of: str | None, today: date) -> Crawl:
    """The finished crawl that `--as-of` names by its number or by a UTC day. The default is the latest."""
    if as_of is None:
        return _latest_crawl(crawls, settings)
    if match := _CRAWL_NUMBER.fullmatch(as_of.strip()):
        return _crawl_by_number(crawls, settings, int(match["number"]))
    usage = "--as-of takes a date such as 2026-01-31, or a crawl's number from `ghcrawl status`"
    return _crawl_by_day(crawls, settings, _read_day(as_of, today, usage))


def _latest_crawl(crawls: CrawlStore, settings: Settings) -> Crawl:
    query = crawls.population_of(settings.query_text)
    if crawl := crawls.of_day(query):
        return crawl

    suggestions = [f"--query '{other_query}'" for other_query in crawls.populations()]
    if settings.demo:
        hint = "Run `ghcrawl demo` first."
    elif suggestions:
        hint = f"Finished crawls have {' or '.join(suggestions[:_MAX_SUGGESTED_QUERIES])}."
    else:
        hint = "Run `ghcrawl crawl` first, or add --watched for a watch list."
    raise GhcrawlError(f"No crawl of {population(query)} has finished. {hint}")


def _crawl_by_number(crawls: CrawlStore, settings: Settings, number: int) -> Crawl:
    crawl = require_finished(crawls.get(number))
    if settings.query_text and crawls.population_of(settings.query_text) != crawl.query:
        raise GhcrawlError(
            f"--as-of: crawl {crawl.id} is of {population(crawl.query)}, and not of the query that is given. "
            "Give a date, or leave out GHCRAWL_QUERY (--query)."
        )
    return crawl


def _crawl_by_day(crawls: CrawlStore, settings: Settings, day: date) -> Crawl:
    latest = _latest_crawl(crawls, settings)
    # If no crawl finished on that day, the error suggests the last one before it, or else the first one.
    nearest = crawls.of_day(latest.query, day) or crawls.first_like(latest) or latest
    if nearest.day != day:
        if crawls.pruned_days(latest.query, day, day):
            raise GhcrawlError(
                f"--as-of: the crawl of {day} was pruned; crawl {nearest.id}, of {nearest.day}, is kept."
            )
        raise GhcrawlError(f"--as-of: no crawl finished on {day} (UTC); crawl {nearest.id} did on {nearest.day}.")
    return nearest


def baseline(crawls: CrawlStore, crawl: Crawl, since: str | None, today: date) -> Crawl | None:
    """The earlier crawl to compare `crawl` with, or None if there is none.

    With `--since`, it is the last crawl on or before that day, or the first crawl if the history is shorter.
    Without it, it is the crawl of the last earlier day, or else an earlier crawl of the same day.
    """
    if since is None:
        day_before = crawl.day - timedelta(days=1)
        return crawls.baseline(crawl, day_before) or crawls.baseline(crawl)

    first_crawl = crawls.first_like(crawl)
    if not first_crawl:
        since_day(since, crawl.day, today)  # A mistyped span is refused even on the first day.
        return None
    day = first_day_of_period(since, crawl.day, today, "crawl")
    return crawls.baseline(crawl, day) or first_crawl


def one_period_before(crawls: CrawlStore, earlier: Crawl, later: Crawl) -> Crawl | None:
    """The crawl that lies exactly as many days before `earlier` as that lies before `later`, if there is one."""
    day = earlier.day - (later.day - earlier.day)
    crawl = crawls.baseline(earlier, day)
    return crawl if crawl and crawl.day == day and day < earlier.day else None


def first_day_of_period(since: str, last_day: date, today: date, latest: str = "reading") -> date:
    """The day that `--since` names, which must lie before `last_day`. That is the day of the `latest` crawl or sync."""
    first_day = since_day(since, last_day, today)
    if first_day >= last_day:
        raise GhcrawlError(f"--since must lie before the day of the latest {latest}, {last_day}.")
    return first_day


def since_day(since: str, last_day: date, today: date) -> date:
    """The day that `--since` names. A span such as `3mo` counts back from `last_day`, in calendar months and years."""
    usage = "--since takes a span such as 7d, 2w, 3mo or 1y, or a date such as 2026-01-31"
    return start_of_span(since, last_day) or _read_day(since, today, usage)


def _read_day(text: str, today: date, usage: str) -> date:
    """Read a date, `today` or `yesterday`. For any other text, raise an error that starts with `usage`."""
    word = text.strip().lower()
    if word == "today":
        return today
    if word == "yesterday":
        return today - timedelta(days=1)
    try:
        return parse_day(word)
    except ValueError:
        raise GhcrawlError(f"{usage}, not '{one_line(text)}'.") from None
