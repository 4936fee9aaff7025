"""Runs the Dagster job in this process, and turns its outcome into a crawl or a named error."""

import logging

import dagster as dg

from ghcrawl_dagster.cli.progress import showing_progress
from ghcrawl_dagster.clock import Clock
from ghcrawl_dagster.definitions import build_defs
from ghcrawl_dagster.defs.reporting import failure_message
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.access import open_database
from ghcrawl_dagster.postgres.crawls import CrawlStore
from ghcrawl_dagster.settings import Settings
from ghcrawl_dagster.values.crawls import Crawl


def run_crawl(settings: Settings, fresh: bool = False, clock: Clock | None = None, level: int = logging.INFO) -> Crawl:
    settings.check_for_crawl()  # before a private server is started for nothing
    with open_database(settings) as database:
        result = _run("crawl", settings, clock, level, {"star_ranges": {"config": {"fresh": fresh}}})
        crawl_id = result.asset_materializations_for_node("export_csv")[0].metadata["crawl"].value
        return CrawlStore(database).get(int(str(crawl_id)))


def _run(job: str, settings: Settings, clock: Clock | None, level: int, ops: object) -> dg.ExecuteInProcessResult:
    with showing_progress(level) as bar:
        given = {"ghcrawl_settings": settings, "ghcrawl_clock": clock, "ghcrawl_progress": bar}
        definitions = build_defs({key: resource for key, resource in given.items() if resource})
        config = {"ops": ops, "loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
        result = definitions.resolve_job_def(job).execute_in_process(config, raise_on_error=False)
    if not result.success:
        raise _failure(result)
    return result


def _failure(result: dg.ExecuteInProcessResult) -> BaseException:
    checks = result.get_asset_check_evaluations()
    if broken := [str(c.description) for c in checks if not c.passed and c.severity is dg.AssetCheckSeverity.ERROR]:
        return GhcrawlError(f"The crawl failed its proof, so the previous export stands. {' '.join(broken)}")
    messages = [failure_message(event) for event in result.get_step_failure_events()]
    if not messages or "DagsterExecutionInterruptedError" in messages[0] or "KeyboardInterrupt" in messages[0]:
        return KeyboardInterrupt()
    return GhcrawlError(messages[0])
