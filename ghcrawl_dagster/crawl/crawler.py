"""Runs the steps of a crawl in order.

1. Check the query (`search/vetting.py`), and split the top of its population into ranges (`planner.py`).
2. Read the ranges (`queue.py`, `reader.py`), and plan further down while there are too few repositories.
3. Count the ranges again, to find the repositories that moved meanwhile (`recount.py`).
4. Look up the repositories that earlier crawls knew and search did not return (`lookups.py`).
5. Store the verdict (`verdict.py`).

A crawl can take hours and may be stopped at any time. Each step therefore reads from PostgreSQL what is left to do, so
that any process can resume it.
"""

import logging
from collections.abc import Iterable, Iterator
from datetime import timedelta

from ghcrawl_dagster.crawl import planner
from ghcrawl_dagster.crawl.lookups import look_up_absentees
from ghcrawl_dagster.crawl.queue import QueueReader
from ghcrawl_dagster.crawl.recount import Recounter
from ghcrawl_dagster.crawl.verdict import with_final_figures
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.github.transport.dispatcher import Dispatcher
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.crawl import lifecycle
from ghcrawl_dagster.postgres.crawl.absences import AbsenceStore
from ghcrawl_dagster.postgres.crawl.crawls import CrawlStore
from ghcrawl_dagster.postgres.crawl.plan import PlanStore
from ghcrawl_dagster.postgres.crawl.proof import ProofStore
from ghcrawl_dagster.postgres.crawl.queue import RangeQueue
from ghcrawl_dagster.postgres.questions.comparison import Comparison
from ghcrawl_dagster.postgres.questions.selection import Selection
from ghcrawl_dagster.postgres.writing.batches import Batch
from ghcrawl_dagster.query.parsing import parse_query
from ghcrawl_dagster.search import spans
from ghcrawl_dagster.search.vetting import require_known_values, require_no_collapse
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.values.crawl.crawls import Crawl

log = logging.getLogger(__name__)

# A plan for more repositories than this is stored in several batches, so that planning can be resumed too.
_REPOSITORIES_PLANNED_AT_ONCE = 2_000_000
# Rate limits can hold up a healthy crawl for this long, so a shorter pause never counts as standing still.
_LONGEST_NORMAL_WAIT = timedelta(hours=3)
_MOST_REPLANS = 3


