"""From entries to repositories, with their stars. An entry keeps to the id that it first stood for.

A list's own state changes in one commit at the end, so a sync that fails before then leaves it as it was.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.github.connections import PAGE_SIZE, Pager
from ghcrawl_dagster.github.dispatcher import Dispatcher
from ghcrawl_dagster.github.nodes import fetch_node
from ghcrawl_dagster.github.owners import OwnedRepositories, OwnerByLogin
from ghcrawl_dagster.github.repositories import Repository, RepositoryById, RepositoryByName
from ghcrawl_dagster.github.steps import Steps, chunks, fetch, together
from ghcrawl_dagster.github.tasks import side_by_side
from ghcrawl_dagster.github.unread import Unread
from ghcrawl_dagster.postgres import syncs
from ghcrawl_dagster.postgres.batches import Batch
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.lists import ListStore, Turnover, replace_list
from ghcrawl_dagster.postgres.repositories import mark_gone, save_repositories, stored_ids_by_name
from ghcrawl_dagster.sync.summary import LIST_TITLE
from ghcrawl_dagster.sync.warnings import Warnings
from ghcrawl_dagster.values.lists import Membership
from ghcrawl_dagster.values.syncs import Sync
from ghcrawl_dagster.values.usage import Progress
from ghcrawl_dagster.watch.entries import Entry

_BATCH_ROWS = 1_000


@dataclass
class _Listing:
    """What an owner's list of repositories showed."""

    logins: set[str] = field(default_factory=set)  # in small letters
    is_whole: bool = True
    is_unknown: bool = False  # None of it could be read, so the owner may have any login by now.


@dataclass
class _Uncommitted:
    repositories: list[Repository] = field(default_factory=list)
    members: list[Membership] = field(default_factory=list)
    gone_ids: list[str] = field(default_factory=list)


