"""`ghcrawl crawl`."""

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


@click.command()
@target_option
@query_option
@details_option
@click.option("--output", help="A .csv, .csv.gz, .jsonl, .parquet or .xlsx file.  [env: GHCRAWL_OUTPUT]")
@concurrency_option
@click.option("--fresh", is_flag=True, help="Abandon an unfinished crawl instead of resuming it.")
@click.option(
    "--accept-losses",
    flag_value="true",
    default=None,
    help="Believe that what search no longer finds has left the population.  [env: GHCRAWL_ACCEPT_LOSSES]",
)
def crawl(fresh: bool, **flags: str | None) -> None:
    """Crawl the top N into PostgreSQL and export it."""
    from ghcrawl_dagster.cli.job import exported_file, latest_details, run_crawl
    from ghcrawl_dagster.report.summary import summary

    settings = settings_from(False, **flags)
    finished = run_crawl(settings, fresh, clock())
    lines = summary(finished)
    lines["Export"] = str(exported_file(settings, finished))
    if settings.wants_details:
        details = sync_summary(latest_details(settings))
        labels = [label for label in (DETAILS.title, "Cost", "Warnings") if label in details]
        lines[DETAILS.title] = " ".join(details[label] for label in labels)
    print_labelled(lines)
