"""Asks GitHub which repositories the entries of a list stand for. It stores nothing."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.github.objects.owners import OwnedRepositories, OwnerByLogin
from ghcrawl_dagster.github.objects.repositories import Repository, RepositoryById, RepositoryByName
from ghcrawl_dagster.github.transport.connections import PAGE_SIZE, Pager
from ghcrawl_dagster.github.transport.nodes import fetch_node
from ghcrawl_dagster.github.transport.steps import Steps, fetch, together
from ghcrawl_dagster.github.transport.unread import Unread
from ghcrawl_dagster.sync.list_files import Entry
from ghcrawl_dagster.values.chunks import chunks
from ghcrawl_dagster.values.groups import group_key
from ghcrawl_dagster.values.lists import Membership, Outcome, SyncedEntry
from ghcrawl_dagster.values.website import host_of


@dataclass
class Findings:
    repositories: list[Repository] = field(default_factory=list)
    members: list[Membership] = field(default_factory=list)
    gone_ids: list[str] = field(default_factory=list)  # These repositories were deleted or made private.


@dataclass
class _OwnerListing:
    """What the list of an owner's repositories showed."""

    logins: set[str]  # The owner's login as it was typed and as GitHub gives it, in lower case.
    is_complete: bool = True
    is_unreadable: bool = False  # None of it could be read, so the owner may have any login by now.


