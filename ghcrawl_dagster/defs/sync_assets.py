"""The assets of a sync, and `repository_details`, which reads the details of a crawl's top N in the same way.

`watched_repositories` reads the watch list and starts the sync. After it, each part that has a switch, such as past
stars or activity, runs as one step. Those steps are built from the declarations in `sync/parts.py`, so a new part needs
no code here.
"""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import dagster as dg

from ghcrawl_dagster.defs.accounting import with_usage
from ghcrawl_dagster.defs.automation.daily_runs import reason_to_skip_duplicate
from ghcrawl_dagster.defs.config import config_schema, field_for_option, with_config, with_config_validation
from ghcrawl_dagster.defs.crawl_assets import CRAWL_GROUP, export_csv, load_crawl
from ghcrawl_dagster.defs.io_manager import (
    IO_MANAGER_KEY,
    AssetResult,
    BatchStream,
    SkipRule,
    StoredRows,
    stream_output,
    streaming_asset,
)
from ghcrawl_dagster.defs.jobs import COMMAND_TAG, PARTS_WITH_ASSETS, SYNC_ASSETS, step_name
from ghcrawl_dagster.defs.metadata import sync_metadata
from ghcrawl_dagster.defs.reporting import write_step_summary
from ghcrawl_dagster.defs.resources import DatabaseParam, GitHubResource, SettingsParam
from ghcrawl_dagster.defs.skipping import is_selected, report_skipped
from ghcrawl_dagster.postgres.columns import count_rows, description_of
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.references import last_launched_sync
from ghcrawl_dagster.postgres.sync.lists import ListStore
from ghcrawl_dagster.postgres.sync.syncs import SyncStore
from ghcrawl_dagster.report.exports.export import require_finished
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.sync.declarations import Part
from ghcrawl_dagster.sync.parts import DETAILS, LIST_ASSET, PARTS, parts_that_are_on
from ghcrawl_dagster.sync.runner import Runner
from ghcrawl_dagster.sync.subject import read_subject
from ghcrawl_dagster.sync.summary import describe_subject, sync_summary

_WATCH_GROUP = "watch_list"
_KINDS = {"github", "postgres"}

# Steps run in the order of these positions. The crawl's own steps have 0, so that nothing delays the day's export.
_LIST_POSITION = 1
_FIRST_PART_POSITION = 2
_DETAILS_POSITION = _FIRST_PART_POSITION + len(PARTS)


def _priority_tags(position: int) -> dict[str, Any]:
    """Returns the tags that put a step in this position. Dagster runs the step with the highest priority first."""
    return {"dagster/priority": -position}


def _is_crawling(context: dg.AssetExecutionContext) -> bool:
    return any(is_selected(context, asset) for asset in ("star_ranges", "repositories", "export_csv"))


def _reason_to_skip_details(context: dg.AssetExecutionContext, settings: Settings) -> str | None:
    """Details are read when the setting is on, or when the asset is materialized without a crawl."""
    if settings.wants_details or not _is_crawling(context):
        return None
    return "Details are off. Set GHCRAWL_DETAILS, or materialize this asset by itself."


@streaming_asset(
    SkipRule(_reason_to_skip_details, ["repository_details"]),
    group_name=CRAWL_GROUP,
    kinds=_KINDS,
    deps=[export_csv],
    op_tags=_priority_tags(_DETAILS_POSITION),
)
def repository_details(
    context: dg.AssetExecutionContext,
    repositories: StoredRows,
    github: GitHubResource,
    ghcrawl_settings: SettingsParam,
    ghcrawl_db: DatabaseParam,
) -> BatchStream:
    """The description, licence, topics and counts of each of the top N.

    A run that also crawls skips this asset unless GHCRAWL_DETAILS is on.
    """
    database = ghcrawl_db.connect()
    crawl = require_finished(load_crawl(repositories, database))
    dispatcher = github.connect(ghcrawl_settings, database)
    runner = Runner(ghcrawl_settings, database, dispatcher)
    sync = runner.begin_details_of_the_top()
    yield from with_usage(runner.read_part(sync, DETAILS, crawl.id), dispatcher, "syncs", sync.id)
    metadata = _finish_step(runner, database, ghcrawl_settings, sync.id)
    return _table_result("repository_details", sync.id, database, metadata)


