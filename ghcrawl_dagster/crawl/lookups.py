"""Asks by id for the repositories that earlier crawls knew and that search did not return this time.

Search sometimes leaves out a repository for a day, and does not count it either, so no comparison of counts can notice.
Each such absentee is therefore looked up directly. The answer shows whether it still belongs in the ranking, has left
it or is gone. If there is no way to tell, it is recorded as undecided, and the next crawl asks again.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from ghcrawl_dagster.crawl.membership import belongs
from ghcrawl_dagster.github.objects.repositories import RepositoryWithTopics, RepositoryWithTopicsById
from ghcrawl_dagster.github.transport.dispatcher import Dispatcher
from ghcrawl_dagster.github.transport.nodes import fetch_node
from ghcrawl_dagster.github.transport.steps import Steps, together
from ghcrawl_dagster.github.transport.unread import Unread
from ghcrawl_dagster.postgres.crawl.absences import AbsenceStore
from ghcrawl_dagster.postgres.repositories import save_repositories
from ghcrawl_dagster.postgres.writing.batches import Batch
from ghcrawl_dagster.query.model import Query
from ghcrawl_dagster.values.crawl.crawls import OPEN_OUTCOMES, Absentee, Outcome

_ABSENTEES_IN_A_BATCH = 2_000


@dataclass(frozen=True)
class _LookupResult:
    """What became of an absentee, with its live values if it is public and could be read."""

    outcome: Outcome
    repository: RepositoryWithTopics | None = None


def look_up_absentees(
    query: Query, floor: int, store: AbsenceStore, github: Dispatcher, accept_losses: bool
) -> Iterator[Batch]:
    """Look up all absentees, and yield batches of their outcomes and live values.

    `floor` is the lowest star count that the crawl read, so a repository below it has left the ranking. With
    `accept_losses`, one that cannot be decided is taken to have left too.
    """
    last_id = -1
    while absentees := store.absentees(floor, last_id, _ABSENTEES_IN_A_BATCH):
        results = github.run(together(_look_up(query, floor, absentee) for absentee in absentees))
        outcomes = {}
        for absentee, result in zip(absentees, results, strict=True):
            is_accepted_loss = accept_losses and result.outcome in OPEN_OUTCOMES
            outcomes[absentee] = Outcome.LEFT if is_accepted_loss else result.outcome
        repositories = [result.repository for result in results if result.repository]
        yield Batch([save_repositories(repositories, store.crawl_id), *store.save(outcomes)])
        last_id = absentees[-1].database_id


def _look_up(query: Query, floor: int, absentee: Absentee) -> Steps[_LookupResult]:
    repository = yield from fetch_node(RepositoryWithTopicsById(absentee.github_id))
    if repository is Unread.NOT_FOUND:
        return _LookupResult(Outcome.GONE)
    if repository is Unread.DENIED:
        return _LookupResult(Outcome.FORBIDDEN)
    if isinstance(repository, Unread):
        return _LookupResult(Outcome.UNDECIDED)
    if repository.is_private:
        return _LookupResult(Outcome.GONE)
    if repository.star_count < floor:
        return _LookupResult(Outcome.LEFT, repository)

    is_member = yield from belongs(query, repository)
    if is_member is None:
        return _LookupResult(Outcome.UNDECIDED, repository)
    return _LookupResult(Outcome.RECOVERED if is_member else Outcome.LEFT, repository)
