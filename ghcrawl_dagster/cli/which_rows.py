"""Selects the rows that a user asks for, and the period of their gains. `export`, `trending` and `report` use this."""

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
from ghcrawl_dagster.query.filters import Condition, Filter, matching_languages, read_filter
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.values.growth import Period
from ghcrawl_dagster.values.lists import WatchList
from ghcrawl_dagster.values.pacific_days import last_ended_day

# A filter on details is refused if a larger share of the rows has no current details.
_MAX_PERCENT_WITHOUT_DETAILS = 5
_DEFAULT_WATCHED_SPAN = "7d"


def wants_watch_list(watched: bool, watch: str | None, query: str | None) -> bool:
    """Whether `--watched` or `--watch` asks for a watch list instead of a crawl. Neither goes with `--query`."""
    if not watched and not watch:
        return False
    if query:
        raise click.UsageError("--query chooses among crawls. To narrow a watch list, use --filter.")
    return True


def select_rows(
    database: Database,
    settings: Settings,
    filters: Sequence[str],
    watched: bool,
    as_of: str | None = None,
    *,
    details: bool = False,
    language: str = "",
) -> Selection:
    """The rows of a crawl or of the watch list that match `--filter` and `--language`."""
    # The languages are queried only if a filter names one, and then only once.
    load_languages = cache(partial(stored_languages, database))
    row_filter = read_filter(" ".join(filters), load_languages)
    if as_of and watched:
        raise GhcrawlError("--as-of: The watch list is kept only as last read, and not for a past day. Leave it out.")

    crawl_or_list = (
        _watch_list(database, settings) if watched else which_crawl.crawl_as_of(CrawlStore(database), settings, as_of)
    )
    if language.strip():
        row_filter = _with_language(row_filter, language, load_languages())

    selection = Selection(database, crawl_or_list, row_filter, is_past=bool(as_of))
    _require_enough_details(selection, details)
    return selection


def _watch_list(database: Database, settings: Settings) -> WatchList:
    watch_list = ListStore(database).selected(settings)
    if not watch_list or not watch_list.size:
        raise GhcrawlError("--watched: no repository is watched. Write names in watchlist.txt, and run `ghcrawl sync`.")
    return watch_list


def _with_language(row_filter: Filter, language: str, known_languages: list[str]) -> Filter:
    """The filter with `--language` added as its last condition."""
    condition = Condition("language", matching_languages(language, known_languages, "--language"))
    language_name = str(condition.values[0]).lower()
    text = f"{row_filter.text} language:{language_name}".strip()
    return replace(row_filter, text=text, conditions=[*row_filter.conditions, condition])


def _require_enough_details(selection: Selection, exports_details: bool) -> None:
    """Refuse a filter on details if too many rows lack them, and refuse `--details` if every row lacks them."""
    command = "`ghcrawl sync`" if selection.watch_list else "`ghcrawl crawl --details`"
    if selection.filter.needs_details:
        tolerated_rows = selection.candidates * _MAX_PERCENT_WITHOUT_DETAILS / 100
        if selection.unjudged > tolerated_rows:
            raise GhcrawlError(
                f"--filter needs details, and those of {selection.unjudged:,} of {selection.candidates:,} rows were "
                f"not read or are too old. Run {command}."
            )
    has_rows = selection.unfiltered_size > 0
    if exports_details and has_rows and selection.without_details == selection.unfiltered_size:
        raise GhcrawlError(f"That needs details, and these repositories' were not read or are too old. Run {command}.")


def comparison(selection: Selection, since: str | None) -> Comparison | None:
    """Compare the selected crawl with an earlier one. Returns None for a watch list, or if there is no earlier one."""
    if not selection.crawl:
        return None
    earlier = which_crawl.baseline(CrawlStore(selection.database), selection.crawl, since)
    return Comparison(selection, earlier) if earlier else None


def watched_gains(selection: Selection, since: str | None, strict: bool = True) -> WatchedGains:
    """The gains of a watch list from `since` to its last sync. The default period is a week.

    A `since` on or after the day of that sync is an error if `strict`. Otherwise the default period is used.
    """
    assert selection.watch_list, "the gains of a crawl come from comparison()"
    sync_day = selection.watch_list.day
    since = since or _DEFAULT_WATCHED_SPAN
    if which_crawl.since_day(since, sync_day) >= sync_day:
        if strict:
            raise GhcrawlError(f"--since must lie before the day of the latest sync, {sync_day}.")
        since = _DEFAULT_WATCHED_SPAN

    observed_period = Period(which_crawl.since_day(since, sync_day), sync_day)
    # Past stars are counted by US Pacific days, so their period ends with the last such day that had ended.
    last_pacific_day = last_ended_day(selection.watch_list.synced_at)
    past_stars_period = Period(which_crawl.since_day(since, last_pacific_day), last_pacific_day)
    return WatchedGains(selection, observed_period, past_stars_period)
