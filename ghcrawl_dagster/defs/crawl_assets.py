"""The top N: star_ranges, then repositories, then export_csv."""

import logging
from pathlib import Path

import dagster as dg

from ghcrawl_dagster.crawl.crawler import Crawler
from ghcrawl_dagster.crawl.forecast import forecast, known_paces
from ghcrawl_dagster.defs.accounting import accounted
from ghcrawl_dagster.defs.automation.daily_runs import why_duplicate
from ghcrawl_dagster.defs.config import (
    ConfigField,
    edited_fields,
    naming_fields,
    refusing_bad_config,
    schema_of,
    with_config,
)
from ghcrawl_dagster.defs.io_manager import SkipRule, Stored, Stream, streaming_asset
from ghcrawl_dagster.defs.jobs import TOP
from ghcrawl_dagster.defs.metadata import crawl_metadata, export_metadata, plan_metadata
from ghcrawl_dagster.defs.reporting import write_step_summary
from ghcrawl_dagster.defs.resources import DatabaseParam, GitHubResource, SettingsParam
from ghcrawl_dagster.defs.skipping import is_selected
from ghcrawl_dagster.defs.workers import require_broker, run_workers
from ghcrawl_dagster.github.transport.dispatcher import Dispatcher
from ghcrawl_dagster.postgres.batches import Batch
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.crawl import lifecycle
from ghcrawl_dagster.postgres.crawl.crawls import CrawlStore
from ghcrawl_dagster.postgres.crawl.plan import PlanStore
from ghcrawl_dagster.postgres.questions.selection import Selection
from ghcrawl_dagster.report import basis_of
from ghcrawl_dagster.report.default_name import output_for
from ghcrawl_dagster.report.export import export, require_finished
from ghcrawl_dagster.report.formats import writer_for
from ghcrawl_dagster.report.manifests import require_exportable
from ghcrawl_dagster.report.summary import summary
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.sync.details import details_cost
from ghcrawl_dagster.sync.parts import DETAILS
from ghcrawl_dagster.values.costs import too_long_for_actions
from ghcrawl_dagster.values.crawls import WHOLE_POPULATION, Crawl
from ghcrawl_dagster.values.wording import population

log = logging.getLogger(__name__)

GROUP = "github_stars"


def build_star_ranges(defaults: Settings) -> dg.AssetsDefinition:
    """`defaults` are the settings with which the launchpad opens."""
    fields = _crawl_fields(defaults)
    schema = {
        **schema_of(fields),
        "fresh": dg.Field(bool, default_value=False, description="Abandon an unfinished crawl instead of resuming it."),
    }

    @streaming_asset(SkipRule(why_duplicate, TOP), config_schema=schema, group_name=GROUP, kinds={"github", "postgres"})
    def star_ranges(
        context: dg.AssetExecutionContext,
        github: GitHubResource,
        ghcrawl_settings: SettingsParam,
        ghcrawl_db: DatabaseParam,
    ) -> Stream:
        """The plan. A search returns at most 1,000 results, so the top N is split into ranges that each fit:
        by stars, then by creation time.
        """
        config = context.op_execution_context.op_config
        settings = with_config(github.applied_to(ghcrawl_settings), fields, config)
        with naming_fields(edited_fields(fields, config)):
            _check_before_spending(settings)
            database = ghcrawl_db.connect()
            dispatcher = github.connect(settings, database)
            return (yield from _plan(settings, config["fresh"], database, dispatcher))

    return refusing_bad_config(star_ranges, fields, defaults)


def _crawl_fields(defaults: Settings) -> list[ConfigField]:
    target = ConfigField(
        "target",
        "GHCRAWL_TARGET",
        "How many of the most starred repositories to crawl, such as 5000, 100k or all.",
        default=defaults.variables.text("GHCRAWL_TARGET"),
        read=lambda settings: settings.target,
    )
    query = ConfigField(
        "query",
        "GHCRAWL_QUERY",
        "A GitHub search that narrows the population, such as language:rust. Empty is all of GitHub.",
        default=defaults.query_text,
        read=lambda settings: settings.query,
        can_be_emptied=True,
    )
    output = ConfigField(
        "output",
        "GHCRAWL_OUTPUT",
        "The file to export to: .csv, .csv.gz, .jsonl, .parquet or .xlsx. Empty is repositories.csv, or a name of its "
        "own for another crawl than the configured one.",
        default=defaults.variables.given("GHCRAWL_OUTPUT"),
        read=lambda settings: writer_for(settings.output),
    )
    return [target, query, output]


