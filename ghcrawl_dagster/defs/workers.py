"""Lets Celery workers read a crawl's ranges in parallel, when GHCRAWL_BROKER_URL is set.

The crawl calls `run_workers`, which launches a second Dagster job with one step for each worker. A worker, which runs
`serve_as_worker`, receives such a step through Redis. It then takes ranges from a queue in PostgreSQL, and commits the
rows itself.

The steps are not part of the crawl's own run, because dagster-celery waits for ever for a step whose worker was killed.
The crawl only watches the queue. Afterwards it reads any ranges that are left, and exports on its own host.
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
from ghcrawl_dagster.defs.accounting import with_usage
from ghcrawl_dagster.defs.reporting import failure_message, reporting_to
from ghcrawl_dagster.defs.resources import DatabaseParam, GitHubResource, SettingsParam, database_resource
from ghcrawl_dagster.defs.storage import INSTANCE_CONFIG, storage_variables
from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.github.transport.pacing import Portion
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.crawl.crawls import CrawlStore
from ghcrawl_dagster.postgres.crawl.queue import RangeQueue
from ghcrawl_dagster.postgres.writing.batches import Batch, commit
from ghcrawl_dagster.settings.environment import Settings, WorkerSettings
from ghcrawl_dagster.settings.github import GitHubSettings
from ghcrawl_dagster.values.pace import FIRST_IN_FLIGHT
from ghcrawl_dagster.values.usage import Progress

log = logging.getLogger(__name__)

_STARTUP_S = 60  # The crawl waits this long for a worker to take its first range.
_WIND_DOWN_S = 5  # It waits this long after the last worker was seen busy, and again for the job to end.
_LONGEST_RATE_LIMIT_WAIT_S = 3_900  # A healthy worker may wait for an hourly limit to reset. This adds a margin.
_POLL_S = 0.5
_REDIS_TIMEOUT_S = 10
# The URL may hold a password, so Dagster's config only names the variable.
_BROKER_FROM_ENVIRONMENT = {"env": "GHCRAWL_BROKER_URL"}


def require_broker(workers: WorkerSettings) -> None:
    """Raises unless the `celery` extra is installed and Redis answers."""
    try:
        import dagster_celery  # noqa: F401
        import redis
    except ImportError:
        raise GhcrawlError("GHCRAWL_BROKER_URL needs the `celery` extra: pip install '.[celery]'.") from None
    try:
        client = redis.Redis.from_url(
            _broker_url(workers), socket_connect_timeout=_REDIS_TIMEOUT_S, socket_timeout=_REDIS_TIMEOUT_S
        )
        with client:
            client.ping()
    except (redis.RedisError, ValueError, TypeError) as error:
        cause = "it is malformed" if isinstance(error, ValueError | TypeError) else one_line(error)
        raise GhcrawlError(f"Cannot reach Redis; check GHCRAWL_BROKER_URL: {cause}") from None


def run_workers(workers: WorkerSettings, github: GitHubSettings, database: Database, crawl_id: int) -> Iterator[Batch]:
    """Launches the workers' job, and waits until the queue is empty or no worker is reading any more.

    The workers commit their own rows, so the batches that this yields carry only progress.
    """
    _set_dagster_environment(workers, database)
    # A job cannot be sent to another process, so each worker rebuilds it from this function and these arguments.
    job = dg.build_reconstructable_job(
        __name__,
        build_workers_job.__name__,
        reconstructable_kwargs={
            "crawl_id": crawl_id,
            "worker_count": min(workers.count, github.concurrency or FIRST_IN_FLIGHT),
            "concurrency": github.concurrency,
            "outage_s": github.outage_s,
        },
        reconstructor_working_directory="/",
    )
    with tempfile.TemporaryDirectory() as folder:
        instance = dg.DagsterInstance.local_temp(folder, overrides=INSTANCE_CONFIG)
        tags = {"ghcrawl/launch": uuid.uuid4().hex}  # The run is found again by this tag.
        # The job may never return. A daemon thread does not keep this process from exiting.
        job_thread = threading.Thread(target=_execute_job, args=[job, instance, tags], daemon=True)
        job_thread.start()
        try:
            longest_stall_s = github.outage_s + _LONGEST_RATE_LIMIT_WAIT_S
            yield from _watch_queue(job_thread, database, crawl_id, longest_stall_s)
            job_thread.join(_WIND_DOWN_S)
        finally:
            _fail_unfinished_runs(instance, tags)


def _fail_unfinished_runs(instance: dg.DagsterInstance, tags: dict[str, str]) -> None:
    """Marks the workers' run as failed if it has not ended. The UI would otherwise show it as running for ever."""
    for run in instance.get_runs(dg.RunsFilter(tags=tags)):
        if not run.is_finished:
            instance.report_run_failed(run, "A worker was lost or never came; the crawl went on without it.")


