"""Commits each batch that an asset yields, and hands the next asset a reference to what was stored."""

from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import wraps
from pathlib import Path
from typing import Any

import dagster as dg

from ghcrawl_dagster.defs.metadata import column_schema
from ghcrawl_dagster.defs.reporting import reporting
from ghcrawl_dagster.defs.resources import DatabaseResource
from ghcrawl_dagster.defs.skipping import skip
from ghcrawl_dagster.postgres.batches import Batch, commit
from ghcrawl_dagster.postgres.columns import stream_rows
from ghcrawl_dagster.postgres.references import load_reference, save_reference, unrecorded_reference
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.values.usage import Progress

IO_MANAGER = "ghcrawl_io_manager"


@dataclass(frozen=True)
class Stored:
    """Rows in PostgreSQL. In a downstream asset, iterate over it to stream them, each as a dict."""

    table: str
    crawl_id: int | None = None
    output: str | None = None  # where that crawl is to be exported, if an output was named
    sync_id: int | None = None
    is_one_off: bool = False  # `ghcrawl sync NAME` made it, so no later run goes on with it.
    parts: Sequence[str] = ()  # These are the parts that are on for that sync.
    _rows: Callable[[], Iterator[dict[str, Any]]] | None = field(default=None, repr=False, compare=False)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        assert self._rows, "only the IO manager loads rows"
        return self._rows()


# An asset's work: it yields batches, and returns what it made with its metadata.
Stream = Generator[Batch, None, tuple[Stored | Path, Mapping[str, Any]]]


class PostgresIOManager(dg.IOManager):
    def __init__(self, settings: Settings, db: DatabaseResource, progress: Callable[[Progress], None]) -> None:
        self._settings, self._db, self._progress = settings, db, progress
        # A later run that sets another query or output means those, and not the ones of the run before.
        given = {name: settings.variables.given(name) for name in ("GHCRAWL_QUERY", "GHCRAWL_OUTPUT")}
        self._configured = {name: text for name, text in given.items() if text}

    def handle_output(self, context: dg.OutputContext, obj: Callable[[], Stream]) -> None:
        with reporting(context.log, self._settings), closing(obj()) as stream:
            made, metadata = self._commit_all(stream)
            if isinstance(made, Stored):
                reference = {name: value for name, value in vars(made).items() if name != "_rows"}
                metadata = {"dagster/column_schema": column_schema(made.table), **metadata}
            else:
                reference = {"path": str(made), "crawl_id": metadata["crawl"]}
            asset = context.asset_key.to_user_string()
            commit(self._db.connect(), [save_reference(context.run_id, asset, reference, self._configured)])
            context.add_output_metadata(metadata)

    def load_input(self, context: dg.InputContext) -> Stored | Path:
        """What the upstream asset made in this run, or in the one that this re-executes, or else last."""
        assert context.upstream_output
        with reporting(context.log, self._settings):
            database, asset = self._db.connect(), context.asset_key.to_user_string()
            reference = load_reference(database, context.upstream_output.run_id, asset, self._configured)
            reference = reference or unrecorded_reference(database, asset, self._settings.query_text)
        if "path" in reference:
            return Path(reference["path"])
        stored = Stored(**reference)
        return replace(stored, _rows=lambda: stream_rows(database, stored.table, stored.crawl_id))

    def _commit_all(self, stream: Stream) -> tuple[Stored | Path, Mapping[str, Any]]:
        while True:
            try:
                batch = next(stream)
            except StopIteration as stop:
                result: tuple[Stored | Path, Mapping[str, Any]] = stop.value
                return result
            commit(self._db.connect(), batch.statements)
            if batch.progress:
                self._progress(batch.progress)


@dg.io_manager(required_resource_keys={"ghcrawl_settings", "ghcrawl_db", "ghcrawl_progress"})
def postgres_io_manager(context: dg.InitResourceContext) -> PostgresIOManager:
    """Commits each batch together with its checkpoint."""
    resources = context.resources
    return PostgresIOManager(resources.ghcrawl_settings, resources.ghcrawl_db, resources.ghcrawl_progress)


@dataclass(frozen=True)
class SkipRule:
    """When an asset is skipped, and which assets that leaves out, its own included."""

    why: Callable[[dg.AssetExecutionContext, Settings], str | None]  # It returns None if the asset is to run.
    assets: Sequence[str]


def streaming_asset(
    skip_rule: SkipRule | None = None, **options: Any
) -> Callable[[Callable[..., Stream]], dg.AssetsDefinition]:
    """Like `dg.asset`, for a function that yields batches."""

    def decorate(work: Callable[..., Stream]) -> dg.AssetsDefinition:
        @wraps(work)
        def hand_over(context: dg.AssetExecutionContext, **arguments: Any) -> Iterator[Any]:
            settings = context.resources.ghcrawl_settings
            with reporting(context.log, settings):
                reason = skip_rule.why(context, settings) if skip_rule else None
            if skip_rule and reason:
                yield from skip(context, skip_rule.assets, reason)
            else:
                yield stream_output(context, lambda: work(context, **arguments))

        define = dg.asset(io_manager_key=IO_MANAGER, dagster_type=dg.Any, output_required=not skip_rule, **options)
        asset: dg.AssetsDefinition = define(hand_over)
        return asset

    return decorate


def stream_output(
    context: dg.AssetExecutionContext, work: Callable[[], Stream], name: str = "result"
) -> dg.Output[Any]:
    """Dagster takes one output for an asset, so the IO manager is given the stream itself."""
    if not isinstance(getattr(context.resources, IO_MANAGER), PostgresIOManager):
        raise dg.Failure(f"`{IO_MANAGER}` must be ghcrawl's own: no other would commit what this asset reads.")
    return dg.Output(work, name)
