"""Measures whole crawls: their speed, their memory and CPU at ten times the size, and the gain from workers.

Times are compared with a *floor*: the least time in which the simulator can serve the target's repositories.
"""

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
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.simulator.api import NODE_S, SEARCH_S, TOKEN, Api
from ghcrawl_dagster.simulator.server import serving
from ghcrawl_dagster.simulator.world import World
from ghcrawl_dagster.values.pace import FIRST_IN_FLIGHT, MOST_IN_FLIGHT

TARGET = 100_000
# The simulator runs with a fifth of GitHub's latency, so the crawler's own work weighs five times as much.
_PACE = 0.2
# At full latency, the simulator spends this long on each repository of a full page.
_SECONDS_PER_REPOSITORY = NODE_S + SEARCH_S / PAGE_SIZE
_REQUESTS_PER_WORKER = 4
_MINUTE_S = 60


def speed(stage: Stage) -> Iterator[str]:
    """Compares a crawl with the floor, and with reading one page at a time."""
    api = Api(World(size=TARGET * 3 // 2), pace=_PACE)
    with serving(api) as url:
        settings = stage.settings(url).overridden(GHCRAWL_CONCURRENCY=FIRST_IN_FLIGHT)
        crawl_s = _crawl_seconds(stage, api, settings)
        points = api.stats["points"]
        floor_s = _PACE * TARGET * _SECONDS_PER_REPOSITORY / FIRST_IN_FLIGHT
        yield f"{crawl_s / floor_s:.2f} x the floor ({crawl_s:.0f} s, {floor_s:.0f} s), {points} points"
        serial_s = _serial_seconds(settings)
    yield f"{serial_s / crawl_s:.1f} x as fast as one page a request, serially ({serial_s:.0f} s)"


def ramp(stage: Stage) -> Iterator[str]:
    """Crawls twice with default settings where GitHub refuses nothing. The second run starts where the first ended.

    This runs at GitHub's full latency, because a step of the ramp counts only after a real minute.
    """
    api = Api(World(size=TARGET * 3 // 2), pace=1)
    floor_s = TARGET * _SECONDS_PER_REPOSITORY / MOST_IN_FLIGHT
    with serving(api) as url:
        settings = stage.settings(url)
        for ordinal in ("first", "second"):
            api.stats.clear()
            crawl_s = _crawl_seconds(stage, api, settings)
            comparison = f"{crawl_s / floor_s:.2f} x the floor ({crawl_s:.0f} s, {floor_s:.0f} s)"
            yield f"the {ordinal} run: {comparison}, {api.stats['points']} points"


def limited(stage: Stage) -> Iterator[str]:
    """Crawls twice under a secondary rate limit. Both crawls use one database, so the second remembers the limit.

    This runs at GitHub's full latency, because the limit counts real minutes, which cannot be shortened.
    """
    target = TARGET // 2
    api = Api(World(size=target * 3 // 2), busy_s=120, pace=1)
    # A limit of 120 s of the server's time a minute allows two requests in flight, on average.
    allowed_in_flight = api.busy_s / _MINUTE_S
    floor_s = target * _SECONDS_PER_REPOSITORY / allowed_in_flight
    with serving(api) as url:
        settings = stage.settings(url).overridden(GHCRAWL_TARGET=target)
        for ordinal in ("first", "second"):
            api.stats.clear()
            crawl_s = _crawl_seconds(stage, api, settings)
            comparison = f"{crawl_s / floor_s:.2f} x the floor ({crawl_s:.0f} s, {floor_s:.0f} s)"
            yield f"the {ordinal} run: {comparison}, {api.stats['secondary_limits']} refusals"
            time.sleep(_MINUTE_S)  # After a minute, this crawl's requests do not count against the next one.


def size(stage: Stage) -> Iterator[str]:
    """Compares the memory and the CPU time of a crawl with those of one that is ten times as large."""
    # With no latency at all, requests would be sent before they are full, and the crawl would cost more points.
    api = Api(World(size=TARGET * 11), points=None, pace=_PACE / 2)
    with serving(api) as url:
        usual = stage.run(stage.settings(url), "crawl", f"--target={TARGET}")
        api.stats.clear()
        large = stage.run(stage.settings(url), "crawl", f"--target={TARGET * 10}")
    yield f"{api.stats['points']:,} points for {TARGET * 10:,}"
    yield f"{large.peak_mb / usual.peak_mb:.2f} x the memory at 10 x ({usual.peak_mb:.0f} MB, {large.peak_mb:.0f} MB)"
    yield f"{large.cpu_s / usual.cpu_s:.1f} x the CPU at 10 x ({usual.cpu_s:.0f} s, {large.cpu_s:.0f} s)"


def workers(stage: Stage) -> Iterator[str]:
    """Compares two workers with one, and with a single process that has as many requests in flight as the two."""
    in_flight_with_two = 2 * _REQUESTS_PER_WORKER
    api = Api(World(size=TARGET * 3 // 2), points=None, pace=_PACE)
    with serving(api) as url:
        one_worker_s = _crawl_seconds_with_workers(stage, api, stage.settings(url), worker_count=1)
        two_workers_s = _crawl_seconds_with_workers(stage, api, stage.settings(url), worker_count=2)
        without_workers = stage.settings(url).overridden(GHCRAWL_CONCURRENCY=in_flight_with_two)
        one_process_s = _crawl_seconds(stage, api, without_workers)
    yield (
        f"two workers are {one_worker_s / two_workers_s:.2f} x as fast as one, "
        f"with {_REQUESTS_PER_WORKER} in flight each ({two_workers_s:.0f} s, {one_worker_s:.0f} s)"
    )
    yield (
        f"two workers are {one_process_s / two_workers_s:.2f} x as fast as one process "
        f"with {in_flight_with_two} in flight ({one_process_s:.0f} s)"
    )


def _crawl_seconds(stage: Stage, api: Api, settings: Settings) -> float:
    """Runs `ghcrawl crawl`, and returns the seconds from its first request to its last."""
    request_times: list[float] = []

    def record_time(_variables: object) -> None:
        request_times.append(time.perf_counter())

    api.intercept = record_time
    stage.run(settings, "crawl")
    return request_times[-1] - request_times[0]


def _serial_seconds(settings: Settings) -> float:
    """Returns the seconds that a simple crawler takes, which requests one page at a time.

    It is given the searches of the finished crawl, and it checks and stores nothing.
    """
    with open_database(settings) as database:
        searches = database.rows("select search from crawl_ranges")
    started = time.perf_counter()
    with closing(Client(settings.github.endpoint, TOKEN, Clock())) as client:
        for (search_text,) in searches:
            _read_all_pages(client, search_text)
    return time.perf_counter() - started


def _read_all_pages(client: Client, search_text: str) -> None:
    cursor = None
    while True:
        reply = client.send([Search(f"{search_text} sort:stars", after=cursor)])
        page = reply.answers[0]
        if not page or not page.has_next:
            return
        cursor = page.cursors[-1]


def _crawl_seconds_with_workers(stage: Stage, api: Api, settings: Settings, worker_count: int) -> float:
    """Starts Redis and the workers, times a crawl that uses them, and stops them again."""
    port = _free_port()
    settings = settings.overridden(
        GHCRAWL_BROKER_URL=f"redis://127.0.0.1:{port}",
        GHCRAWL_WORKERS=worker_count,
        GHCRAWL_CONCURRENCY=_REQUESTS_PER_WORKER * worker_count,
    )
    broker_command = ("redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", "")
    worker_commands = [(GHCRAWL, "worker")] * worker_count
    with ExitStack() as stack:
        for command in [broker_command, *worker_commands]:
            process = stack.enter_context(stage.start(settings, *command))
            stack.callback(process.terminate)
            time.sleep(1)
        broker = stack.enter_context(redis.Redis("127.0.0.1", port))
        while _count_ready_workers(broker) < worker_count:
            time.sleep(0.2)
        return _crawl_seconds(stage, api, settings)


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port: int = listener.getsockname()[1]
    return port


def _count_ready_workers(broker: redis.Redis) -> int:
    """Counts the clients that are blocked in BRPOP, which is how an idle Celery worker waits for a task."""
    return len([client for client in broker.client_list() if client["cmd"] == "brpop"])
