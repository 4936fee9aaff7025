"""Commits a stream of batches, and keeps the crawl's books and its user up to date."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from ghcrawl_dagster.clock import Clock
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.github.dispatcher import Dispatcher
from ghcrawl_dagster.postgres.lifecycle import Lifecycle
from ghcrawl_dagster.postgres.ranges import RangeStore
from ghcrawl_dagster.values.ranges import Batch, Progress

log = logging.getLogger(__name__)

_LONGEST_HONEST_WAIT = timedelta(hours=3)
_PROGRESS_LINES = 20  # however long the crawl, since each is an event in Dagster


class ProgressLog:
    """Every record carries a `Progress` for a bar to draw; only a few are meant to be printed."""

    def __init__(self, expected: int) -> None:
        self._expected, self._lines = max(expected, 1), 0

    def update(self, read: int, points_left: int | None) -> None:
        read = min(read, self._expected)
        lines, self._lines = self._lines, read * _PROGRESS_LINES // self._expected
        points = "" if points_left is None else f"; {points_left:,} points left"
        log.log(
            logging.INFO if self._lines > lines else logging.DEBUG,
            f"Read {read:,} of {self._expected:,} repositories{points}.",
            extra={"progress": Progress(read, self._expected, points_left)},
        )


@contextmanager
def accounted(crawl_id: int, lifecycle: Lifecycle, github: Dispatcher) -> Iterator[None]:
    """Store what the block cost and, if it fails, why."""
    try:
        yield
    except GhcrawlError as error:
        with suppress(GhcrawlError):  # the database may be what failed
            lifecycle.record_error(crawl_id, error)
            lifecycle.record_usage(crawl_id, github.take_usage())
        raise
    lifecycle.record_usage(crawl_id, github.take_usage())


def while_awake(batches: Iterable[Batch], clock: Clock, stale_after: timedelta) -> Iterator[Batch]:
    """Stop if the machine was suspended for so long that going on would mix two days."""
    last = clock.utcnow()
    for batch in batches:
        if clock.utcnow() - last > max(stale_after, _LONGEST_HONEST_WAIT):
            raise GhcrawlError("The crawl stood still for longer than GHCRAWL_STALE_HOURS. Run again for a new one.")
        last = clock.utcnow()
        yield batch


def commit_all(batches: Iterable[Batch], ranges: RangeStore, lifecycle: Lifecycle, github: Dispatcher) -> None:
    crawl = ranges.crawl()
    progress = ProgressLog(crawl.expected)
    progress.update(crawl.read, None)
    with accounted(crawl.id, lifecycle, github):
        for batch in batches:
            read, usage = ranges.commit(batch), github.take_usage()
            lifecycle.record_usage(crawl.id, usage)
            progress.update(read, usage.points_left)
