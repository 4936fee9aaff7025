"""`ghcrawl prune`."""

import click

from ghcrawl_dagster.cli.common import clock, demo_option, settings_from
from ghcrawl_dagster.cli.deleting import OLDER_COPIES, show_and_delete, yes_option
from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.values.days import start_of_span


@click.command()
@click.option("--older-than", "span", metavar="SPAN", required=True, help="Thin what is older, such as 90d, 6mo or 1y.")
@yes_option
@demo_option
def prune(span: str, yes: bool, demo: bool) -> None:
    """Thin the older history of every query to one crawl a week.

    It prints what would go and what would stay, and changes nothing without --yes.
    """
    from ghcrawl_dagster.postgres.access import open_for_question
    from ghcrawl_dagster.postgres.admin.pruning import Pruning

    cutoff = start_of_span(span, clock().today())
    if not cutoff:
        raise GhcrawlError(f"--older-than takes a span such as 90d, 6mo or 1y, not '{one_line(span)}'.")
    with open_for_question(settings_from(demo), clock()) as database:
        pruning = Pruning(database, cutoff)
        row_counts = pruning.row_counts()
        if not pruning.pruned_ids and not any(row_counts.values()):
            click.echo(f"There is nothing to prune before {cutoff}.")
            return
        click.echo(
            f"{len(pruning.pruned_ids):,} of the crawls before {cutoff} go, and the working data of all of them:"
        )
        staying = [
            f"{pruning.kept_count():,} of the finished crawls, each with the same export and verdict as now.",
            "Every day of the repositories that are or were watched, and all that syncs have read.",
            "Each pruned crawl's record in `ghcrawl status`.",
            OLDER_COPIES,
        ]
        show_and_delete(database, row_counts, staying, pruning.delete, yes)
