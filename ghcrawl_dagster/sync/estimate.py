"""Estimates a sync part by part, for `ghcrawl plan --sync`. It stores nothing."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from ghcrawl_dagster.github.objects.repositories import Repository
from ghcrawl_dagster.github.transport.connections import PAGE_SIZE
from ghcrawl_dagster.github.transport.dispatcher import Dispatcher
from ghcrawl_dagster.github.transport.steps import together
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.ledger import readings_of
from ghcrawl_dagster.postgres.sync.lists import ListStore
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.sync.parts import parts_that_are_on
from ghcrawl_dagster.sync.resolver import EntryResolver
from ghcrawl_dagster.sync.subject import Subject
from ghcrawl_dagster.sync.summary import LIST_TITLE
from ghcrawl_dagster.sync.warnings import Warnings
from ghcrawl_dagster.values.costs import Between, Cost
from ghcrawl_dagster.values.readings import Reading
from ghcrawl_dagster.values.syncs import Member

# A longer list is estimated from a sample, so that the estimate itself stays cheap.
_LARGEST_SAMPLE = 2_000
_COST_OF_A_PAGE = Cost(points=Between(1, 1), response_s=Between(1, 5))
Item = TypeVar("Item")


@dataclass(frozen=True)
class SyncEstimate:
    repository_count: int
    is_from_a_sample: bool
    costs: Mapping[str, Cost]  # Each step's cost is under its title.


def estimate_sync(
    subject: Subject, is_full: bool, settings: Settings, github: Dispatcher, database: Database | None
) -> SyncEstimate:
    """Without a database, it estimates a first sync."""
    resolver = EntryResolver(_followed_ids(database, subject), settings.github.endpoint, Warnings().add)
    all_entries = resolver.without_repeats(subject.entries)
    entries = _sample(all_entries)
    github.run(together(resolver.tasks(entries)))
    resolver.require_any_found()

    by_id = {repository.database_id: repository for repository in resolver.take_findings().repositories}
    repository_count = len(by_id) * len(all_entries) / len(entries)
    repositories = _sample(list(by_id.values()))
    scale = repository_count / len(repositories)

    costs = {LIST_TITLE: _COST_OF_A_PAGE * (repository_count / PAGE_SIZE)}
    for part in parts_that_are_on(settings.variables):
        # A full sync costs what a first one does, so the ledger has no bearing on it.
        readings = readings_of(database, part.name, by_id) if database and not is_full else {}
        members = [_as_member(repository, readings.get(repository.database_id)) for repository in repositories]
        reader = part.reader_class(settings.variables)
        costs[part.title] = github.run(reader.estimate(members, github.clock.utcnow())) * scale
    return SyncEstimate(round(repository_count), scale > 1, costs)


def _followed_ids(database: Database | None, subject: Subject) -> Mapping[str, str]:
    if not database or subject.list_name is None:
        return {}
    lists = ListStore(database)
    watch_list = lists.named(subject.list_name)
    return lists.followed_ids(watch_list) if watch_list else {}


def _sample(items: Sequence[Item]) -> Sequence[Item]:
    """The seed is fixed, so that the same list gives the same estimate."""
    if len(items) <= _LARGEST_SAMPLE:
        return items
    return random.Random(0).sample(items, _LARGEST_SAMPLE)


def _as_member(repository: Repository, reading: Reading | None) -> Member:
    name = f"{repository.owner}/{repository.name}"
    return Member(
        repository.github_id, repository.database_id, name, repository.star_count, repository.created_at, reading
    )
