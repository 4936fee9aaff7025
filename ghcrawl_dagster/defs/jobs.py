"""The jobs. Each names its assets and its executor, so it stays the same in a project that has others."""

import dagster as dg

# One process holds the locks from the plan to the export, and nothing outlives a kill.
crawl_job = dg.define_asset_job(
    "crawl",
    ["star_ranges", "repositories", "export_csv"],
    description="Plan, read, prove and export the top N.",
    executor_def=dg.in_process_executor,
)
