"""`ghcrawl demo`."""

import click

from ghcrawl_dagster.cli.common import say, settings_from

_DEMO_DAYS, _DEMO_WORLD, _DEMO_TARGET = 7, 8_000, 5_000


@click.command()
@click.pass_context
def demo(context: click.Context) -> None:
    """Crawl a week of made-up data. Needs no token and no network."""
    import logging
    import shlex
    import shutil
    import sys

    from ghcrawl_dagster.cli import exports, trending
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
        context.invoke(trending.trending, demo=True, since=f"{_DEMO_DAYS - 1}d", limit=10)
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


COMMANDS = (demo,)
