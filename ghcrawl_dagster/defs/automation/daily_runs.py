"""What Dagster's own record of runs says about today. Nothing else is noted, so previewing a tick changes nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import dagster as dg

from ghcrawl_dagster.defs.jobs import WATCHED
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.settings.environment import Settings

_DAY_TAG = "ghcrawl/day"
_REQUEST_TAG = "ghcrawl/request"
_REQUESTED_AT_TAG = "ghcrawl/requested_at"
_LAUNCH_S = 300  # for a run to become a crawl or a sync that holds its lock
_TERMINATED = (dg.DagsterRunStatus.CANCELING, dg.DagsterRunStatus.CANCELED)


@dataclass(frozen=True)
class Attempts:
    """The runs that the schedule and the sensor have started under one day's circumstances."""

    circumstances: str
    runs: Sequence[dg.DagsterRun]

    @property
    def count(self) -> int:
        return len({run.tags[_REQUEST_TAG] for run in self.runs})

    def is_one_starting(self, now: datetime) -> bool:
        for run in self.runs:
            is_young = abs(now - datetime.fromisoformat(run.tags[_REQUESTED_AT_TAG])).total_seconds() < _LAUNCH_S
            if run.status is dg.DagsterRunStatus.QUEUED or (is_young and not run.is_finished):
                return True
        return False

    def request_next(self, now: datetime, assets: Sequence[str] | None) -> dg.RunRequest:
        key = f"{self.circumstances}/{self.count + 1}"
        tags = {_DAY_TAG: self.circumstances, _REQUEST_TAG: key, _REQUESTED_AT_TAG: now.isoformat()}
        return dg.RunRequest(key, tags=tags, asset_selection=list(map(dg.AssetKey, assets)) if assets else None)


def attempts_under(instance: dg.DagsterInstance, circumstances: str) -> Attempts:
    return Attempts(circumstances, instance.get_runs(dg.RunsFilter(tags={_DAY_TAG: circumstances})))


def why_duplicate(context: dg.AssetExecutionContext, settings: Settings) -> str | None:
    """After a missed tick the schedule and the sensor can make the same request. Only the first run does the work."""
    request = context.run.tags.get(_REQUEST_TAG)
    if not request or context.run.parent_run_id:
        return None
    oldest_run = context.instance.get_runs(dg.RunsFilter(tags={_REQUEST_TAG: request}))[-1]
    if oldest_run.run_id == context.run.run_id:
        return None
    return f"The run {oldest_run.run_id[:8]} was started for the same work."


def crawl_was_terminated(instance: dg.DagsterInstance, settings: Settings, since: datetime) -> bool:
    """Only a run of the configured query, target and output counts."""
    runs = instance.get_runs(dg.RunsFilter(updated_after=since))  # the newest first
    last = next((run for run in runs if _crawls_as_configured(run, settings)), None)
    return bool(last and last.status in _TERMINATED)


def sync_was_terminated(instance: dg.DagsterInstance, settings: Settings, since: datetime) -> bool:
    runs = instance.get_runs(dg.RunsFilter(updated_after=since))
    last = next((run for run in runs if _syncs_the_list(run, settings)), None)
    return bool(last and last.status in _TERMINATED)


def _crawls_as_configured(run: dg.DagsterRun, settings: Settings) -> bool:
    if not _is_crawl(run):
        return False
    config = _config_of(run, "star_ranges")
    asked = settings.overridden(GHCRAWL_TARGET=config.get("target"), GHCRAWL_QUERY=config.get("query"))
    asked = asked.overridden(GHCRAWL_OUTPUT=config.get("output") or None)
    try:
        is_same_output = asked.output.absolute() == settings.output.absolute()
        return asked.target == settings.target and asked.query == settings.query and is_same_output
    except GhcrawlError:
        return False


def _syncs_the_list(run: dg.DagsterRun, settings: Settings) -> bool:
    """Whoever terminates a crawl of another query means that crawl, and not the sync that would have followed it."""
    if _is_crawl(run) and not _crawls_as_configured(run, settings):
        return False
    is_sync = _selects(run, WATCHED, jobs=("crawl", "sync"))
    return is_sync and not _config_of(run, "watched_repositories").get("names")


def _is_crawl(run: dg.DagsterRun) -> bool:
    return _selects(run, ("star_ranges", "repositories"), jobs=("crawl",))


def _selects(run: dg.DagsterRun, assets: Sequence[str], jobs: Sequence[str]) -> bool:
    """A run that names no assets has all those of its job."""
    if run.asset_selection:
        return any(dg.AssetKey(asset) in run.asset_selection for asset in assets)
    return run.job_name in jobs


def _config_of(run: dg.DagsterRun, asset: str) -> dict[str, object]:
    config: object = run.run_config
    for key in ("ops", asset, "config"):
        config = config.get(key) if isinstance(config, dict) else None
    return config if isinstance(config, dict) else {}
