"""The code location: all wiring, and nothing else."""

from collections.abc import Mapping
from typing import Any

import dagster as dg

from ghcrawl_dagster.clock import Clock
from ghcrawl_dagster.defs.activity import activity, activity_proof
from ghcrawl_dagster.defs.automation import build_automation
from ghcrawl_dagster.defs.checks import proof
from ghcrawl_dagster.defs.io_manager import IO_MANAGER, postgres_io_manager
from ghcrawl_dagster.defs.jobs import crawl_job, sync_job
from ghcrawl_dagster.defs.reporting import ProgressLog
from ghcrawl_dagster.defs.resources import GitHubResource, database_resource
from ghcrawl_dagster.defs.top import build_star_ranges, export_csv, repositories
from ghcrawl_dagster.defs.watch import repository_details, star_arrivals, watched_repositories
from ghcrawl_dagster.settings import Settings

__all__ = ["GitHubResource", "Settings", "build_defs", "defs"]


def build_defs(resource_overrides: Mapping[str, Any] | None = None) -> dg.Definitions:
    """Definitions that merge into any project: they set no executor and no default IO manager."""
    resources: dict[str, Any] = {
        "github": GitHubResource(),
        "ghcrawl_settings": Settings(),
        "ghcrawl_clock": Clock(),
        "ghcrawl_progress": ProgressLog(),
        "ghcrawl_db": database_resource,
        IO_MANAGER: postgres_io_manager,
        **(resource_overrides or {}),
    }
    schedule, sensor = build_automation(resources["ghcrawl_settings"], resources["ghcrawl_clock"])
    return dg.Definitions(
        assets=[
            build_star_ranges(resources["ghcrawl_settings"]),
            repositories,
            export_csv,
            repository_details,
            watched_repositories,
            star_arrivals,
            activity,
        ],
        asset_checks=[proof, activity_proof],
        jobs=[crawl_job, sync_job],
        schedules=[schedule],
        sensors=[sensor],
        resources=resources,
    )


# `dagster asset materialize` and the UI's button run no job of ours, and take their executor from here.
defs = dg.Definitions.merge(build_defs(), dg.Definitions(executor=dg.in_process_executor))
