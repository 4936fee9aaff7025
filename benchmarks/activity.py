"""A first copy of one repository's issues and pull requests at two sizes, and the day after."""

import time
from collections.abc import Iterator

from benchmarks.stage import Stage
from ghcrawl_dagster.simulator.api import Api
from ghcrawl_dagster.simulator.server import serving
from ghcrawl_dagster.simulator.tracker import SIGNALLED
from ghcrawl_dagster.simulator.world import World

SIZES, EVENTS, YEAR = (20_000, 200_000), 100, 365 * 86_400


def activity(stage: Stage) -> Iterator[str]:
    for size in SIZES:
        api, now = Api(World(1), points=None, has_star_history=False), int(time.time())
        (repo,) = api.world.top(1)
        tracker = api.world.tracker(repo.id).fill(size, now - 10 * YEAR, now - 86_400)
        with serving(api) as url:
            settings, words = stage.settings(url), ("sync", "--activity", f"{repo.owner}/{repo.name}")
            first = stage.run(settings, *words)
            yield f"{size:,} items and {api.stats['posts']:,} posts: {first.peak_mb:.0f} MB, {first.cpu_s:.0f} CPU s"
            for n in range(EVENTS):
                tracker.happen(SIGNALLED[n % len(SIGNALLED)], int(time.time()))
            api.stats.clear()
            later = stage.run(settings, *words)
            cost = f"{api.stats['requests']} requests, {api.stats['items']} items, {later.seconds:.0f} s"
            yield f"then {EVENTS} changes: {cost}"
        yield f"`ghcrawl activity` takes {stage.run(settings, 'activity', words[-1]).seconds:.1f} s"
