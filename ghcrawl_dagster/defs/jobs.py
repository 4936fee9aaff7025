"""The jobs `crawl`, `sync` and `sample`, and the names of their assets.

Each job names its own assets and executor, so merging it into another Dagster project does not change what it runs.
"""

import dagster as dg

from ghcrawl_dagster.sync.declarations import Part
from ghcrawl_dagster.sync.parts import LIST_ASSET, PARTS

# This tag marks the runs that the commands, such as `ghcrawl crawl`, start. Those runs do not appear in the UI.
COMMAND_TAG = "ghcrawl/command"

# A part that can be switched on and off has assets of its own. The others are read in the watch list's step.
PARTS_WITH_ASSETS = [part for part in PARTS if part.switch]

CRAWL_ASSETS = ["star_ranges", "repositories", "export_csv", "repository_details"]
# Each table of a part is an asset of the same name.
_PART_ASSETS = [table for part in PARTS_WITH_ASSETS for table in part.tables]
SYNC_ASSETS = [LIST_ASSET, *_PART_ASSETS]
SAMPLE_ASSET = "repository_sample"
PUBLISHING_ASSETS = ["site", "digest"]


def step_name(part: Part) -> str:
    """Returns the name of the part's step, as run config spells it. A step with only one asset is named after it."""
    first_table, *other_tables = part.tables
    return part.name if other_tables else first_table


# All steps run in one process, so that they share the database locks and the pacing of requests, and so that killing a
# run leaves no child process behind.
crawl_job = dg.define_asset_job(
    "crawl",
    CRAWL_ASSETS + SYNC_ASSETS + PUBLISHING_ASSETS,
    description="Plan, read, check and export the top N. Then sync the watch list and publish, if they are set up.",
    executor_def=dg.in_process_executor,
)
sync_job = dg.define_asset_job(
    "sync", SYNC_ASSETS, description="Bring the watch list up to date.", executor_def=dg.in_process_executor
)
sample_job = dg.define_asset_job(
    "sample", [SAMPLE_ASSET], description="Draw a uniform sample of a population.", executor_def=dg.in_process_executor
)
