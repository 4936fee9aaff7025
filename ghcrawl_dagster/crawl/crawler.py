"""The course of a crawl: plan, read, read further while short, recount, look up who is absent, and judge."""

import logging
from collections.abc import Iterable, Iterator
from datetime import timedelta

from ghcrawl_dagster.crawl import planner
from ghcrawl_dagster.crawl.lookups import look_up_absentees
from ghcrawl_dagster.crawl.queue import QueueReader
from ghcrawl_dagster.crawl.recount import recount
from ghcrawl_dagster.crawl.verdict import with_final_figures
from ghcrawl_dagster.crawl.vetting import require_known_values, require_no_collapse
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.github.transport.dispatcher import Dispatcher
from ghcrawl_dagster.postgres.batches import Batch
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.crawl import lifecycle
from ghcrawl_dagster.postgres.crawl.absences import AbsenceStore
from ghcrawl_dagster.postgres.crawl.crawls import CrawlStore
from ghcrawl_dagster.postgres.crawl.plan import PlanStore
from ghcrawl_dagster.postgres.crawl.proof import ProofStore
from ghcrawl_dagster.postgres.crawl.queue import RangeQueue
from ghcrawl_dagster.postgres.questions.comparison import Comparison
from ghcrawl_dagster.postgres.questions.selection import Selection
from ghcrawl_dagster.query.parsing import parse_query
from ghcrawl_dagster.search import spans
from ghcrawl_dagster.settings import Settings
from ghcrawl_dagster.values.crawls import Crawl

log = logging.getLogger(__name__)

_PLANNED_AT_ONCE = 2_000_000  # repositories; a larger plan is stored in instalments, and can be resumed
_LONGEST_HONEST_WAIT = timedelta(hours=3)
_NEW_PLANS = 3


class Crawler:
    """Each batch that it yields must be committed before the next is asked for."""

    def __init__(self, crawl: Crawl, settings: Settings, database: Database, github: Dispatcher) -> None:
        self._id, self._query = crawl.id, parse_query(crawl.query)
        self._settings, self._database, self._github = settings, database, github
        self._crawls = CrawlStore(database)
        self._plan, self._proof = PlanStore(database, crawl.id), ProofStore(database, crawl.id)

    @property
    def crawl(self) -> Crawl:
        return self._crawls.get(self._id)

    def plan(self) -> Iterator[Batch]:
        """Add ranges until their counts reach the target."""
        return self._while_open(self._planned())

    def read_as_worker(self) -> Iterator[Batch]:
        queue = RangeQueue(self._database, self._id, is_worker=True)
        return self._while_open(QueueReader(self.crawl, queue, self._github).batches())

    def complete(self, will_export: bool) -> Iterator[Batch]:
        """All that is left to do, whoever has read what."""
        return self._while_open(self._completed(will_export))

    def _planned(self) -> Iterator[Batch]:
        if not (crawl := self.crawl).ranges:
            baseline = self._crawls.baseline(crawl)
            self._github.run(require_known_values(self._query, is_new=not baseline))
            if baseline and not self._settings.accept_losses:
                self._github.run(require_no_collapse(self._query, baseline))
        while crawl.planned < crawl.target and not crawl.exhausted:
            yield self._extension(crawl.target - crawl.planned)
            crawl = self.crawl

    def _completed(self, will_export: bool) -> Iterator[Batch]:
        for _ in range(_NEW_PLANS + 1):
            yield from self._planned()
            yield from self._read()
            if not (overgrown := self._plan.first_overgrown()):
                break
            log.warning("Range %s holds far more than was counted: planning again from there.", overgrown)
            yield Batch([self._plan.drop_from(overgrown)])
        else:
            raise GhcrawlError("GitHub's counts keep contradicting its results, so no plan holds. Run again later.")
        if not (crawl := self.crawl).disproved:
            floor = (self._plan.last_span() or self._query.span).min_stars
            absences = AbsenceStore(self._database, crawl)
            yield from look_up_absentees(self._query, floor, absences, self._github, self._settings.accept_losses)
        yield self._verdict(will_export)

    def _read(self) -> Iterator[Batch]:
        queue = RangeQueue(self._database, self._id)
        while True:
            yield from QueueReader(self.crawl, queue, self._github).batches()
            crawl = self.crawl
            if crawl.too_many_unreadable or self._plan.first_overgrown():
                return
            short = crawl.target - self._proof.distinct(self._plan.last_span())
            if short > 0 and not crawl.exhausted and not crawl.too_many_missing:
                log.info("%s short of the target: reading further down.", f"{short:,}")
                yield self._extension(short)
            elif self._proof.not_recounted(1):
                yield from recount(self._query, self._plan, self._proof, self._github)
            else:
                return

    def _extension(self, need: int) -> Batch:
        query, now = self._query, int(self._github.clock.now())
        unplanned = spans.rest(query.span, self._plan.last_span())
        ranges = self._github.run(planner.plan(query, unplanned, min(need, _PLANNED_AT_ONCE), now))
        return Batch(self._plan.add(query, ranges, exhausted=not spans.rest(query.span, ranges[-1].span)))

    def _verdict(self, will_export: bool) -> Batch:
        absences = AbsenceStore(self._database, self.crawl).still_open()
        crawl = with_final_figures(self.crawl, self._proof.distinct(), self._proof.blind_spots(), absences)
        statements = lifecycle.finish(crawl, will_export)
        if not crawl.disproved and (baseline := self._crawls.baseline(crawl)):
            statements.append(Comparison(Selection(self._database, crawl), baseline).save_changes())
        return Batch(statements)

    def _while_open(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Stop if another process has ended the crawl, or the machine slept so long that going on would mix days."""
        clock = self._github.clock
        last = clock.utcnow()
        for batch in batches:
            if clock.utcnow() - last > max(self._settings.stale_after, _LONGEST_HONEST_WAIT):
                raise GhcrawlError(
                    "The crawl stood still for longer than GHCRAWL_STALE_HOURS. Run again for a new one."
                )
            last = clock.utcnow()
            yield Batch([lifecycle.still_unfinished(self._id), *batch.statements], batch.progress)
