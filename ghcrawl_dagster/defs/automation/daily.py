"""Decides whether the schedule or the sensor starts a run now, and with which assets.

The *daily crawl* is the crawl of the configured query and target, exported to the configured file. The decision has two
sources. ghcrawl's own tables say whether that crawl and the sync are done for the UTC day. Dagster's run history, which
`daily_runs.py` reads, says which runs were requested and which ones a user terminated.
"""

import hashlib
import json
from collections.abc import Sequence
from datetime import UTC, datetime, time, timedelta

import dagster as dg

from ghcrawl_dagster.clock import Clock
from ghcrawl_dagster.defs.automation import daily_runs
from ghcrawl_dagster.defs.jobs import CRAWL_ASSETS, PUBLISHING_ASSETS, SYNC_ASSETS
from ghcrawl_dagster.defs.reporting import with_restart_advice
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.access import open_database
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.crawl.crawls import CrawlStore
from ghcrawl_dagster.postgres.references import crawl_exported_to
from ghcrawl_dagster.postgres.sync.syncs import SyncStore
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.values.crawl.crawls import Crawl
from ghcrawl_dagster.values.lists import list_name

# The sensor waits this long after the scheduled time, so that the schedule normally starts the run.
_SENSOR_DELAY = timedelta(minutes=10)
# The wait ends by this time of day, or a late schedule would push it into the next day.
_LATEST_SENSOR_START = time(23, 58)
_MAX_ATTEMPTS_PER_DAY = 3

_CRAWL_IS_OVER = "Today's crawl is over."
_RUN_WAS_TERMINATED = "The last run was terminated, so the next waits for GHCRAWL_DAILY_AT."


def request_todays_crawl(
    settings: Settings, clock: Clock, instance: dg.DagsterInstance, is_schedule_tick: bool
) -> dg.RunRequest | dg.SkipReason:
    """Requests a run of whatever is left of today's crawl and sync, or says why none is needed."""
    now = clock.utcnow()
    try:
        scheduled_at = datetime.combine(now.date(), settings.daily.at, UTC)
        is_due = is_schedule_tick or now >= _overdue_at(scheduled_at)
        settings.check_for_crawl()
        with open_database(settings) as database:
            reason_not_to_crawl = _reason_not_to_crawl(database, settings, now, is_due)
            needs_sync = is_due and _needs_sync(database, settings, now)
    except GhcrawlError as error:
        raise dg.Failure(with_restart_advice(str(error), settings)) from None

    # A user who terminates a run wants it stopped, so its work is not restarted before the next scheduled time.
    last_scheduled_at = scheduled_at if scheduled_at <= now else scheduled_at - timedelta(days=1)
    sync_was_terminated = daily_runs.sync_was_terminated(instance, settings, since=last_scheduled_at)

    if reason_not_to_crawl is None:
        if daily_runs.crawl_was_terminated(instance, settings, since=last_scheduled_at):
            return dg.SkipReason(_RUN_WAS_TERMINATED)
        if sync_was_terminated:
            return _request_run(instance, settings, now, assets=CRAWL_ASSETS + PUBLISHING_ASSETS)
        return _request_run(instance, settings, now)

    is_only_sync_left = reason_not_to_crawl == _CRAWL_IS_OVER and needs_sync
    if not is_only_sync_left:
        return dg.SkipReason(reason_not_to_crawl)
    if sync_was_terminated:
        return dg.SkipReason(_RUN_WAS_TERMINATED)
    return _request_run(instance, settings, now, assets=SYNC_ASSETS + PUBLISHING_ASSETS)


def _overdue_at(scheduled_at: datetime) -> datetime:
    """Returns the time from which the sensor starts a crawl that the schedule has not started."""
    latest_start = datetime.combine(scheduled_at.date(), _LATEST_SENSOR_START, UTC)
    delayed_start = min(scheduled_at + _SENSOR_DELAY, latest_start)
    return max(scheduled_at, delayed_start)


def _reason_not_to_crawl(database: Database, settings: Settings, now: datetime, is_due: bool) -> str | None:
    """Returns why the daily crawl should not start or resume now, or None if it should."""
    midnight = datetime.combine(now.date(), time(), UTC)
    crawls_of_query = CrawlStore(database).current(str(settings.query), midnight)
    if any(crawl.running for crawl in crawls_of_query):
        return "A crawl of this population is running."

    crawls = [crawl for crawl in crawls_of_query if crawl.target == settings.target]
    todays_crawls = [crawl for crawl in crawls if _is_todays(crawl, now)]
    # A crawl that was exported to another file has not updated the configured one, so it does not count.
    exported_crawl_id = crawl_exported_to(database, settings.output.absolute())
    was_exported = any(crawl.id == exported_crawl_id for crawl in todays_crawls)
    has_failed = any(crawl.state == "failed" for crawl in todays_crawls)
    if was_exported or has_failed:
        return _CRAWL_IS_OVER

    # An interrupted crawl is resumed at once, at any time of day.
    was_interrupted = any(crawl.state == "unfinished" or crawl.export_pending for crawl in crawls)
    if is_due or was_interrupted:
        return None
    return "Today's crawl is not overdue."


def _is_todays(crawl: Crawl, now: datetime) -> bool:
    """Says whether the crawl's latest attempt both began and ended today.

    A crawl that only ran past midnight is yesterday's. Otherwise a late schedule would crawl only every other day.
    """
    attempted_on = crawl.attempted_at.astimezone(UTC).date()
    return attempted_on == now.date() and crawl.day == now.date()


def _needs_sync(database: Database, settings: Settings, now: datetime) -> bool:
    """Says whether the watch list has yet to be synced today, as after `ghcrawl crawl` or a sync that was killed.

    A sync that stopped on an error is not repeated until tomorrow.
    """
    syncs = SyncStore(database)
    if not settings.watch_list or syncs.is_one_running():
        return False
    latest_syncs = syncs.latest(1, "list", list_name(settings.watch_list))
    if not latest_syncs:
        return True
    last_sync = latest_syncs[0]
    started_today = last_sync.started_at.astimezone(UTC).date() == now.date()
    return not started_today or last_sync.state == "interrupted"


def _request_run(
    instance: dg.DagsterInstance, settings: Settings, now: datetime, assets: Sequence[str] | None = None
) -> dg.RunRequest | dg.SkipReason:
    """Requests a run of these assets, or of all, unless one is already starting or today's attempts are used up."""
    attempts = daily_runs.load_attempts(instance, _day_key(settings, now))
    if attempts.is_one_starting(now):
        return dg.SkipReason("A run is on its way.")
    if attempts.count >= _MAX_ATTEMPTS_PER_DAY:
        return dg.SkipReason(f"Today's crawl was tried {attempts.count} times; `ghcrawl status` says why it stopped.")
    return attempts.request_next(now, assets)


def _day_key(settings: Settings, now: datetime) -> str:
    """Returns the key under which attempts are counted: the date and a hash of the environment.

    The count thus starts again when a variable changes, so that a corrected token or proxy is tried on the same day.
    """
    environment = json.dumps(settings.variables, sort_keys=True)
    digest = hashlib.sha256(environment.encode()).hexdigest()
    return f"{now.date()}/{digest[:8]}"
