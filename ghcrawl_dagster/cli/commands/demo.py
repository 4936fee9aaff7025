"""`ghcrawl demo`: a week of crawls and two syncs against a simulated GitHub, and then a tour of the results.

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

from ghcrawl_dagster.cli.commands import activity, chart, report, site, trending
from ghcrawl_dagster.cli.common import print_labelled, say, settings_from
from ghcrawl_dagster.files import replacing
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.values.stars.pacific_days import pacific_day

if TYPE_CHECKING:
    from ghcrawl_dagster.simulator.server import SimulatedClock
    from ghcrawl_dagster.simulator.world import Repo, World
    from ghcrawl_dagster.values.syncs import Sync

_HOUR_S = 3_600
_DAY_S = 24 * _HOUR_S

_REPOSITORY_COUNT = 8_000
_CRAWL_DAYS = 8  # The first and the last of these crawls are one week apart.

# The repositories that start at these ranks make up the watch list.
_GROUP_BY_RANK = {
    700: "Databases",
    900: "Editors",
    1_300: "Databases",
    2_100: "Editors",
    3_400: "Games",
    6_500: "Games",
}
_WATCH_LIST = Path("demo-watchlist.csv")
_DAILY_STARS = (8, 40)  # Each of them gains at least and at most this many stars a day.

# One of them suddenly gains many stars, so that the results have a burst to show.
_BURST_RANK = 1_300
_BURST_STARS = 6_000
_BURST_DAY = _CRAWL_DAYS - 1

# Each of them gets issues and pull requests in proportion to its stars, spread over the last months.
_STARS_PER_ITEM = 300
_ACTIVITY_DAYS = 120

# Each of them also has a release in each of those months, whose files are downloaded in proportion to its stars.
_DAYS_BETWEEN_RELEASES = 30
_STARS_PER_DAILY_DOWNLOAD = 200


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
    _suggest_commands(watched_names)


def _simulate_week() -> list[str]:
    """Crawls on each simulated day, and syncs a watch list on the first and the last. Returns its names."""
    from ghcrawl_dagster.simulator.api import TOKEN, Api
    from ghcrawl_dagster.simulator.server import SimulatedClock, serving
    from ghcrawl_dagster.simulator.world import World
    from ghcrawl_dagster.sync.summary import sync_summary

    world = World(_REPOSITORY_COUNT)
    clock = SimulatedClock()
    clock.advance(-_CRAWL_DAYS * _DAY_S)  # The clock starts in the past, so that the last crawl is today's.
    watched = [_repository_at_rank(world, rank) for rank in _GROUP_BY_RANK]
    burst_repository = _repository_at_rank(world, _BURST_RANK)
    _publish_releases(watched, world, clock)
    for repo in watched:
        world.arrivals(repo, pacific_day(clock.utcnow()))  # This fixes the past, so that later stars get their own day.
    with serving(Api(world, clock)) as url:
        settings = settings_from(demo=True).overridden(GITHUB_GRAPHQL_URL=url, GITHUB_TOKEN=TOKEN)
        for day in range(1, _CRAWL_DAYS + 1):
            _let_a_day_pass(watched, world, clock)
            if day == _BURST_DAY:
                world.burst(burst_repository, _BURST_STARS, pacific_day(clock.utcnow()))
            _crawl(settings, clock, with_details=day == _CRAWL_DAYS)
            if day == 1:
                _sync(settings.overridden(GHCRAWL_PAST_STARS=False), watched, clock)

        _make_up_activity(watched, world, clock)
        say(f"Wrote {settings.output}, and read the details. Now the second sync of {_WATCH_LIST}:\n")
        sync = _sync(settings.overridden(GHCRAWL_ACTIVITY=True), watched, clock)
    print_labelled(sync_summary(sync))
    return [f"{repo.owner}/{repo.name}" for repo in watched]


def _repository_at_rank(world: "World", rank: int) -> "Repo":
    return world.top(rank)[-1]


def _publish_releases(repositories: list["Repo"], world: "World", clock: "SimulatedClock") -> None:
    for repo in repositories:
        for days_ago in range(_ACTIVITY_DAYS, 0, -_DAYS_BETWEEN_RELEASES):
            releases = world.releases(repo.id)
            releases.publish(int(clock.now()) - days_ago * _DAY_S)
            releases.download(_DAYS_BETWEEN_RELEASES * repo.stars // _STARS_PER_DAILY_DOWNLOAD)


def _let_a_day_pass(watched: list["Repo"], world: "World", clock: "SimulatedClock") -> None:
    world.next_day()
    clock.advance(_DAY_S)
    for repo in watched:
        world.releases(repo.id).download(repo.stars // _STARS_PER_DAILY_DOWNLOAD)
        new_stars = world.random.randint(*_DAILY_STARS)
        world.burst(repo, new_stars, pacific_day(clock.utcnow()))


def _crawl(settings: Settings, clock: "SimulatedClock", with_details: bool) -> None:
    from ghcrawl_dagster.cli.job import run_crawl

    crawl = run_crawl(settings.overridden(GHCRAWL_DETAILS=with_details), clock=clock, log_level=logging.WARNING)
    say(f"{crawl.day}: crawl {crawl.id} is {crawl.verdict}. {crawl.describe_rows()}")


def _make_up_activity(repositories: list["Repo"], world: "World", clock: "SimulatedClock") -> None:
    now = int(clock.now())
    for repo in repositories:
        item_count = repo.stars // _STARS_PER_ITEM
        world.tracker(repo.id).fill(item_count, first=now - _ACTIVITY_DAYS * _DAY_S, last=now - _HOUR_S)


def _sync(settings: Settings, watched: list["Repo"], clock: "SimulatedClock") -> "Sync":
    """Writes the watch list, and syncs it with its releases and contributors."""
    from ghcrawl_dagster.cli.job import run_sync

    lines = [f"{repo.owner}/{repo.name},{group}" for repo, group in zip(watched, _GROUP_BY_RANK.values(), strict=True)]
    with replacing(_WATCH_LIST, "demo") as draft:
        draft.write_text("\n".join(["repository,group", *lines, ""]))
    sync_settings = settings.overridden(GHCRAWL_WATCH=_WATCH_LIST, GHCRAWL_RELEASES=True, GHCRAWL_CONTRIBUTORS=True)
    return run_sync(sync_settings, clock=clock, log_level=logging.WARNING)


def _show_results(context: click.Context, watched_names: list[str]) -> None:
    """Runs some of the other commands on the demo's data, as if the user had given them --demo."""
    week = f"{_CRAWL_DAYS - 1}d"
    say("")
    context.invoke(trending.trending, demo=True, since=week, limit=10)
    say("")
    context.invoke(trending.trending, demo=True, since=week, watched=True)
    say("")
    context.invoke(trending.trending, demo=True, since=week, per="group")
    say("")
    context.invoke(trending.trending, demo=True, since=week, watched=True, metric="downloads")
    say("")
    context.invoke(activity.activity, demo=True, repository=watched_names[0], months=4)
    say("")
    context.invoke(chart.chart, demo=True, repositories=watched_names[:3])
    context.invoke(report.report, demo=True, since=week)
    context.invoke(site.site, demo=True)


def _suggest_commands(watched_names: list[str]) -> None:
    # `make demo` does not activate the virtual environment, so `ghcrawl` may not be on the PATH.
    program = "ghcrawl" if shutil.which("ghcrawl") else shlex.quote(sys.argv[0])
    suggestions = [
        "trending --demo --since 1w --per owner --filter language:rust",
        f"history --demo {watched_names[0]}",
        f"history --demo {' '.join(watched_names[:3])}",
        "chart --demo --per group --since 3mo --gains week --theme dark --output demo-groups.png",
        "export --demo --details --filter license:mit --sample 400 --seed 7 --output demo-sample.xlsx",
        "sql --demo 'select * from daily_gains order by gained desc limit 5'",
        "digest --demo --min-gain 100",
        "status --demo",
    ]
    say("\nTry next, on the same made-up data:")
    for arguments in suggestions:
        say(f"  {program} {arguments}")
