"""The three assets: star_ranges, then repositories, then export_csv."""

import logging
from collections.abc import Iterator

import dagster as dg

from ghcrawl_dagster.crawl.committing import accounted, while_awake
from ghcrawl_dagster.crawl.crawler import Crawler
from ghcrawl_dagster.defs.io_manager import CrawlStream, Plan
from ghcrawl_dagster.defs.metadata import plan_metadata, rows_metadata
from ghcrawl_dagster.defs.resources import GitHubResource, PostgresResource
from ghcrawl_dagster.defs.runtime import Runtime, reporting
from ghcrawl_dagster.defs.workers import require_broker, run_workers
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.crawls import CrawlStore
from ghcrawl_dagster.postgres.lifecycle import Lifecycle
from ghcrawl_dagster.postgres.ranges import RangeStore
from ghcrawl_dagster.postgres.rankings import RankingStore
from ghcrawl_dagster.query import parse_query
from ghcrawl_dagster.report.export import export, manifest_path, require_exportable
from ghcrawl_dagster.report.summary import population
from ghcrawl_dagster.settings import Settings
from ghcrawl_dagster.values.ranges import Batch

log = logging.getLogger(__name__)

GROUP = "github_stars"
_LAUNCHPAD = {
    "target": "How many of the most starred repositories to crawl, such as 5000 or 100k.",
    "query": "A GitHub search that narrows the population, such as language:rust. Empty means all of GitHub.",
    "output": "The file to export to: .csv, .csv.gz, .jsonl or .xlsx.",
}


def build_star_ranges(defaults: Settings) -> dg.AssetsDefinition:
    """A function, so that the launchpad opens with the environment's settings filled in."""
    # Any, so that `target: 5000` and `target: 5k` both pass, and a bad value gets our own message.
    fields = {
        name: dg.Field(dg.Any, default_value=defaults.text(f"GHCRAWL_{name.upper()}"), description=description)
        for name, description in _LAUNCHPAD.items()
    }
    fresh = dg.Field(bool, default_value=False, description="Abandon an unfinished crawl instead of resuming it.")

    @dg.asset(group_name=GROUP, kinds={"github", "postgres"}, config_schema={**fields, "fresh": fresh})
    def star_ranges(
        context: dg.AssetExecutionContext,
        runtime: dg.ResourceParam[Runtime],
        github: GitHubResource,
        postgres: PostgresResource,
    ) -> Plan:
        """The plan. A search returns at most 1,000 results, so the top N is split into ranges that each fit:
        by stars, then by creation time.
        """
        with reporting(context.log, runtime):
            config = context.op_execution_context.op_config
            given = {f"GHCRAWL_{name.upper()}": config[name] for name in _LAUNCHPAD}
            settings = github.configure(runtime.settings).overridden(**given)
            _check_before_spending(settings)

            database = postgres.database()
            lifecycle, dispatcher = Lifecycle(database, runtime.clock), github.dispatcher(database)
            crawl = lifecycle.begin(settings, config["fresh"])
            verb = "Resuming" if crawl.attempts > 1 else "Starting"
            log.info("%s crawl %s: the top %s of %s.", verb, crawl.id, f"{crawl.target:,}", population(crawl.query))
            ranges = RangeStore(database, crawl.id, runtime.clock)
            with accounted(crawl.id, lifecycle, dispatcher):
                Crawler(settings.query, ranges, dispatcher, runtime.clock).plan()
            crawl = ranges.crawl()
            log.info("The plan has %s ranges, counted at %s.", f"{crawl.ranges:,}", f"{crawl.planned:,}")
            context.add_output_metadata(plan_metadata(crawl, ranges))
            return Plan(crawl.id, settings)

    return star_ranges


def _check_before_spending(settings: Settings) -> None:
    settings.check_for_crawl()
    require_exportable(settings.output, settings.target)
    if settings.broker_url:
        require_broker(settings)


@dg.asset(group_name=GROUP, kinds={"github", "postgres"}, dagster_type=dg.Any)
def repositories(
    context: dg.AssetExecutionContext,
    star_ranges: Plan,
    runtime: dg.ResourceParam[Runtime],
    github: GitHubResource,
    postgres: PostgresResource,
) -> CrawlStream:
    """The top N in PostgreSQL, with its history. Each range is read until it agrees with GitHub's count."""
    with reporting(context.log, runtime):
        database, plan = postgres.database(), star_ranges
        crawl = Lifecycle(database, runtime.clock).hold(CrawlStore(database).get(plan.crawl_id))
        if crawl.state != "unfinished" and not crawl.export_pending:
            raise GhcrawlError(f"Crawl {crawl.id} is {crawl.state}: materialize `star_ranges` to start another.")
        ranges, dispatcher = RangeStore(database, crawl.id, runtime.clock), github.dispatcher(database)
        crawler = Crawler(parse_query(crawl.query), ranges, dispatcher, runtime.clock)

    def batches() -> Iterator[Batch]:
        if plan.settings.broker_url:
            run_workers(github.configure(plan.settings), database, ranges, runtime.clock)
        yield from while_awake(crawler.complete(), runtime.clock, plan.settings.stale_after)

    selected = context.run.asset_selection
    return CrawlStream(plan, batches(), ranges, dispatcher, will_export=not selected or export_csv.key in selected)


@dg.asset(group_name=GROUP, kinds={"csv"})
def export_csv(
    context: dg.AssetExecutionContext,
    repositories: Plan,
    runtime: dg.ResourceParam[Runtime],
    postgres: PostgresResource,
) -> None:
    """This crawl's top N as a file, which appears whole or not at all, and a manifest to cite it by."""
    with reporting(context.log, runtime):
        database, settings = postgres.database(), repositories.settings
        crawl, results = CrawlStore(database).get(repositories.crawl_id), RankingStore(database)
        manifest = export(results, crawl, settings.output, settings.demo)
        Lifecycle(database, runtime.clock).exported(crawl.id)
        context.log.info(f"{crawl.describe_rows()} Exported to {settings.output}.")
        context.add_output_metadata(
            {
                "crawl": crawl.id,
                "path": dg.MetadataValue.path(settings.output.resolve()),
                "manifest": dg.MetadataValue.path(manifest_path(settings.output).resolve()),
                "sha256": manifest["sha256"],
                "bytes": settings.output.stat().st_size,
                **rows_metadata(crawl, results),
            }
        )
