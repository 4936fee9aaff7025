"""The code location: all wiring, and nothing else."""

import dagster as dg

from ghcrawl_dagster.defs.assets import build_star_ranges, export_csv, repositories
from ghcrawl_dagster.defs.automation import build_automation, crawl_job
from ghcrawl_dagster.defs.checks import proof
from ghcrawl_dagster.defs.io_manager import PostgresIOManager
from ghcrawl_dagster.defs.resources import GitHubResource, PostgresResource
from ghcrawl_dagster.defs.runtime import Runtime


def build_defs(runtime: Runtime | None = None) -> dg.Definitions:
    """With no argument, the settings are the environment's and the clock is real."""
    runtime = runtime or Runtime()
    postgres = PostgresResource(runtime=runtime)
    schedule, sensor = build_automation(runtime)
    return dg.Definitions(
        assets=[build_star_ranges(runtime.settings), repositories, export_csv],
        asset_checks=[proof],
        jobs=[crawl_job],
        schedules=[schedule],
        sensors=[sensor],
        resources={
            "runtime": runtime,
            "github": GitHubResource(runtime=runtime),
            "postgres": postgres,
            "io_manager": PostgresIOManager(runtime=runtime, postgres=postgres),
        },
        # One process holds the crawl's lock from the plan to the export, and nothing outlives a kill.
        executor=dg.in_process_executor,
    )


defs = build_defs()