class EntryResolver:
    """An entry keeps to the id that it first stood for, so a rename or a reused name does not lead it astray."""

    def __init__(self, followed_ids: Mapping[str, str], endpoint: str, warn: Callable[[str], None]) -> None:
        self.followed_ids = dict(followed_ids)  # The node id that each entry stands for, by the entry's key.
        self._outcomes: dict[str, Outcome] = {}  # This has each entry that failed, by its key.
        self.names_not_found: list[str] = []
        self.problems: list[str] = []
        self.done_count = 0
        self.failed_count = 0
        self._host = host_of(endpoint)
        self._warn = warn
        self._listings: dict[str, _OwnerListing] = {}  # They are by the key of the owner's entry.
        self._findings = Findings()
        self._has_found_any = False

    @property
    def untaken_count(self) -> int:
        return len(self._findings.repositories)

    def take_findings(self) -> Findings:
        """Returns what was found since the last call."""
        findings = self._findings
        self._findings = Findings()
        return findings

    def without_repeats(self, entries: Sequence[Entry]) -> list[Entry]:
        first_entries: dict[tuple[str, str], Entry] = {}
        for entry in entries:
            other_host = "" if entry.is_on(self._host) else entry.name.host
            first_entries.setdefault((entry.key, other_host), entry)
        return list(first_entries.values())

    def synced_entries(self, listed: Sequence[Entry]) -> list[SyncedEntry]:
        """Returns what became of the usable entries. A repeated entry is in the groups of all of its lines."""
        lines_by_key: defaultdict[str, list[Entry]] = defaultdict(list)
        for entry in listed:
            if self._is_usable(entry):
                lines_by_key[entry.key].append(entry)

        # A group that the list spells in several ways is stored in its first spelling.
        spellings: dict[str, str] = {}
        synced = []
        for key, lines in lines_by_key.items():
            groups = [spellings.setdefault(group_key(name), name) for entry in lines for name in entry.groups]
            outcome = self._outcomes.get(key, Outcome.FOUND)
            synced.append(SyncedEntry(key, self.followed_ids.get(key), lines[0].typed, sorted(set(groups)), outcome))
        return synced

    def _is_usable(self, entry: Entry) -> bool:
        return bool(entry.github_id) or (entry.name.is_valid and entry.is_on(self._host))

    def tasks(self, entries: Sequence[Entry]) -> Iterator[Steps[None]]:
        """Each task resolves as many entries as fill one request."""
        for chunk in chunks(entries, PAGE_SIZE):
            yield self._resolve_all(chunk)

    def require_any_found(self) -> None:
        if not self._has_found_any:
            first_problem = self.problems[0] if self.problems else ""
            raise GhcrawlError(
                f"None of the {self.done_count:,} entries stands for a public repository that could be read. "
                f"{first_problem}"
            )

    def _resolve_all(self, entries: Sequence[Entry]) -> Steps[None]:
        yield from together(map(self._resolve, entries))

    def _resolve(self, entry: Entry) -> Steps[None]:
        known_id = entry.github_id or self.followed_ids.get(entry.key)
        if entry.github_id:
            yield from self._resolve_repository(entry, known_id)
        elif not entry.name.is_valid:
            self._fail(entry, "is no owner/name, owner or URL")
        elif not entry.is_on(self._host):
            self._fail(entry, f"is on {entry.name.host}")
        elif entry.name.name:
            yield from self._resolve_repository(entry, known_id)
        else:
            yield from self._resolve_owner(entry, known_id)
        self.done_count += 1

    def _resolve_repository(self, entry: Entry, known_id: str | None) -> Steps[None]:
        ask = RepositoryById(known_id) if known_id else RepositoryByName(entry.name.owner, entry.name.name)
        repository = yield from fetch_node(ask)
        if isinstance(repository, Unread):
            self._fail_unread(entry, known_id, repository)
        elif repository.is_private:
            self._findings.gone_ids.append(repository.github_id)
            self._fail(entry, "is private, and is never stored", Outcome.GONE)
        else:
            self._add(repository)
            self.followed_ids[entry.key] = repository.github_id
            self._warn_if_renamed(entry, f"{repository.owner}/{repository.name}")

    def _fail_unread(self, entry: Entry, known_id: str | None, why: Unread) -> None:
        if why is not Unread.NOT_FOUND:
            if known_id:  # There is no sign that it has gone, so it stays a member.
                self._findings.members.append(Membership(known_id, star_count=None))
            self._fail(entry, f"is {why.reason}")
        elif known_id:
            self._findings.gone_ids.append(known_id)
            self._fail(entry, "was deleted or made private; its history is kept", Outcome.GONE)
        else:
            self.names_not_found.append(str(entry.name).lower())
            self._fail(entry, "was not found", Outcome.GONE)

    def _resolve_owner(self, entry: Entry, known_id: str | None) -> Steps[None]:
        listing = _OwnerListing(logins={entry.name.owner.lower()})
        self._listings[entry.key] = listing
        if not known_id:
            owner = yield from fetch(OwnerByLogin(entry.name.owner))
            if isinstance(owner, Unread):
                listing.is_complete = False
                if owner is Unread.NOT_FOUND:
                    self._fail(entry, "is no user or organization", Outcome.GONE)
                else:
                    self._fail(entry, f"is {owner.reason}")
                return
            known_id = owner.github_id
            self.followed_ids[entry.key] = known_id
        yield from self._read_listing(entry, known_id, listing)

    def _read_listing(self, entry: Entry, owner_id: str, listing: _OwnerListing) -> Steps[None]:
        pager = Pager(OwnedRepositories(owner_id))
        logins: set[str] = set()
        seen_count = 0
        while not pager.done:
            page = yield from pager.next_page()
            for repository in page.readable_nodes:
                logins.add(repository.owner)
                seen_count += 1
                if not repository.is_private:
                    self._add(repository, entry.key)
        listing.logins |= {login.lower() for login in logins}

        unseen_count = page.count - seen_count
        if page.failure:
            listing.is_complete = False
            listing.is_unreadable = page.failure is not Unread.NOT_FOUND
            self._fail(entry, f"is {page.failure.reason}", Outcome.UNREAD if listing.is_unreadable else Outcome.GONE)
        elif unseen_count > 0:
            listing.is_complete = False
            listing.is_unreadable = not seen_count
            self._report(f"{entry} has {page.count:,} repositories, of which {unseen_count:,} could not be read.")
        elif not seen_count:
            self._fail(entry, "has no public repository that is not a fork", Outcome.GONE)
        elif len(logins) == 1:
            self._warn_if_renamed(entry, logins.pop())

    def check_if_gone(self, github_id: str) -> Steps[None]:
        """Only a lookup by id can tell a deletion from a fault, or from a name that has moved."""
        repository = yield from fetch_node(RepositoryById(github_id))
        if _is_gone(repository):
            self._findings.gone_ids.append(github_id)

    def check_if_still_owned(self, github_id: str, owner_entry: str) -> Steps[None]:
        """Decides what becomes of a member that its owner's listing did not show this time."""
        listing = self._listings.get(owner_entry)
        if not listing:  # The owner was taken off the list.
            return
        repository = yield from fetch_node(RepositoryById(github_id))
        if _is_gone(repository):
            self._findings.gone_ids.append(github_id)
        elif isinstance(repository, Unread):
            # A complete listing shows that it has left its owner. An incomplete one may have hidden it.
            if not listing.is_complete:
                self._findings.members.append(Membership(github_id, None, owner_entry))
        elif not repository.is_fork and (listing.is_unreadable or repository.owner.lower() in listing.logins):
            self._add(repository, owner_entry)

    def _add(self, repository: Repository, owner_entry: str | None = None) -> None:
        self._has_found_any = True
        self._findings.repositories.append(repository)
        self._findings.members.append(Membership(repository.github_id, repository.star_count, owner_entry))

    def _warn_if_renamed(self, entry: Entry, present_name: str) -> None:
        if present_name.lower() != str(entry.name).lower():
            self._warn(f"{entry} is now called {present_name}, and is followed under that name.")

    def _fail(self, entry: Entry, why: str, outcome: Outcome = Outcome.UNREAD) -> None:
        if self._is_usable(entry):
            self._outcomes[entry.key] = outcome
        self.failed_count += 1
        self._report(f"{entry} {why}.")

    def _report(self, problem: str) -> None:
        self.problems.append(one_line(problem))
        self._warn(problem)


def _is_gone(repository: Repository | Unread) -> bool:
    if isinstance(repository, Unread):
        return repository is Unread.NOT_FOUND
    return repository.is_private
