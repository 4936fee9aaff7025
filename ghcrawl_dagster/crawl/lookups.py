"""Asks by id for the repositories that ranked last time and that search did not return this time."""

from collections.abc import Iterator, Sequence

from ghcrawl_dagster.crawl.counting import TRIES
from ghcrawl_dagster.github.dispatcher import Dispatcher
from ghcrawl_dagster.github.steps import together
from ghcrawl_dagster.postgres.ranges import RangeStore
from ghcrawl_dagster.query import Query
from ghcrawl_dagster.values.ranges import Batch, Lookup, Node, Repository, Steps, Unread

_AT_ONCE = 2_000


def look_up_absentees(query: Query, ranges: RangeStore, github: Dispatcher) -> Iterator[Batch]:
    after, floor = -1, (ranges.last_span() or query.span).min_stars
    while absent := ranges.absentees(after, _AT_ONCE):
        nodes = github.run(together(_look_up(repository) for repository in absent))
        yield _judge(query, floor, absent, nodes)
        after = absent[-1].database_id


def _look_up(repository: Repository) -> Steps[Node]:
    for _ in range(TRIES):
        (page,) = yield [Lookup(repository.github_id)]
        if page.nodes[0] is not Unread.BROKEN:
            break
    return page.nodes[0]


def _judge(query: Query, floor: int, absent: Sequence[Repository], nodes: Sequence[Node]) -> Batch:
    """`floor` is the lowest star count that the crawl read: whoever is below it has fallen out."""
    live, recovered, gone, undecided = [], [], [], 0
    for then, now in zip(absent, nodes, strict=True):
        if isinstance(now, Repository):
            live.append(now)
            matches = now.star_count >= floor and query.still_matches(then, now)
        else:
            matches = None if now in (Unread.DENIED, Unread.BROKEN) else False
        if matches:
            recovered.append(then.database_id)
        elif matches is None:
            undecided += 1
        elif now is Unread.NOT_FOUND:
            gone.append(then.database_id)
    return Batch(live, recovered=recovered, gone=gone, undecided=undecided)