def _reason_to_skip_sync(context: dg.AssetExecutionContext, settings: Settings) -> str | None:
    has_names = bool(context.op_execution_context.op_config["names"])
    if _is_crawling(context) and not settings.watch_list and not has_names:
        return "There is no watch list. Write watchlist.txt, or set GHCRAWL_WATCH."
    return reason_to_skip_duplicate(context, settings)


def build_watched_repositories(defaults: Settings) -> dg.AssetsDefinition:
    """Builds the asset `watched_repositories`. Its fields in the launchpad open with the values in `defaults`."""
    switches = [field_for_option(part.switch_option, defaults) for part in PARTS_WITH_ASSETS]
    schema = {
        # The type is Any, since in a string Dagster would replace `{env: NAME}` with that variable, even a secret one.
        "names": dg.Field(
            [dg.Any], default_value=[], description="Sync these repositories or owners once, instead of the watch list."
        ),
        "full": dg.Field(
            bool, default_value=False, description="Read everything again, and write only the differences."
        ),
        **config_schema(switches),
    }

    @streaming_asset(
        SkipRule(_reason_to_skip_sync, SYNC_ASSETS),
        config_schema=schema,
        group_name=_WATCH_GROUP,
        kinds=_KINDS,
        op_tags=_priority_tags(_LIST_POSITION),
    )
    def watched_repositories(
        context: dg.AssetExecutionContext,
        github: GitHubResource,
        ghcrawl_settings: SettingsParam,
        ghcrawl_db: DatabaseParam,
    ) -> BatchStream:
        """The repositories that the watch list names, or whose owners it names, with their stars and details."""
        config = context.op_execution_context.op_config
        settings = with_config(github.applied_to(ghcrawl_settings), switches, config)
        parts = [part for part in parts_that_are_on(settings.variables) if _is_in_run(context, part)]
        subject = read_subject(settings, [str(name) for name in config["names"]])
        database = ghcrawl_db.connect()
        dispatcher = github.connect(settings, database)
        runner = Runner(settings, database, dispatcher)
        sync = runner.begin(subject.list_name, parts, config["full"])

        yield from with_usage(runner.read_list(sync, subject.entries), dispatcher, "syncs", sync.id)
        for part in parts:
            if part not in PARTS_WITH_ASSETS:
                yield from with_usage(runner.read_part(sync, part), dispatcher, "syncs", sync.id)

        metadata = _finish_step(runner, database, settings, sync.id)
        was_given_names = subject.list_name is None
        stored = StoredRows(
            LIST_ASSET,
            sync_id=sync.id,
            is_one_off=was_given_names and COMMAND_TAG in context.run.tags,
            parts=[part.name for part in parts],
        )
        return AssetResult(stored, _with_row_count(metadata, database, LIST_ASSET))

    return with_config_validation(watched_repositories, switches, defaults)


def _is_in_run(context: dg.AssetExecutionContext, part: Part) -> bool:
    """Says whether this run reads the part. A part without assets of its own is always read, in the list's step."""
    if part not in PARTS_WITH_ASSETS:
        return True
    return any(is_selected(context, table) for table in part.tables)


