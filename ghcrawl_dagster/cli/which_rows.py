"""Which rows a user means, and what their gains are counted from. `export`, `trending` and `report` share this."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

import click

from ghcrawl_dagster.cli import which_crawl
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.crawl.crawls import CrawlStore
from ghcrawl_dagster.postgres.questions.comparison import Comparison
from ghcrawl_dagster.postgres.questions.selection import Selection, stored_languages
from ghcrawl_dagster.postgres.questions.watched_gains import WatchedGains
from ghcrawl_dagster.postgres.sync.lists import ListStore
from ghcrawl_dagster.query.filters import Condition, languages_meant, read_filter
from ghcrawl_dagster.settings import Settings
from ghcrawl_dagster.values.growth import Period
from ghcrawl_dagster.values.lists import WatchList
from ghcrawl_dagster.values.pacific_days import last_ended_day

_UNJUDGED_PERCENT = 5
_WATCHED_SPAN = "7d"


def wants_a_list(watched: bool, watch: str | None, query: str | None) -> bool:
    if not watched and not watch:
        return False
    if query:
        raise click.UsageError("--query chooses among crawls. To narrow a watch list, use --filter.")
    return True


def chosen(
    database: Database,
    settings: Settings,
    filters: Sequence[str],
    watched: bool,
    as_of: str | None = None,
    *,
    details: bool = False,
    language: str = "",
) -> Selection:
    languages = cache(partial(stored_languages, database))
    wanted = read_filter(" ".join(filters), languages)
    if as_of and (watched or details or wanted.needs_details):
        what = "The watch list is" if watched else "Details are"
        raise GhcrawlError(f"--as-of: {what} kept only as last read, and not for a past crawl. Leave out --as-of.")
    result = _watch_list(database, settings) if watched else which_crawl.as_of(CrawlStore(database), settings, as_of)
    if language.strip():
        only = Condition("language", languages_meant(language, languages(), "--language"))
        text = f"{wanted.text} language:{str(only.values[0]).lower()}".strip()
        wanted = replace(wanted, text=text, conditions=[*wanted.conditions, only])

    selection = Selection(database, result, wanted)
    command = "`ghcrawl sync`" if watched else "`ghcrawl crawl --details`"
    if wanted.needs_details and selection.unjudged > selection.candidates * _UNJUDGED_PERCENT / 100:
        raise GhcrawlError(
            f"--filter needs details, and those of {selection.unjudged:,} of {selection.candidates:,} rows were not "
            f"read or are too old. Run {command}."
        )
    if details and selection.without_details == selection.unfiltered_size > 0:
        raise GhcrawlError(f"That needs details, and these repositories' were not read or are too old. Run {command}.")
    return selection


def _watch_list(database: Database, settings: Settings) -> WatchList:
    watch_list = ListStore(database).meant(settings)
    if not watch_list or not watch_list.size:
        raise GhcrawlError("--watched: no repository is watched. Write names in watchlist.txt, and run `ghcrawl sync`.")
    return watch_list


def comparison(selection: Selection, since: str | None) -> Comparison | None:
    """None if there is no crawl to compare with."""
    earlier = selection.crawl and which_crawl.baseline(CrawlStore(selection.database), selection.crawl, since)
    return Comparison(selection, earlier) if earlier else None


def watched_gains(selection: Selection, since: str | None, strict: bool = True) -> WatchedGains:
    """A week unless told. If not `strict`, also in place of a period that has no day."""
    assert selection.watch_list, "a crawl's gains are a comparison"
    until = selection.watch_list.day
    since = since or _WATCHED_SPAN
    if which_crawl.since_day(since, until) >= until:
        if strict:
            raise GhcrawlError(f"--since must lie before the day of the latest sync, {until}.")
        since = _WATCHED_SPAN
    past_until = last_ended_day(selection.watch_list.synced_at)
    observed = Period(which_crawl.since_day(since, until), until)
    past = Period(which_crawl.since_day(since, past_until), past_until)
    return WatchedGains(selection, observed, past)