class MemberReader:
    def __init__(self, sync: Sync, database: Database, github: Dispatcher, endpoint: str, warnings: Warnings) -> None:
        self._sync = sync
        self._database = database
        self._github = github
        self._hosts = {"", "github.com", urlsplit(endpoint).hostname or ""}
        self._lists = ListStore(database)
        self._list_before = None if sync.list_name is None else self._lists.named(sync.list_name)
        self._followed_ids = self._lists.followed_ids(self._list_before) if self._list_before else {}

        self._listings: dict[str, _Listing] = {}  # by the owner's entry
        self._names_not_found: list[str] = []
        self._warnings = warnings
        self._problems: list[str] = []
        self._uncommitted = _Uncommitted()
        self._entries_done = 0
        self._entries_failed = 0
        self._has_read_any = False

    def read(self, listed: Sequence[Entry]) -> Iterator[Batch]:
        entries = self._without_repeats(listed)
        work = ((1, self._resolve_all(chunk)) for chunk in chunks(entries, PAGE_SIZE))
        for _ in side_by_side(self._github, work, 2 * self._github.slots, self._is_batch_full):
            yield self._batch(Progress("entries", self._entries_done, len(entries)))
        self._github.run(together(self._rechecks()))
        yield self._batch(None)

        if not self._has_read_any:
            raise GhcrawlError(
                f"None of the {len(entries):,} entries stands for a public repository that could be read. "
                + " ".join(self._problems[:1])
            )
        yield self._last_batch(entries)

    def _without_repeats(self, entries: Sequence[Entry]) -> list[Entry]:
        first_entries: dict[tuple[str, str], Entry] = {}
        for entry in entries:
            other_host = "" if entry.name.host in self._hosts else entry.name.host
            first_entries.setdefault((entry.key, other_host), entry)
        return list(first_entries.values())

    def _resolve_all(self, entries: Sequence[Entry]) -> Steps[None]:
        yield from together(map(self._resolve, entries))

    def _resolve(self, entry: Entry) -> Steps[None]:
        known_id = entry.github_id or self._followed_ids.get(entry.key)
        if not entry.github_id and (not entry.name.is_valid or entry.name.host not in self._hosts):
            self._fail(entry, f"is on {entry.name.host}" if entry.name.is_valid else "is no owner/name, owner or URL")
        elif entry.name.name or entry.github_id:
            yield from self._resolve_repository(entry, known_id)
        else:
            yield from self._resolve_owner(entry, known_id)
        self._entries_done += 1

    def _resolve_repository(self, entry: Entry, known_id: str | None) -> Steps[None]:
        ask = RepositoryById(known_id) if known_id else RepositoryByName(entry.name.owner, entry.name.name)
        found = yield from fetch_node(ask)
        if isinstance(found, Repository) and not found.is_private:
            self._add(found)
            self._followed_ids[entry.key] = found.github_id
            name = f"{found.owner}/{found.name}"
            if name.lower() != str(entry.name).lower():
                self._warnings.add(f"{entry} is now called {name}, and is followed under that name.")
        elif isinstance(found, Repository):
            self._uncommitted.gone_ids.append(found.github_id)
            self._fail(entry, "is private, and is never stored")
        elif found is Unread.NOT_FOUND and known_id:
            self._uncommitted.gone_ids.append(known_id)
            self._fail(entry, "was deleted or made private; its history is kept")
        elif found is Unread.NOT_FOUND:
            self._names_not_found.append(str(entry.name).lower())
            self._fail(entry, "was not found")
        else:
            if known_id:  # There is no sign that it has gone, so it stays a member.
                self._uncommitted.members.append(Membership(known_id, star_count=None))
            self._fail(entry, f"is {found.reason}")

    def _resolve_owner(self, entry: Entry, known_id: str | None) -> Steps[None]:
        listing = self._listings[entry.key] = _Listing({entry.name.owner.lower()})
        if not known_id:
            owner = yield from fetch(OwnerByLogin(entry.name.owner))
            if isinstance(owner, Unread):
                listing.is_whole = False
                self._fail(entry, "is no user or organization" if owner is Unread.NOT_FOUND else f"is {owner.reason}")
                return
            known_id = self._followed_ids[entry.key] = owner.github_id

        pager = Pager(OwnedRepositories(known_id))
        logins: set[str] = set()
        seen = 0
        while not pager.done:
            page = yield from pager.next_page()
            for repository in page.whole:
                logins.add(repository.owner)
                seen += 1
                if not repository.is_private:
                    self._add(repository, entry.key)
        listing.logins |= {login.lower() for login in logins}

        listing.is_whole = not page.lost and seen >= page.count
        if page.lost:
            listing.is_unknown = page.lost is not Unread.NOT_FOUND
            self._fail(entry, f"is {page.lost.reason}")
        elif seen < page.count:
            listing.is_unknown = not seen
            self._report(f"{entry} has {page.count:,} repositories, of which {page.count - seen:,} could not be read.")
        elif not seen:
            self._fail(entry, "has no public repository that is not a fork")
        elif len(logins) == 1 and (login := logins.pop()).lower() != entry.name.owner.lower():
            self._warnings.add(f"{entry} is now called {login}, and is followed under that name.")

    def _rechecks(self) -> Iterator[Steps[None]]:
        """Only a lookup by id can tell a deletion from a fault, or from a name that has moved."""
        for github_id in stored_ids_by_name(self._database, self._names_not_found):
            yield self._mark_if_gone(github_id)
        if self._list_before:
            for github_id, owner_entry in self._lists.unseen_under_owners(self._list_before, self._sync.id).items():
                if owner_entry in self._listings:
                    yield self._recheck_owned(github_id, owner_entry)

    def _mark_if_gone(self, github_id: str) -> Steps[None]:
        found = yield from fetch_node(RepositoryById(github_id))
        if _is_gone(found):
            self._uncommitted.gone_ids.append(github_id)

    def _recheck_owned(self, github_id: str, owner_entry: str) -> Steps[None]:
        """For a member that its owner's listing no longer shows."""
        listing = self._listings[owner_entry]
        found = yield from fetch_node(RepositoryById(github_id))
        if _is_gone(found):
            self._uncommitted.gone_ids.append(github_id)
        elif isinstance(found, Unread):
            # A whole listing shows that it has left its owner. Any other was reported, and may have hidden it.
            if not listing.is_whole:
                self._uncommitted.members.append(Membership(github_id, None, owner_entry))
        elif not found.is_fork and (listing.is_unknown or found.owner.lower() in listing.logins):
            self._add(found, owner_entry)

    def _add(self, repository: Repository, owner_entry: str | None = None) -> None:
        self._has_read_any = True
        self._uncommitted.repositories.append(repository)
        self._uncommitted.members.append(Membership(repository.github_id, repository.star_count, owner_entry))

    def _fail(self, entry: Entry, why: str) -> None:
        self._entries_failed += 1
        self._report(f"{entry} {why}.")

    def _report(self, problem: str) -> None:
        self._problems.append(one_line(problem))
        self._warnings.add(problem)

    def _is_batch_full(self) -> bool:
        return len(self._uncommitted.repositories) >= _BATCH_ROWS

    def _batch(self, progress: Progress | None) -> Batch:
        statements = [
            save_repositories(self._uncommitted.repositories),
            syncs.add_members(self._sync.id, self._uncommitted.members),
            *mark_gone(self._uncommitted.gone_ids),
            syncs.record(self._sync.id, self._warnings.take_unstored()),
        ]
        self._uncommitted = _Uncommitted()
        return Batch(statements, progress)

    def _last_batch(self, entries: Sequence[Entry]) -> Batch:
        size = syncs.SyncStore(self._database).member_count(self._sync.id)
        failed = f", of which {self._entries_failed:,} named nothing that can be read" if self._entries_failed else ""
        result = f"{size:,}, from {len(entries):,} entries{failed}."
        statements = []
        if self._sync.list_name is not None:
            turnover = Turnover(joined=size, left=0)
            if self._list_before:
                turnover = self._lists.turnover(self._list_before, self._sync.id)
            result += f" {turnover.joined:,} joined the list and {turnover.left:,} left it."
            listed_keys = {entry.key for entry in entries}
            followed_ids = {key: each for key, each in self._followed_ids.items() if key in listed_keys}
            statements = replace_list(self._sync, followed_ids, self._problems)
        return Batch([*statements, syncs.record(self._sync.id, results={LIST_TITLE: result})])


def _is_gone(found: Repository | Unread) -> bool:
    return found.is_private if isinstance(found, Repository) else found is Unread.NOT_FOUND
