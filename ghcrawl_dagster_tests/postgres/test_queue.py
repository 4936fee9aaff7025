from contextlib import closing

import dagster as dg
import pytest

from ghcrawl_dagster.postgres.connection import Database, Lock
from ghcrawl_dagster.postgres.ranges import RangeStore
from ghcrawl_dagster.values.ranges import Batch, Checkpoint, Repository
from ghcrawl_dagster_tests.rig import until

REPOSITORY = Repository("R_1", 1, "a", "b", 5, 1_500_000_000, None, False)


@pytest.fixture
def other(rig):
    """A second process's connection, to a database with a planned crawl."""
    rig.materialize([dg.AssetKey("star_ranges")])
    with closing(Database(rig.database.address)) as database:
        yield database


def numbers(claims):
    return [claim.number for claim in claims]


def test_a_range_is_one_workers_until_that_worker_dies(rig, other):
    mine, theirs = (RangeStore(database, 1, rig.clock, is_worker=True) for database in (rig.database, other))
    assert mine.claim(1, []) == [], "no work is given out while the crawl's own process is dead"
    rig.database.hold(Lock.CRAWL, 1)
    assert numbers(theirs.claim(1, [])) == [1]
    theirs.commit(Batch([REPOSITORY, REPOSITORY], [Checkpoint(1, [1], "cursor", 9, 0, [], done=False)]))
    held = numbers(mine.claim(99, []))
    assert held[0] == 2

    other.close()
    (claim,) = until(lambda: mine.claim(99, held))
    assert (claim.number, claim.cursor, claim.held) == (1, "cursor", [REPOSITORY])


def test_a_stalled_worker_cannot_finish_a_range_that_was_taken_from_it(rig, other):
    rig.database.hold(Lock.CRAWL, 1)
    stalled, crawler = RangeStore(other, 1, rig.clock, is_worker=True), RangeStore(rig.database, 1, rig.clock)
    assert numbers(stalled.claim(1, [])) == numbers(crawler.claim(1, [])) == [1]
    stalled.commit(Batch([REPOSITORY], [Checkpoint(1, [1], None, 1, 0, [], done=True)]))
    assert (crawler.crawl().ranges_done, crawler.held(1, 1)) == (0, [])
