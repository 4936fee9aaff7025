"""The jobs. Each names its assets and its executor, so it stays the same in a project that has others."""

import dagster as dg

from ghcrawl_dagster.sync.declarations import Part
from ghcrawl_dagster.sync.parts import LIST_ASSET, PARTS

# The runs of `ghcrawl crawl` and `ghcrawl sync` have this tag. The UI knows nothing of them.
COMMAND_TAG = "ghcrawl/command"

# The other parts are read in the list's own step.
PARTS_WITH_ASSETS = [part for part in PARTS if part.switch]

TOP = ["star_ranges", "repositories", "export_csv", "repository_details"]
WATCHED = [LIST_ASSET, *(table for part in PARTS_WITH_ASSETS for table in part.tables)]


def step_name(part: Part) -> str:
    """The name of the part's step in a run and in its config. A step that makes one asset has that asset's name."""
    first_table, *other_tables = part.tables
    return part.name if other_tables else first_table


# In one process, the steps share their locks and their pace, and a kill leaves no process behind.
crawl_job = dg.define_asset_job(
    "crawl",
    TOP + WATCHED,
    description="Plan, read, prove and export the top N; then sync, if there is a watch list.",
    executor_def=dg.in_process_executor,
)
sync_job = dg.define_asset_job(
    "sync", WATCHED, description="Bring the watch list up to date.", executor_def=dg.in_process_executor
)
