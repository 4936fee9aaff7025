"""Commands that call GitHub, or the simulator in its place."""

import click

from ghcrawl_dagster.cli.common import (
    concurrency_option,
    print_labelled,
    query_option,
    say,
    settings_from,
    target_option,
)

_DEMO_DAYS, _DEMO_WORLD, _DEMO_TARGET = 7, 8_000, 5_000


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
    finished = run_crawl(settings, fresh)
    print_labelled(summary(finished) | {"Export": str(settings.output)})


@click.command()
@target_option
@query_option
@concurrency_option
def plan(**flags: str | None) -> None:
    """Estimate a crawl from a few counts, without reading any repository."""
    from contextlib import closing

    from ghcrawl_dagster.cli.progress import showing_progress
    from ghcrawl_dagster.clock import Clock
    from ghcrawl_dagster.crawl.estimate import ACTIONS_LIMIT_S, estimate, survey
    from ghcrawl_dagster.crawl.vetting import require_known_values
    from ghcrawl_dagster.github.dispatcher import Dispatcher
    from ghcrawl_dagster.report.summary import duration, population

    settings, clock = settings_from(False, **flags), Clock()
    target, query = settings.crawl.target, settings.query
    with (
        showing_progress(),
        closing(Dispatcher(settings.github, clock, slots=1)) as github,
    ):  # full requests cost the least
        github.run(require_known_values(query))
        top, lowest = github.run(survey(query, target, int(clock.now())))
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


@click.command()
@click.pass_context
def demo(context: click.Context) -> None:
    """Crawl a week of made-up data. Needs no token and no network."""
    import logging
    import shlex
    import shutil
    import sys

    from ghcrawl_dagster.cli import exports, questions
    from ghcrawl_dagster.cli.job import run_crawl
    from ghcrawl_dagster.postgres.access import open_database
    from ghcrawl_dagster.postgres.admin.backups import erase
    from ghcrawl_dagster.simulator.api import TOKEN, Api
    from ghcrawl_dagster.simulator.server import SimulatedClock, serving
    from ghcrawl_dagster.simulator.world import World

    settings, world, clock = settings_from(demo=True), World(_DEMO_WORLD), SimulatedClock()
    say(f"All of this data is made up: a simulated GitHub, crawled over HTTP on {_DEMO_DAYS} simulated days.")
    clock.advance(-_DEMO_DAYS * 86_400)
    with open_database(settings) as database, serving(Api(world, clock)) as url:
        erase(database)
        simulated = settings.overridden(GITHUB_GRAPHQL_URL=url, GITHUB_TOKEN=TOKEN, GHCRAWL_TARGET=_DEMO_TARGET)
        for _ in range(_DEMO_DAYS):
            world.next_day()
            clock.advance(86_400 - 60)
            finished = run_crawl(simulated, clock=clock, level=logging.WARNING)
            say(f"{clock.utcnow().date()}: crawl {finished.id} is {finished.verdict}. {finished.describe_rows()}")
        say("")
        context.invoke(questions.trending, demo=True, since=f"{_DEMO_DAYS - 1}d", limit=10)
        say("")
        context.invoke(exports.report, demo=True)
    star = next(repo for repo in world.top(_DEMO_TARGET) if repo.owner.endswith("-labs"))
    program = "ghcrawl" if shutil.which("ghcrawl") else shlex.quote(sys.argv[0])  # `make demo` activates no venv
    say(
        f"Wrote {settings.output}. Try next, on the same made-up data:\n"
        f"  {program} trending --demo --by percent --language rust\n"
        f"  {program} history --demo {star.owner}/{star.name}\n"
        f"  {program} export --demo --as-of 1 --output demo-first-day.xlsx\n"
        f"  {program} status --demo"
    )


COMMANDS = (crawl, plan, demo)
