"""Reads from Dagster's run history which daily runs were requested, and which runs a user terminated.

The schedule and the sensor keep no cursor. All that they remember is in the tags of the runs that they started, so
previewing a tick in the UI changes nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import dagster as dg

from ghcrawl_dagster.defs.jobs import SYNC_ASSETS
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.settings.environment import Settings

_DAY_TAG = "ghcrawl/day"  # All attempts of one day, with the same environment, have the same value.
_REQUEST_TAG = "ghcrawl/request"  # Its value is that of the day's tag, followed by the attempt's number.
_REQUESTED_AT_TAG = "ghcrawl/requested_at"

# A new run gets this long to take its lock in PostgreSQL. From then on, our own tables show that it is running.
_STARTUP_S = 300
_TERMINATED_STATUSES = (dg.DagsterRunStatus.CANCELING, dg.DagsterRunStatus.CANCELED)


@dataclass(frozen=True)
class Attempts:
    """The runs that the schedule and the sensor have started on one day, with one environment."""

    day_key: str
    runs: Sequence[dg.DagsterRun]

    @property
    def count(self) -> int:
        """The number of attempts. Several runs for the same request count as one."""
        return len({run.tags[_REQUEST_TAG] for run in self.runs})

    def is_one_starting(self, now: datetime) -> bool:
        """Says whether a run is queued, or was requested so recently that it may not hold its lock yet."""
        for run in self.runs:
            if run.status is dg.DagsterRunStatus.QUEUED:
                return True
            requested_at = datetime.fromisoformat(run.tags[_REQUESTED_AT_TAG])
            is_recent = abs(now - requested_at).total_seconds() < _STARTUP_S
            if is_recent and not run.is_finished:
                return True
        return False

    def request_next(self, now: datetime, assets: Sequence[str] | None) -> dg.RunRequest:
        """Builds the request for the next attempt. Without `assets`, the run has all the assets of the job."""
        run_key = f"{self.day_key}/{self.count + 1}"
        tags = {_DAY_TAG: self.day_key, _REQUEST_TAG: run_key, _REQUESTED_AT_TAG: now.isoformat()}
        selection = [dg.AssetKey(asset) for asset in assets] if assets else None
        return dg.RunRequest(run_key, tags=tags, asset_selection=selection)


def load_attempts(instance: dg.DagsterInstance, day_key: str) -> Attempts:
    runs = instance.get_runs(dg.RunsFilter(tags={_DAY_TAG: day_key}))
    return Attempts(day_key, runs)


def reason_to_skip_duplicate(context: dg.AssetExecutionContext, settings: Settings) -> str | None:
    """Returns a reason to skip this run's assets if an older run was started for the same request.

    After a missed tick, the schedule and the sensor can both make that request. Only the first run does the work.
    """
    request = context.run.tags.get(_REQUEST_TAG)
    is_reexecution = bool(context.run.parent_run_id)  # It has the tags of its parent, but a user asked for it.
    if not request or is_reexecution:
        return None
    runs_newest_first = context.instance.get_runs(dg.RunsFilter(tags={_REQUEST_TAG: request}))
    oldest_run = runs_newest_first[-1]
    if oldest_run.run_id == context.run.run_id:
        return None
    return f"The run {oldest_run.run_id[:8]} was started for the same work."


def crawl_was_terminated(instance: dg.DagsterInstance, settings: Settings, since: datetime) -> bool:
    """Says whether a user terminated the latest run of the daily crawl since this time."""
    for run in _runs_newest_first(instance, since):
        if _is_daily_crawl(run, settings):
            return run.status in _TERMINATED_STATUSES
    return False


def sync_was_terminated(instance: dg.DagsterInstance, settings: Settings, since: datetime) -> bool:
    """Says whether a user terminated the latest run since this time that was to sync the watch list."""
    for run in _runs_newest_first(instance, since):
        if _syncs_watch_list(run, settings):
            return run.status in _TERMINATED_STATUSES
    return False


def _runs_newest_first(instance: dg.DagsterInstance, since: datetime) -> Sequence[dg.DagsterRun]:
    return instance.get_runs(dg.RunsFilter(updated_after=since))


def _is_daily_crawl(run: dg.DagsterRun, settings: Settings) -> bool:
    """Says whether the run crawls the configured query and target, and exports to the configured file."""
    if not _is_crawl(run):
        return False
    config = _asset_config(run, "star_ranges")
    run_settings = settings.overridden(
        GHCRAWL_TARGET=config.get("target"),
        GHCRAWL_QUERY=config.get("query"),
        GHCRAWL_OUTPUT=config.get("output") or None,  # An empty field means the configured output.
    )
    try:
        return (
            run_settings.output.absolute() == settings.output.absolute()
            and run_settings.target == settings.target
            and run_settings.query == settings.query
        )
    except GhcrawlError:  # The run's config has a bad value.
        return False


def _syncs_watch_list(run: dg.DagsterRun, settings: Settings) -> bool:
    # A user who terminates some other crawl wants to stop that crawl, and not the sync that would have followed it.
    if _is_crawl(run) and not _is_daily_crawl(run, settings):
        return False
    is_sync = includes_any(run, SYNC_ASSETS, jobs_with_assets=("crawl", "sync"))
    has_names = bool(_asset_config(run, "watched_repositories").get("names"))
    return is_sync and not has_names


def _is_crawl(run: dg.DagsterRun) -> bool:
    return includes_any(run, ("star_ranges", "repositories"), jobs_with_assets=("crawl",))


def includes_any(run: dg.DagsterRun, assets: Sequence[str], jobs_with_assets: Sequence[str]) -> bool:
    """Says whether the run has any of these assets. A run without a selection has all the assets of its job."""
    if run.asset_selection:
        return any(dg.AssetKey(asset) in run.asset_selection for asset in assets)
    return run.job_name in jobs_with_assets


def _asset_config(run: dg.DagsterRun, asset: str) -> dict[str, object]:
    """Returns `ops.<asset>.config` from the run's config, or an empty dict if any level is missing or not a dict."""
    section: object = run.run_config
    for key in ("ops", asset, "config"):
        if not isinstance(section, dict):
            return {}
        section = section.get(key)
    return section if isinstance(section, dict) else {}
