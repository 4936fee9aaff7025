"""Whether to start today's crawl. Our tables say what is done; Dagster's runs say what was started, or terminated."""

import hashlib
import json
from collections.abc import Sequence
from datetime import UTC, datetime, time, timedelta

import dagster as dg

from ghcrawl_dagster.clock import Clock
from ghcrawl_dagster.defs.automation import daily_runs
from ghcrawl_dagster.defs.jobs import TOP, WATCHED
from ghcrawl_dagster.defs.reporting import with_advice
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.access import open_database
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.crawl.crawls import CrawlStore
from ghcrawl_dagster.postgres.references import crawl_exported_to
from ghcrawl_dagster.postgres.sync.syncs import SyncStore
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.values.crawls import Crawl
from ghcrawl_dagster.values.lists import list_name

_GRACE = timedelta(minutes=10)  # the schedule's head start
_LAST_CALL = time(23, 58)  # so that the head start never runs into the next day
_ATTEMPTS_A_DAY = 3
_OVER = "Today's crawl is over."
_TERMINATED = "The last run was terminated, so the next waits for GHCRAWL_DAILY_AT."


def request_todays_crawl(
    settings: Settings, clock: Clock, instance: dg.DagsterInstance, scheduled: bool
) -> dg.RunRequest | dg.SkipReason:
    now = clock.utcnow()
    try:
        due = datetime.combine(now.date(), settings.daily.at, UTC)
        start_at = now if scheduled else _overdue_at(due)
        settings.check_for_crawl()
        with open_database(settings) as database:
            why_no_crawl = _why_no_crawl(database, settings, now, start_at)
            needs_sync = now >= start_at and _needs_sync(database, settings, now)
    except GhcrawlError as error:
        raise dg.Failure(with_advice(str(error), settings)) from None

    last_due = due if due <= now else due - timedelta(days=1)
    sync_was_terminated = daily_runs.sync_was_terminated(instance, settings, last_due)
    if not why_no_crawl:
        if daily_runs.crawl_was_terminated(instance, settings, last_due):
            return dg.SkipReason(_TERMINATED)
        return _request(instance, settings, now, TOP if sync_was_terminated else None)
    if why_no_crawl == _OVER and needs_sync:
        return dg.SkipReason(_TERMINATED) if sync_was_terminated else _request(instance, settings, now, WATCHED)
    return dg.SkipReason(why_no_crawl)


def _overdue_at(due: datetime) -> datetime:
    return max(due, min(due + _GRACE, datetime.combine(due.date(), _LAST_CALL, UTC)))


def _why_no_crawl(database: Database, settings: Settings, now: datetime, start_at: datetime) -> str | None:
    crawls = CrawlStore(database).current(str(settings.query), datetime.combine(now.date(), time(), UTC))
    if any(crawl.running for crawl in crawls):
        return "A crawl of this population is running."
    crawls = [crawl for crawl in crawls if crawl.target == settings.target]

    # A crawl that was exported elsewhere has left the daily file old, so it is not the day's.
    in_daily_file = crawl_exported_to(database, settings.output.absolute())
    if any(crawl.id == in_daily_file or crawl.state == "failed" for crawl in crawls if _is_todays(crawl, now)):
        return _OVER
    if now < start_at and not any(crawl.state == "unfinished" or crawl.export_pending for crawl in crawls):
        return "Today's crawl is not overdue."
    return None


def _is_todays(crawl: Crawl, now: datetime) -> bool:
    """One that merely ran past midnight is yesterday's, or a late schedule would crawl every other day."""
    return crawl.attempted_at.astimezone(UTC).date() == crawl.day == now.date()


def _needs_sync(database: Database, settings: Settings, now: datetime) -> bool:
    """After a crawl by hand, or a sync that was killed. One that stopped on an error waits for tomorrow."""
    syncs = SyncStore(database)
    if not settings.watch_list or syncs.is_one_running():
        return False
    latest = syncs.latest(1, "list", list_name(settings.watch_list))
    return not any(
        sync.started_at.astimezone(UTC).date() == now.date() and sync.state != "interrupted" for sync in latest
    )


def _request(
    instance: dg.DagsterInstance, settings: Settings, now: datetime, assets: Sequence[str] | None
) -> dg.RunRequest | dg.SkipReason:
    attempts = daily_runs.attempts_under(instance, _circumstances(settings, now))
    if attempts.is_one_starting(now):
        return dg.SkipReason("A run is on its way.")
    if attempts.count >= _ATTEMPTS_A_DAY:
        return dg.SkipReason(f"Today's crawl was tried {attempts.count} times; `ghcrawl status` says why it stopped.")
    return attempts.request_next(now, assets)


def _circumstances(settings: Settings, now: datetime) -> str:
    """Attempts are counted anew when these change: a mended token or proxy deserves its try."""
    digest = hashlib.sha256(json.dumps(settings.variables, sort_keys=True).encode()).hexdigest()
    return f"{now.date()}/{digest[:8]}"
