"""Crawls ten million repositories twice, a day apart, and compares that with a crawl of one million."""

import csv
import gc
from collections.abc import Iterator

from benchmarks.stage import Stage, database_mb
from ghcrawl_dagster.postgres.access import open_database
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.simulator.api import Api
from ghcrawl_dagster.simulator.server import serving
from ghcrawl_dagster.simulator.world import World

_TARGETS = (1_000_000, 10_000_000)
_COMMANDS = ("status", "trending", "export")
_MAKE_A_DAY_OLDER = """
update crawls set
    started_at = started_at - interval '1 day',
    attempted_at = attempted_at - interval '1 day',
    active_at = active_at - interval '1 day',
    finished_at = finished_at - interval '1 day'
"""


def ten_million(stage: Stage) -> Iterator[str]:
    # The garbage collector would go through the millions of simulated repositories again and again, and find nothing.
    gc.disable()
    world = World(size=max(_TARGETS) * 11 // 10)
    gc.freeze()
    gc.enable()

    with serving(Api(world, points=None)) as url:
        settings_by_target = {target: stage.settings(url).overridden(GHCRAWL_TARGET=target) for target in _TARGETS}
        for target, settings in settings_by_target.items():
            yield f"{target:,}, the first day: {_crawl(stage, settings, world)}"
            with open_database(settings) as database:
                database.execute(_MAKE_A_DAY_OLDER)
        world.next_day()
        for target, settings in settings_by_target.items():
            yield f"{target:,}, the second day: {_crawl(stage, settings, world)}"

    for target, settings in settings_by_target.items():
        for command in _COMMANDS:
            measured = stage.run(settings, command)
            yield f"{target:,}: `ghcrawl {command}` takes {measured.seconds:.1f} s and {measured.peak_mb:.0f} MB"


def _crawl(stage: Stage, settings: Settings, world: World) -> str:
    """Crawls, requires the export to be the true top, and describes what it took."""
    size_before_mb = database_mb(settings)
    measured = stage.run(settings, "crawl")
    with (stage.folder / "repositories.csv").open(newline="") as file:
        for row, repo in zip(csv.DictReader(file), world.top(settings.target), strict=True):
            if (row["github_id"], int(row["star_count"])) != (repo.node_id, repo.stars):
                raise SystemExit(f"The export has the wrong row at rank {row['rank']}.")
    return (
        f"{measured.seconds:.0f} s, {measured.cpu_s:.0f} CPU s, {measured.peak_mb:.0f} MB of memory, "
        f"{database_mb(settings) - size_before_mb:,.0f} MB stored"
    )
