"""The jobs. Each names its assets and its executor, so it stays the same in a project that has others."""

import dagster as dg

from ghcrawl_dagster.sync.activity.copier import TABLES

TOP = ["star_ranges", "repositories", "export_csv", "repository_details"]
WATCHED = ["watched_repositories", "star_arrivals", *TABLES]

# One process holds the locks from the first step to the last, shares one pace, and leaves nothing behind a kill.
crawl_job, sync_job = (
    dg.define_asset_job(name, assets, description=description, executor_def=dg.in_process_executor)
    for name, assets, description in (
        ("crawl", TOP + WATCHED, "Plan, read, prove and export the top N; then sync, if there is a watch list."),
        ("sync", WATCHED, "Bring the watch list up to date."),
    )
)
