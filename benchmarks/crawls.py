"""Whole crawls: time against the floor, growth with size, and what workers buy."""

import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing

import redis

from benchmarks.stage import GHCRAWL, Stage
from ghcrawl_dagster.clock import Clock
from ghcrawl_dagster.github.objects.repositories import Search
from ghcrawl_dagster.github.transport.client import Client
from ghcrawl_dagster.github.transport.connections import PAGE_SIZE
from ghcrawl_dagster.postgres.access import open_database
from ghcrawl_dagster.settings import Settings
from ghcrawl_dagster.simulator.api import NODE_S, SEARCH_S, TOKEN, Api
from ghcrawl_dagster.simulator.server import serving
from ghcrawl_dagster.simulator.world import World

TARGET = 100_000
PACE = 0.2  # a fifth of GitHub's latency, which makes our own work weigh five times as much


def speed(stage: Stage) -> Iterator[str]:
    api = Api(World(TARGET * 3 // 2), pace=PACE)
    with serving(api) as url:
        settings = stage.settings(url)
        ours, points = _span_of_crawl(stage, api, settings), api.stats["points"]
        floor = PACE * TARGET * (NODE_S + SEARCH_S / PAGE_SIZE) / settings.github.concurrency
        yield f"{ours / floor:.2f} x the floor ({ours:.0f} s, {floor:.0f} s), {points} points"
        serial = _serial_seconds(settings)
    yield f"{serial / ours:.1f} x as fast as one page a request, serially ({serial:.0f} s)"


def limited(stage: Stage) -> Iterator[str]:
    """In real time, since the limit's minute cannot be shortened. Two days, in one database."""
    api, target = Api(World(TARGET * 3 // 4), busy_s=120, pace=1), TARGET // 2
    floor = target * (NODE_S + SEARCH_S / PAGE_SIZE) / (api.busy_s / 60)
    with serving(api) as url:
        settings = stage.settings(url).overridden(GHCRAWL_TARGET=target)
        for day in ("first", "second"):
            api.stats.clear()
            ours, refusals = _span_of_crawl(stage, api, settings), api.stats["secondary_limits"]
            yield f"the {day} run: {ours / floor:.2f} x the floor ({ours:.0f} s, {floor:.0f} s), {refusals} refusals"
            time.sleep(60)


def size(stage: Stage) -> Iterator[str]:
    """With some latency, or requests would leave before they are full, and cost more points."""
    api = Api(World(TARGET * 11), points=None, pace=PACE / 2)
    with serving(api) as url:
        usual = stage.run(stage.settings(url), "crawl", f"--target={TARGET}")
        api.stats.clear()
        large = stage.run(stage.settings(url), "crawl", f"--target={TARGET * 10}")
    yield f"{api.stats['points']:,} points for {TARGET * 10:,}"
    yield f"{large.peak_mb / usual.peak_mb:.2f} x the memory at 10 x ({usual.peak_mb:.0f} MB, {large.peak_mb:.0f} MB)"
    yield f"{large.cpu_s / usual.cpu_s:.1f} x the CPU at 10 x ({usual.cpu_s:.0f} s, {large.cpu_s:.0f} s)"


def workers(stage: Stage) -> Iterator[str]:
    api = Api(World(TARGET * 3 // 2), points=None, pace=PACE)
    with serving(api) as url:
        one, two = (_span_with_workers(stage, api, stage.settings(url), count) for count in (1, 2))
        alone = _span_of_crawl(stage, api, stage.settings(url).overridden(GHCRAWL_CONCURRENCY=8))
    yield f"two workers are {one / two:.2f} x as fast as one, with 4 in flight each ({two:.0f} s, {one:.0f} s)"
    yield f"two workers are {alone / two:.2f} x as fast as one process with 8 in flight ({alone:.0f} s)"


def _span_of_crawl(stage: Stage, api: Api, settings: Settings) -> float:
    """From the first request to the last."""
    times: list[float] = []
    api.intercept = lambda _: times.append(time.perf_counter())
    stage.run(settings, "crawl")
    return times[-1] - times[0]


def _serial_seconds(settings: Settings) -> float:
    """It is given the finished plan, and checks and stores nothing."""
    with open_database(settings) as database:
        searches = database.rows("select search from crawl_ranges")
    started = time.perf_counter()
    with closing(Client(settings.github.endpoint, TOKEN, Clock())) as client:
        for (text,) in searches:
            cursor = None
            while (page := client.send([Search(f"{text} sort:stars", after=cursor)]).answers[0]) and page.has_next:
                cursor = page.cursors[-1]
    return time.perf_counter() - started


def _span_with_workers(stage: Stage, api: Api, settings: Settings, count: int) -> float:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = settings.overridden(
        GHCRAWL_BROKER_URL=f"redis://127.0.0.1:{port}", GHCRAWL_WORKERS=count, GHCRAWL_CONCURRENCY=4 * count
    )
    with ExitStack() as stack:
        broker = ("redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", "")
        for command in [broker, *[(GHCRAWL, "worker")] * count]:
            stack.callback(stack.enter_context(stage.start(settings, *command)).terminate)
            time.sleep(1)
        client = stack.enter_context(redis.Redis("127.0.0.1", port))
        while sum(each["cmd"] == "brpop" for each in client.client_list()) < count:
            time.sleep(0.2)
        return _span_of_crawl(stage, api, settings)
