"""The three assets of a crawl, in the order in which they run.

`star_ranges` plans the searches, `repositories` reads them into PostgreSQL, and `export_csv` writes the file. Each is a
generator of batches, which the IO manager runs and commits. The algorithm itself is in `crawl/`.
"""

import logging
from pathlib import Path

import dagster as dg

from ghcrawl_dagster.crawl.crawler import Crawler
from ghcrawl_dagster.crawl.forecast import forecast, known_paces
from ghcrawl_dagster.defs.accounting import with_usage
from ghcrawl_dagster.defs.automation.daily_runs import reason_to_skip_duplicate
from ghcrawl_dagster.defs.config import (
    ConfigField,
    config_schema,
    edited_fields,
    errors_naming_fields,
    with_config,
    with_config_validation,
)
from ghcrawl_dagster.defs.io_manager import AssetResult, BatchStream, SkipRule, StoredRows, streaming_asset
from ghcrawl_dagster.defs.jobs import CRAWL_ASSETS
from ghcrawl_dagster.defs.metadata import crawl_metadata, export_metadata, plan_metadata
from ghcrawl_dagster.defs.reporting import write_step_summary
from ghcrawl_dagster.defs.resources import DatabaseParam, GitHubResource, SettingsParam
from ghcrawl_dagster.defs.skipping import is_selected
from ghcrawl_dagster.defs.workers import require_broker, run_workers
from ghcrawl_dagster.github.transport.dispatcher import Dispatcher
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.crawl import lifecycle
from ghcrawl_dagster.postgres.crawl.crawls import CrawlStore
from ghcrawl_dagster.postgres.crawl.plan import PlanStore
from ghcrawl_dagster.postgres.questions.selection import Selection
from ghcrawl_dagster.postgres.writing.batches import Batch
from ghcrawl_dagster.report import basis_of
from ghcrawl_dagster.report.exports.default_name import output_for
from ghcrawl_dagster.report.exports.export import export, require_finished
from ghcrawl_dagster.report.exports.formats import writer_for
from ghcrawl_dagster.report.exports.manifests import require_exportable, require_no_handmade_list
from ghcrawl_dagster.report.pace import pace_summary
from ghcrawl_dagster.report.summary import crawl_summary
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.sync.details import details_cost
from ghcrawl_dagster.sync.parts import DETAILS
from ghcrawl_dagster.values.costs import too_long_for_actions
from ghcrawl_dagster.values.crawl.crawls import WHOLE_POPULATION, Crawl
from ghcrawl_dagster.values.wording import population

log = logging.getLogger(__name__)

CRAWL_GROUP = "github_stars"


def build_star_ranges(defaults: Settings) -> dg.AssetsDefinition:
    """Builds the asset `star_ranges`. Its fields in the launchpad open with the values in `defaults`."""
    fields = _crawl_fields(defaults)
    schema = {
        **config_schema(fields),
        "fresh": dg.Field(bool, default_value=False, description="Abandon an unfinished crawl instead of resuming it."),
    }

    @streaming_asset(
        SkipRule(reason_to_skip_duplicate, CRAWL_ASSETS),
        config_schema=schema,
        group_name=CRAWL_GROUP,
        kinds={"github", "postgres"},
    )
    def star_ranges(
        context: dg.AssetExecutionContext,
        github: GitHubResource,
        ghcrawl_settings: SettingsParam,
        ghcrawl_db: DatabaseParam,
    ) -> BatchStream:
        """The crawl's plan: the searches that together return the top N.

        A search returns at most 1,000 results, so the top N is split into ranges that each fit, first by stars and
        then by creation time.
        """
        config = context.op_execution_context.op_config
        settings = with_config(github.applied_to(ghcrawl_settings), fields, config)
        with errors_naming_fields(edited_fields(fields, config)):
            _validate_before_crawling(settings)
            database = ghcrawl_db.connect()
            dispatcher = github.connect(settings, database)
            result = yield from _plan(settings, config["fresh"], database, dispatcher)
            return result

    return with_config_validation(star_ranges, fields, defaults)


def _crawl_fields(defaults: Settings) -> list[ConfigField]:
    target = ConfigField.of_variable(
        defaults,
        "target",
        "GHCRAWL_TARGET",
        "How many of the most starred repositories to crawl, such as 5000, 100k or all.",
        validate=lambda settings: settings.target,
    )
    query = ConfigField.of_variable(
        defaults,
        "query",
        "GHCRAWL_QUERY",
        "A GitHub search that narrows the population, such as language:rust. Leave it empty for all of GitHub.",
        validate=lambda settings: settings.query,
        can_be_emptied=True,
    )
    output = ConfigField(
        "output",
        "GHCRAWL_OUTPUT",
        "The file to export to: .csv, .csv.gz, .jsonl, .parquet or .xlsx. If it is empty, the configured crawl goes "
        "to repositories.csv, and any other crawl to a file that is named after it.",
        default=defaults.variables.given("GHCRAWL_OUTPUT"),
        validate=lambda settings: writer_for(settings.output),
    )
    return [target, query, output]


