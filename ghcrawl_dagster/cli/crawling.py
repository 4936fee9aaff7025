"""Commands that call GitHub."""

import click

from ghcrawl_dagster.cli.common import (
    clock,
    concurrency_option,
    print_labelled,
    query_option,
    say,
    settings_from,
    target_option,
)
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.sync.parts import DETAILS_DAYS

_details_option = click.option(
    "--details",
    flag_value="true",
    default=None,
    help="Also each repository's description, licence, topics and counts.  [env: GHCRAWL_DETAILS]",
)


@click.command()
@target_option
@query_option
@_details_option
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
    from ghcrawl_dagster.sync.summary import sync_summary

    settings = settings_from(False, **flags)
    finished = run_crawl(settings, fresh, clock())
    lines = summary(finished) | {"Export": str(exported_file(settings, finished))}
    if settings.wants_details:
        details = sync_summary(latest_details(settings))
        lines["Details"] = " ".join(details[part] for part in ("Details", "Cost", "Warnings") if part in details)
    print_labelled(lines)


@click.command()
@target_option
@query_option
@_details_option
@concurrency_option
def plan(**flags: str | None) -> None:
    """Estimate a crawl from a few counts, without reading any repository."""
    from contextlib import closing, suppress

    from ghcrawl_dagster.cli.progress import showing_progress
    from ghcrawl_dagster.crawl.estimate import estimate, survey
    from ghcrawl_dagster.crawl.forecast import details_forecast, known_paces, roughly, span_of, too_long_for_actions
    from ghcrawl_dagster.crawl.vetting import require_known_values
    from ghcrawl_dagster.github.dispatcher import Dispatcher
    from ghcrawl_dagster.postgres.access import open_for_question
    from ghcrawl_dagster.values.wording import population

    settings = settings_from(False, **flags)
    target, query, server = settings.crawl.target, settings.query, settings.github
    with showing_progress(), closing(Dispatcher(server, clock(), slots=1)) as github:  # full requests cost the least
        github.run(require_known_values(query))
        top, lowest = github.run(survey(query, target, int(clock().now())))
        limit = github.take_usage().token_limit
    paces, basis = known_paces(None, server.endpoint, server.concurrency)
    with suppress(GhcrawlError), open_for_question(settings, clock()) as database:  # An estimate needs no database.
        paces, basis = known_paces(database, server.endpoint, server.concurrency)

    wanted, size = min(top.count, target), f"{'' if top.span == query.span else 'at least '}{top.count:,}"
    estimates = [estimate(wanted, pace, limit) for pace in paces]
    allowance = f"this token has {limit:,} an hour" if limit else "this server sets no limit"
    lines = {
        "Population": f"{size} repositories ({population(str(query))})",
        "Lowest stars": "none" if lowest is None else f"{lowest:,}, in the top {wanted:,}",
        "Ranges": span_of([each.ranges for each in estimates]),
        "Points": f"{span_of([each.points for each in estimates])} ({allowance})",
        "Time": f"{span_of([each.seconds for each in estimates], roughly)}, {basis}",
    }
    if settings.wants_details:
        lines["Details"] = details_forecast(wanted, paces, limit, DETAILS_DAYS.read(settings.variables))
    print_labelled(lines)
    if warning := too_long_for_actions(estimates):
        say(warning)


COMMANDS = (crawl, plan)
