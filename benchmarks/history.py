"""The database alone: 90 days go through the real stores, without HTTP. Then the questions are timed."""

import time
from collections.abc import Iterator
from itertools import pairwise

from benchmarks.crawls import TARGET
from benchmarks.stage import Stage
from ghcrawl_dagster.clock import iso
from ghcrawl_dagster.crawl.planner import FILL
from ghcrawl_dagster.github.connections import PAGE_SIZE
from ghcrawl_dagster.postgres import lifecycle
from ghcrawl_dagster.postgres.access import open_database
from ghcrawl_dagster.postgres.batches import commit
from ghcrawl_dagster.postgres.plan import PlanStore
from ghcrawl_dagster.postgres.queue import RangeQueue
from ghcrawl_dagster.postgres.repositories import save_repositories
from ghcrawl_dagster.settings import Settings
from ghcrawl_dagster.simulator.server import SimulatedClock
from ghcrawl_dagster.simulator.world import World
from ghcrawl_dagster.values.ranges import Checkpoint, Range, Span

DAYS = 90


def history(stage: Stage) -> Iterator[str]:
    settings, world, clock = stage.settings("http://127.0.0.1:9/unused"), World(TARGET * 11 // 10), SimulatedClock()
    clock.advance(-DAYS * 86_400)
    empty, first = _megabytes(settings), _store_day(settings, world, clock)
    yield f"the first day adds {_megabytes(settings) - empty:.0f} MB"
    again = _store_day(settings, world, clock)
    yield f"{TARGET / first:,.0f} rows/s at first; {first / again:.1f} x that unchanged ({TARGET / again:,.0f} rows/s)"

    sizes = [_megabytes(settings)]
    for _ in range(DAYS - 2):
        world.next_day()
        _store_day(settings, world, clock)
        sizes.append(_megabytes(settings))
    mean, worst = (sizes[-1] - sizes[0]) / (len(sizes) - 1), max(b - a for a, b in pairwise(sizes))
    yield f"a day adds {mean:.1f} MB on average and {worst:.1f} MB at most; {sizes[-1]:.0f} MB after {DAYS} days"

    repo = world.top(TARGET // 2)[-1]
    name = f"{repo.owner}/{repo.name}"
    questions = ["--help", "trending", "trending --since 80d --by percent --language rust", f"history {name}"]
    for words in [*questions, "status", "export", "export --as-of 45", "report", "backup"]:
        yield f"`ghcrawl {words.replace(name, 'OWNER/NAME')}` takes {stage.run(settings, *words.split()).seconds:.1f} s"
    sizes_mb = [(stage.folder / file).stat().st_size / 1e6 for file in ("report.html", "ghcrawl.dump")]
    yield "the report has {:.1f} MB and the backup {:.0f} MB".format(*sizes_mb)


def _store_day(settings: Settings, world: World, clock: SimulatedClock) -> float:
    """Returns the seconds spent committing batches."""
    clock.advance(86_400)
    rows = [
        {"github_id": r.node_id, "database_id": r.id, "owner": r.owner, "name": r.name, "star_count": r.stars}
        | {"created_at": iso(r.created), "language": r.language, "is_archived": r.archived}
        for r in world.top(TARGET)
    ]
    with open_database(settings, clock) as database:
        crawl, ranges = lifecycle.begin(database, settings.crawl, settings.github.endpoint, fresh=True), TARGET // FILL
        commit(database, PlanStore(database, crawl.id).add(settings.query, [Range(Span(), FILL)] * ranges, False))
        queue = RangeQueue(database, crawl.id)
        queue.claim(ranges, [])
        started = time.perf_counter()
        for start in range(0, TARGET, 1000):
            pages = [_page(rows, n) for n in range(start, start + 1000, 100)]
            commit(database, [save_repositories(rows[start : start + 1000]), queue.save(pages)])
        seconds = time.perf_counter() - started
        commit(database, [lifecycle.finish(crawl, will_export=False)])
    return seconds


def _page(rows: list[dict], start: int) -> Checkpoint:
    ids = [row["database_id"] for row in rows[start : start + PAGE_SIZE]]
    return Checkpoint(start // FILL + 1, ids, "cursor", FILL, 0, [], done=(start + PAGE_SIZE) % FILL == 0)


def _megabytes(settings: Settings) -> float:
    """With no manual vacuum."""
    with open_database(settings) as database:
        return float(database.value("select pg_database_size(current_database())")) / 1e6
