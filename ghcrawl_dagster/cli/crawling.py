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


@click.command()
@target_option
@query_option
@click.option("--output", help="The file to export to: .csv, .csv.gz, .jsonl or .xlsx.  [env: GHCRAWL_OUTPUT]")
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
    from ghcrawl_dagster.cli.job import run_crawl
    from ghcrawl_dagster.report.summary import summary

    settings = settings_from(False, **flags)
    finished = run_crawl(settings, fresh, clock())
    print_labelled(summary(finished) | {"Export": str(settings.output)})


@click.command()
@target_option
@query_option
@concurrency_option
def plan(**flags: str | None) -> None:
    """Estimate a crawl from a few counts, without reading any repository."""
    from contextlib import closing

    from ghcrawl_dagster.cli.progress import showing_progress
    from ghcrawl_dagster.crawl.estimate import ACTIONS_LIMIT_S, estimate, survey
    from ghcrawl_dagster.crawl.vetting import require_known_values
    from ghcrawl_dagster.github.dispatcher import Dispatcher
    from ghcrawl_dagster.report.summary import duration, population

    settings = settings_from(False, **flags)
    target, query = settings.crawl.target, settings.query
    with (
        showing_progress(),
        closing(Dispatcher(settings.github, clock(), slots=1)) as github,
    ):  # full requests cost the least
        github.run(require_known_values(query))
        top, lowest = github.run(survey(query, target, int(clock().now())))
        limit = github.take_usage().token_limit
    wanted, size = min(top.count, target), f"{top.count:,}" if top.span == query.span else f"more than {top.count:,}"
    expected = estimate(wanted, settings.github.concurrency, limit)
    allowance = f"this token has {limit:,} an hour" if limit else "this server sets no limit"
    print_labelled(
        {
            "Population": f"{size} repositories ({population(str(query))})",
            "Lowest stars": "none" if lowest is None else f"{lowest:,}, in the top {wanted:,}",
            "Ranges": f"about {expected.ranges:,}",
            "Points": f"about {expected.points:,} ({allowance})",
            "Time": f"roughly {duration(expected.seconds)}, with {settings.github.concurrency} in flight",
        }
    )
    if expected.seconds > ACTIONS_LIMIT_S:
        say("That is more than the six hours of a GitHub Actions job. A run that is cut short is resumed by the next.")


COMMANDS = (crawl, plan)
