"""The asset checks, which compare what a crawl or a sync stored with GitHub's own counts.

A check that fails with the severity ERROR blocks the downstream assets. After a bad crawl the export therefore does not
run, and the previous file stays in place.
"""

from collections.abc import Iterator

import dagster as dg

from ghcrawl_dagster.defs.crawl_assets import load_crawl, repositories
from ghcrawl_dagster.defs.io_manager import StoredRows
from ghcrawl_dagster.defs.reporting import reporting_to
from ghcrawl_dagster.defs.resources import DatabaseParam, SettingsParam
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.sync.declarations import Part

_CRAWL_CHECK_DESCRIPTIONS = {
    "target_reached": "N distinct repositories are ranked, or the whole population if it is smaller.",
    "few_unreadable": "At most 1% of N were counted but came back null.",
    "few_undecided": "At most 1% of N ranked before, are missing from search, and may still belong.",
    "no_gaps": "Every counted repository was read. Up to GHCRAWL_GAP_PERCENT of N missing is a warning.",
}


@dg.multi_asset_check(
    name="proof",
    specs=[
        dg.AssetCheckSpec(name, asset=repositories, description=description, blocking=True)
        for name, description in _CRAWL_CHECK_DESCRIPTIONS.items()
    ],
    ins={"stored": dg.AssetIn(repositories.key)},
)
def crawl_checks(
    context: dg.AssetCheckExecutionContext,
    stored: StoredRows,
    ghcrawl_settings: SettingsParam,
    ghcrawl_db: DatabaseParam,
) -> Iterator[dg.AssetCheckResult]:
    """Reports the four checks of a crawl, from the figures that were stored when it ended."""
    with reporting_to(context.log, ghcrawl_settings):
        crawl = load_crawl(stored, ghcrawl_db.connect())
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
        metadata={"unreadable": crawl.unreadable, "allowed": crawl.unreadable_allowed},
    )
    yield dg.AssetCheckResult(
        check_name="few_undecided",
        passed=not crawl.too_many_undecided,
        description=crawl.describe_undecided(),
        # The same limit applies to unreadable and to undecided repositories.
        metadata={"undecided": crawl.undecided, "allowed": crawl.unreadable_allowed},
    )
    yield dg.AssetCheckResult(
        check_name="no_gaps",
        passed=not crawl.gaps,
        severity=dg.AssetCheckSeverity.ERROR if crawl.too_many_missing else dg.AssetCheckSeverity.WARN,
        description=crawl.describe_gaps(),
        metadata={"missing": crawl.missing, "allowed": crawl.missing_allowed, "gaps": len(crawl.gaps)},
    )


def build_part_checks(part: Part) -> dg.AssetChecksDefinition:
    """Builds one step that runs the part's check on each of the part's tables."""
    assert part.check
    check_name = part.check.name
    specs = [
        dg.AssetCheckSpec(check_name, asset=table, description=part.check.description, blocking=True)
        for table in part.tables
    ]

    @dg.multi_asset_check(
        name=f"{part.name}_proof", specs=specs, ins={table: dg.AssetIn(table) for table in part.tables}
    )
    def check_part(
        context: dg.AssetCheckExecutionContext,
        ghcrawl_settings: SettingsParam,
        ghcrawl_db: DatabaseParam,
        **stored_by_table: StoredRows,
    ) -> Iterator[dg.AssetCheckResult]:
        for table in part.tables:
            sync_id = stored_by_table[table].sync_id or 0
            with reporting_to(context.log, ghcrawl_settings):
                result = part.reader_class.check(ghcrawl_db.connect(), sync_id, table)
            yield dg.AssetCheckResult(
                asset_key=table,
                check_name=check_name,
                passed=result.has_passed,
                severity=dg.AssetCheckSeverity.ERROR if result.is_error else dg.AssetCheckSeverity.WARN,
                description=result.description,
                metadata=result.figures,
            )

    return check_part
