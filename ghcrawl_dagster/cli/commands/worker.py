"""`ghcrawl worker`."""

import click

from ghcrawl_dagster.cli.common import settings_from
from ghcrawl_dagster.errors import GhcrawlError


@click.command()
def worker() -> None:
    """Run a Celery worker that reads star ranges for crawls.

    Set GHCRAWL_BROKER_URL to the same Redis server for the worker and for the crawl.
    """
    from ghcrawl_dagster.defs.workers import require_broker, serve_as_worker
    from ghcrawl_dagster.postgres.access import open_database

    settings = settings_from()
    if not settings.workers:
        raise GhcrawlError("GHCRAWL_BROKER_URL is not set. A worker takes its work from Redis.")
    settings.check_for_crawl()
    require_broker(settings.workers)
    with open_database(settings) as database:
        serve_as_worker(settings.workers, database)
