"""The assets `site` and `digest`, which put the day's results in front of people.

They come last in a run, so that they show its sync too, and so that their failure costs nothing else. Beside other
assets, each is made only if its variable is set.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import dagster as dg

from ghcrawl_dagster.clock import Clock
from ghcrawl_dagster.defs.automation.daily_runs import reason_to_skip_duplicate
from ghcrawl_dagster.defs.config import ConfigField, config_schema, with_config, with_config_validation
from ghcrawl_dagster.defs.crawl_assets import export_csv
from ghcrawl_dagster.defs.reporting import reporting_to
from ghcrawl_dagster.defs.resources import DatabaseParam, SettingsParam
from ghcrawl_dagster.defs.skipping import is_selected_alone, report_skipped
from ghcrawl_dagster.report.choice.which_rows import select_subjects
from ghcrawl_dagster.report.digest.delivery import read_recipients
from ghcrawl_dagster.report.digest.sending import send_due_digests, start_of_period, write_digest
from ghcrawl_dagster.settings.digest import read_digest, read_min_gain
from ghcrawl_dagster.settings.environment import Settings


def _as_asset(compute: Callable[..., Iterator[Any]], fields: Sequence[ConfigField], kind: str) -> dg.AssetsDefinition:
    return dg.asset(
        compute,
        deps=[export_csv],
        group_name="publishing",
        kinds={kind},
        config_schema=config_schema(fields),
        op_tags={"dagster/priority": -100},  # Dagster runs the step with the lowest priority last.
        dagster_type=dg.Nothing,
        output_required=False,
    )


def _reason_to_skip(context: dg.AssetExecutionContext, settings: Settings, variable: str) -> str | None:
    if settings.variables.given(variable) or is_selected_alone(context):
        return reason_to_skip_duplicate(context, settings)
    return f"It was not asked for. Set {variable}, or materialize this asset by itself."


def build_site(defaults: Settings) -> dg.AssetsDefinition:
    output = ConfigField(
        "output",
        "GHCRAWL_SITE",
        "The folder to write. If it is empty, the site is written only when materialized by itself, to `site`.",
        default=defaults.variables.given("GHCRAWL_SITE"),
        validate=lambda settings: settings.site,
    )

    def site(
        context: dg.AssetExecutionContext, ghcrawl_settings: SettingsParam, ghcrawl_db: DatabaseParam
    ) -> Iterator[Any]:
        """A static site of the configured crawl and the watch list, with charts and badges for READMEs."""
        settings = with_config(ghcrawl_settings, [output], context.op_execution_context.op_config)
        if reason := _reason_to_skip(context, settings, "GHCRAWL_SITE"):
            yield from report_skipped(context, ["site"], reason)
            return
        # This loads matplotlib and NumPy, which a crawl should not pay for.
        from ghcrawl_dagster.report.site.build import write_site

        with reporting_to(context.log, settings):
            database = ghcrawl_db.connect()
            with database.snapshot():
                subjects = select_subjects(database, settings, filters=(), watched=False)
                content = write_site(subjects, settings.site, settings.demo, database.clock.utcnow())
        metadata: dict[str, Any] = {
            "path": dg.MetadataValue.path(settings.site.absolute() / "index.html"),
            "basis": content.overviews["day"].basis.headline,
        }
        yield dg.MaterializeResult(metadata=metadata)

    asset = _as_asset(site, [output], kind="html")
    return with_config_validation(asset, [output], defaults)


def build_digest(defaults: Settings) -> dg.AssetsDefinition:
    field = partial(ConfigField.of_variable, defaults)
    fields = [
        field(
            "since",
            "GHCRAWL_DIGEST_SINCE",
            "The span that a digest sums up, such as 1d, 7d or 1mo.",
            lambda settings: start_of_period(read_digest(settings.variables).since, Clock().today()),
        ),
        field(
            "min_gain",
            "GHCRAWL_DIGEST_MIN_GAIN",
            "Gains of fewer stars are left out.",
            lambda settings: read_min_gain(settings.variables),
        ),
    ]

    def digest(
        context: dg.AssetExecutionContext, ghcrawl_settings: SettingsParam, ghcrawl_db: DatabaseParam
    ) -> Iterator[Any]:
        """A short summary of the week. It is sent to the addresses in GHCRAWL_NOTIFY, once in each period."""
        settings = with_config(ghcrawl_settings, fields, context.op_execution_context.op_config)
        if reason := _reason_to_skip(context, settings, "GHCRAWL_NOTIFY"):
            yield from report_skipped(context, ["digest"], reason)
            return
        with reporting_to(context.log, settings):
            wanted = read_digest(settings.variables)
            subjects = select_subjects(ghcrawl_db.connect(), settings, filters=(), watched=False)
            text = write_digest(subjects, wanted.since, wanted.min_gain, settings.demo).markdown
            if settings.variables.given("GHCRAWL_NOTIFY"):
                send_due_digests(subjects, wanted, read_recipients(settings.variables), context.log.info)
        yield dg.MaterializeResult(metadata={"digest": dg.MetadataValue.md(text)})

    asset = _as_asset(digest, fields, kind="markdown")
    return with_config_validation(asset, fields, defaults)
