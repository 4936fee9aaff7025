"""`ghcrawl crawl`: runs the crawl's assets in this process, and prints a summary of the result."""

import click

from ghcrawl_dagster.cli.common import (
    clock,
    concurrency_option,
    details_option,
    print_labelled,
    query_option,
    settings_from,
    target_option,
)
from ghcrawl_dagster.sync.parts import DETAILS
from ghcrawl_dagster.sync.summary import sync_summary
from ghcrawl_dagster.values.syncs import Sync


@click.command()
@target_option
@query_option
@details_option
@click.option("--output", help="Export to this .csv, .csv.gz, .jsonl, .parquet or .xlsx file.  [env: GHCRAWL_OUTPUT]")
@concurrency_option
@click.option("--fresh", is_flag=True, help="Abandon an unfinished crawl instead of resuming it.")
@click.option(
    "--accept-losses",
    flag_value="true",
    default=None,
    help="Accept that the repositories of earlier crawls that search does not find have left the population.  "
    "[env: GHCRAWL_ACCEPT_LOSSES]",
)
def crawl(
    target: str | None,
    query: str | None,
    details: str | None,
    output: str | None,
    concurrency: str | None,
    fresh: bool,
    accept_losses: str | None,
) -> None:
    """Crawl the top N into PostgreSQL and export it."""
    from ghcrawl_dagster.cli.job import exported_file, latest_details_sync, learnt_pace, run_crawl
    from ghcrawl_dagster.report.summary import crawl_summary

    settings = settings_from(
        target=target, query=query, details=details, output=output, concurrency=concurrency, accept_losses=accept_losses
    )
    finished_crawl = run_crawl(settings, fresh, clock())
    lines = crawl_summary(finished_crawl) | learnt_pace(settings, clock())
    lines["Export"] = str(exported_file(settings, finished_crawl))
    if settings.wants_details:
        lines[DETAILS.title] = _describe_details(latest_details_sync(settings))
    print_labelled(lines)


def _describe_details(details_sync: Sync) -> str:
    """Shortens the summary of the sync that read the details to one line: its result, cost and warnings."""
    lines = sync_summary(details_sync)
    texts = [lines[label] for label in (DETAILS.title, "Cost", "Warnings") if label in lines]
    return " ".join(texts)
