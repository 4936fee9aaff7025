"""The daily schedule, and a sensor for when it was missed or cut short. Both ask our tables, not Dagster's."""

from collections.abc import Sequence
from datetime import UTC, datetime, time, timedelta

import dagster as dg

from ghcrawl_dagster.clock import Clock
from ghcrawl_dagster.defs.jobs import crawl_job
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.access import open_database
from ghcrawl_dagster.postgres.crawls import CrawlStore
from ghcrawl_dagster.settings import DailySettings, Settings
from ghcrawl_dagster.values.crawls import Crawl

_GRACE = timedelta(minutes=10)  # the schedule's head start
_ATTEMPTS_A_DAY = 3


def build_automation(settings: Settings, clock: Clock) -> tuple[dg.ScheduleDefinition, dg.SensorDefinition]:
    try:
        daily = settings.daily
    except GhcrawlError:  # each tick names it, and nothing else is held up
        daily = DailySettings(on=False, at=time())
    at, on = daily.at, daily.on

    @dg.schedule(
        job=crawl_job,
        cron_schedule=f"{at.minute} {at.hour} * * *",
        execution_timezone="UTC",
        default_status=dg.DefaultScheduleStatus.RUNNING if on else dg.DefaultScheduleStatus.STOPPED,
    )
    def daily_crawl() -> dg.RunRequest | dg.SkipReason:
        """Crawls every day at GHCRAWL_DAILY_AT, in UTC."""
        due = _today_at(at, clock)
        crawls = _todays_crawls(settings, clock)
        if any(crawl.running for crawl in crawls):
            return dg.SkipReason("A crawl of this population is running.")
        if any(crawl.finished_at and crawl.finished_at >= due for crawl in _of_target(crawls, settings)):
            return dg.SkipReason("The sensor has already made up for this tick.")
        return dg.RunRequest()

    @dg.sensor(
        job=crawl_job,
        minimum_interval_seconds=60,
        default_status=dg.DefaultSensorStatus.RUNNING if on else dg.DefaultSensorStatus.STOPPED,
    )
    def overdue_crawl() -> dg.RunRequest | dg.SkipReason:
        """Starts the day's crawl if it is overdue, and resumes one that was interrupted, three times a day at most."""
        crawls = _todays_crawls(settings, clock)
        if any(crawl.running for crawl in crawls):
            return dg.SkipReason("A crawl of this population is running.")
        crawls = _of_target(crawls, settings)
        now = clock.utcnow()
        attempts = sum(crawl.attempts for crawl in crawls if crawl.attempted_at.astimezone(UTC).date() == now.date())
        if not any(crawl.state == "unfinished" or crawl.export_pending for crawl in crawls):
            if any(crawl.finished_at for crawl in crawls):
                return dg.SkipReason("Today's crawl is over.")
            if now < _today_at(at, clock) + _GRACE:
                return dg.SkipReason("Today's crawl is not overdue.")
        if attempts >= _ATTEMPTS_A_DAY:
            return dg.SkipReason(f"Today's crawl was tried {attempts} times; `ghcrawl status` says why it stopped.")
        # Dagster starts one run for a key, so a run that fails before it is counted as an attempt is not repeated.
        return dg.RunRequest(run_key=f"{now.date()}/{settings.crawl.target}/{settings.query}/{attempts}")

    return daily_crawl, overdue_crawl


def _today_at(at: time, clock: Clock) -> datetime:
    return datetime.combine(clock.utcnow().date(), at, UTC)


def _todays_crawls(settings: Settings, clock: Clock) -> list[Crawl]:
    try:
        _ = settings.daily, settings.crawl
        with open_database(settings) as database:
            return CrawlStore(database).current(str(settings.query), _today_at(time(), clock))
    except GhcrawlError as error:
        raise dg.Failure(str(error)) from None


def _of_target(crawls: Sequence[Crawl], settings: Settings) -> list[Crawl]:
    return [crawl for crawl in crawls if crawl.target == settings.crawl.target]
