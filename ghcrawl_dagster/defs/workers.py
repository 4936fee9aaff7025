"""Fans the reading of ranges out to Celery workers.

They run as a job of their own, beside the crawl's run, because dagster-celery waits for ever for a step whose worker
was killed. The crawl watches the queue in PostgreSQL instead, reads what they leave, and exports on its own host.
"""

import logging
import os
import tempfile
import threading
import uuid
import warnings
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qsl, urlencode

import dagster as dg

from ghcrawl_dagster.clock import Clock
from ghcrawl_dagster.crawl.crawler import Crawler
from ghcrawl_dagster.defs.accounting import accounted
from ghcrawl_dagster.defs.reporting import failure_message, reporting
from ghcrawl_dagster.defs.resources import DatabaseParam, GitHubResource, SettingsParam, database_resource
from ghcrawl_dagster.defs.storage import INSTANCE_CONFIG, storage_variables
from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.postgres.batches import Batch, commit
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.crawl.crawls import CrawlStore
from ghcrawl_dagster.postgres.crawl.queue import RangeQueue
from ghcrawl_dagster.settings.environment import Settings, WorkerSettings
from ghcrawl_dagster.settings.github import GitHubSettings
from ghcrawl_dagster.values.usage import Progress

log = logging.getLogger(__name__)

_STARTUP_S = 60  # for a worker to take its first range
_WIND_DOWN_S = 5
_STALL_S = 3_900  # beyond an outage: the longest wait for a rate limit
_BROKER = {"env": "GHCRAWL_BROKER_URL"}


def require_broker(workers: WorkerSettings) -> None:
    try:
        import dagster_celery  # noqa: F401
        import redis
    except ImportError:
        raise GhcrawlError("GHCRAWL_BROKER_URL needs the `celery` extra: pip install '.[celery]'.") from None
    try:
        with redis.Redis.from_url(_broker_url(workers), socket_connect_timeout=10, socket_timeout=10) as client:
            client.ping()
    except (redis.RedisError, ValueError, TypeError) as error:
        cause = "it is malformed" if isinstance(error, ValueError | TypeError) else one_line(error)
        raise GhcrawlError(f"Cannot reach Redis; check GHCRAWL_BROKER_URL: {cause}") from None


def run_workers(workers: WorkerSettings, github: GitHubSettings, database: Database, crawl_id: int) -> Iterator[Batch]:
    """Yields only progress, and ends when the queue is empty or no worker is left to empty it."""
    _share_with_dagster(workers, database)
    job = dg.build_reconstructable_job(
        __name__,
        reading_job.__name__,
        reconstructable_kwargs={
            "crawl_id": crawl_id,
            "workers": min(workers.count, github.concurrency),
            "concurrency": github.concurrency,
            "outage_s": github.outage_s,
        },
        reconstructor_working_directory="/",
    )
    with tempfile.TemporaryDirectory() as folder:
        instance = dg.DagsterInstance.local_temp(folder, overrides=INSTANCE_CONFIG)
        tags = {"ghcrawl/launch": uuid.uuid4().hex}
        thread = threading.Thread(target=_execute, args=[job, instance, tags], daemon=True)
        thread.start()
        try:
            yield from _watch(thread, database, crawl_id, github.outage_s + _STALL_S)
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
        github: GitHubResource,
        ghcrawl_settings: SettingsParam,
        ghcrawl_db: DatabaseParam,
    ) -> None:
        with reporting(context.log, ghcrawl_settings):
            database = ghcrawl_db.connect()
            dispatcher = github.connect(ghcrawl_settings, database, context.op_config["slots"])
            crawler = Crawler(CrawlStore(database).get(crawl_id), ghcrawl_settings, database, dispatcher)
            for batch in accounted(crawler.read_as_worker(), dispatcher, "crawls", crawl_id):
                commit(database, batch.statements)

    @dg.job(
        executor_def=celery_executor.configured({"broker": _BROKER, "backend": _BROKER}),
        resource_defs={
            "github": GitHubResource(concurrency=concurrency, outage_s=outage_s),
            "ghcrawl_settings": Settings(),
            "ghcrawl_clock": Clock(),
            "ghcrawl_db": database_resource,
        },
    )
    def crawl_workers() -> None:
        for n in range(workers):
            read_ranges.configured({"slots": len(range(n, concurrency, workers))}, name=f"read_ranges_{n + 1}")()

    return crawl_workers


def serve_as_worker(workers: WorkerSettings, database: Database) -> None:
    """Take one step at a time, until stopped."""
    from dagster_celery.make_app import make_app
    from dagster_celery.tasks import create_task

    _share_with_dagster(workers, database)
    app = make_app(dict.fromkeys(("broker", "backend"), _broker_url(workers)))  # type: ignore[no-untyped-call]
    create_task(app)  # type: ignore[no-untyped-call]
    # Without prefetch, so that a busy worker leaves the next step to an idle one.
    options = ["--pool=prefork", "--concurrency=1", "--disable-prefetch", "--without-mingle", "--loglevel=WARNING"]
    app.worker_main(["worker", f"--hostname=ghcrawl-{os.getpid()}@%h", *options])


def _share_with_dagster(workers: WorkerSettings, database: Database) -> None:
    os.environ.update(storage_variables(database), GHCRAWL_BROKER_URL=_broker_url(workers))


def _broker_url(workers: WorkerSettings) -> str:
    """Celery must be told to verify a certificate, in the one spelling that the Redis client knows too."""
    if not workers.broker_url.startswith("rediss://"):
        return workers.broker_url
    address, _, query = workers.broker_url.partition("?")
    options = dict(parse_qsl(query))
    options["ssl_cert_reqs"] = options.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    return f"{address}?{urlencode(options)}"


def _execute(job: Any, instance: dg.DagsterInstance, tags: dict[str, str]) -> None:
    from celery.exceptions import DuplicateTaskNameWarning

    warnings.simplefilter("ignore", DuplicateTaskNameWarning)  # dagster-celery declares its task anew for each step
    try:
        quiet = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
        with dg.execute_job(job, instance, run_config=quiet, tags=tags) as result:
            for event in result.get_step_failure_events():
                log.warning("A worker failed: %s", failure_message(event))
    except Exception as error:
        log.warning("The workers could not be started: %s.", type(error).__name__)


def _watch(launch: threading.Thread, database: Database, crawl_id: int, stall_s: float) -> Iterator[Batch]:
    crawls, queue, clock = CrawlStore(database), RangeQueue(database, crawl_id), database.clock
    crawl = crawls.get(crawl_id)
    read = crawl.read
    moved_at, idle_until = clock.now(), clock.now() + _STARTUP_S
    while crawl.ranges_done < crawl.ranges:
        if queue.busy_workers():
            idle_until = clock.now() + _WIND_DOWN_S
        if not launch.is_alive() or clock.now() > min(idle_until, moved_at + stall_s):
            log.warning("No worker is reading; this process reads the rest.")
            return
        launch.join(0.5)
        crawl = crawls.get(crawl_id)
        if crawl.read > read:
            moved_at, read = clock.now(), crawl.read
            yield Batch([], Progress("repositories", min(read, crawl.expected), crawl.expected))
