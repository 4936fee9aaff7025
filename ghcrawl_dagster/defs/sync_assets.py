"""The assets of a sync. All but the list's own are derived from the declarations of the parts."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import dagster as dg

from ghcrawl_dagster.defs.accounting import accounted
from ghcrawl_dagster.defs.automation.daily_runs import why_duplicate
from ghcrawl_dagster.defs.config import field_of, refusing_bad_config, schema_of, with_config
from ghcrawl_dagster.defs.crawl_assets import GROUP, crawl_of, export_csv
from ghcrawl_dagster.defs.io_manager import IO_MANAGER, SkipRule, Stored, Stream, stream_output, streaming_asset
from ghcrawl_dagster.defs.jobs import COMMAND_TAG, PARTS_WITH_ASSETS, WATCHED, step_name
from ghcrawl_dagster.defs.metadata import sync_metadata
from ghcrawl_dagster.defs.reporting import write_step_summary
from ghcrawl_dagster.defs.resources import DatabaseParam, GitHubResource, SettingsParam
from ghcrawl_dagster.defs.skipping import is_selected, skip
from ghcrawl_dagster.postgres.columns import count_rows, description_of
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.references import last_launched_sync
from ghcrawl_dagster.postgres.sync.lists import ListStore
from ghcrawl_dagster.postgres.sync.syncs import SyncStore
from ghcrawl_dagster.report.export import require_finished
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.sync.declarations import Part
from ghcrawl_dagster.sync.parts import DETAILS, LIST_ASSET, PARTS, parts_that_are_on
from ghcrawl_dagster.sync.runner import Runner
from ghcrawl_dagster.sync.subject import read_subject
from ghcrawl_dagster.sync.summary import describe_subject, sync_summary

_WATCH_GROUP = "watch_list"
_KINDS = {"github", "postgres"}


def _run_in_place(place: int) -> dict[str, Any]:
    """The tags that order the steps of a run. The crawl has place 0, so that nothing delays the day's export."""
    return {"dagster/priority": -place}


def _is_crawling(context: dg.AssetExecutionContext) -> bool:
    return any(is_selected(context, asset) for asset in ("star_ranges", "repositories", "export_csv"))


def _why_no_details(context: dg.AssetExecutionContext, settings: Settings) -> str | None:
    if settings.wants_details or not _is_crawling(context):
        return None
    return "Details are off. Set GHCRAWL_DETAILS, or materialize this asset by itself."


@streaming_asset(
    SkipRule(_why_no_details, ["repository_details"]),
    group_name=GROUP,
    kinds=_KINDS,
    deps=[export_csv],
    op_tags=_run_in_place(len(PARTS) + 2),
)
def repository_details(
    context: dg.AssetExecutionContext,
    repositories: Stored,
    github: GitHubResource,
    ghcrawl_settings: SettingsParam,
    ghcrawl_db: DatabaseParam,
) -> Stream:
    """The description, licence, topics and counts of each of the top N. Beside a crawl, only with GHCRAWL_DETAILS."""
    database = ghcrawl_db.connect()
    crawl = require_finished(crawl_of(repositories, database))
    dispatcher = github.connect(ghcrawl_settings, database)
    runner = Runner(ghcrawl_settings, database, dispatcher)
    sync = runner.begin_details_of_the_top()
    yield from accounted(runner.read_part(sync, DETAILS, crawl.id), dispatcher, "syncs", sync.id)
    metadata = _end_of_step(runner, database, ghcrawl_settings, sync.id)
    return _result("repository_details", sync.id, database, metadata)


def _why_no_sync(context: dg.AssetExecutionContext, settings: Settings) -> str | None:
    has_names = bool(context.op_execution_context.op_config["names"])
    if _is_crawling(context) and not settings.watch_list and not has_names:
        return "There is no watch list. Write watchlist.txt, or set GHCRAWL_WATCH."
    return why_duplicate(context, settings)


def build_watched_repositories(defaults: Settings) -> dg.AssetsDefinition:
    """`defaults` are the settings with which the launchpad opens."""
    switches = [field_of(part.switch_option, defaults) for part in PARTS_WITH_ASSETS]
    schema = {
        # The type is Any, since Dagster would replace `{env: NAME}` in a text with that variable, even a secret one.
        "names": dg.Field([dg.Any], default_value=[], description="Sync these once, in place of the list."),
        "full": dg.Field(bool, default_value=False, description="Read everything again, and write what differs."),
        **schema_of(switches),
    }

    @streaming_asset(
        SkipRule(_why_no_sync, WATCHED),
        config_schema=schema,
        group_name=_WATCH_GROUP,
        kinds=_KINDS,
        op_tags=_run_in_place(1),
    )
    def watched_repositories(
        context: dg.AssetExecutionContext,
        github: GitHubResource,
        ghcrawl_settings: SettingsParam,
        ghcrawl_db: DatabaseParam,
    ) -> Stream:
        """The repositories that the watch list stands for, with their stars and details."""
        config = context.op_execution_context.op_config
        settings = with_config(github.applied_to(ghcrawl_settings), switches, config)
        parts = [part for part in parts_that_are_on(settings.variables) if _is_in_run(context, part)]
        subject = read_subject(settings, [str(name) for name in config["names"]])
        database = ghcrawl_db.connect()
        dispatcher = github.connect(settings, database)
        runner = Runner(settings, database, dispatcher)
        sync = runner.begin(subject.list_name, parts, config["full"])

        yield from accounted(runner.read_list(sync, subject.entries), dispatcher, "syncs", sync.id)
        for part in parts:
            if part not in PARTS_WITH_ASSETS:
                yield from accounted(runner.read_part(sync, part), dispatcher, "syncs", sync.id)
        stored, metadata = _result(LIST_ASSET, sync.id, database, _end_of_step(runner, database, settings, sync.id))
        is_one_off = subject.list_name is None and COMMAND_TAG in context.run.tags
        return replace(stored, is_one_off=is_one_off, parts=[part.name for part in parts]), metadata

    return refusing_bad_config(watched_repositories, switches, defaults)


