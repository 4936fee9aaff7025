"""`Reading`, a row of the ledger, and the names of the parts that the ledger records.

A *part* is one kind of data that a sync reads for a repository, such as its details or its past stars. The ledger has a
row for each repository and part, which says when that data was read and whether it is complete.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

# Data that is read daily counts as current for this long, so a late run does not make it stale, but a missed one does.
CURRENT_FOR = timedelta(hours=36)
# Details and counts change slowly, so a filter can use them for at least this long.
USABLE_FOR = timedelta(days=30)

# These are the names of the parts, as stored in the ledger's column `part`.
DETAILS = "details"
PAST_STARS = "past_stars"
ACTIVITY = "activity"
RELEASES = "releases"
CONTRIBUTORS = "contributors"


@dataclass(frozen=True)
class Reading:
    """The state of one part of one repository's data.

    The times describe the last reading that finished. They are None if none has finished yet.
    """

    database_id: int
    part: str
    read_at: datetime | None
    read_in_full_at: datetime | None  # Everything was last read then, and not only the changes.
    stale_at: datetime | None
    is_complete: bool = True
    problem: str | None = None
    covers_from: datetime | None = None  # The data reaches back to this time, or to the beginning if it is None.
    earlier_count: int | None = None  # This many past stars were given before `covers_from`, if that is known.
    settings: Mapping[str, Any] = field(default_factory=dict)  # The data is read again if these change.

    @property
    def lacks_bodies(self) -> bool:
        """Whether the activity was read without the bodies of its posts."""
        return self.settings.get("bodies") is False

    def is_stale(self, now: datetime) -> bool:
        return self.stale_at is None or self.stale_at <= now

    def was_read_since(self, moment: datetime) -> bool:
        return self.read_at is not None and self.read_at >= moment


def command_that_reads(part: str, is_watched: bool) -> str:
    """Returns the command that reads a part, for a message. Of the top N, only the details can be read."""
    if part == DETAILS:
        return "ghcrawl sync" if is_watched else "ghcrawl crawl --details"
    return f"ghcrawl sync --{part.replace('_', '-')}"
