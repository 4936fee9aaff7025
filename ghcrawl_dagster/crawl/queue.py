"""Works through a crawl's queue of ranges, many at a time, and hands on what it reads in batches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ghcrawl_dagster.clock import Clock
from ghcrawl_dagster.crawl.reader import Reader
from ghcrawl_dagster.github.dispatcher import Answer, Dispatcher
from ghcrawl_dagster.postgres.ranges import RangeStore
from ghcrawl_dagster.query import Query
from ghcrawl_dagster.values.ranges import Batch, Checkpoint, Page, Repository, Steps

BATCH_ROWS = 1000
_PAGES_PER_REQUEST = 3
_SPARE_RANGES = 12  # their pages wait in the backlog, and keep the requests going during a commit


@dataclass
class _Task:
    reader: Reader
    steps: Steps[None]
    done: bool = False


class QueueReader:
    def __init__(self, query: Query, ranges: RangeStore, github: Dispatcher, clock: Clock) -> None:
        self._query, self._ranges, self._github, self._clock = query, ranges, github, clock
        self._tasks: dict[int, _Task] = {}  # by range number, until the range is committed as done
        self._waiting: dict[Answer, int] = {}
        self._moved: set[int] = set()

    def batches(self) -> Iterator[Batch]:
        """Ends when no range is left to claim. Each batch must be committed before the next is asked for."""
        self._claim()
        while self._waiting:
            try:
                arrived = self._github.wait(self._waiting)
            except Exception:
                yield self._batch()  # GitHub has been given up on, but what it sent is good
                raise
            # One at a time, so that a kill loses at most a batch and a page of each range in hand.
            answer = next(answer for answer in self._waiting if answer in arrived)
            self._advance(self._waiting.pop(answer), answer.result())
            if sum(task.reader.fresh_count for task in self._tasks.values()) >= BATCH_ROWS or not self._waiting:
                yield self._batch()

    def _claim(self) -> None:
        wanted = _PAGES_PER_REQUEST * self._github.slots + _SPARE_RANGES - len(self._waiting)
        for claim in self._ranges.claim(wanted, in_hand=list(self._tasks)):
            reader = Reader(self._query, claim.range, claim.held, int(self._clock.now()))
            steps = reader.read(claim.cursor)
            self._tasks[claim.number] = _Task(reader, steps)
            self._waiting[self._github.submit(next(steps))] = claim.number

    def _advance(self, number: int, pages: Sequence[Page]) -> None:
        self._moved.add(number)
        try:
            self._waiting[self._github.submit(self._tasks[number].steps.send(pages))] = number
        except StopIteration:
            self._tasks[number].done = True
            self._claim()

    def _batch(self) -> Batch:
        repositories: list[Repository] = []
        checkpoints = []
        for number in sorted(self._moved):
            reader, done = self._tasks[number].reader, self._tasks[number].done
            fresh = reader.take_fresh()
            repositories += fresh
            ids = [repository.database_id for repository in fresh]
            unreadable, gaps = (reader.unreadable, reader.gaps) if done else (0, [])
            checkpoints.append(Checkpoint(number, ids, reader.cursor, reader.count, unreadable, gaps, done))
            if done:
                del self._tasks[number]
        self._moved.clear()
        return Batch(repositories, checkpoints)
