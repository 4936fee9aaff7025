"""Runs the Dagster job in this process, and turns its outcome into a crawl or a named error."""

import dagster as dg

from ghcrawl_dagster.definitions import build_defs
from ghcrawl_dagster.defs.runtime import Runtime, failure_message
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.access import open_database
from ghcrawl_dagster.postgres.crawls import CrawlStore
from ghcrawl_dagster.values.crawls import Crawl


def run_crawl(runtime: Runtime, fresh: bool = False) -> Crawl:
    runtime.settings.check_for_crawl()  # before a private server is started for nothing
    with open_database(runtime.settings) as database:
        result = (
            build_defs(runtime)
            .resolve_job_def("crawl")
            .execute_in_process(
                run_config={
                    "ops": {"star_ranges": {"config": {"fresh": fresh}}},
                    "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
                },
                raise_on_error=False,
            )
        )
        if not result.success:
            raise _failure(result)
        crawl_id = result.asset_materializations_for_node("export_csv")[0].metadata["crawl"].value
        return CrawlStore(database).get(int(str(crawl_id)))


def _failure(result: dg.ExecuteInProcessResult) -> BaseException:
    checks = result.get_asset_check_evaluations()
    if broken := [str(c.description) for c in checks if not c.passed and c.severity is dg.AssetCheckSeverity.ERROR]:
        return GhcrawlError(f"The crawl failed its proof, so the previous export stands. {' '.join(broken)}")
    messages = [failure_message(event) for event in result.get_step_failure_events()]
    if not messages or "DagsterExecutionInterruptedError" in messages[0] or "KeyboardInterrupt" in messages[0]:
        return KeyboardInterrupt()
    return GhcrawlError(messages[0])