def _plan(settings: Settings, is_fresh: bool, database: Database, dispatcher: Dispatcher) -> BatchStream:
    """Starts or resumes a crawl, and yields the batches that store its ranges."""
    crawl = lifecycle.begin(database, settings.crawl, settings.github.endpoint, is_fresh)
    verb = "Resuming" if crawl.attempts > 1 else "Starting"
    log.info("%s crawl %s: %s of %s.", verb, crawl.id, crawl.extent, population(crawl.query))

    crawler = Crawler(crawl, settings, database, dispatcher)
    for batch in with_usage(crawler.plan(), dispatcher, "crawls", crawl.id):
        yield batch
        # Planning millions takes a long time, so the warning is given as soon as the first ranges are stored.
        if not crawl.ranges:
            crawl = crawler.crawl
            _warn_if_too_long(crawl, settings, database, dispatcher)
    crawl = crawler.crawl
    log.info("The plan has %s ranges, counted at %s.", f"{crawl.ranges:,}", f"{crawl.planned:,}")

    # The reference carries the output, so that `export_csv` writes to this file even if it runs in a later run.
    is_output_named = bool(settings.variables.given("GHCRAWL_OUTPUT"))
    output = str(settings.output.absolute()) if is_output_named else None
    stored = StoredRows("crawl_ranges", crawl_id=crawl.id, output=output)
    return AssetResult(stored, plan_metadata(crawl, PlanStore(database, crawl.id)))


def _warn_if_too_long(crawl: Crawl, settings: Settings, database: Database, dispatcher: Dispatcher) -> None:
    """Warns if the crawl is expected to take longer than a job in GitHub Actions may run."""
    size = crawl.target
    if crawl.exhausted or crawl.target == WHOLE_POPULATION:
        # The population may be smaller than the target, so the plan's count is the better estimate.
        size = min(crawl.planned, crawl.target)
    token_limit = dispatcher.rate_limit.limit if dispatcher.rate_limit else None
    paces = known_paces(database, settings.github)
    seconds = forecast(size, paces, token_limit).seconds
    if settings.wants_details:
        seconds += details_cost(size).seconds(paces.allowance(token_limit))
    warning = too_long_for_actions("This run", seconds)
    if warning:
        log.warning(warning)


def _validate_before_crawling(settings: Settings) -> None:
    """Raises for any setting that would make the run fail later, after it has spent its rate-limit points."""
    settings.check_for_crawl()
    DETAILS.check_options(settings.variables)
    # The size of a whole population is not known yet, so it cannot be checked against the format's limit on rows.
    expected_rows = 0 if settings.target == WHOLE_POPULATION else settings.target
    require_exportable(settings.output, expected_rows)
    if settings.variables.given("GHCRAWL_OUTPUT"):  # The default name gives way by itself.
        require_no_handmade_list(settings.output, settings)
    if settings.workers:
        require_broker(settings.workers)


@streaming_asset(group_name=CRAWL_GROUP, kinds={"github", "postgres"})
def repositories(
    context: dg.AssetExecutionContext,
    star_ranges: StoredRows,
    github: GitHubResource,
    ghcrawl_settings: SettingsParam,
    ghcrawl_db: DatabaseParam,
) -> BatchStream:
    """The top N in PostgreSQL, with its history. Each range is read until it agrees with GitHub's count."""
    settings = github.applied_to(ghcrawl_settings)
    database = ghcrawl_db.connect()
    dispatcher = github.connect(settings, database)
    planned_crawl = load_crawl(star_ranges, database)
    crawl = lifecycle.resume(database, planned_crawl.id, settings.stale_after)
    if crawl.state == "unfinished":
        if settings.workers:
            yield from run_workers(settings.workers, settings.github, database, crawl.id)
        # This process reads any ranges that are left, and then finishes the crawl.
        crawler = Crawler(crawl, settings, database, dispatcher)
        batches = crawler.complete(will_export=is_selected(context, "export_csv"))
        yield from with_usage(batches, dispatcher, "crawls", crawl.id)
        crawl = crawler.crawl
    if not crawl.export_pending:  # Otherwise `export_csv` releases the locks, once the file is written.
        lifecycle.release_locks(database)
    pace = pace_summary(database, database.clock.utcnow(), settings.github.token_kind)
    write_step_summary(settings, crawl_summary(crawl) | pace)
    stored = StoredRows("crawl_results", crawl_id=crawl.id, output=star_ranges.output)
    return AssetResult(stored, crawl_metadata(crawl, Selection(database, crawl)))


@streaming_asset(group_name=CRAWL_GROUP, kinds={"csv"})
def export_csv(
    context: dg.AssetExecutionContext,
    repositories: StoredRows,
    ghcrawl_settings: SettingsParam,
    ghcrawl_db: DatabaseParam,
) -> BatchStream:
    """The crawl's top N as a file, which is written atomically, and a manifest that says where its rows came from."""
    database = ghcrawl_db.connect()
    crawl = load_crawl(repositories, database)
    runs_alone = not is_selected(context, "repositories") and not context.run.parent_run_id
    if runs_alone:
        # A newer crawl may have started and not finished. Taking the latest makes the export fail in that case, where
        # it would otherwise present the older result as the current one.
        crawl = CrawlStore(database).latest(1, crawl.query)[0]
    top = Selection(database, require_finished(crawl))
    path = Path(repositories.output) if repositories.output else output_for(ghcrawl_settings, top).absolute()
    manifest = export(top, path, basis_of.rows(top, ghcrawl_settings.demo))
    yield Batch([lifecycle.exported(crawl.id)])
    lifecycle.release_locks(database)
    context.log.info(f"{crawl.describe_rows()} Exported to {path}.")
    return AssetResult(path, export_metadata(crawl, top, path, manifest["sha256"]))


def load_crawl(stored: StoredRows, database: Database) -> Crawl:
    """Loads the crawl that an upstream asset's reference points to."""
    return CrawlStore(database).get(stored.crawl_id or 0)
