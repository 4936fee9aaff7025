"""The IO manager, which commits what an asset reads from GitHub, and the decorator for the assets that use it.

An ordinary Dagster asset does all its work and returns one value, which an IO manager then stores. That does not suit
a crawl: millions of rows would wait in memory, and a crash would lose them all. So these assets work the other way
round:

1. The asset's function is a generator of batches. A batch is some rows, with a checkpoint of the work done so far.
2. The asset does not run that generator. Its output is a function that starts it.
3. The IO manager starts it, and commits each batch before it asks for the next. Asking for a batch is what makes the
   generator read from GitHub, so the IO manager drives the reading, and an asset's time is spent in `handle_output`.
4. When the generator ends, the IO manager saves a small reference to the result, such as a table and a crawl's id.
5. A downstream asset receives that reference as its input, and never the rows themselves.

Memory therefore stays flat, and after a crash any process can resume from the last checkpoint.
"""

from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial, wraps
from pathlib import Path
from typing import Any

import dagster as dg

from ghcrawl_dagster.defs.metadata import column_schema
from ghcrawl_dagster.defs.reporting import reporting_to
from ghcrawl_dagster.defs.resources import DatabaseResource
from ghcrawl_dagster.defs.skipping import report_skipped
from ghcrawl_dagster.postgres.columns import stream_rows
from ghcrawl_dagster.postgres.references import fallback_reference, load_reference, save_reference
from ghcrawl_dagster.postgres.writing.batches import Batch, commit
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.values.usage import Progress

IO_MANAGER_KEY = "ghcrawl_io_manager"


@dataclass(frozen=True)
class StoredRows:
    """A reference to the rows that an asset stored in PostgreSQL. Iterate over it to stream them, each as a dict.

    The public fields are saved as JSON under their own names, so renaming one would break the saved references.
    """

    table: str
    crawl_id: int | None = None
    output: str | None = None  # The crawl is to be exported to this file. It is None if the user named no file.
    sample_id: int | None = None
    sync_id: int | None = None
    is_one_off: bool = False  # The sync came from `ghcrawl sync NAME`, so no later run continues it.
    parts: Sequence[str] = ()  # These parts are switched on for the sync.
    _load_rows: Callable[[], Iterator[dict[str, Any]]] | None = field(default=None, repr=False, compare=False)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        assert self._load_rows, "only the IO manager loads rows"
        return self._load_rows()


@dataclass(frozen=True)
class AssetResult:
    """What an asset's generator returns when it ends."""

    value: StoredRows | Path  # Downstream assets receive this.
    metadata: Mapping[str, Any]  # The Dagster UI shows this.


# This is the type of an asset's generator. It yields batches to commit, and then returns its result.
BatchStream = Generator[Batch, None, AssetResult]


class PostgresIOManager(dg.IOManager):
    def __init__(self, settings: Settings, db: DatabaseResource, show_progress: Callable[[Progress], None]) -> None:
        self._settings = settings
        self._db = db
        self._show_progress = show_progress
        # These are saved with each reference, so that a run with another query or output does not inherit it.
        self._configured = _configured_query_and_output(settings)

    def handle_output(self, context: dg.OutputContext, obj: Callable[[], BatchStream]) -> None:
        """Runs the asset's generator to its end, and saves a reference to the result. `obj` starts the generator."""
        with reporting_to(context.log, self._settings), closing(obj()) as stream:
            result = self._commit_each_batch(stream)

            asset = context.asset_key.to_user_string()
            statement = save_reference(context.run_id, asset, _reference_to(result), self._configured)
            commit(self._db.connect(), [statement])

            metadata = result.metadata
            if isinstance(result.value, StoredRows):
                metadata = {"dagster/column_schema": column_schema(result.value.table), **metadata}
            context.add_output_metadata(metadata)

    def load_input(self, context: dg.InputContext) -> StoredRows | Path:
        """Returns the upstream asset's result from this run or the one it re-executes, or else the latest result."""
        assert context.upstream_output
        asset = context.asset_key.to_user_string()
        with reporting_to(context.log, self._settings):
            database = self._db.connect()
            reference = load_reference(database, context.upstream_output.run_id, asset, self._configured)
            if not reference:
                reference = fallback_reference(database, asset, self._settings.query_text)
        if "path" in reference:
            return Path(reference["path"])
        stored = StoredRows(**reference)
        return replace(
            stored, _load_rows=partial(stream_rows, database, stored.table, stored.crawl_id, stored.sample_id)
        )

    def _commit_each_batch(self, stream: BatchStream) -> AssetResult:
        # A `for` loop would discard the generator's return value, which arrives in the StopIteration.
        while True:
            try:
                batch = next(stream)
            except StopIteration as stop:
                result: AssetResult = stop.value
                return result
            commit(self._db.connect(), batch.statements)
            if batch.progress:
                self._show_progress(batch.progress)