def _plan(settings: Settings, is_fresh: bool, database: Database, dispatcher: Dispatcher) -> Stream:
    crawl = lifecycle.begin(database, settings.crawl, settings.github.endpoint, is_fresh)
    verb = "Resuming" if crawl.attempts > 1 else "Starting"
    log.info("%s crawl %s: %s of %s.", verb, crawl.id, crawl.extent, population(crawl.query))

    crawler = Crawler(crawl, settings, database, dispatcher)
    for batch in accounted(crawler.plan(), dispatcher, "crawls", crawl.id):
        yield batch
        # Planning millions takes long, so the warning comes with the first ranges.
        if not crawl.ranges:
            crawl = crawler.crawl
            _warn_if_too_long(crawl, settings, database, dispatcher)
    crawl = crawler.crawl
    log.info("The plan has %s ranges, counted at %s.", f"{crawl.ranges:,}", f"{crawl.planned:,}")
    is_output_named = settings.variables.given("GHCRAWL_OUTPUT")
    stored = Stored("crawl_ranges", crawl.id, str(settings.output.absolute()) if is_output_named else None)
    return stored, plan_metadata(crawl, PlanStore(database, crawl.id))


def _warn_if_too_long(crawl: Crawl, settings: Settings, database: Database, dispatcher: Dispatcher) -> None:
    is_size_the_plans = crawl.exhausted or crawl.target == WHOLE_POPULATION
    size = min(crawl.planned, crawl.target) if is_size_the_plans else crawl.target
    token_limit = dispatcher.rate_limit.limit if dispatcher.rate_limit else None
    paces = known_paces(database, crawl.endpoint, dispatcher.slots)
    seconds = forecast(size, paces, token_limit).seconds
    if settings.wants_details:
        seconds += details_cost(size).seconds(paces.allowance(token_limit))
    if warning := too_long_for_actions("This run", seconds):
        log.warning(warning)


def _check_before_spending(settings: Settings) -> None:
    settings.check_for_crawl()
    DETAILS.check_options(settings.variables)
    require_exportable(settings.output, 0 if settings.crawl.target == WHOLE_POPULATION else settings.crawl.target)
    if settings.workers:
        require_broker(settings.workers)


@streaming_asset(group_name=GROUP, kinds={"github", "postgres"})
def repositories(
    context: dg.AssetExecutionContext,
    star_ranges: Stored,
    github: GitHubResource,
    ghcrawl_settings: SettingsParam,
    ghcrawl_db: DatabaseParam,
) -> Stream:
    """The top N in PostgreSQL, with its history. Each range is read until it agrees with GitHub's count."""
    settings, database = github.applied_to(ghcrawl_settings), ghcrawl_db.connect()
    dispatcher = github.connect(settings, database)
    crawl = lifecycle.resume(database, crawl_of(star_ranges, database).id, settings.stale_after)
    if crawl.state == "unfinished":
        if settings.workers:
            yield from run_workers(settings.workers, settings.github, database, crawl.id)
        crawler = Crawler(crawl, settings, database, dispatcher)
        batches = crawler.complete(will_export=is_selected(context, "export_csv"))
        yield from accounted(batches, dispatcher, "crawls", crawl.id)
        crawl = crawler.crawl
    if not crawl.export_pending:
        lifecycle.release_locks(database)
    write_step_summary(settings, summary(crawl))
    return Stored("crawl_results", crawl.id, star_ranges.output), crawl_metadata(crawl, Selection(database, crawl))


@streaming_asset(group_name=GROUP, kinds={"csv"})
def export_csv(
    context: dg.AssetExecutionContext, repositories: Stored, ghcrawl_settings: SettingsParam, ghcrawl_db: DatabaseParam
) -> Stream:
    """This crawl's top N as a file, which appears whole or not at all, and a manifest to cite it by."""
    database = ghcrawl_db.connect()
    crawl = crawl_of(repositories, database)
    if not is_selected(context, "repositories") and not context.run.parent_run_id:
        # Alone, it must not pass the result before off as that of a crawl which did not finish.
        crawl = CrawlStore(database).latest(1, crawl.query)[0]
    top = Selection(database, require_finished(crawl))
    path = Path(repositories.output or output_for(ghcrawl_settings, top).absolute())
    manifest = export(top, path, basis_of.rows(top, ghcrawl_settings.demo))
    yield Batch([lifecycle.exported(crawl.id)])
    lifecycle.release_locks(database)
    context.log.info(f"{crawl.describe_rows()} Exported to {path}.")
    return path, export_metadata(crawl, top, path, manifest["sha256"])


def crawl_of(stored: Stored, database: Database) -> Crawl:
    return CrawlStore(database).get(stored.crawl_id or 0)
