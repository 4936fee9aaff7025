"""Adds to each batch what it cost, and to work that fails, why."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.github.transport.dispatcher import Dispatcher
from ghcrawl_dagster.postgres.batches import Batch
from ghcrawl_dagster.postgres.counters import add_usage


def accounted(batches: Iterable[Batch], github: Dispatcher, table: str, row_id: int) -> Iterator[Batch]:
    try:
        for batch in batches:
            usage = github.take_usage()
            progress = batch.progress and replace(batch.progress, points_left=usage.points_left)
            yield Batch([*batch.statements, add_usage(table, row_id, usage)], progress)
    except GhcrawlError as error:
        yield Batch([add_usage(table, row_id, github.take_usage(), str(error))])
        raise
    yield Batch([add_usage(table, row_id, github.take_usage())])
