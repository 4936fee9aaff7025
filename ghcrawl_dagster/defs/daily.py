"""Whether to start today's crawl. Our tables say what is done; Dagster's say what was asked for, or terminated."""

import hashlib
import json
import uuid
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, time, timedelta

import dagster as dg

from ghcrawl_dagster.clock import Clock
from ghcrawl_dagster.defs.jobs import WATCHED, crawl_job
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.access import open_database
from ghcrawl_dagster.postgres.connection import Lock
from ghcrawl_dagster.postgres.crawls import CrawlStore
from ghcrawl_dagster.postgres.syncs import SyncStore
from ghcrawl_dagster.settings import Settings
from ghcrawl_dagster.values.crawls import Crawl
from ghcrawl_dagster.values.syncs import Sync

_GRACE = timedelta(minutes=10)  # the schedule's head start
_LAST_CALL = time(23, 58)  # so that the head start never runs into the next day
_LAUNCH_S = 300  # for a request to become a crawl that holds its lock
_ATTEMPTS_A_DAY = 3
_OVER = "Today's crawl is over."
_LAST_REQUEST = "ghcrawl/last_request"
_CRAWLING = {dg.AssetKey("star_ranges"), dg.AssetKey("repositories")}


@dataclass(frozen=True)
class _Request:
    run_key: str = ""
    at: float = 0
    circumstances: str = ""
    attempt: int = 0


def request_todays_crawl(
    settings: Settings, clock: Clock, instance: dg.DagsterInstance, scheduled: bool
) -> dg.RunRequest | dg.SkipReason:
    now = clock.utcnow()
    try:
        due = datetime.combine(now.date(), settings.daily.at, UTC)
        settings.check_for_crawl()
        with open_database(settings) as database:
            if not database.hold(Lock.LAUNCH, 0):  # after a missed tick, the schedule and the sensor ask together
                return dg.SkipReason("Another tick is deciding.")
            crawls = CrawlStore(database).current(str(settings.query), datetime.combine(now.date(), time(), UTC))
            start_at = now if scheduled else _overdue_at(due)
            reason = _not_needed(crawls, settings.crawl.target, now, start_at)
            syncs = SyncStore(database).latest(1, "list")
            only_sync = reason == _OVER and bool(settings.watch_list) and now >= start_at and _needs_sync(syncs, now)
            if reason and not only_sync:
                return dg.SkipReason(reason)
            if _was_terminated(instance, since=due if due <= now else due - timedelta(days=1)):
                return dg.SkipReason("The last run was terminated, so the next waits for GHCRAWL_DAILY_AT.")
            return _request(instance, now, _circumstances(settings, now), WATCHED if only_sync else None)
    except GhcrawlError as error:
        raise dg.Failure(str(error)) from None


def _overdue_at(due: datetime) -> datetime:
    return max(due, min(due + _GRACE, datetime.combine(due.date(), _LAST_CALL, UTC)))


def _not_needed(crawls: Sequence[Crawl], target: int, now: datetime, start_at: datetime) -> str | None:
    if any(crawl.running for crawl in crawls):
        return "A crawl of this population is running."
    crawls = [crawl for crawl in crawls if crawl.target == target]
    # One that merely ran past midnight is yesterday's, or a late schedule would crawl every other day.
    todays = [crawl for crawl in crawls if crawl.attempted_at.astimezone(UTC).date() == crawl.day == now.date()]
    if any(crawl.finished_at and not crawl.export_pending for crawl in todays):
        return _OVER
    if now < start_at and not any(crawl.state == "unfinished" or crawl.export_pending for crawl in crawls):
        return "Today's crawl is not overdue."
    return None


def _needs_sync(latest: Sequence[Sync], now: datetime) -> bool:
    """After a crawl by hand, or a sync that was killed. One that stopped on an error waits for tomorrow."""
    return not any(
        sync.running or (sync.started_at.astimezone(UTC).date() == now.date() and sync.state != "interrupted")
        for sync in latest
    )


def _was_terminated(instance: dg.DagsterInstance, since: datetime) -> bool:
    for run in instance.get_runs(dg.RunsFilter(updated_after=since)):  # the newest first
        if run.job_name == crawl_job.name or _CRAWLING & (run.asset_selection or set()):
            return run.status in (dg.DagsterRunStatus.CANCELING, dg.DagsterRunStatus.CANCELED)
    return False


def _circumstances(settings: Settings, now: datetime) -> str:
    """Attempts are counted anew when these change: a mended token or proxy deserves its try."""
    return hashlib.sha256(json.dumps([str(now.date()), settings.variables], sort_keys=True).encode()).hexdigest()[:16]


def _request(
    instance: dg.DagsterInstance, now: datetime, circumstances: str, assets: list[str] | None
) -> dg.RunRequest | dg.SkipReason:
    """Keeps its own note, since Dagster compares run keys only within one schedule or sensor."""
    notes = instance.daemon_cursor_storage
    last = _Request(**json.loads(notes.get_cursor_values({_LAST_REQUEST}).get(_LAST_REQUEST, "{}")))
    run = next(iter(instance.get_runs(dg.RunsFilter(tags={"dagster/run_key": last.run_key}), limit=1)), None)
    launching = abs(now.timestamp() - last.at) < _LAUNCH_S and not (run and run.is_finished)
    if launching or (run and run.status is dg.DagsterRunStatus.QUEUED):
        return dg.SkipReason("A run is on its way.")
    attempts = last.attempt if last.circumstances == circumstances else 0
    if attempts >= _ATTEMPTS_A_DAY:
        return dg.SkipReason(f"Today's crawl was tried {attempts} times; `ghcrawl status` says why it stopped.")
    request = _Request(f"{now.date()}/{uuid.uuid4().hex[:8]}", now.timestamp(), circumstances, attempts + 1)
    notes.set_cursor_values({_LAST_REQUEST: json.dumps(asdict(request))})
    return dg.RunRequest(request.run_key, asset_selection=list(map(dg.AssetKey, assets)) if assets else None)
