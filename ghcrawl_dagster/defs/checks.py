"""The proof, as asset checks. One that fails with ERROR blocks the export, so the previous file stands."""

from collections.abc import Iterator

import dagster as dg

from ghcrawl_dagster.defs.assets import repositories
from ghcrawl_dagster.defs.io_manager import Plan
from ghcrawl_dagster.defs.resources import PostgresResource
from ghcrawl_dagster.defs.runtime import Runtime, reporting
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.crawls import CrawlStore

_CHECKS = {
    "target_reached": "N distinct repositories are ranked, or the whole population if it is smaller.",
    "few_unreadable": "At most 1% of N were counted but came back null.",
    "no_gaps": "Every counted repository was read. Up to GHCRAWL_GAP_PERCENT of N missing is a warning.",
}


@dg.multi_asset_check(
    specs=[
        dg.AssetCheckSpec(name, asset=repositories, description=text, blocking=True) for name, text in _CHECKS.items()
    ],
    ins={"plan": dg.AssetIn(repositories.key)},
)
def proof(
    context: dg.AssetCheckExecutionContext, plan: Plan, runtime: dg.ResourceParam[Runtime], postgres: PostgresResource
) -> Iterator[dg.AssetCheckResult]:
    with reporting(context.log, runtime):
        crawl = CrawlStore(postgres.database()).get(plan.crawl_id)
        if not crawl.finished_at:
            raise GhcrawlError(f"Crawl {crawl.id} is {crawl.state}, so it has no proof to check.")
    if crawl.gaps:
        context.log.warning(crawl.describe_gaps())
    yield dg.AssetCheckResult(
        check_name="target_reached",
        passed=not crawl.falls_short,
        description=crawl.describe_rows(),
        metadata={"rows": crawl.rows, "counted": crawl.counted, "read": crawl.read, "recovered": crawl.recovered},
    )
    yield dg.AssetCheckResult(
        check_name="few_unreadable",
        passed=not crawl.too_many_unreadable,
        description=crawl.describe_unreadable(),
        metadata={"unreadable": crawl.unreadable, "allowed": crawl.unreadable_allowed, "undecided": crawl.undecided},
    )
    yield dg.AssetCheckResult(
        check_name="no_gaps",
        passed=not crawl.gaps,
        severity=dg.AssetCheckSeverity.ERROR if crawl.too_many_missing else dg.AssetCheckSeverity.WARN,
        description=crawl.describe_gaps(),
        metadata={"missing": crawl.missing, "allowed": crawl.missing_allowed, "gaps": len(crawl.gaps)},
    )
