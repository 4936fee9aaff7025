"""`ghcrawl demo`."""

import logging
import shlex
import shutil
import sys
from pathlib import Path

import click

from ghcrawl_dagster.cli.commands import activity, chart, report, trending
from ghcrawl_dagster.cli.common import print_labelled, say, settings_from
from ghcrawl_dagster.files import replacing
from ghcrawl_dagster.values.pacific_days import pacific_day

_DAYS, _WORLD = 8, 8_000
_WATCHED_RANKS, _BURST_RANK, _BURST_STARS = (700, 900, 1_300, 2_100, 3_400, 6_500), 1_300, 6_000
_BURST_DAY = _DAYS - 1
_LIST = Path("demo-watchlist.txt")


@click.command()
@click.pass_context
def demo(context: click.Context) -> None:
    """Crawl a week of made-up data. Needs no token and no network."""
    say(f"All of this data is made up: a simulated GitHub, read over HTTP on {_DAYS} simulated days.")
    from ghcrawl_dagster.postgres.access import open_database
    from ghcrawl_dagster.postgres.admin.backups import erase

    with open_database(settings_from(demo=True)) as database:
        erase(database)
        watched, week = _live_the_week(), f"{_DAYS - 1}d"
        say("")
        context.invoke(trending.trending, demo=True, since=week, limit=10)
        say("")
        context.invoke(trending.trending, demo=True, since=week, watched=True)
        say("")
        context.invoke(activity.activity, demo=True, repository=watched[0], months=4)
        say("")
        context.invoke(chart.chart, demo=True, repositories=watched[:3])
        context.invoke(report.report, demo=True, since=week)
    program = "ghcrawl" if shutil.which("ghcrawl") else shlex.quote(sys.argv[0])  # `make demo` activates no venv
    suggestions = [
        "trending --demo --since 1w --per owner --filter language:rust",
        f"history --demo {watched[0]}",
        "export --demo --details --filter license:mit --sample 400 --seed 7 --output demo-sample.xlsx",
        "sql --demo 'select * from daily_gains order by gained desc limit 5'",
        "status --demo",
    ]
    say("\nTry next, on the same made-up data:" + "".join(f"\n  {program} {words}" for words in suggestions))


def _live_the_week() -> list[str]:
    """A crawl on each day; on the last, details too, and a sync with activity. Returns the watched names."""
    from ghcrawl_dagster.cli.job import run_crawl, run_sync
    from ghcrawl_dagster.simulator.api import TOKEN, Api
    from ghcrawl_dagster.simulator.server import SimulatedClock, serving
    from ghcrawl_dagster.simulator.world import World
    from ghcrawl_dagster.sync.summary import sync_summary

    world, clock = World(_WORLD), SimulatedClock()
    clock.advance(-_DAYS * 86_400)
    with serving(Api(world, clock)) as url:
        settings = settings_from(demo=True).overridden(GITHUB_GRAPHQL_URL=url, GITHUB_TOKEN=TOKEN)
        watched = [world.top(rank)[-1] for rank in _WATCHED_RANKS]
        bursting = world.top(_BURST_RANK)[-1]
        for day in range(1, _DAYS + 1):
            world.next_day()
            clock.advance(86_400)
            if day == _BURST_DAY:
                world.burst(bursting, _BURST_STARS, pacific_day(clock.utcnow()))
            is_last = day == _DAYS
            finished = run_crawl(settings.overridden(GHCRAWL_DETAILS=is_last), clock=clock, level=logging.WARNING)
            say(f"{finished.day}: crawl {finished.id} is {finished.verdict}. {finished.describe_rows()}")
        for repo in watched:
            world.tracker(repo.id).fill(repo.stars // 300, int(clock.now()) - 120 * 86_400, int(clock.now()) - 3_600)
        names = [f"{repo.owner}/{repo.name}" for repo in watched]
        with replacing(_LIST, "demo") as draft:
            draft.write_text("".join(f"{name}\n" for name in names))
        say(f"Wrote {settings.output}, and read the details. Now a sync of {_LIST}:\n")
        synced = run_sync(
            settings.overridden(GHCRAWL_WATCH=_LIST, GHCRAWL_ACTIVITY=True), clock=clock, level=logging.WARNING
        )
        print_labelled(sync_summary(synced))
    return names