def _configured_query_and_output(settings: Settings) -> dict[str, str]:
    """Returns the values of those of the two variables that are set."""
    configured = {}
    for variable in ("GHCRAWL_QUERY", "GHCRAWL_OUTPUT"):
        text = settings.variables.given(variable)
        if text:
            configured[variable] = text
    return configured


def _reference_to(result: AssetResult) -> dict[str, Any]:
    """Returns the JSON object from which `load_input` rebuilds the result's value."""
    if isinstance(result.value, StoredRows):
        return {name: value for name, value in vars(result.value).items() if not name.startswith("_")}
    return {"path": str(result.value), "crawl_id": result.metadata["crawl"]}


@dg.io_manager(required_resource_keys={"ghcrawl_settings", "ghcrawl_db", "ghcrawl_progress"})
def postgres_io_manager(context: dg.InitResourceContext) -> PostgresIOManager:
    """Commits each batch of rows to PostgreSQL, together with its checkpoint."""
    resources = context.resources
    return PostgresIOManager(resources.ghcrawl_settings, resources.ghcrawl_db, resources.ghcrawl_progress)


@dataclass(frozen=True)
class SkipRule:
    """Decides whether a run skips an asset."""

    reason_to_skip: Callable[[dg.AssetExecutionContext, Settings], str | None]  # It returns None to run the asset.
    skipped_assets: Sequence[str]  # These are the asset itself and the downstream assets that are skipped with it.


def streaming_asset(
    skip_rule: SkipRule | None = None, **asset_options: Any
) -> Callable[[Callable[..., BatchStream]], dg.AssetsDefinition]:
    """Works like `dg.asset`, for a function that yields batches and returns an `AssetResult`."""

    def decorate(generate_batches: Callable[..., BatchStream]) -> dg.AssetsDefinition:
        # Through `wraps`, Dagster takes the asset's name, description, inputs and resources from the wrapped function.
        @wraps(generate_batches)
        def compute(context: dg.AssetExecutionContext, **inputs_and_resources: Any) -> Iterator[Any]:
            settings = context.resources.ghcrawl_settings
            with reporting_to(context.log, settings):
                reason = skip_rule.reason_to_skip(context, settings) if skip_rule else None
            if skip_rule and reason:
                yield from report_skipped(context, skip_rule.skipped_assets, reason)
            else:
                yield stream_output(context, partial(generate_batches, context, **inputs_and_resources))

        define_asset = dg.asset(
            io_manager_key=IO_MANAGER_KEY,
            dagster_type=dg.Any,
            output_required=skip_rule is None,  # A skipped asset yields no output.
            **asset_options,
        )
        asset: dg.AssetsDefinition = define_asset(compute)
        return asset

    return decorate


def stream_output(
    context: dg.AssetExecutionContext, start_stream: Callable[[], BatchStream], output_name: str = "result"
) -> dg.Output[Any]:
    """Wraps the function that starts a generator as the asset's output, for the IO manager to run."""
    io_manager = getattr(context.resources, IO_MANAGER_KEY)
    if not isinstance(io_manager, PostgresIOManager):
        raise dg.Failure(f"`{IO_MANAGER_KEY}` must be ghcrawl's own: no other would commit what this asset reads.")
    return dg.Output(start_stream, output_name)
