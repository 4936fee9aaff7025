"""The Dagster code location. It collects the assets, checks, jobs, resources, schedule and sensor of `defs/`.

Dagster loads `defs` from here. Another project calls `build_defs`, and merges the result with its own definitions.
"""

from collections.abc import Mapping
from typing import Any

import dagster as dg

from ghcrawl_dagster.clock import Clock
from ghcrawl_dagster.defs.automation.alerts import alert_on_failure
from ghcrawl_dagster.defs.automation.triggers import build_automation
from ghcrawl_dagster.defs.checks import build_part_checks, crawl_checks
from ghcrawl_dagster.defs.crawl_assets import build_star_ranges, export_csv, repositories
from ghcrawl_dagster.defs.io_manager import IO_MANAGER_KEY, postgres_io_manager
from ghcrawl_dagster.defs.jobs import PARTS_WITH_ASSETS, crawl_job, sample_job, sync_job
from ghcrawl_dagster.defs.publishing_assets import build_digest, build_site
from ghcrawl_dagster.defs.reporting import ProgressLog
from ghcrawl_dagster.defs.resources import GitHubResource, database_resource
from ghcrawl_dagster.defs.sample_asset import build_repository_sample
from ghcrawl_dagster.defs.sync_assets import build_part_assets, build_watched_repositories, repository_details
from ghcrawl_dagster.settings.environment import Settings

__all__ = ["GitHubResource", "Settings", "build_defs", "defs"]


def build_defs(resource_overrides: Mapping[str, Any] | None = None) -> dg.Definitions:
    """Builds definitions that can be merged into any project, since they set no executor and no default IO manager."""
    resources: dict[str, Any] = {
        "github": GitHubResource(),
        "ghcrawl_settings": Settings(),
        "ghcrawl_clock": Clock(),
        "ghcrawl_progress": ProgressLog(),
        "ghcrawl_db": database_resource,
        IO_MANAGER_KEY: postgres_io_manager,
        **(resource_overrides or {}),
    }
    settings = resources["ghcrawl_settings"]
    schedule, sensor = build_automation(settings, resources["ghcrawl_clock"])
    crawl_assets = [build_star_ranges(settings), repositories, export_csv, repository_details]
    list_asset = build_watched_repositories(settings)
    part_assets = [build_part_assets(part, settings) for part in PARTS_WITH_ASSETS]
    part_checks = [build_part_checks(part) for part in PARTS_WITH_ASSETS if part.check]
    publishing_assets = [build_site(settings), build_digest(settings)]
    daily_steps = [*crawl_assets, crawl_checks, list_asset, *part_assets, *part_checks, *publishing_assets]
    return dg.Definitions(
        assets=[*(step.with_hooks({alert_on_failure}) for step in daily_steps), build_repository_sample(settings)],
        jobs=[crawl_job, sample_job, sync_job],
        schedules=[schedule],
        sensors=[sensor],
        resources=resources,
    )


# `dagster asset materialize` and the UI's Materialize button use none of our jobs, so their executor is set here.
defs = dg.Definitions.merge(build_defs(), dg.Definitions(executor=dg.in_process_executor))
