"""Records what a crawl, a sync or a sample costs, in points, requests and time, as its batches are committed."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.github.transport.dispatcher import Dispatcher
from ghcrawl_dagster.postgres.writing.batches import Batch
from ghcrawl_dagster.postgres.writing.counters import add_usage


def with_usage(batches: Iterable[Batch], dispatcher: Dispatcher, table: str, row_id: int) -> Iterator[Batch]:
    """Yields the batches, each with one more statement, which records the API usage since the batch before it.

    The usage is added to one row of `table`, which is `crawls`, `syncs` or `samples`. If the work fails, that row also
    gets the error.
    """
    try:
        for batch in batches:
            usage = dispatcher.take_usage()
            progress = replace(batch.progress, points_left=usage.points_left) if batch.progress else None
            yield Batch([*batch.statements, add_usage(table, row_id, usage)], progress)
    except GhcrawlError as error:
        # The caller commits this batch and asks for the next one, and only then does the error reach it.
        yield Batch([add_usage(table, row_id, dispatcher.take_usage(), str(error))])
        raise
    # Requests may have been made after the last batch.
    yield Batch([add_usage(table, row_id, dispatcher.take_usage())])
