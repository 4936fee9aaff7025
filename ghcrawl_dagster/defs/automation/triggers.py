"""The schedule and the sensor that run the crawl every day.

The schedule fires once, at GHCRAWL_DAILY_AT. The sensor looks every minute, and catches up if that time was missed or
the run was interrupted. Both leave the decision to `daily.py`.
"""

from datetime import time

import dagster as dg

from ghcrawl_dagster.clock import Clock
from ghcrawl_dagster.defs.automation.alerts import alert
from ghcrawl_dagster.defs.automation.daily import request_todays_crawl
from ghcrawl_dagster.defs.jobs import crawl_job
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.settings.environment import DailySettings, Settings

_SENSOR_INTERVAL_S = 60


def build_automation(settings: Settings, clock: Clock) -> tuple[dg.ScheduleDefinition, dg.SensorDefinition]:
    try:
        daily = settings.daily
    except GhcrawlError:
        # A bad setting must not keep the assets from loading. Each tick reads it again, and reports the error.
        daily = DailySettings(on=False, at=time())

    @dg.schedule(
        job=crawl_job,
        cron_schedule=f"{daily.at.minute} {daily.at.hour} * * *",
        execution_timezone="UTC",
        default_status=dg.DefaultScheduleStatus.RUNNING if daily.on else dg.DefaultScheduleStatus.STOPPED,
    )
    def daily_crawl(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Crawls every day at GHCRAWL_DAILY_AT, in UTC, unless that day's crawl has already run."""
        try:
            return request_todays_crawl(settings, clock, context.instance, is_schedule_tick=True)
        except dg.Failure as failure:
            # No run starts, so no step fails. The sensor meets the same error each minute, and stays silent.
            alert(settings, f"It could not start. {failure}", context.log)
            raise

    @dg.sensor(
        job=crawl_job,
        minimum_interval_seconds=_SENSOR_INTERVAL_S,
        default_status=dg.DefaultSensorStatus.RUNNING if daily.on else dg.DefaultSensorStatus.STOPPED,
    )
    def overdue_crawl(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Starts the day's crawl if it is overdue, and resumes one that was interrupted, three times a day at most."""
        return request_todays_crawl(settings, clock, context.instance, is_schedule_tick=False)

    return daily_crawl, overdue_crawl
