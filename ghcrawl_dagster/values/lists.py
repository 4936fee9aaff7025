"""A watch list, as its last sync left it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from enum import StrEnum
from pathlib import Path

# Earlier releases had one list, with no name. Its stored state has this name until the first synced list takes it over.
UNNAMED = ""


def list_name(path: Path) -> str:
    """Return the name under which a list file's state is stored.

    The name has no folder and no suffix, so that a list keeps its state when it is moved or changes its format.
    """
    uncompressed = path.with_suffix("") if path.suffix.lower() == ".gz" else path
    # A file's name need not be valid UTF-8, but a name in the database must be.
    return uncompressed.stem.encode(errors="replace").decode()


def describe_list(name: str) -> str:
    return "the watch list" if name == UNNAMED else f"the list `{name}`"


@dataclass(frozen=True)
class WatchList:
    name: str
    sync_id: int  # This is the last sync that read all of the list's entries.
    synced_at: datetime  # That sync began then.
    synced_in: int  # This is the number of the commit that stored the list's members.
    size: int
    problem_count: int
    problems: Sequence[str]  # These are the first few hundred entries that could not be read, with the reasons.

    @property
    def day(self) -> date:
        """The UTC day on which the sync began. All of its counts belong to that day, even if it ran past midnight."""
        return self.synced_at.astimezone(UTC).date()


@dataclass(frozen=True)
class Membership:
    """A repository that a sync found on its list."""

    github_id: str
    star_count: int | None  # This is None if the repository could not be read this time.
    owner_entry: str | None = None  # If the list names the repository's owner instead, this is that entry.


class Outcome(StrEnum):
    """What a sync made of an entry."""

    FOUND = "found"
    GONE = "gone"  # GitHub said that there is no such public repository or owner.
    UNREAD = "unread"


@dataclass(frozen=True)
class SyncedEntry:
    """An entry of a list after a sync. Entries with the same key are one."""

    entry: str  # This is the key.
    github_id: str | None
    typed: str
    groups: Sequence[str]
    outcome: Outcome
