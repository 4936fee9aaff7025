"""Works through a crawl's queue of ranges, many at a time, and hands on what it reads in batches."""

from collections.abc import Iterator

from ghcrawl_dagster.crawl.reader import Reader
from ghcrawl_dagster.github.dispatcher import Dispatcher
from ghcrawl_dagster.github.repositories import Repository
from ghcrawl_dagster.github.tasks import Tasks
from ghcrawl_dagster.postgres.batches import Batch
from ghcrawl_dagster.postgres.queue import RangeQueue
from ghcrawl_dagster.postgres.repositories import save_repositories
from ghcrawl_dagster.query import parse_query
from ghcrawl_dagster.values.crawls import Crawl
from ghcrawl_dagster.values.usage import Progress

BATCH_ROWS = 1000
_PAGES_PER_REQUEST = 4
_SPARE_RANGES = 8  # their pages wait in the backlog, and keep the requests going during a commit


class QueueReader:
    def __init__(self, crawl: Crawl, queue: RangeQueue, github: Dispatcher) -> None:
        self._query, self._queue, self._github = parse_query(crawl.query), queue, github
        self._crawl_id = crawl.id
        self._read, self._expected = crawl.read, crawl.expected
        self._tasks: Tasks[int] = Tasks(github)
        self._readers: dict[int, Reader] = {}  # by range number, until the range is committed as done
        self._moved: dict[int, bool] = {}  # since the last batch, and whether to its end

    def batches(self) -> Iterator[Batch]:
        """Ends when no range is left to claim. Each batch must be committed before the next is asked for."""
        self._claim()
        while self._tasks:
            try:
                number, done = self._tasks.advance()
            except Exception:
                yield self._batch()  # GitHub has been given up on, but what it sent is good
                raise
            self._moved[number] = done
            if done:
                self._claim()
            # So a kill loses at most a batch, and a page of each range in hand.
            if sum(reader.fresh_count for reader in self._readers.values()) >= BATCH_ROWS or not self._tasks:
                yield self._batch()

    def _claim(self) -> None:
        wanted = _PAGES_PER_REQUEST * self._github.slots + _SPARE_RANGES - len(self._tasks)
        for claim in self._queue.claim(wanted, in_hand=list(self._readers)):
            reader = Reader(self._query, claim.range, claim.held, int(self._github.clock.now()))
            self._readers[claim.number] = reader
            self._tasks.start(claim.number, reader.read(claim.cursor))

    def _batch(self) -> Batch:
        repositories: list[Repository] = []
        checkpoints = []
        for number, done in sorted(self._moved.items()):
            reader = self._readers.pop(number) if done else self._readers[number]
            fresh = reader.take_fresh()
            repositories += fresh
            checkpoints.append(reader.checkpoint(number, fresh, done))
        self._moved.clear()
        self._read += len(repositories)
        progress = Progress("repositories", min(self._read, self._expected), self._expected)
        return Batch([save_repositories(repositories, self._crawl_id), self._queue.save(checkpoints)], progress)
