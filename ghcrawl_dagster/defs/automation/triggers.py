"""The daily schedule, and a sensor for when it was missed or cut short. One rule decides for both."""

from datetime import time

import dagster as dg

from ghcrawl_dagster.clock import Clock
from ghcrawl_dagster.defs.automation.daily import request_todays_crawl
from ghcrawl_dagster.defs.jobs import crawl_job
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.settings.environment import DailySettings, Settings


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
    def daily_crawl(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Crawls every day at GHCRAWL_DAILY_AT, in UTC, unless the day has its crawl."""
        return request_todays_crawl(settings, clock, context.instance, scheduled=True)

    @dg.sensor(
        job=crawl_job,
        minimum_interval_seconds=60,
        default_status=dg.DefaultSensorStatus.RUNNING if on else dg.DefaultSensorStatus.STOPPED,
    )
    def overdue_crawl(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Starts the day's crawl if it is overdue, and resumes one that was interrupted, three times a day at most."""
        return request_todays_crawl(settings, clock, context.instance, scheduled=False)

    return daily_crawl, overdue_crawl
