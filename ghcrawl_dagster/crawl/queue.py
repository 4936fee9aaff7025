"""Works through a crawl's queue of ranges, and hands on what it reads in batches.

The pages of one range must be read one after another, since each needs the cursor of the one before. To keep the
requests full, many ranges are therefore read side by side, and another is claimed from the queue in PostgreSQL whenever
one ends. A batch holds the new repositories together with each range's checkpoint, so a crawl that is killed loses at
most one batch and one page of each range that was being read.
"""

from collections.abc import Iterator
from functools import partial

from ghcrawl_dagster.crawl.reader import Reader
from ghcrawl_dagster.github.objects.repositories import Repository
from ghcrawl_dagster.github.transport.dispatcher import Dispatcher
from ghcrawl_dagster.github.transport.tasks import TaskPool
from ghcrawl_dagster.postgres.crawl.queue import RangeQueue
from ghcrawl_dagster.postgres.repositories import save_repositories
from ghcrawl_dagster.postgres.writing.batches import Batch
from ghcrawl_dagster.query.parsing import parse_query
from ghcrawl_dagster.values.crawl.crawls import Crawl
from ghcrawl_dagster.values.usage import Progress

BATCH_ROWS = 1000
_PAGES_PER_REQUEST = 4
# The pages of these extra ranges wait in the dispatcher's backlog, and keep the requests going during a commit.
_SPARE_RANGES = 8


class QueueReader:
    def __init__(self, crawl: Crawl, queue: RangeQueue, github: Dispatcher) -> None:
        self._crawl_id = crawl.id
        self._query = parse_query(crawl.query)
        self._read_count = crawl.read
        self._expected_count = crawl.expected
        self._queue = queue
        self._github = github
        self._pool = TaskPool(github)
        # Workers share the queue, so none of them knows how many ranges are left for it.
        self._unclaimed_count = None if queue.is_worker else crawl.ranges - crawl.ranges_done
        self._slots_at_last_claim = 0
        # Each reader stays here, under its range's number, until a batch has recorded the range as done.
        self._readers: dict[int, Reader] = {}
        # These ranges have advanced since the last batch. The value says whether the range has ended.
        self._advanced: dict[int, bool] = {}

    def batches(self) -> Iterator[Batch]:
        """Read until no range is left to claim. Each batch must be committed before the next is asked for."""
        self._claim_ranges()
        for _ in self._pool.run(self._is_batch_full):
            if self._readers:
                yield self._take_batch()

    def _claim_ranges(self) -> None:
        """Fill all free places in the pool with one query."""
        self._slots_at_last_claim = self._github.slots
        capacity = _PAGES_PER_REQUEST * self._github.slots + _SPARE_RANGES
        limit = max(capacity - self._pool.load, 0)
        # The last ranges start together, so that they end together. One by one, the very last would page on alone.
        if self._unclaimed_count is not None and self._unclaimed_count <= capacity:
            limit = max(limit, self._unclaimed_count)
        claims = self._queue.claim(limit, in_hand=list(self._readers))
        if self._unclaimed_count is not None:
            self._unclaimed_count -= len(claims)
        for claim in claims:
            reader = Reader(self._query, claim.range, claim.held, int(self._github.clock.now()))
            self._readers[claim.number] = reader
            self._pool.start(reader.read(claim.cursor), after_step=partial(self._note_step, claim.number))

    def _note_step(self, range_number: int, has_ended: bool) -> None:
        self._advanced[range_number] = has_ended
        if has_ended or self._github.slots > self._slots_at_last_claim:
            # The next range is claimed before the commit, so that its first page is fetched meanwhile.
            self._claim_ranges()

    def _is_batch_full(self) -> bool:
        return sum(reader.fresh_count for reader in self._readers.values()) >= BATCH_ROWS

    def _take_batch(self) -> Batch:
        """Collect the new repositories and the checkpoint of every range that has advanced since the last batch."""
        repositories: list[Repository] = []
        checkpoints = []
        for range_number, has_ended in sorted(self._advanced.items()):
            reader = self._readers[range_number]
            fresh = reader.take_fresh()
            repositories += fresh
            checkpoints.append(reader.checkpoint(range_number, fresh, has_ended))
            if has_ended:
                del self._readers[range_number]
        self._advanced.clear()

        self._read_count += len(repositories)
        progress = Progress("repositories", min(self._read_count, self._expected_count), self._expected_count)
        return Batch([save_repositories(repositories, self._crawl_id), self._queue.save(checkpoints)], progress)
