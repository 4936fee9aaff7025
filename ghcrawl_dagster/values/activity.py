"""The values that describe the copy of a repository's *items*, which are its issues and its pull requests.

A copy can take hours and can be interrupted, so its progress is stored: a `Bookmark` says how far it has come, and
holds the `Scan` that is under way. A `Difference` is a place where the finished copy disagrees with GitHub's counts.

The field names of `Bookmark` and `Scan` are stored in the table `activity_bookmarks`, so a new name needs a migration.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

# This date is older than GitHub. As a lower bound on `updated_at`, it stands for "all items".
THE_BEGINNING = datetime(2000, 1, 1, tzinfo=UTC)

_ROWS_ALWAYS_ALLOWED_TO_DIFFER = 10
_PERCENT_ALLOWED_TO_DIFFER = 1


@dataclass(frozen=True)
class Scan:
    """One pass, page by page, over a repository's issues or over its pull requests."""

    # A full read covers every item of the copy. Any other scan looks only for the changes since the scan before it.
    is_full: bool
    # The scan reads the items that were updated at or after this time.
    since: datetime
    # The start is recorded by both clocks, because they can differ. GitHub's time is compared with `updated_at`, and
    # ours decides when the next full read is due.
    github_started_at: datetime
    local_started_at: datetime
    # This says where to resume in each direction that is scanned, "ASC" or "DESC". None means the first page.
    cursors: Mapping[str, str | None]
    # This is the `created_at` of the last item saved in each direction. It shows when the two directions have met.
    last_created_at: Mapping[str, datetime]


@dataclass(frozen=True)
class Bookmark:
    """The stored progress of copying one repository's issues, or its pull requests.

    Only the sync uses it. Commands that report whether the data is complete ask the ledger instead.
    """

    database_id: int  # This is the repository's.
    item_table: str  # This is "issues" or "pull_requests".
    # The last finished full read covered the items that were updated at or after this time.
    covered_from: datetime | None = None
    # The next scan for changes goes back to this time, which is by GitHub's clock.
    changes_from: datetime | None = None
    # The last finished full read began at this time, by our clock.
    read_in_full_at: datetime | None = None
    # This is the unfinished scan, if there is one.
    scan: Scan | None = None
    # This is GitHub's count of the items that the copy should hold, or None if GitHub has no such count.
    github_count: int | None = None
    # GitHub listed this many items that could not be read.
    failed_items: int = 0
    # This is GitHub's count minus the stored count, as it remained after the ids were last compared.
    unexplained_difference: int = 0
    # This says why the last sync could not read the items.
    problem: str | None = None
    # True means that the problem is a fault, such as a timeout, and not a definite answer, such as "forbidden".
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
    """Returns whether the differences in a table of `rows` rows should fail the run.

    A few differences are only a warning, because GitHub's own counts can include rows that it hides.
    """
    if any(difference.is_failing for difference in differences):
        return True
    differing_rows = sum(difference.size for difference in differences)
    allowed_rows = max(rows * _PERCENT_ALLOWED_TO_DIFFER // 100, _ROWS_ALWAYS_ALLOWED_TO_DIFFER)
    return differing_rows > allowed_rows
