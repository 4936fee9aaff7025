"""Selects the rows that a user asks for, and the period of their gains."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC
from functools import cache, partial

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.crawl.crawls import CrawlStore
from ghcrawl_dagster.postgres.questions.comparison import Comparison
from ghcrawl_dagster.postgres.questions.metric_gains import MetricGains
from ghcrawl_dagster.postgres.questions.selection import Selection, read_time, stored_languages
from ghcrawl_dagster.postgres.questions.watched_gains import WatchedGains
from ghcrawl_dagster.postgres.sync.lists import ListStore
from ghcrawl_dagster.query.filters import Condition, Filter, Vocabulary, matching_languages, read_filter
from ghcrawl_dagster.query.own_terms import GROUP_KEY
from ghcrawl_dagster.report.choice import which_crawl
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.values.crawl.crawls import Crawl
from ghcrawl_dagster.values.lists import WatchList, describe_list
from ghcrawl_dagster.values.metrics import PART_BY_METRIC
from ghcrawl_dagster.values.readings import DETAILS, command_that_reads
from ghcrawl_dagster.values.stars.growth import Period
from ghcrawl_dagster.values.stars.pacific_days import last_ended_day

# A filter is refused if a larger share of the rows lacks a current reading of a part that it needs.
_MAX_PERCENT_UNREAD = 5
_DEFAULT_SPAN = "7d"


@dataclass(frozen=True)
class Subjects:
    """What a report, the site or a digest is about: a crawl's rows, a watch list's, or both under the same filter."""

    main: Selection  # These are the crawl's rows if there are any.
    watched: Selection | None

    @property
    def ranked(self) -> Selection | None:
        return self.main if self.main.crawl else None

    def read_through(self, database: Database) -> "Subjects":
        return Subjects(self.main.read_through(database), self.watched.read_through(database) if self.watched else None)


def select_subjects(
    database: Database, settings: Settings, filters: Sequence[str], watched: bool, as_of: str | None = None
) -> Subjects:
    """The crawl with the watch list beside it. It is the list alone if that is asked for, or if nothing was crawled."""
    watch_list = None if as_of else ListStore(database).selected_if_synced(settings)  # No list is kept for past days.
    has_only_list = watch_list is not None and not settings.query_text and not CrawlStore(database).populations()
    main = select_rows(database, settings, filters, watched or has_only_list, as_of)
    if main.watch_list:
        return Subjects(main, watched=main)
    if watch_list:
        return Subjects(main, watched=Selection(database, watch_list, main.filter))
    return Subjects(main, watched=None)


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
    if as_of and watched:
        raise GhcrawlError("--as-of: The watch list is kept only as last read, and not for a past day. Leave it out.")
    result: Crawl | WatchList
    if watched:
        result = _watch_list(database, settings)
    else:
        result = which_crawl.crawl_as_of(CrawlStore(database), settings, as_of, database.clock.today())

    # These are queried only if the filter needs them, and then only once.
    load_languages = cache(partial(stored_languages, database))
    load_grouped_list = cache(partial(list_with_groups, database, settings))
    today = read_time(result).astimezone(UTC).date()
    vocabulary = Vocabulary(today, load_languages, lambda: ListStore(database).groups(load_grouped_list()))
    row_filter = read_filter(" ".join(filters), vocabulary)
    if any(condition.key == GROUP_KEY for condition in row_filter.conditions):
        row_filter = replace(row_filter, groups_of=load_grouped_list().name)
    if language.strip():
        row_filter = _with_language(row_filter, language, load_languages())

    selection = Selection(database, result, row_filter, is_past=bool(as_of))
    _require_enough_read(selection, details)
    return selection


def list_with_groups(database: Database, settings: Settings) -> WatchList:
    """The watch list, or an error that says how to give it groups."""
    lists = ListStore(database)
    watch_list = lists.selected(settings)
    if not watch_list or not lists.groups(watch_list):
        what = f"{describe_list(watch_list.name)} had none at its last sync" if watch_list else "none was synced"
        raise GhcrawlError(
            f"Groups come from a watch list, and {what}. Give its file a column headed `group`, `category` or `tag`, "
            "or Markdown headings, and run `ghcrawl sync`."
        )
    return watch_list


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


def _require_enough_read(selection: Selection, exports_details: bool) -> None:
    """Refuse a filter if too many rows lack a part that it needs, and refuse `--details` if every row lacks them."""
    when = f"by {selection.day} " if selection.is_past else ""
    for part in selection.filter.parts:
        unread_count = selection.matches.unread_count_by_part[part]
        candidate_count = selection.matches.candidate_count
        if unread_count > candidate_count * _MAX_PERCENT_UNREAD / 100:
            raise GhcrawlError(
                f"--filter needs {part}, and those of {unread_count:,} of {candidate_count:,} rows were not read "
                f"{when}or are too old. {advice_to_read(part, selection)}"
            )
    has_rows = selection.unfiltered_size > 0
    if exports_details and has_rows and selection.without_details == selection.unfiltered_size:
        raise GhcrawlError(
            f"That needs details, and these repositories' were not read {when}or are too old. "
            f"{advice_to_read(DETAILS, selection)}"
        )


def advice_to_read(part: str, selection: Selection) -> str:
    command = command_that_reads(part, is_watched=bool(selection.watch_list))
    if selection.is_past:
        return f"`{command}` reads them, but not for a past day."
    if selection.crawl and part != DETAILS:
        return f"They are read only for a watch list: run `{command}`, and add --watched."
    return f"Run `{command}`."


def comparison(selection: Selection, since: str | None, with_period_before: bool = False) -> Comparison | None:
    """Compare the selected crawl with an earlier one. Returns None for a watch list, or if there is no earlier one."""
    if not selection.crawl:
        return None
    crawls = CrawlStore(selection.database)
    earlier = which_crawl.baseline(crawls, selection.crawl, since, selection.database.clock.today())
    if not earlier:
        return None
    before = which_crawl.one_period_before(crawls, earlier, selection.crawl) if with_period_before else None
    return Comparison(selection, earlier, before)


def metric_gains(selection: Selection, metric: str, since: str | None) -> MetricGains:
    """The gains in a metric other than stars, from `since` to the day of the crawl or sync. The default is a week."""
    first_day = which_crawl.first_day_of_period(since or _DEFAULT_SPAN, selection.day, selection.database.clock.today())
    gains = MetricGains(selection, metric, first_day)
    if selection.size and not gains.was_ever_read():
        advice = advice_to_read(PART_BY_METRIC[metric], selection)
        raise GhcrawlError(f"--metric: the {metric} of these repositories were never read. {advice}")
    return gains


def watched_gains(selection: Selection, since: str | None, strict: bool = True) -> WatchedGains:
    """The gains of a watch list from `since` to its last sync. The default period is a week.

    A `since` on or after the day of that sync is an error if `strict`. Otherwise the default period is used.
    """
    assert selection.watch_list, "the gains of a crawl come from comparison()"
    sync_day = selection.watch_list.day
    today = selection.database.clock.today()
    since = since or _DEFAULT_SPAN
    if not strict and which_crawl.since_day(since, sync_day, today) >= sync_day:
        since = _DEFAULT_SPAN

    observed_period = Period(which_crawl.first_day_of_period(since, sync_day, today, "sync"), sync_day)
    # Past stars are counted by US Pacific days, so their period ends with the last such day that had ended.
    last_pacific_day = last_ended_day(selection.watch_list.synced_at)
    past_stars_period = Period(which_crawl.since_day(since, last_pacific_day, today), last_pacific_day)
    return WatchedGains(selection, observed_period, past_stars_period)
