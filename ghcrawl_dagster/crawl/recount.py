"""Counts the finished ranges again, to find repositories that moved into them during the crawl.

A repository that gains a star can move from a range that has not been read yet into one that has, and so be missed by
both. After all ranges are read, they are therefore counted once more. Neighbouring ranges are counted together, as a
band, so that the many moves inside a band cost nothing. A band that holds fewer repositories than GitHub now counts is
reconciled like any other range.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from ghcrawl_dagster.crawl.reader import Reader
from ghcrawl_dagster.github.transport.dispatcher import Dispatcher
from ghcrawl_dagster.github.transport.steps import together
from ghcrawl_dagster.postgres.crawl.plan import PlanStore
from ghcrawl_dagster.postgres.crawl.proof import ProofStore
from ghcrawl_dagster.postgres.repositories import save_repositories
from ghcrawl_dagster.postgres.writing.batches import Batch
from ghcrawl_dagster.query.model import Query
from ghcrawl_dagster.search import spans
from ghcrawl_dagster.search.counting import count
from ghcrawl_dagster.values.crawl.ranges import OVERGROWN_MARGIN, Range, Recount, Sighting, Span

# The repositories of a band are in memory together, so this limits the memory that is used.
_REPOSITORIES_IN_A_BAND = 10_000
_RANGES_AT_ONCE = 2_000


@dataclass(frozen=True)
class _Band:
    """Consecutive ranges of the plan, with GitHub's count for them when they were read and now."""

    first_range: int
    last_range: int
    span: Span
    count_when_read: int
    count_now: int


class Recounter:
    def __init__(self, query: Query, plan: PlanStore, proof: ProofStore, github: Dispatcher) -> None:
        self._query = query
        self._plan = plan
        self._proof = proof
        self._github = github
        self._ids_in_band_above: set[int] = set()
        self._recovered_ids: set[int] = set()

    def batches(self) -> Iterator[Batch]:
        """Yield a batch for each band that has not been recounted. Each must be committed before the next."""
        while ranges_by_number := self._proof.not_recounted(_RANGES_AT_ONCE):
            for band in self._count_bands(ranges_by_number):
                growth = band.count_now - band.count_when_read
                if growth > OVERGROWN_MARGIN:
                    # The earlier counts were far too low, so the crawler has to plan again from this band on.
                    yield Batch([self._plan.mark_overgrown(band.first_range, growth)])
                    return
                yield self._reconcile(band)

    def _count_bands(self, ranges_by_number: dict[int, Range]) -> list[_Band]:
        """Join the ranges into bands, and ask GitHub for the present count of each."""
        merged = spans.merge(ranges_by_number.values(), _REPOSITORIES_IN_A_BAND)
        searches = [self._query.search_text(joined.span) for joined, _ in merged]
        counts = self._github.run(together(count(search) for search in searches))

        bands = []
        first_range = min(ranges_by_number)
        for (joined, range_count), count_now in zip(merged, counts, strict=True):
            last_range = first_range + range_count - 1
            bands.append(_Band(first_range, last_range, joined.span, joined.count, count_now))
            first_range = last_range + 1
        return bands

    def _reconcile(self, band: _Band) -> Batch:
        """Look for the repositories that a band lacks, and return the batch that records its recount."""
        held = self._still_held(band)
        known_unreadable, known_missing = self._proof.unread(band.first_range, band.last_range)
        # A band that was not empty is never taken to have become so.
        expected = Range(band.span, band.count_now or band.count_when_read)
        reader = Reader(self._query, expected, held, int(self._github.clock.now()))
        is_short = reader.held_count + known_unreadable < reader.count
        if is_short or known_missing:
            self._github.run(reader.reconcile())

        recovered = reader.take_fresh()
        recovered_ids = [repository.database_id for repository in recovered]
        self._recovered_ids.update(recovered_ids)
        self._ids_in_band_above = {sighting.database_id for sighting in held}

        result = Recount(
            first_range=band.first_range,
            last_range=band.last_range,
            search=self._query.search_text(band.span),
            count=reader.count,
            held=reader.held_count,
            unreadable=max(reader.unreadable - known_unreadable, 0),
            gaps=reader.gaps,
            recovered=recovered_ids,
        )
        return Batch([save_repositories(recovered, self._proof.crawl_id), *self._proof.save_recount(result)])

    def _still_held(self, band: _Band) -> list[Sighting]:
        """Return the repositories that were read in a band, without those that have since moved up out of it.

        Those would make the band look complete. They are recognized by having been read in the band above too, or by
        having been recovered in any higher band.
        """
        return [
            sighting
            for sighting in self._proof.held(band.first_range, band.last_range)
            if sighting.database_id not in self._ids_in_band_above and sighting.database_id not in self._recovered_ids
        ]
