"""Measures the first sync of one repository's issues and pull requests, and a second sync after some changes."""

import time
from collections.abc import Iterator
from itertools import cycle, islice

from benchmarks.stage import Stage
from ghcrawl_dagster.simulator.api import Api
from ghcrawl_dagster.simulator.server import serving
from ghcrawl_dagster.simulator.tracker import EVENTS_THAT_UPDATE_ITEM
from ghcrawl_dagster.simulator.world import World

_ITEM_COUNTS = (20_000, 200_000)
_CHANGES = 100
_DAY_S = 86_400
_YEAR_S = 365 * _DAY_S


def activity(stage: Stage) -> Iterator[str]:
    for item_count in _ITEM_COUNTS:
        yield from _measure_repository(stage, item_count)


def _measure_repository(stage: Stage, item_count: int) -> Iterator[str]:
    api = Api(World(size=1), points=None, has_star_history=False)
    (repo,) = api.world.top(1)
    full_name = f"{repo.owner}/{repo.name}"
    now = int(time.time())
    tracker = api.world.tracker(repo.id)
    tracker.fill(item_count, first=now - 10 * _YEAR_S, last=now - _DAY_S)

    with serving(api) as url:
        settings = stage.settings(url)
        first_sync = stage.run(settings, "sync", "--activity", full_name)
        usage = f"{first_sync.peak_mb:.0f} MB, {first_sync.cpu_s:.0f} CPU s"
        yield f"{item_count:,} items and {api.stats['posts']:,} posts: {usage}"

        for event in islice(cycle(EVENTS_THAT_UPDATE_ITEM), _CHANGES):
            tracker.happen(event, int(time.time()))
        api.stats.clear()
        second_sync = stage.run(settings, "sync", "--activity", full_name)
        cost = f"{api.stats['requests']} requests, {api.stats['items']} items, {second_sync.seconds:.0f} s"
        yield f"then {_CHANGES} changes: {cost}"

    monthly_table = stage.run(settings, "activity", full_name)
    yield f"`ghcrawl activity` takes {monthly_table.seconds:.1f} s"
