"""From entries to repositories, with their stars. An entry keeps to the id that it first stood for."""

from collections.abc import Iterator, Sequence
from urllib.parse import urlsplit

from ghcrawl_dagster.errors import GhcrawlError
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
from ghcrawl_dagster.postgres.repositories import mark_gone, save_repositories
from ghcrawl_dagster.postgres.watched import WatchStore
from ghcrawl_dagster.report.syncs import Notes
from ghcrawl_dagster.values.syncs import Member, Sync
from ghcrawl_dagster.values.usage import Progress
from ghcrawl_dagster.watch.entries import Entry

_BATCH_ROWS = 1_000


class Resolver:
    def __init__(self, sync: Sync, database: Database, github: Dispatcher, endpoint: str) -> None:
        self._sync, self._github, self._store = sync, github, WatchStore(database, sync.id)
        self._is_list = sync.subject == "list"
        self._hosts = {"", "github.com", urlsplit(endpoint).hostname or ""}
        self._followed = self._store.followed() if self._is_list else {}
        self._notes, self._owners = Notes(), set[str]()
        self._done = self._unresolved = self._read = 0
        # Since the last batch.
        self._found: list[Repository] = []
        self._kept: list[str] = []
        self._gone: list[str] = []
        self._new: dict[str, str] = {}

    def batches(self, listed: Sequence[Entry]) -> Iterator[Batch]:
        entries = list({(entry.key, entry.name.host in self._hosts): entry for entry in reversed(listed)}.values())[
            ::-1
        ]
        work = ((1, self._resolve_all(chunk)) for chunk in chunks(entries, PAGE_SIZE))
        for _ in side_by_side(self._github, work, 2 * self._github.slots, lambda: len(self._found) >= _BATCH_ROWS):
            yield self._batch(Progress("entries", self._done, len(entries)))
        if self._is_list:
            self._github.run(together(map(self._recheck, self._store.unseen(self._owners))))
            yield Batch([*self._batch(None).statements, self._store.replace_watched([entry.key for entry in entries])])
        if not (members := self._store.members()) or not self._read:
            raise GhcrawlError(
                f"None of the {len(entries):,} entries stands for a public repository that could be read."
            )
        failed = f", of which {self._unresolved:,} named nothing that can be read" if self._unresolved else ""
        yield Batch(
            [
                syncs.record(
                    self._sync.id, results={"Repositories": f"{len(members):,}, from {len(entries):,} entries{failed}."}
                )
            ]
        )

    def _resolve_all(self, entries: Sequence[Entry]) -> Steps[None]:
        yield from together(map(self._resolve, entries))

    def _resolve(self, entry: Entry) -> Steps[None]:
        known = entry.github_id or self._followed.get(entry.key)
        if not entry.github_id and (not entry.name.is_valid or entry.name.host not in self._hosts):
            self._fail(entry, f"is on {entry.name.host}" if entry.name.is_valid else "is no owner/name, owner or URL")
        elif entry.name.name or entry.github_id:
            yield from self._resolve_repository(entry, known)
        else:
            yield from self._resolve_owner(entry, known)
        self._done += 1

    def _resolve_repository(self, entry: Entry, known: str | None) -> Steps[None]:
        found = yield from fetch_node(
            RepositoryById(known) if known else RepositoryByName(entry.name.owner, entry.name.name)
        )
        if isinstance(found, Repository) and not found.is_private:
            self._found.append(found)
            self._new[entry.key] = found.github_id
            if (name := f"{found.owner}/{found.name}").lower() != str(entry.name).lower():
                self._notes.add(f"{entry} is now called {name}, and is followed under that name.")
        elif isinstance(found, Repository):
            self._gone.append(found.github_id)
            self._fail(entry, "is private, and is never stored")
        elif found is Unread.NOT_FOUND:
            self._gone += [known] if known else []
            self._fail(entry, "was deleted or made private; its history is kept" if known else "was not found")
        else:  # no sign that it has gone, so it stays
            self._kept += [known] if known else []
            self._fail(entry, f"is {found.reason}")

    def _resolve_owner(self, entry: Entry, known: str | None) -> Steps[None]:
        self._owners.add(entry.name.owner.lower())
        if not known:
            owner = yield from fetch(OwnerByLogin(entry.name.owner))
            if isinstance(owner, Unread):
                self._fail(entry, "is no user or organization" if owner is Unread.NOT_FOUND else f"is {owner.reason}")
                return
            known = self._new[entry.key] = owner.github_id
        pager, seen, logins = Pager(OwnedRepositories(known)), 0, set[str]()
        while not pager.done:
            page = yield from pager.next_page()
            self._found += [repository for repository in page.whole if not repository.is_private]
            seen, logins = seen + len(page.whole), logins | {repository.owner for repository in page.whole}
        self._owners |= {login.lower() for login in logins}
        if page.lost:
            self._fail(entry, f"is {page.lost.reason}")
        elif seen < page.count:
            self._notes.add(
                f"{entry} has {page.count:,} repositories, of which {page.count - seen:,} could not be read."
            )
        elif not seen:
            self._fail(entry, "has no public repository that is not a fork")
        elif len(logins) == 1 and (login := logins.pop()).lower() != entry.name.owner.lower():
            self._notes.add(f"{entry} is now called {login}, and is followed under that name.")

    def _recheck(self, member: Member) -> Steps[None]:
        """One that its owner's list no longer shows: only a lookup can tell a deletion from a fault."""
        found = yield from fetch_node(RepositoryById(member.github_id))
        if found is Unread.NOT_FOUND or (isinstance(found, Repository) and found.is_private):
            self._gone.append(member.github_id)
        elif isinstance(found, Unread):
            self._kept.append(member.github_id)
        elif found.owner.lower() in self._owners and not found.is_fork:
            self._found.append(found)

    def _fail(self, entry: Entry, why: str) -> None:
        self._unresolved += 1
        self._notes.add(f"{entry} {why}.")

    def _batch(self, progress: Progress | None) -> Batch:
        statements = [
            save_repositories(self._found),
            self._store.add_members([*(repository.github_id for repository in self._found), *self._kept]),
            mark_gone(self._gone),
            self._store.follow(self._new if self._is_list else {}),
            syncs.record(self._sync.id, self._notes.take()),
        ]
        self._read += len(self._found)
        self._found, self._kept, self._gone, self._new = [], [], [], {}
        return Batch(statements, progress)