def build_part_assets(part: Part, defaults: Settings) -> dg.AssetsDefinition:
    """Builds an asset for each of the part's tables. They share one step, since the same requests fill them all."""
    fields = [field_for_option(option, defaults) for option in part.options]
    first_table, *other_tables = part.tables
    upstream_keys = {table: set(map(dg.AssetKey, parents)) for table, parents in part.tables.items()}

    @dg.multi_asset(
        name=step_name(part),
        description=part.description,
        outs={table: _asset_out(table) for table in part.tables},
        internal_asset_deps=upstream_keys,
        config_schema=config_schema(fields),
        group_name=_WATCH_GROUP,
        op_tags=_priority_tags(_FIRST_PART_POSITION + PARTS.index(part)),
    )
    def read_part(
        context: dg.AssetExecutionContext,
        watched_repositories: StoredRows,
        github: GitHubResource,
        ghcrawl_settings: SettingsParam,
        ghcrawl_db: DatabaseParam,
    ) -> Iterator[Any]:
        # A user who materializes a part without the list is asking for it, so then its switch does not matter.
        is_alone = not is_selected(context, LIST_ASSET)
        if not is_alone and part.name not in watched_repositories.parts:
            yield from report_skipped(context, list(part.tables), _describe_switched_off(part))
            return

        # `read_all_tables` sets these. The IO manager runs it to its end before it is given the next output.
        sync_id = 0
        metadata: Mapping[str, Any] = {}

        def read_all_tables() -> BatchStream:
            nonlocal sync_id, metadata
            settings = with_config(ghcrawl_settings, fields, context.op_execution_context.op_config)
            part.check_options(settings.variables)
            database = ghcrawl_db.connect()
            dispatcher = github.connect(settings, database)
            runner = Runner(settings, database, dispatcher)
            upstream_sync_id = _sync_to_continue(database, settings) if is_alone else watched_repositories.sync_id
            sync = runner.continue_with(upstream_sync_id, part, is_alone)
            sync_id = sync.id
            if is_alone:
                context.log.info(f"Reading the {part.label} of {describe_subject(sync)}, as of sync {sync.id}.")
            yield from with_usage(runner.read_part(sync, part), dispatcher, "syncs", sync.id)
            metadata = _finish_step(runner, database, settings, sync.id)
            return _table_result(first_table, sync_id, database, metadata)

        def report_row_count(table: str) -> BatchStream:
            yield from ()  # The IO manager needs a generator, although there is nothing to commit.
            return _table_result(table, sync_id, ghcrawl_db.connect(), metadata)

        # The first table's stream writes all of the part's tables, so the others only report their row counts.
        yield stream_output(context, read_all_tables, first_table)
        for table in other_tables:
            yield stream_output(context, partial(report_row_count, table), table)

    return with_config_validation(read_part, fields, defaults)


def _asset_out(table: str) -> dg.AssetOut:
    return dg.AssetOut(
        dagster_type=dg.Any,
        description=description_of(table),
        is_required=False,
        io_manager_key=IO_MANAGER_KEY,
        kinds=_KINDS,
    )


def _describe_switched_off(part: Part) -> str:
    switch = part.switch_option
    return (
        f"The part `{part.name}` is off. Set `{switch.field}` of {LIST_ASSET} in the launchpad or {switch.variable}, "
        f"or materialize this asset without {LIST_ASSET}."
    )


def _sync_to_continue(database: Database, settings: Settings) -> int | None:
    """Returns the id of the sync that a part continues when it is materialized without the list's asset.

    If that asset was last launched with `names`, this is the sync of those names. Otherwise it is the watch list's.
    """
    last_sync_id = last_launched_sync(database, LIST_ASSET)
    if last_sync_id and SyncStore(database).get(last_sync_id).subject == "names":
        return last_sync_id
    watch_list = ListStore(database).selected(settings)
    return watch_list.sync_id if watch_list else None


def _finish_step(runner: Runner, database: Database, settings: Settings, sync_id: int) -> Mapping[str, Any]:
    """Returns the step's metadata. After the sync's last step, it also writes the summary for GitHub Actions."""
    sync = SyncStore(database).get(sync_id)
    if not sync.pending:
        write_step_summary(settings, sync_summary(sync))
    return sync_metadata(sync, runner.warnings)


def _table_result(table: str, sync_id: int, database: Database, metadata: Mapping[str, Any]) -> AssetResult:
    return AssetResult(StoredRows(table, sync_id=sync_id), _with_row_count(metadata, database, table))


def _with_row_count(metadata: Mapping[str, Any], database: Database, table: str) -> dict[str, Any]:
    return {"dagster/row_count": count_rows(database, table), **metadata}