def _is_in_run(context: dg.AssetExecutionContext, part: Part) -> bool:
    return part not in PARTS_WITH_ASSETS or any(is_selected(context, table) for table in part.tables)


def build_part_assets(part: Part, defaults: Settings) -> dg.AssetsDefinition:
    """One step makes all of a part's tables, since their rows come in the same requests."""
    fields = [field_of(option, defaults) for option in part.options]
    first_table, *other_tables = part.tables

    @dg.multi_asset(
        name=step_name(part),
        description=part.description,
        outs={table: _asset_out(table) for table in part.tables},
        internal_asset_deps={table: set(map(dg.AssetKey, parents)) for table, parents in part.tables.items()},
        config_schema=schema_of(fields),
        group_name=_WATCH_GROUP,
        op_tags=_run_in_place(PARTS.index(part) + 2),
    )
    def read_part(
        context: dg.AssetExecutionContext,
        watched_repositories: Stored,
        github: GitHubResource,
        ghcrawl_settings: SettingsParam,
        ghcrawl_db: DatabaseParam,
    ) -> Iterator[Any]:
        is_alone = not is_selected(context, LIST_ASSET)
        if not is_alone and part.name not in watched_repositories.parts:
            yield from skip(context, list(part.tables), _why_off(part))
            return
        sync_id = 0
        metadata: Mapping[str, Any] = {}

        def read() -> Stream:
            nonlocal sync_id, metadata
            settings = with_config(ghcrawl_settings, fields, context.op_execution_context.op_config)
            part.check_options(settings.variables)
            database = ghcrawl_db.connect()
            dispatcher = github.connect(settings, database)
            runner = Runner(settings, database, dispatcher)
            upstream_id = _sync_meant(database, settings) if is_alone else watched_repositories.sync_id
            sync = runner.continue_with(upstream_id, part, is_alone)
            sync_id = sync.id
            if is_alone:
                context.log.info(f"Reading the {part.label} of {describe_subject(sync)}, as of sync {sync.id}.")
            yield from accounted(runner.read_part(sync, part), dispatcher, "syncs", sync.id)
            metadata = _end_of_step(runner, database, settings, sync.id)
            return _result(first_table, sync_id, database, metadata)

        def report(table: str) -> Stream:
            yield from ()
            return _result(table, sync_id, ghcrawl_db.connect(), metadata)

        # The first table's stream writes all of the part's tables, so the others only report their rows.
        yield stream_output(context, read, first_table)
        for table in other_tables:
            yield stream_output(context, partial(report, table), table)

    return refusing_bad_config(read_part, fields, defaults)


def _asset_out(table: str) -> dg.AssetOut:
    return dg.AssetOut(
        dagster_type=dg.Any,
        description=description_of(table),
        is_required=False,
        io_manager_key=IO_MANAGER,
        kinds=_KINDS,
    )


def _why_off(part: Part) -> str:
    switch = part.switch_option
    return (
        f"The part `{part.name}` is off. Set `{switch.field}` of {LIST_ASSET} in the launchpad or {switch.variable}, "
        f"or materialize this asset without {LIST_ASSET}."
    )


def _sync_meant(database: Database, settings: Settings) -> int | None:
    """A part that is materialized by itself reads the names that the list's asset last synced, or else the list."""
    last_id = last_launched_sync(database, LIST_ASSET)
    if last_id and SyncStore(database).get(last_id).subject == "names":
        return last_id
    watch_list = ListStore(database).selected(settings)
    return watch_list.sync_id if watch_list else None


def _end_of_step(runner: Runner, database: Database, settings: Settings, sync_id: int) -> Mapping[str, Any]:
    """Returns what the UI shows of the sync. The last step to end also writes the summary of a run in Actions."""
    sync = SyncStore(database).get(sync_id)
    if not sync.pending:
        write_step_summary(settings, sync_summary(sync))
    return sync_metadata(sync, runner.warnings)


def _result(table: str, sync_id: int, database: Database, metadata: Mapping[str, Any]) -> tuple[Stored, dict[str, Any]]:
    return Stored(table, sync_id=sync_id), {"dagster/row_count": count_rows(database, table), **metadata}
