"""Asks by id for the repositories that earlier crawls knew and that search did not return this time."""

from collections.abc import Iterator

from ghcrawl_dagster.crawl.membership import belongs
from ghcrawl_dagster.github.objects.repositories import LookedUp, Lookup
from ghcrawl_dagster.github.transport.dispatcher import Dispatcher
from ghcrawl_dagster.github.transport.nodes import fetch_node
from ghcrawl_dagster.github.transport.steps import Steps, together
from ghcrawl_dagster.github.transport.unread import Unread
from ghcrawl_dagster.postgres.batches import Batch
from ghcrawl_dagster.postgres.crawl.absences import AbsenceStore
from ghcrawl_dagster.postgres.repositories import save_repositories
from ghcrawl_dagster.query.model import Query
from ghcrawl_dagster.values.crawls import OPEN_OUTCOMES, Absentee, Outcome

_AT_ONCE = 2_000


def look_up_absentees(
    query: Query, floor: int, store: AbsenceStore, github: Dispatcher, accept_losses: bool
) -> Iterator[Batch]:
    """`floor` is the lowest star count that the crawl read: whoever is below it has fallen out."""
    after = -1
    while absent := store.absentees(floor, after, _AT_ONCE):
        found = github.run(together(_look_up(query, floor, absentee) for absentee in absent))
        outcomes = {
            absentee: Outcome.LEFT if accept_losses and outcome in OPEN_OUTCOMES else outcome
            for absentee, (outcome, _) in zip(absent, found, strict=True)
        }
        live = [repository for _, repository in found if repository]
        yield Batch([save_repositories(live, store.crawl_id), *store.save(outcomes)])
        after = absent[-1].database_id


def _look_up(query: Query, floor: int, absentee: Absentee) -> Steps[tuple[Outcome, LookedUp | None]]:
    now = yield from fetch_node(Lookup(absentee.github_id))
    if now is Unread.NOT_FOUND or (isinstance(now, LookedUp) and now.is_private):
        return Outcome.GONE, None
    if now is Unread.DENIED:
        return Outcome.FORBIDDEN, None
    if isinstance(now, Unread):
        return Outcome.UNDECIDED, None
    matches = now.star_count >= floor and (yield from belongs(query, now))
    return Outcome.UNDECIDED if matches is None else Outcome.RECOVERED if matches else Outcome.LEFT, now
