"""The asset `repository_sample`. The draw itself is in `sample/`."""

import logging
from functools import partial

import dagster as dg

from ghcrawl_dagster.clock import Clock
from ghcrawl_dagster.defs.accounting import with_usage
from ghcrawl_dagster.defs.config import (
    ConfigField,
    config_schema,
    edited_fields,
    errors_naming_fields,
    with_config,
    with_config_validation,
)
from ghcrawl_dagster.defs.io_manager import AssetResult, BatchStream, SkipRule, StoredRows, streaming_asset
from ghcrawl_dagster.defs.jobs import SAMPLE_ASSET
from ghcrawl_dagster.defs.reporting import write_step_summary
from ghcrawl_dagster.defs.resources import DatabaseParam, GitHubResource, SettingsParam
from ghcrawl_dagster.defs.skipping import is_selected_alone
from ghcrawl_dagster.postgres.connection import Lock
from ghcrawl_dagster.postgres.samples import SampleStore
from ghcrawl_dagster.report.exports.drawn_samples import export_sample, sample_summary
from ghcrawl_dagster.report.exports.formats import writer_for
from ghcrawl_dagster.report.exports.manifests import require_exportable
from ghcrawl_dagster.sample.sampler import Sampler
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.settings.sample import read_budget, read_sample, read_screen, read_seed, read_size, sample_output

log = logging.getLogger(__name__)


def _reason_to_skip(context: dg.AssetExecutionContext, settings: Settings) -> str | None:
    """Without a size, the asset is skipped beside others. By itself it runs, and fails for the lack of one."""
    if context.op_execution_context.op_config["size"] or is_selected_alone(context):
        return None
    return "No sample was asked for. Set `size` in the launchpad, or GHCRAWL_SAMPLE_SIZE."


def build_repository_sample(defaults: Settings) -> dg.AssetsDefinition:
    """Builds the asset. Its fields in the launchpad open with the values in `defaults`."""
    fields = _sample_fields(defaults)

    @streaming_asset(
        SkipRule(_reason_to_skip, [SAMPLE_ASSET]),
        config_schema=config_schema(fields),
        group_name="samples",
        kinds={"github", "postgres"},
    )
    def repository_sample(
        context: dg.AssetExecutionContext,
        github: GitHubResource,
        ghcrawl_settings: SettingsParam,
        ghcrawl_db: DatabaseParam,
    ) -> BatchStream:
        """A uniform random sample of all the repositories that a search matches, stored and written to a file."""
        config = context.op_execution_context.op_config
        settings = with_config(github.applied_to(ghcrawl_settings), fields, config)
        database = ghcrawl_db.connect()
        with errors_naming_fields(edited_fields(fields, config)):
            wanted = read_sample(settings, database.clock.today())
            path = sample_output(settings).absolute()
            require_exportable(path)
        dispatcher = github.connect(settings, database)

        store = SampleStore(database)
        sample = store.begin(wanted, settings.github.endpoint, settings.stale_after)
        log.info("%s sample %s: %s.", "Resuming" if sample.slices else "Starting", sample.id, sample.subject)
        yield from with_usage(
            Sampler(sample.id, wanted, database, dispatcher).batches(), dispatcher, "samples", sample.id
        )
        database.release(Lock.SAMPLE)

        sample = store.get(sample.id)
        manifest = export_sample(store, sample, path)
        write_step_summary(settings, sample_summary(sample))
        metadata = {
            "sample": sample.id,
            "path": dg.MetadataValue.path(path),
            "sha256": manifest["sha256"],
            "points": sample.total("points"),
            "dagster/row_count": sample.size,
            "draw": manifest["sample"],
        }
        return AssetResult(StoredRows("sample_results", sample_id=sample.id, output=str(path)), metadata)

    return with_config_validation(repository_sample, fields, defaults)


def _sample_fields(defaults: Settings) -> list[ConfigField]:
    field = partial(ConfigField.of_variable, defaults)
    return [
        field(
            "size",
            "GHCRAWL_SAMPLE_SIZE",
            "How many repositories to draw, such as 1000.",
            lambda settings: read_size(settings.variables),
        ),
        field(
            "seed",
            "GHCRAWL_SAMPLE_SEED",
            "The same seed gives the same rows, as long as GitHub does not change.",
            lambda settings: read_seed(settings.variables),
        ),
        field(
            "query",
            "GHCRAWL_QUERY",
            "The GitHub search that selects the population, such as stars:>=1. Leave it empty for all of GitHub.",
            lambda settings: settings.query,
            can_be_emptied=True,
        ),
        field(
            "filter",
            "GHCRAWL_SAMPLE_FILTER",
            "Keep only the draws that match this, such as commits:>=100.",
            lambda settings: read_screen(settings.variables, Clock().today()),
            can_be_emptied=True,
        ),
        field(
            "details",
            "GHCRAWL_DETAILS",
            "Also read each repository's description, licence, topics and counts.",
            lambda settings: settings.wants_details,
        ),
        field(
            "max_draws",
            "GHCRAWL_SAMPLE_MAX_DRAWS",
            "With a filter, stop after this many draws. If it is empty, that is 20 times the size, or at least 1,000.",
            lambda settings: read_budget(settings.variables),
        ),
        field(
            "output",
            "GHCRAWL_SAMPLE_OUTPUT",
            "The file to write: .csv, .csv.gz, .jsonl, .parquet or .xlsx.",
            lambda settings: writer_for(sample_output(settings)),
        ),
    ]
