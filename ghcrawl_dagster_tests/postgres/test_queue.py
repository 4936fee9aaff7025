from contextlib import closing

import pytest

from ghcrawl_dagster.postgres.connection import Database, Lock
from ghcrawl_dagster.postgres.crawl.crawls import CrawlStore
from ghcrawl_dagster.postgres.crawl.proof import ProofStore
from ghcrawl_dagster.postgres.crawl.queue import RangeQueue
from ghcrawl_dagster.postgres.repositories import save_repositories
from ghcrawl_dagster.postgres.writing.batches import commit
from ghcrawl_dagster.values.crawl.ranges import Checkpoint, Sighting
from ghcrawl_dagster_tests.github.test_responses import REPOSITORY
from ghcrawl_dagster_tests.rig import until

ID = REPOSITORY.database_id


@pytest.fixture
def other(rig):
    """A second process's connection, to a database with a planned crawl."""
    rig.materialize(["star_ranges"])
    with closing(Database(rig.database.address)) as database:
        yield database


def numbers(claims):
    return [claim.number for claim in claims]


def test_a_range_is_one_workers_until_that_worker_dies(rig, other):
    mine, theirs = (RangeQueue(database, 1, is_worker=True) for database in (rig.database, other))
    assert mine.claim(1, []) == [], "no work is given out while the crawl's own process is dead"
    rig.database.hold(Lock.CRAWL, 1)
    assert numbers(theirs.claim(1, [])) == [1]
    commit(
        other, [save_repositories([REPOSITORY] * 2), theirs.save([Checkpoint(1, [ID], "cursor", 9, 0, [], done=False)])]
    )
    held = numbers(mine.claim(99, []))
    assert held[0] == 2

    other.close()
    (claim,) = until(lambda: mine.claim(99, held))
    assert claim.number == 1
    assert claim.cursor == "cursor"
    assert claim.held == [Sighting(ID, 5, 1_500_000_000)]


def test_a_stalled_worker_cannot_finish_a_range_that_was_taken_from_it(rig, other):
    rig.database.hold(Lock.CRAWL, 1)
    stalled, crawler = RangeQueue(other, 1, is_worker=True), RangeQueue(rig.database, 1)
    assert numbers(stalled.claim(1, [])) == numbers(crawler.claim(1, [])) == [1]
    commit(other, [save_repositories([REPOSITORY]), stalled.save([Checkpoint(1, [ID], None, 1, 0, [], done=True)])])
    assert CrawlStore(other).get(1).ranges_done == 0
    assert ProofStore(other, 1).held(1, 1) == []
