"""Measures a sample's cost at two sizes of the population, of which one is ten times the other."""

from collections.abc import Iterator

from benchmarks.stage import Stage
from ghcrawl_dagster.sample.estimate import sample_cost
from ghcrawl_dagster.simulator.api import NODE_S, REQUEST_S, SEARCH_S, Api
from ghcrawl_dagster.simulator.server import serving
from ghcrawl_dagster.simulator.world import World

_SIZE = 1_000
# Requests are sized by their response time, so the simulator needs some latency. A tenth keeps the benchmark short.
_PACE = 0.1


def sample(stage: Stage) -> Iterator[str]:
    for population_size in (1_000_000, 10_000_000):
        api = Api(World(population_size), pace=_PACE)
        with serving(api) as url:
            stage.run(stage.settings(url), "sample", "--size", str(_SIZE), "--seed", "7", "--output", "drawn.csv")
        stats = api.stats
        github_s = stats["requests"] * REQUEST_S + stats["searches"] * SEARCH_S + stats["nodes"] * NODE_S
        planned_s = sample_cost(_SIZE, population_size).response_s.low
        yield (
            f"{_SIZE:,} of {population_size:,}: {stats['points']} points, {stats['searches']:,} searches, "
            f"{stats['nodes']:,} rows, {github_s:,.0f} s of GitHub's time (the plan's best case: {planned_s:,.0f} s)"
        )
