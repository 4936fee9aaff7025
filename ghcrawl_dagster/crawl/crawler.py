"""The course of a crawl: plan, read, read further while short, recount, and look up who is absent."""

import logging
from collections.abc import Iterator

from ghcrawl_dagster.clock import Clock
from ghcrawl_dagster.crawl import planner, spans
from ghcrawl_dagster.crawl.counting import count
from ghcrawl_dagster.crawl.estimate import ACTIONS_LIMIT_S, estimate
from ghcrawl_dagster.crawl.lookups import look_up_absentees
from ghcrawl_dagster.crawl.queue import QueueReader
from ghcrawl_dagster.crawl.recount import recount
from ghcrawl_dagster.github.dispatcher import Dispatcher
from ghcrawl_dagster.github.steps import together
from ghcrawl_dagster.postgres.ranges import RangeStore
from ghcrawl_dagster.query import Query
from ghcrawl_dagster.values.ranges import Batch

log = logging.getLogger(__name__)

_PLANNED_AT_ONCE = 2_000_000  # repositories; a larger plan is stored in instalments, and can be resumed


class Crawler:
    """Each batch that it yields must be committed before the next is asked for."""

    def __init__(self, query: Query, ranges: RangeStore, github: Dispatcher, clock: Clock) -> None:
        self._query, self._ranges, self._github, self._clock = query, ranges, github, clock

    def plan(self) -> None:
        """Add ranges until their counts reach the target."""
        crawl = self._ranges.crawl()
        while crawl.planned < crawl.target and not crawl.exhausted:
            self._extend(crawl.target - crawl.planned, first=not crawl.ranges)
            crawl = self._ranges.crawl()

    def complete(self) -> Iterator[Batch]:
        """All that is left to do, whoever has read what."""
        while True:
            yield from QueueReader(self._query, self._ranges, self._github, self._clock).batches()
            crawl = self._ranges.crawl()
            if crawl.too_many_unreadable:
                return
            short = crawl.target - self._ranges.distinct_stored()
            if short > 0 and not crawl.exhausted and not crawl.too_many_missing:
                log.info("%s short of the target: reading further down.", f"{short:,}")
                self._extend(short)
            elif self._ranges.not_recounted(1):
                yield from recount(self._query, self._ranges, self._github, self._clock)
            else:
                break
        if not crawl.disproved:
            yield from look_up_absentees(self._query, self._ranges, self._github)

    def _extend(self, need: int, first: bool = False) -> None:
        query, now = self._query, int(self._clock.now())
        unplanned = spans.rest(query.span, self._ranges.last_span())
        counted = self._github.run(together(count(query, span) for span in unplanned))
        if first:
            self._announce(min(need, counted[0].count))
        ranges = self._github.run(planner.plan(query, counted, min(need, _PLANNED_AT_ONCE), now))
        texts = [query.search_text(part.span) for part in ranges]
        self._ranges.add(ranges, texts, exhausted=not spans.rest(query.span, ranges[-1].span))

    def _announce(self, repositories: int) -> None:
        limit = self._github.rate_limit
        seconds = estimate(repositories, self._github.slots, limit.limit if limit else None).seconds
        if seconds > ACTIONS_LIMIT_S:
            log.warning(
                "This crawl needs about %.1f hours, more than the six of a GitHub Actions job. "
                "A run that is cut short is resumed by the next.",
                seconds / 3600,
            )
