"""A row of the ledger: what is known of one part of one repository's data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

CURRENT_FOR = timedelta(hours=36)  # Whatever is read daily counts as current until a whole day has been missed.


# The ledger's names of the parts that questions ask about.
DETAILS = "details"
PAST_STARS = "past_stars"
ACTIVITY = "activity"


@dataclass(frozen=True)
class Reading:
    """The times are those of the last reading that came to its end, and are None if there was none."""

    database_id: int
    part: str
    read_at: datetime | None
    read_in_full_at: datetime | None
    stale_at: datetime | None
    is_complete: bool = True
    problem: str | None = None
    covers_from: datetime | None = None  # None if it reaches back to the beginning
    earlier_count: int | None = None  # So many lie before `covers_from`, if that is known.
    settings: Mapping[str, Any] = field(default_factory=dict)

    def is_stale(self, now: datetime) -> bool:
        return self.stale_at is None or self.stale_at <= now

    def was_read_since(self, moment: datetime) -> bool:
        return self.read_at is not None and self.read_at >= moment
