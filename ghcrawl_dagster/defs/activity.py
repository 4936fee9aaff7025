"""Issues, pull requests and what hangs under them. They come in the same requests, so one step makes all five."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import dagster as dg

from ghcrawl_dagster.defs.io_manager import IO_MANAGER, Stored, Stream, is_wanted, stream_output
from ghcrawl_dagster.defs.reporting import reporting
from ghcrawl_dagster.defs.resources import DatabaseParam, GitHubResource, SettingsParam
from ghcrawl_dagster.defs.top import is_selected
from ghcrawl_dagster.defs.watch import WATCH_GROUP, after_the_export, part_of, take_up
from ghcrawl_dagster.postgres.activity_proof import ActivityProof
from ghcrawl_dagster.postgres.columns import count_rows, description_of
from ghcrawl_dagster.postgres.syncs import SyncStore
from ghcrawl_dagster.settings import Settings
from ghcrawl_dagster.sync.activity.copier import TABLES, Copier
from ghcrawl_dagster.values.activity import too_different

_PARENTS = {
    "issues": ["watched_repositories"],
    "pull_requests": ["watched_repositories"],
    "comments": ["issues", "pull_requests"],
    "reviews": ["pull_requests"],
    "review_comments": ["pull_requests"],
}
_NAMED = 5


def _wants_activity(context: dg.AssetExecutionContext, settings: Settings) -> bool:
    """To materialize them without the list is to ask for them."""
    return not is_selected(context, "watched_repositories") or settings.activity.wanted


@dg.multi_asset(
    outs={
        table: dg.AssetOut(
            dagster_type=dg.Any,
            description=description_of(table),
            is_required=False,
            io_manager_key=IO_MANAGER,
            kinds={"github", "postgres"},
        )
        for table in TABLES
    },
    internal_asset_deps={table: set(map(dg.AssetKey, parents)) for table, parents in _PARENTS.items()},
    group_name=WATCH_GROUP,
    op_tags=after_the_export(3),
)
def activity(
    context: dg.AssetExecutionContext,
    watched_repositories: Stored,
    github: GitHubResource,
    ghcrawl_settings: SettingsParam,
    ghcrawl_db: DatabaseParam,
) -> Iterator[dg.Output[Any]]:
    """An exact copy for each watched repository. Beside the list, only with GHCRAWL_ACTIVITY."""
    sync_id = 0

    def stream(table: str) -> Stream:
        nonlocal sync_id
        database = ghcrawl_db.connect()
        if table != TABLES[0]:  # whose stream has filled them all
            return Stored(table, sync_id=sync_id), {"dagster/row_count": count_rows(database, table)}
        dispatcher = github.connect(ghcrawl_settings, database)
        sync = take_up(context, watched_repositories, table, database, ghcrawl_settings)
        sync_id = sync.id
        copier = Copier(sync, ghcrawl_settings.activity, database, dispatcher)
        batches = copier.batches(SyncStore(database).members(sync.id))
        return (yield from part_of(sync, table, batches, dispatcher, database, ghcrawl_settings))

    if is_wanted(context, _wants_activity):
        for table in TABLES:
            yield stream_output(context, partial(stream, table), table)


@dg.multi_asset_check(
    specs=[
        dg.AssetCheckSpec(
            "counts_agree",
            asset=table,
            description="The rows of each repository, or under each parent, are as many as GitHub counts.",
            blocking=True,
        )
        for table in TABLES
    ],
    ins={table: dg.AssetIn(table) for table in TABLES},
)
def activity_proof(
    context: dg.AssetCheckExecutionContext, ghcrawl_settings: SettingsParam, ghcrawl_db: DatabaseParam, **stored: Stored
) -> Iterator[dg.AssetCheckResult]:
    for table in TABLES:
        with reporting(context.log, ghcrawl_settings):
            proof = ActivityProof(ghcrawl_db.connect(), stored[table].sync_id or 0)
            differences, rows = proof.differences(table), proof.rows(table)
            read_in_full_at = proof.oldest_full_reading()
        agreement = "Every count agrees with GitHub's."
        if read_in_full_at:
            agreement += f" The oldest full reading is of {read_in_full_at:%Y-%m-%d}."
        yield dg.AssetCheckResult(
            asset_key=table,
            check_name="counts_agree",
            passed=not differences,
            severity=dg.AssetCheckSeverity.ERROR if too_different(differences, rows) else dg.AssetCheckSeverity.WARN,
            description=" ".join(map(str, differences[:_NAMED])) or agreement,
            metadata={"rows": rows, "differences": len(differences)},
        )
