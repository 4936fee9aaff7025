"""A watch list, as its last sync left it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path

# The state of a release that knew only one list has this name, until the first list that is synced takes it over.
UNNAMED = ""


def list_name(path: Path) -> str:
    """Without the folder and the suffix, so that a list keeps its state when it moves or changes its format."""
    uncompressed = path.with_suffix("") if path.suffix.lower() == ".gz" else path
    return uncompressed.stem.encode(errors="replace").decode()  # A file's name need not be valid UTF-8.


def describe_list(name: str) -> str:
    return "the watch list" if name == UNNAMED else f"the list `{name}`"


@dataclass(frozen=True)
class WatchList:
    name: str
    sync_id: int  # the last sync that read all of its entries
    synced_at: datetime  # when that sync began
    synced_in: int  # the commit that stored its members
    size: int
    problem_count: int
    problems: Sequence[str]  # the first few hundred entries that could not be read, each with the reason

    @property
    def day(self) -> date:
        """All of a sync's counts belong to the UTC day on which it began, even if it ran past midnight."""
        return self.synced_at.astimezone(UTC).date()


@dataclass(frozen=True)
class Membership:
    """A repository that a sync found on its list."""

    github_id: str
    star_count: int | None  # None if it could not be read this time
    owner_entry: str | None = None  # the entry of its owner, if that is how it is on the list
