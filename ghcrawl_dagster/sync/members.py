"""The first step of a sync. It stores the repositories that the list stands for, with their stars, as its members.

A list's own state changes in one commit at the end, so a sync that fails before then leaves the list as it was.
"""

from collections.abc import Iterator, Sequence

from ghcrawl_dagster.github.transport.dispatcher import Dispatcher
from ghcrawl_dagster.github.transport.steps import Steps, together
from ghcrawl_dagster.github.transport.tasks import side_by_side
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.repositories import mark_gone, save_repositories, stored_ids_by_name
from ghcrawl_dagster.postgres.sync import syncs
from ghcrawl_dagster.postgres.sync.lists import ListStore, Turnover, replace_list
from ghcrawl_dagster.postgres.writing.batches import Batch
from ghcrawl_dagster.sync.list_files import Entry
from ghcrawl_dagster.sync.resolver import EntryResolver
from ghcrawl_dagster.sync.summary import LIST_TITLE
from ghcrawl_dagster.sync.warnings import Warnings
from ghcrawl_dagster.values.syncs import Sync
from ghcrawl_dagster.values.usage import Progress

_BATCH_ROWS = 1_000
_TASKS_FOR_EACH_SLOT = 2


class MemberReader:
    def __init__(self, sync: Sync, database: Database, github: Dispatcher, endpoint: str, warnings: Warnings) -> None:
        self._sync = sync
        self._database = database
        self._github = github
        self._warnings = warnings
        self._lists = ListStore(database)
        self._list_before = None if sync.list_name is None else self._lists.named(sync.list_name)
        followed_ids = self._lists.followed_ids(self._list_before) if self._list_before else {}
        self._resolver = EntryResolver(followed_ids, endpoint, warnings.add)

    def read(self, listed: Sequence[Entry]) -> Iterator[Batch]:
        entries = self._resolver.without_repeats(listed)
        tasks = ((1, task) for task in self._resolver.tasks(entries))
        for _ in side_by_side(self._github, tasks, _TASKS_FOR_EACH_SLOT, self._is_batch_full):
            yield self._take_batch(Progress("entries", self._resolver.done_count, len(entries)))
        self._github.run(together(self._checks_of_the_missing()))
        yield self._take_batch()
        self._resolver.require_any_found()
        yield self._last_batch(listed, len(entries))

    def _checks_of_the_missing(self) -> Iterator[Steps[None]]:
        """Looks up, by id, the stored repositories that the entries did not lead to this time."""
        for github_id in stored_ids_by_name(self._database, self._resolver.names_not_found):
            yield self._resolver.check_if_gone(github_id)
        if self._list_before:
            for github_id, owner_entry in self._lists.unseen_under_owners(self._list_before, self._sync.id).items():
                yield self._resolver.check_if_still_owned(github_id, owner_entry)

    def _is_batch_full(self) -> bool:
        return self._resolver.untaken_count >= _BATCH_ROWS

    def _take_batch(self, progress: Progress | None = None) -> Batch:
        findings = self._resolver.take_findings()
        statements = [
            save_repositories(findings.repositories),
            syncs.add_members(self._sync.id, findings.members),
            *mark_gone(findings.gone_ids),
            syncs.record(self._sync.id, self._warnings.take_unstored()),
        ]
        return Batch(statements, progress)

    def _last_batch(self, listed: Sequence[Entry], entry_count: int) -> Batch:
        member_count = syncs.SyncStore(self._database).member_count(self._sync.id)
        result = f"{member_count:,}, from {entry_count:,} entries"
        if self._resolver.failed_count:
            result += f", of which {self._resolver.failed_count:,} named nothing that can be read"
        result += "."

        statements = []
        if self._sync.list_name is not None:
            turnover = self._turnover(member_count)
            result += f" {turnover.joined:,} joined the list and {turnover.left:,} left it."
            statements = replace_list(self._sync, self._resolver.synced_entries(listed), self._resolver.problems)
        return Batch([*statements, syncs.record(self._sync.id, results={LIST_TITLE: result})])

    def _turnover(self, member_count: int) -> Turnover:
        if self._list_before:
            return self._lists.turnover(self._list_before, self._sync.id)
        return Turnover(joined=member_count, left=0)
