"""Counts the finished ranges again, to find repositories that crossed into them from ranges not yet read.

Neighbouring ranges are counted together, as a band, so that the many moves inside a band cost nothing.
"""

from collections.abc import Iterator

from ghcrawl_dagster.clock import Clock
from ghcrawl_dagster.crawl import spans
from ghcrawl_dagster.crawl.counting import count
from ghcrawl_dagster.crawl.reader import Reader
from ghcrawl_dagster.github.dispatcher import Dispatcher
from ghcrawl_dagster.github.steps import together
from ghcrawl_dagster.postgres.ranges import RangeStore
from ghcrawl_dagster.query import Query
from ghcrawl_dagster.values.ranges import Batch, Range, Recount

_BAND = 10_000  # repositories, which are in memory together
_RANGES_AT_ONCE = 2_000


def recount(query: Query, ranges: RangeStore, github: Dispatcher, clock: Clock) -> Iterator[Batch]:
    """A batch for each band that has not been recounted."""
    # Who moved up out of a band must not make it look full: they are in the band above, or were just found.
    above: set[int] = set()
    found: set[int] = set()
    while finished := ranges.not_recounted(_RANGES_AT_ONCE):
        bands = spans.merge(finished.values(), _BAND)
        counts = github.run(together(count(query, band.span) for band, _ in bands))
        last = min(finished) - 1
        for (band, size), counted in zip(bands, counts, strict=True):
            first, last = last + 1, last + size
            held = [r for r in ranges.held(first, last) if r.database_id not in above and r.database_id not in found]
            unreadable, missing = ranges.unread(first, last)
            reader = Reader(query, Range(band.span, counted.count or band.count), held, int(clock.now()))
            if missing or reader.held_count + unreadable < reader.count:
                github.run(reader.mend())
            fresh = reader.take_fresh()
            ids = [repository.database_id for repository in fresh]
            above = {*ids, *(repository.database_id for repository in held)}
            found.update(ids)
            search, more_unreadable = query.search_text(band.span), max(reader.unreadable - unreadable, 0)
            result = Recount(first, last, search, reader.count, reader.held_count, more_unreadable, reader.gaps)
            yield Batch(fresh, recount=result, recovered=ids)
