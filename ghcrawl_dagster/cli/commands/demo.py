"""`ghcrawl demo`: a week of crawls and one sync against a simulated GitHub, and then a tour of the results.

The real assets run over real HTTP. Only the server and the clock are simulated, so the week passes quickly. The demo
has its own database and files, and leaves the user's real data alone.
"""

import logging
import shlex
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ghcrawl_dagster.cli.commands import activity, chart, report, trending
from ghcrawl_dagster.cli.common import print_labelled, say, settings_from
from ghcrawl_dagster.files import replacing
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.values.pacific_days import pacific_day

if TYPE_CHECKING:
    from ghcrawl_dagster.simulator.server import SimulatedClock
    from ghcrawl_dagster.simulator.world import Repo, World

_HOUR_S = 3_600
_DAY_S = 24 * _HOUR_S

_REPOSITORY_COUNT = 8_000
_CRAWL_DAYS = 8  # The first and the last of these crawls are one week apart.

# The repositories that start at these ranks make up the watch list.
_WATCHED_RANKS = (700, 900, 1_300, 2_100, 3_400, 6_500)
_WATCH_LIST = Path("demo-watchlist.txt")

# One of them suddenly gains many stars, so that the results have a burst to show.
_BURST_RANK = 1_300
_BURST_STARS = 6_000
_BURST_DAY = _CRAWL_DAYS - 1

# Each of them gets issues and pull requests in proportion to its stars, spread over the last months.
_STARS_PER_ITEM = 300
_ACTIVITY_DAYS = 120


@click.command()
@click.pass_context
def demo(context: click.Context) -> None:
    """Try ghcrawl on a week of made-up data.

    The demo needs no token and no network. It has its own database, which it erases first.
    """
    say(f"All of this data is made up: a simulated GitHub, read over HTTP on {_CRAWL_DAYS} simulated days.")
    from ghcrawl_dagster.postgres.access import open_database
    from ghcrawl_dagster.postgres.admin.backups import erase

    # While this connection is open, the private server keeps running between the steps.
    with open_database(settings_from(demo=True)) as database:
        erase(database)
        watched_names = _simulate_week()
        _show_results(context, watched_names)
    _suggest_commands(watched_names[0])


def _simulate_week() -> list[str]:
    """Crawls on each simulated day, and then syncs a watch list. Returns the names on that list."""
    from ghcrawl_dagster.simulator.api import TOKEN, Api
    from ghcrawl_dagster.simulator.server import SimulatedClock, serving
    from ghcrawl_dagster.simulator.world import World

    world = World(_REPOSITORY_COUNT)
    clock = SimulatedClock()
    clock.advance(-_CRAWL_DAYS * _DAY_S)  # The clock starts in the past, so that the last crawl is today's.
    with serving(Api(world, clock)) as url:
        settings = settings_from(demo=True).overridden(GITHUB_GRAPHQL_URL=url, GITHUB_TOKEN=TOKEN)
        watched = [_repository_at_rank(world, rank) for rank in _WATCHED_RANKS]
        watched_names = [f"{repo.owner}/{repo.name}" for repo in watched]
        _crawl_each_day(settings, world, clock)
        _make_up_activity(watched, world, clock)
        _write_watch_list(watched_names)
        say(f"Wrote {settings.output}, and read the details. Now a sync of {_WATCH_LIST}:\n")
        _sync_watch_list(settings, clock)
    return watched_names


def _repository_at_rank(world: "World", rank: int) -> "Repo":
    return world.top(rank)[-1]


def _crawl_each_day(settings: Settings, world: "World", clock: "SimulatedClock") -> None:
    """Advances the world one day at a time, and crawls it. Only the last crawl also reads the details."""
    from ghcrawl_dagster.cli.job import run_crawl

    burst_repository = _repository_at_rank(world, _BURST_RANK)
    for day in range(1, _CRAWL_DAYS + 1):
        world.next_day()
        clock.advance(_DAY_S)
        if day == _BURST_DAY:
            world.burst(burst_repository, _BURST_STARS, pacific_day(clock.utcnow()))
        is_last_day = day == _CRAWL_DAYS
        crawl = run_crawl(settings.overridden(GHCRAWL_DETAILS=is_last_day), clock=clock, log_level=logging.WARNING)
        say(f"{crawl.day}: crawl {crawl.id} is {crawl.verdict}. {crawl.describe_rows()}")


def _make_up_activity(repositories: list["Repo"], world: "World", clock: "SimulatedClock") -> None:
    now = int(clock.now())
    for repo in repositories:
        item_count = repo.stars // _STARS_PER_ITEM
        world.tracker(repo.id).fill(item_count, first=now - _ACTIVITY_DAYS * _DAY_S, last=now - _HOUR_S)


def _write_watch_list(names: list[str]) -> None:
    with replacing(_WATCH_LIST, "demo") as draft:
        draft.write_text("".join(f"{name}\n" for name in names))


def _sync_watch_list(settings: Settings, clock: "SimulatedClock") -> None:
    from ghcrawl_dagster.cli.job import run_sync
    from ghcrawl_dagster.sync.summary import sync_summary

    sync_settings = settings.overridden(GHCRAWL_WATCH=_WATCH_LIST, GHCRAWL_ACTIVITY=True)
    sync = run_sync(sync_settings, clock=clock, log_level=logging.WARNING)
    print_labelled(sync_summary(sync))


def _show_results(context: click.Context, watched_names: list[str]) -> None:
    """Runs some of the other commands on the demo's data, as if the user had given them --demo."""
    week = f"{_CRAWL_DAYS - 1}d"
    say("")
    context.invoke(trending.trending, demo=True, since=week, limit=10)
    say("")
    context.invoke(trending.trending, demo=True, since=week, watched=True)
    say("")
    context.invoke(activity.activity, demo=True, repository=watched_names[0], months=4)
    say("")
    context.invoke(chart.chart, demo=True, repositories=watched_names[:3])
    context.invoke(report.report, demo=True, since=week)


def _suggest_commands(repository_name: str) -> None:
    # `make demo` does not activate the virtual environment, so `ghcrawl` may not be on the PATH.
    program = "ghcrawl" if shutil.which("ghcrawl") else shlex.quote(sys.argv[0])
    suggestions = [
        "trending --demo --since 1w --per owner --filter language:rust",
        f"history --demo {repository_name}",
        "export --demo --details --filter license:mit --sample 400 --seed 7 --output demo-sample.xlsx",
        "sql --demo 'select * from daily_gains order by gained desc limit 5'",
        "status --demo",
    ]
    say("\nTry next, on the same made-up data:")
    for arguments in suggestions:
        say(f"  {program} {arguments}")
