"""Which rows a user means, and what their gains are counted from. `export`, `trending` and `report` share this."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, timedelta
from functools import cache, partial

from ghcrawl_dagster.cli import which_crawl
from ghcrawl_dagster.cli.common import clock, say
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.comparison import Comparison
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.crawls import CrawlStore
from ghcrawl_dagster.postgres.selection import Selection, stored_languages
from ghcrawl_dagster.postgres.watched_gains import WatchedGains
from ghcrawl_dagster.query.filters import Condition, languages_meant, read_filter
from ghcrawl_dagster.report.notices import notices, stale_list, unjudged
from ghcrawl_dagster.settings import Settings


def chosen(
    database: Database,
    settings: Settings,
    filters: Sequence[str],
    watched: bool,
    as_of: str | None = None,
    *,
    details: bool = False,
    language: str = "",
) -> tuple[Selection, list[str]]:
    """With what is to be known about them, which is also said."""
    languages, crawls = cache(partial(stored_languages, database)), CrawlStore(database)
    wanted = read_filter(" ".join(filters), languages)
    details = details or wanted.needs_details
    if as_of and (watched or details):
        what = "The watch list is" if watched else "Details are"
        raise GhcrawlError(f"--as-of: {what} kept only as last read, and not for a past crawl. Leave out --as-of.")
    crawl = None if watched else which_crawl.as_of(crawls, settings, as_of)
    if language.strip():
        only = Condition("language", languages_meant(language, languages(), "--language"))
        wanted = replace(wanted, conditions=[*wanted.conditions, only])
    selection = Selection(database, crawl, wanted)
    if watched and not selection.unfiltered_size:
        raise GhcrawlError("--watched: no repository is watched. Write names in watchlist.txt, and run `ghcrawl sync`.")
    if details and not selection.has_details():
        command = "sync" if watched else "crawl --details"
        raise GhcrawlError(f"That needs details, and none were read for these repositories. Run `ghcrawl {command}`.")
    now = clock().utcnow()
    found = [] if as_of else notices(crawls, crawl, now) if crawl else stale_list(selection, now)
    if found := found + unjudged(selection):
        say(" ".join(found))
    return selection, found


def comparison(selection: Selection, since: str | None) -> Comparison | None:
    """None if there is no crawl to compare with."""
    earlier = selection.crawl and which_crawl.baseline(CrawlStore(selection.database), selection.crawl, since)
    return Comparison(selection, earlier) if earlier else None


def watched_gains(selection: Selection, since: str | None, strict: bool = True) -> WatchedGains:
    """A week unless told: the last day of past stars is never whole. If not `strict`, also in place of no days."""
    until = (selection.synced_at or clock().utcnow()).astimezone(UTC).date()
    first = which_crawl.since_day(since, until) if since else None
    if strict and first and first >= until:
        raise GhcrawlError(f"--since must lie before the day of the latest sync, {until}.")
    return WatchedGains(selection, first if first and first < until else until - timedelta(days=7), until)
