"""Runs the Dagster assets for `ghcrawl crawl`, `sync`, `sample` and `demo`.

The commands have no code of their own for crawling. They run the same assets as the UI, in this process, with Dagster's
log switched off. This module then returns the record of what the run made, or raises a one-line error.
"""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import dagster as dg

from ghcrawl_dagster.cli.progress import showing_progress
from ghcrawl_dagster.clock import Clock
from ghcrawl_dagster.definitions import build_defs
from ghcrawl_dagster.defs.jobs import COMMAND_TAG, CRAWL_ASSETS, SAMPLE_ASSET, SYNC_ASSETS
from ghcrawl_dagster.defs.reporting import failure_message
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.names import safe_spelling
from ghcrawl_dagster.postgres.access import open_database
from ghcrawl_dagster.postgres.crawl.crawls import CrawlStore
from ghcrawl_dagster.postgres.questions.selection import Selection
from ghcrawl_dagster.postgres.sync.syncs import SyncStore
from ghcrawl_dagster.report.exports.default_name import output_for
from ghcrawl_dagster.report.pace import pace_summary
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.sync.parts import PARTS, parts_that_are_on
from ghcrawl_dagster.values.crawl.crawls import Crawl
from ghcrawl_dagster.values.syncs import Sync

# Dagster's own log is silenced. The messages for the user come from `showing_progress`.
_QUIET_LOGGERS = {"console": {"config": {"log_level": "CRITICAL"}}}
# Dagster reports Ctrl-C as the failure of a step, with one of these errors.
_INTERRUPT_ERRORS = ("DagsterExecutionInterruptedError", "KeyboardInterrupt")


def run_crawl(
    settings: Settings, fresh: bool = False, clock: Clock | None = None, log_level: int = logging.INFO
) -> Crawl:
    """Plans, reads, checks and exports the top N, and returns the finished crawl."""
    # The settings are checked first, so that a bad one does not start the private server for nothing.
    settings.check_for_crawl()
    with open_database(settings) as database:
        asset_config = {"star_ranges": {"config": {"fresh": fresh}}}
        result = _materialize("crawl", CRAWL_ASSETS, asset_config, settings, clock, log_level)
        crawl_id = _id_in_metadata(result, asset="export_csv", key="crawl")
        return CrawlStore(database).get(crawl_id)


def run_sync(
    settings: Settings,
    names: Sequence[str] = (),
    full: bool = False,
    clock: Clock | None = None,
    log_level: int = logging.INFO,
) -> Sync:
    """Syncs the names or, if there are none, the watch list, and returns the finished sync."""
    parts_that_are_on(settings.variables)  # This raises if a part has a bad option.
    settings.validate("stale_after", "github")
    with open_database(settings) as database:
        # Run config may be stored or shown, so a secret that was pasted as a name must not get into it.
        safe_names = [safe_spelling(name) for name in names]
        asset_config = {"watched_repositories": {"config": {"names": safe_names, "full": full}}}
        result = _materialize("sync", SYNC_ASSETS, asset_config, settings, clock, log_level)
        sync_id = _id_in_metadata(result, asset="watched_repositories", key="sync")
        return SyncStore(database).get(sync_id)


def run_sample(settings: Settings, clock: Clock) -> int:
    """Draws a sample and writes its file, and returns its id."""
    result = _materialize("sample", [SAMPLE_ASSET], {}, settings, clock, logging.INFO)
    return _id_in_metadata(result, asset=SAMPLE_ASSET, key="sample")


def exported_file(settings: Settings, crawl: Crawl) -> Path:
    with open_database(settings) as database:
        return output_for(settings, Selection(database, crawl))


def learnt_pace(settings: Settings, clock: Clock) -> dict[str, str]:
    """Returns the summary's line about the pace of this kind of token, if there is one."""
    with open_database(settings) as database:
        return pace_summary(database, clock.utcnow(), settings.github.token_kind)


def latest_details_sync(settings: Settings) -> Sync:
    """Returns the last sync that read the details of a crawl's top N."""
    with open_database(settings) as database:
        return SyncStore(database).latest(1, "details")[0]


def _materialize(
    job_name: str,
    assets: Sequence[str],
    asset_config: dict[str, Any],
    settings: Settings,
    clock: Clock | None,
    log_level: int,
) -> dg.ExecuteInProcessResult:
    """Runs these assets of a job in this process, and raises if the run fails."""
    with showing_progress(log_level) as update_bar:
        resources: dict[str, Any] = {"ghcrawl_settings": settings}
        if clock:
            resources["ghcrawl_clock"] = clock
        if update_bar:
            resources["ghcrawl_progress"] = update_bar
        job = build_defs(resources).resolve_job_def(job_name)
        result = job.execute_in_process(
            run_config={"ops": asset_config, "loggers": _QUIET_LOGGERS},
            asset_selection=[dg.AssetKey(asset) for asset in assets],
            tags={COMMAND_TAG: "true"},
            raise_on_error=False,
        )
    if not result.success:
        raise _error_for(result)
    return result


def _id_in_metadata(result: dg.ExecuteInProcessResult, asset: str, key: str) -> int:
    materialization = result.asset_materializations_for_node(asset)[0]
    return int(str(materialization.metadata[key].value))


def _error_for(result: dg.ExecuteInProcessResult) -> BaseException:
    """Returns the exception that explains a failed run: a failed check, an interrupt, or the first step's failure."""
    failed_checks = [
        check
        for check in result.get_asset_check_evaluations()
        if not check.passed and check.severity is dg.AssetCheckSeverity.ERROR
    ]
    if failed_checks:
        headline = _failed_check_headline(failed_checks[0].asset_key.to_user_string())
        descriptions = [str(check.description) for check in failed_checks]
        return GhcrawlError(" ".join([headline, *descriptions]))

    step_failures = result.get_step_failure_events()
    if not step_failures:  # The run was interrupted between two steps.
        return KeyboardInterrupt()
    message = failure_message(step_failures[0])
    if any(error_name in message for error_name in _INTERRUPT_ERRORS):
        return KeyboardInterrupt()

    was_exported = any(event.step_key == "export_csv" for event in result.get_asset_materialization_events())
    if was_exported:
        message += " The export was written."
    return GhcrawlError(message)


def _failed_check_headline(asset: str) -> str:
    for part in PARTS:
        if asset in part.tables:
            return part.failed_check_message
    return "The crawl failed its proof, so the previous export stands."
