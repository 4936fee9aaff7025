"""Counts the finished ranges again, to find repositories that crossed into them from ranges not yet read.

Neighbouring ranges are counted together, as a band, so that the many moves inside a band cost nothing.
"""

from collections.abc import Iterator

from ghcrawl_dagster.crawl.reader import Reader
from ghcrawl_dagster.github.transport.dispatcher import Dispatcher
from ghcrawl_dagster.github.transport.steps import together
from ghcrawl_dagster.postgres.batches import Batch
from ghcrawl_dagster.postgres.crawl.plan import PlanStore
from ghcrawl_dagster.postgres.crawl.proof import ProofStore
from ghcrawl_dagster.postgres.repositories import save_repositories
from ghcrawl_dagster.query.model import Query
from ghcrawl_dagster.search import spans
from ghcrawl_dagster.search.counting import count
from ghcrawl_dagster.values.ranges import OVERGROWN, Range, Recount

_BAND = 10_000  # repositories, which are in memory together
_RANGES_AT_ONCE = 2_000


def recount(query: Query, plan: PlanStore, proof: ProofStore, github: Dispatcher) -> Iterator[Batch]:
    """A batch for each band that has not been recounted."""
    # Who moved up out of a band must not make it look full: they are in the band above, or were just found.
    above: set[int] = set()
    found: set[int] = set()
    while finished := proof.not_recounted(_RANGES_AT_ONCE):
        bands = spans.merge(finished.values(), _BAND)
        counts = github.run(together(count(query.search_text(band.span)) for band, _ in bands))
        last = min(finished) - 1
        for (band, size), counted in zip(bands, counts, strict=True):
            first, last = last + 1, last + size
            if counted > band.count + OVERGROWN:
                yield Batch([plan.mark_overgrown(first, counted - band.count)])
                return
            held = [r for r in proof.held(first, last) if r.database_id not in above and r.database_id not in found]
            unreadable, missing = proof.unread(first, last)
            reader = Reader(query, Range(band.span, counted or band.count), held, int(github.clock.now()))
            if missing or reader.held_count + unreadable < reader.count:
                github.run(reader.mend())
            fresh = reader.take_fresh()
            ids = [repository.database_id for repository in fresh]
            above = {*ids, *(repository.database_id for repository in held)}
            found.update(ids)
            search, more_unreadable = query.search_text(band.span), max(reader.unreadable - unreadable, 0)
            result = Recount(first, last, search, reader.count, reader.held_count, more_unreadable, reader.gaps, ids)
            yield Batch([save_repositories(fresh, proof.crawl_id), *proof.save_recount(result)])