class Crawler:
    """Yields the batches of one crawl. Each batch must be committed before the next is asked for."""

    def __init__(self, crawl: Crawl, settings: Settings, database: Database, github: Dispatcher) -> None:
        self._id = crawl.id
        self._query = parse_query(crawl.query)
        self._settings = settings
        self._database = database
        self._github = github
        self._crawls = CrawlStore(database)
        self._plan = PlanStore(database, crawl.id)
        self._proof = ProofStore(database, crawl.id)

    @property
    def crawl(self) -> Crawl:
        """The crawl's record as it is stored now. Each use reads it from the database."""
        return self._crawls.get(self._id)

    def plan(self) -> Iterator[Batch]:
        """Add ranges until their counts reach the target."""
        return self._while_open(self._plan_to_target())

    def read_as_worker(self) -> Iterator[Batch]:
        """Read ranges that no other worker has, until none is left."""
        queue = RangeQueue(self._database, self._id, is_worker=True)
        return self._while_open(QueueReader(self.crawl, queue, self._github).batches())

    def complete(self, will_export: bool) -> Iterator[Batch]:
        """Do all that is left up to the verdict, whatever workers or earlier runs have already done."""
        return self._while_open(self._remaining_steps(will_export))

    def _remaining_steps(self, will_export: bool) -> Iterator[Batch]:
        yield from self._plan_and_read()
        crawl = self.crawl
        if not crawl.fails_checks:
            yield from self._look_up_absentees(crawl)
        yield self._verdict(will_export)

    def _plan_and_read(self) -> Iterator[Batch]:
        """Plan and read, and do so again from any range that turns out to hold far more than was counted."""
        for _ in range(1 + _MOST_REPLANS):
            yield from self._plan_to_target()
            yield from self._read_and_recount()
            overgrown_range = self._plan.first_overgrown()
            if not overgrown_range:
                return
            log.warning("Range %s holds far more than was counted: planning again from there.", overgrown_range)
            yield Batch([self._plan.drop_from(overgrown_range)])
        raise GhcrawlError("GitHub's counts keep contradicting its results, so no plan holds. Run again later.")

    def _plan_to_target(self) -> Iterator[Batch]:
        crawl = self.crawl
        if not crawl.ranges:
            self._vet(crawl)
        while crawl.planned < crawl.target and not crawl.exhausted:
            yield self._extend_plan(crawl.target - crawl.planned)
            crawl = self.crawl

    def _vet(self, crawl: Crawl) -> None:
        baseline = self._crawls.baseline(crawl)
        self._github.run(require_known_values(self._query, is_new=not baseline))
        if baseline and not self._settings.accept_losses:
            self._github.run(require_no_collapse(self._query, baseline))

    def _extend_plan(self, need: int) -> Batch:
        """Plan ranges for `need` more repositories, after the last range that is stored."""
        population = self._query.span
        now = int(self._github.clock.now())
        unplanned = spans.rest(population, self._plan.last_span())
        need_now = min(need, _REPOSITORIES_PLANNED_AT_ONCE)
        ranges = self._github.run(planner.plan(self._query, unplanned, need_now, now))
        still_unplanned = spans.rest(population, ranges[-1].span)
        return Batch(self._plan.add(self._query, ranges, exhausted=not still_unplanned))

    def _read_and_recount(self) -> Iterator[Batch]:
        """Read the queue, extend the plan while the target is not reached, and then recount every range."""
        queue = RangeQueue(self._database, self._id)
        while True:
            yield from QueueReader(self.crawl, queue, self._github).batches()
            crawl = self.crawl
            if crawl.too_many_unreadable or self._plan.first_overgrown():
                return
            shortfall = crawl.target - self._proof.distinct(self._plan.last_span())
            is_worth_extending = not crawl.exhausted and not crawl.too_many_missing
            if shortfall > 0 and is_worth_extending:
                log.info("%s short of the target: reading further down.", f"{shortfall:,}")
                yield self._extend_plan(shortfall)
            elif self._proof.not_recounted(1):
                yield from Recounter(self._query, self._plan, self._proof, self._github).batches()
            else:
                return

    def _look_up_absentees(self, crawl: Crawl) -> Iterator[Batch]:
        lowest_span = self._plan.last_span() or self._query.span
        absences = AbsenceStore(self._database, crawl)
        accept_losses = self._settings.accept_losses
        return look_up_absentees(self._query, lowest_span.min_stars, absences, self._github, accept_losses)

    def _verdict(self, will_export: bool) -> Batch:
        """Return the batch that ends the crawl. If it has passed, its changes since the earlier crawl are saved too."""
        absences = AbsenceStore(self._database, self.crawl).still_open()
        crawl = with_final_figures(self.crawl, self._proof.distinct(), self._proof.blind_spots(), absences)
        statements = lifecycle.finish(crawl, will_export)
        if not crawl.fails_checks:
            baseline = self._crawls.baseline(crawl)
            if baseline:
                comparison = Comparison(Selection(self._database, crawl), baseline)
                statements.append(comparison.save_changes())
        return Batch(statements)

    def _while_open(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Pass batches on, but fail once the crawl must not continue.

        Each batch gets a first statement that fails if another process has ended the crawl. A very long pause between
        two batches means that the machine slept, and continuing would mix the star counts of different days.
        """
        clock = self._github.clock
        longest_pause = max(self._settings.stale_after, _LONGEST_NORMAL_WAIT)
        last_batch_at = clock.utcnow()
        for batch in batches:
            if clock.utcnow() - last_batch_at > longest_pause:
                raise GhcrawlError(
                    "The crawl stood still for longer than GHCRAWL_STALE_HOURS. Run again for a new one."
                )
            last_batch_at = clock.utcnow()
            yield Batch([lifecycle.still_unfinished(self._id), *batch.statements], batch.progress)
