"""How far the copy of a repository's issues, or of its pull requests, has come."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

THE_BEGINNING = datetime(2000, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Walk:
    """One pass over the items updated from `since` on. `cursors` and `reached` are by direction."""

    is_whole: bool  # or else it looks only for changes
    since: datetime
    started: datetime  # by GitHub's clock
    started_here: datetime  # by ours
    cursors: Mapping[str, str | None]
    reached: Mapping[str, datetime]


@dataclass(frozen=True)
class Bookmark:
    """The copy's own cursor. No question reads it: they ask the ledger."""

    database_id: int
    items: str  # the table
    covered_from: datetime | None = None
    changes_from: datetime | None = None
    read_whole_at: datetime | None = None
    walk: Walk | None = None
    counted: int | None = None
    unread: int = 0
    unexplained: int = 0
    problem: str | None = None
    is_failing: bool = False


class Difference(NamedTuple):
    """Between GitHub's count and the rows of `table` that are stored under `place`."""

    table: str
    database_id: int  # the repository's
    place: str
    counted: int | None
    stored: int
    is_failing: bool = False
    parent_id: str | None = None  # the node id of the item that is the place, if it is not the whole repository

    @property
    def size(self) -> int:
        return 1 if self.counted is None else abs(self.counted - self.stored)

    def __str__(self) -> str:
        what = self.table.replace("_", " ")
        if self.counted is None:
            return f"{self.place}: its {what} could not all be read."
        return f"{self.place}: GitHub counts {self.counted:,} {what}, and {self.stored:,} are stored."


def too_different(differences: list[Difference], rows: int) -> bool:
    """A few are named and no more: GitHub's own counts can include what it hides."""
    return any(each.is_failing for each in differences) or sum(each.size for each in differences) > max(rows // 100, 10)