def build_workers_job(crawl_id: int, worker_count: int, concurrency: int | None, outage_s: float) -> dg.JobDefinition:
    """Builds a job with one step for each worker. The steps divide the requests in flight among them."""
    from dagster_celery import celery_executor

    @dg.op(config_schema={"index": int}, out=dg.Out(dg.Nothing))
    def read_ranges(
        context: dg.OpExecutionContext,
        github: GitHubResource,
        ghcrawl_settings: SettingsParam,
        ghcrawl_db: DatabaseParam,
    ) -> None:
        with reporting_to(context.log, ghcrawl_settings):
            database = ghcrawl_db.connect()
            dispatcher = github.connect(ghcrawl_settings, database, Portion(context.op_config["index"], worker_count))
            crawl = CrawlStore(database).get(crawl_id)
            crawler = Crawler(crawl, ghcrawl_settings, database, dispatcher)
            for batch in with_usage(crawler.read_as_worker(), dispatcher, "crawls", crawl_id):
                commit(database, batch.statements)

    @dg.job(
        executor_def=celery_executor.configured(
            {"broker": _BROKER_FROM_ENVIRONMENT, "backend": _BROKER_FROM_ENVIRONMENT}
        ),
        resource_defs={
            "github": GitHubResource(concurrency=concurrency, outage_s=outage_s),
            "ghcrawl_settings": Settings(),
            "ghcrawl_clock": Clock(),
            "ghcrawl_db": database_resource,
        },
    )
    def crawl_workers() -> None:
        for index in range(worker_count):
            worker_step = read_ranges.configured({"index": index}, name=f"read_ranges_{index + 1}")
            worker_step()

    return crawl_workers


def serve_as_worker(workers: WorkerSettings, database: Database) -> None:
    """Makes this process a Celery worker, which runs one step of the workers' job at a time until it is stopped."""
    from dagster_celery.make_app import make_app
    from dagster_celery.tasks import create_task

    _set_dagster_environment(workers, database)
    broker_url = _broker_url(workers)
    app = make_app({"broker": broker_url, "backend": broker_url})  # type: ignore[no-untyped-call]
    create_task(app)  # type: ignore[no-untyped-call]
    # Prefetching is off, so that a busy worker leaves the next step to an idle one.
    options = ["--pool=prefork", "--concurrency=1", "--disable-prefetch", "--without-mingle", "--loglevel=WARNING"]
    app.worker_main(["worker", f"--hostname=ghcrawl-{os.getpid()}@%h", *options])


def _set_dagster_environment(workers: WorkerSettings, database: Database) -> None:
    """Sets the variables from which Dagster reads the addresses of its run storage and of the broker."""
    os.environ.update(storage_variables(database), GHCRAWL_BROKER_URL=_broker_url(workers))


def _broker_url(workers: WorkerSettings) -> str:
    """Returns the broker's URL. For TLS it adds `ssl_cert_reqs`, without which Celery verifies no certificate.

    Celery also accepts the spelling `CERT_REQUIRED`, but the Redis client accepts only `required`.
    """
    if not workers.broker_url.startswith("rediss://"):
        return workers.broker_url
    address, _, query = workers.broker_url.partition("?")
    options = dict(parse_qsl(query))
    requirement = options.get("ssl_cert_reqs", "required")
    options["ssl_cert_reqs"] = requirement.lower().removeprefix("cert_")
    return f"{address}?{urlencode(options)}"


def _execute_job(job: Any, instance: dg.DagsterInstance, tags: dict[str, str]) -> None:
    """Runs the workers' job. A failure is only a warning, because the crawl can read the ranges by itself."""
    from celery.exceptions import DuplicateTaskNameWarning

    # This warning is harmless. It comes because dagster-celery declares its task again for each step.
    warnings.simplefilter("ignore", DuplicateTaskNameWarning)
    try:
        quiet_config = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
        with dg.execute_job(job, instance, run_config=quiet_config, tags=tags) as result:
            for event in result.get_step_failure_events():
                log.warning("A worker failed: %s", failure_message(event))
    except Exception as error:
        log.warning("The workers could not be started: %s.", type(error).__name__)


def _watch_queue(
    job_thread: threading.Thread, database: Database, crawl_id: int, longest_stall_s: float
) -> Iterator[Batch]:
    """Yields the workers' progress until all ranges are done, or until the workers are gone or stuck."""
    crawls = CrawlStore(database)
    queue = RangeQueue(database, crawl_id)
    clock = database.clock

    crawl = crawls.get(crawl_id)
    read_so_far = crawl.read
    last_progress_at = clock.now()
    idle_deadline = clock.now() + _STARTUP_S
    while crawl.ranges_done < crawl.ranges:
        if queue.busy_workers():
            idle_deadline = clock.now() + _WIND_DOWN_S
        now = clock.now()
        are_workers_gone = not job_thread.is_alive() or now > idle_deadline
        are_workers_stuck = now > last_progress_at + longest_stall_s
        if are_workers_gone or are_workers_stuck:
            log.warning("No worker is reading; this process reads the rest.")
            return

        job_thread.join(_POLL_S)  # This is a sleep that ends early if the job does.
        crawl = crawls.get(crawl_id)
        if crawl.read > read_so_far:
            last_progress_at = clock.now()
            read_so_far = crawl.read
            progress = Progress("repositories", done=min(read_so_far, crawl.expected), expected=crawl.expected)
            yield Batch([], progress)
