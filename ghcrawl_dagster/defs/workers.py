"""Fans the reading of ranges out to Celery workers.

They run as a job of their own, beside the crawl's run, because dagster-celery waits for ever for a step whose worker
was killed. The crawl watches the queue in PostgreSQL instead, reads what they leave, and exports on its own host.
"""

import logging
import os
import tempfile
import threading
import uuid
from typing import Any

import dagster as dg

from ghcrawl_dagster.clock import Clock
from ghcrawl_dagster.crawl.committing import ProgressLog, commit_all
from ghcrawl_dagster.crawl.queue import QueueReader
from ghcrawl_dagster.defs.resources import GitHubResource, PostgresResource
from ghcrawl_dagster.defs.runtime import Runtime, failure_message, reporting
from ghcrawl_dagster.defs.storage import INSTANCE_CONFIG, storage_variables
from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.lifecycle import Lifecycle
from ghcrawl_dagster.postgres.ranges import RangeStore
from ghcrawl_dagster.query import parse_query
from ghcrawl_dagster.settings import Settings

log = logging.getLogger(__name__)

_STARTUP_S = 60  # for a worker to take its first range
_WIND_DOWN_S = 5
_STALL_S = 3_900  # beyond an outage: the longest wait for a rate limit
_BROKER = {"env": "GHCRAWL_BROKER_URL"}


def require_broker(settings: Settings) -> None:
    try:
        import dagster_celery  # noqa: F401
        import redis
    except ImportError:
        raise GhcrawlError("GHCRAWL_BROKER_URL needs the `celery` extra: pip install '.[celery]'.") from None
    try:
        with redis.Redis.from_url(settings.broker_url or "", socket_connect_timeout=10, socket_timeout=10) as client:
            client.ping()
    except (redis.RedisError, ValueError) as error:
        cause = "it is malformed" if isinstance(error, ValueError) else one_line(error)
        raise GhcrawlError(f"Cannot reach Redis; check GHCRAWL_BROKER_URL: {cause}") from None


def run_workers(settings: Settings, database: Database, ranges: RangeStore, clock: Clock) -> None:
    """Returns when the queue is empty, or when no worker is left to empty it."""
    _share_with_dagster(settings, database)
    job = dg.build_reconstructable_job(
        __name__,
        reading_job.__name__,
        reconstructable_kwargs={
            "crawl_id": ranges.crawl().id,
            "workers": min(settings.workers, settings.concurrency),
            "concurrency": settings.concurrency,
            "outage_s": settings.outage_s,
        },
        reconstructor_working_directory="/",
    )
    with tempfile.TemporaryDirectory() as folder:
        instance = dg.DagsterInstance.local_temp(folder, overrides=INSTANCE_CONFIG)
        tags = {"ghcrawl/launch": uuid.uuid4().hex}
        thread = threading.Thread(target=_execute, args=[job, instance, tags], daemon=True)
        thread.start()
        try:
            _watch(thread, ranges, settings.outage_s + _STALL_S, clock)
            thread.join(_WIND_DOWN_S)
        finally:
            for run in instance.get_runs(dg.RunsFilter(tags=tags)):
                if not run.is_finished:
                    instance.report_run_failed(run, "A worker was lost or never came; the crawl went on without it.")


def reading_job(crawl_id: int, workers: int, concurrency: int, outage_s: float) -> dg.JobDefinition:
    """One step for each worker, with its share of the requests in flight."""
    from dagster_celery import celery_executor

    @dg.op(config_schema={"slots": int}, out=dg.Out(dg.Nothing))
    def read_ranges(
        context: dg.OpExecutionContext,
        runtime: dg.ResourceParam[Runtime],
        github: GitHubResource,
        postgres: PostgresResource,
    ) -> None:
        with reporting(context.log, runtime):
            database = postgres.database()
            ranges = RangeStore(database, crawl_id, runtime.clock, is_worker=True)
            dispatcher = github.dispatcher(database, context.op_config["slots"])
            reader = QueueReader(parse_query(ranges.crawl().query), ranges, dispatcher, runtime.clock)
            commit_all(reader.batches(), ranges, Lifecycle(database, runtime.clock), dispatcher)

    runtime = Runtime()

    @dg.job(
        executor_def=celery_executor.configured({"broker": _BROKER, "backend": _BROKER}),
        resource_defs={
            "runtime": runtime,
            "github": GitHubResource(runtime=runtime, concurrency=concurrency, outage_s=outage_s),
            "postgres": PostgresResource(runtime=runtime),
        },
    )
    def crawl_workers() -> None:
        for n in range(workers):
            read_ranges.configured({"slots": len(range(n, concurrency, workers))}, name=f"read_ranges_{n + 1}")()

    return crawl_workers


def serve_as_worker(settings: Settings, database: Database) -> None:
    """Take one step at a time, until stopped."""
    from dagster_celery.make_app import make_app
    from dagster_celery.tasks import create_task

    _share_with_dagster(settings, database)
    app = make_app({"broker": settings.broker_url, "backend": settings.broker_url})  # type: ignore[no-untyped-call]
    create_task(app)  # type: ignore[no-untyped-call]
    # Without prefetch, so that a busy worker leaves the next step to an idle one.
    options = ["--pool=prefork", "--concurrency=1", "--disable-prefetch", "--without-mingle", "--loglevel=WARNING"]
    app.worker_main(["worker", f"--hostname=ghcrawl-{os.getpid()}@%h", *options])


def _share_with_dagster(settings: Settings, database: Database) -> None:
    os.environ.update(storage_variables(database.address), GHCRAWL_BROKER_URL=settings.broker_url or "")


def _execute(job: Any, instance: dg.DagsterInstance, tags: dict[str, str]) -> None:
    try:
        quiet = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
        with dg.execute_job(job, instance, run_config=quiet, tags=tags) as result:
            for event in result.get_step_failure_events():
                log.warning("A worker failed: %s", failure_message(event))
    except Exception as error:
        log.warning("The workers could not be started: %s.", type(error).__name__)


def _watch(launch: threading.Thread, ranges: RangeStore, stall_s: float, clock: Clock) -> None:
    crawl = ranges.crawl()
    progress, read = ProgressLog(crawl.expected), crawl.read
    moved_at, idle_until = clock.now(), clock.now() + _STARTUP_S
    while crawl.ranges_done < crawl.ranges:
        if ranges.busy_workers():
            idle_until = clock.now() + _WIND_DOWN_S
        if not launch.is_alive() or clock.now() > min(idle_until, moved_at + stall_s):
            log.warning("No worker is reading; this process reads the rest.")
            return
        launch.join(0.5)
        crawl = ranges.crawl()
        if crawl.read > read:
            moved_at, read = clock.now(), crawl.read
            progress.update(read, None)
