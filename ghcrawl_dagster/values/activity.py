"""The values that describe the copy of a repository's *items*, which are its issues and its pull requests.

A copy can take hours and can be interrupted, so its progress is stored: a `Bookmark` says how far it has come, and
holds the `Scan` that is under way. A `Difference` is a place where the finished copy disagrees with GitHub's counts.

The field names of `Bookmark` and `Scan` are stored in the table `activity_bookmarks`, so a new name needs a migration.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

# These columns of a post hold what its author wrote.
TEXT_COLUMNS = ("title", "body")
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
    # The last sync ran with bodies off, so the next one that wants them must read everything again.
    lacks_bodies: bool = False


@dataclass(frozen=True, kw_only=True)
class Difference:
    """A repository or an item whose stored rows in `table` could not be shown to match GitHub's count."""

    table: str
    database_id: int  # This is the repository's.
    place: str  # This names the repository or the item for the user, such as "pallets/flask#12".
    github_count: int | None  # None means that some rows could not be read, and that it is not known how many.
    stored_count: int
    is_failing: bool = False  # True means that the requests for the repository keep failing.
    parent_id: str | None = None  # If the place is an item, this is its node id.

    @property
    def size(self) -> int:
        """The number of rows by which the counts differ. An unknown number counts as one."""
        if self.github_count is None:
            return 1
        return abs(self.github_count - self.stored_count)

    def __str__(self) -> str:
        noun = self.table.replace("_", " ")
        if self.github_count is None:
            return f"{self.place}: its {noun} could not all be read."
        return f"{self.place}: GitHub counts {self.github_count:,} {noun}, and {self.stored_count:,} are stored."


def too_different(differences: list[Difference], row_count: int) -> bool:
    """Returns whether the differences in a table of `row_count` rows should fail the run.

    A few differences are only a warning, because GitHub's own counts can include rows that it hides.
    """
    if any(difference.is_failing for difference in differences):
        return True
    differing_rows = sum(difference.size for difference in differences)
    allowed_rows = max(row_count * _PERCENT_ALLOWED_TO_DIFFER // 100, _ROWS_ALWAYS_ALLOWED_TO_DIFFER)
    return differing_rows > allowed_rows
