"""Runs the Dagster job in this process, and turns its outcome into a crawl or a named error."""

import logging
from collections.abc import Sequence
from pathlib import Path

import dagster as dg

from ghcrawl_dagster.cli.progress import showing_progress
from ghcrawl_dagster.clock import Clock
from ghcrawl_dagster.definitions import build_defs
from ghcrawl_dagster.defs.jobs import COMMAND_TAG, TOP, WATCHED
from ghcrawl_dagster.defs.reporting import failure_message
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.names import safe_spelling
from ghcrawl_dagster.postgres.access import open_database
from ghcrawl_dagster.postgres.crawl.crawls import CrawlStore
from ghcrawl_dagster.postgres.questions.selection import Selection
from ghcrawl_dagster.postgres.sync.syncs import SyncStore
from ghcrawl_dagster.report.default_name import output_for
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.sync.parts import PARTS, parts_that_are_on
from ghcrawl_dagster.values.crawls import Crawl
from ghcrawl_dagster.values.syncs import Sync


def run_crawl(settings: Settings, fresh: bool = False, clock: Clock | None = None, level: int = logging.INFO) -> Crawl:
    settings.check_for_crawl()  # before a private server is started for nothing
    with open_database(settings) as database:
        result = _run(TOP, settings, clock, level, {"star_ranges": {"config": {"fresh": fresh}}})
        crawl_id = result.asset_materializations_for_node("export_csv")[0].metadata["crawl"].value
        return CrawlStore(database).get(int(str(crawl_id)))


def run_sync(
    settings: Settings,
    names: Sequence[str] = (),
    full: bool = False,
    clock: Clock | None = None,
    level: int = logging.INFO,
) -> Sync:
    parts_that_are_on(settings.variables)
    _ = settings.stale_after, settings.github
    with open_database(settings) as database:
        config = {"watched_repositories": {"config": {"names": list(map(safe_spelling, names)), "full": full}}}
        result = _run(WATCHED, settings, clock, level, config)
        sync_id = result.asset_materializations_for_node("watched_repositories")[0].metadata["sync"].value
        return SyncStore(database).get(int(str(sync_id)))


def exported_file(settings: Settings, crawl: Crawl) -> Path:
    with open_database(settings) as database:
        return output_for(settings, Selection(database, crawl))


def latest_details(settings: Settings) -> Sync:
    with open_database(settings) as database:
        return SyncStore(database).latest(1, "details")[0]


def _run(
    assets: list[str], settings: Settings, clock: Clock | None, level: int, ops: object
) -> dg.ExecuteInProcessResult:
    with showing_progress(level) as bar:
        given = {"ghcrawl_settings": settings, "ghcrawl_clock": clock, "ghcrawl_progress": bar}
        definitions = build_defs({key: resource for key, resource in given.items() if resource})
        config = {"ops": ops, "loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
        job, selection = definitions.resolve_job_def("crawl"), list(map(dg.AssetKey, assets))
        result = job.execute_in_process(
            config, raise_on_error=False, asset_selection=selection, tags={COMMAND_TAG: "true"}
        )
    if not result.success:
        raise _failure(result)
    return result


def _failure(result: dg.ExecuteInProcessResult) -> BaseException:
    checks = result.get_asset_check_evaluations()
    if broken := [check for check in checks if not check.passed and check.severity is dg.AssetCheckSeverity.ERROR]:
        asset = broken[0].asset_key.to_user_string()
        by_table = {table: part.failed_check_message for part in PARTS for table in part.tables}
        what = by_table.get(asset, "The crawl failed its proof, so the previous export stands.")
        return GhcrawlError(" ".join([what, *(str(check.description) for check in broken)]))
    messages = [failure_message(event) for event in result.get_step_failure_events()]
    if not messages or "DagsterExecutionInterruptedError" in messages[0] or "KeyboardInterrupt" in messages[0]:
        return KeyboardInterrupt()
    exported = any(event.step_key == "export_csv" for event in result.get_asset_materialization_events())
    return GhcrawlError(messages[0] + " The export was written." * exported)
