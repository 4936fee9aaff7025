"""The record of a sync, which reads a watch list, some names, or the details of the top N."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from ghcrawl_dagster.values.readings import Reading
from ghcrawl_dagster.values.usage import Costed

# The step of a sync that finds its members. Each other step is named after the part that it reads.
LIST_STEP = "list"
_REUSABLE_FOR = timedelta(hours=12)


@dataclass(frozen=True, slots=True)
class Member:
    """A repository for which a part is to be read."""

    github_id: str
    database_id: int
    name: str
    star_count: int
    created_at: datetime
    reading: Reading | None  # This is the part's row in the ledger, from before this sync.


@dataclass(frozen=True)
class Sync(Costed):
    id: int
    subject: str  # It is "list", "names" or "details".
    list_name: str | None
    is_full: bool
    started_at: datetime
    active_at: datetime
    fresh_after: datetime  # This is its start or, if it resumes unfinished syncs, the start of the first of those.
    pending: Sequence[str]  # These steps have yet to end.
    running: bool
    error: str | None
    results: Mapping[str, str]  # Each step that has ended leaves a line under its title.
    notes: Sequence[str]  # These are its warnings.

    @property
    def state(self) -> str:
        if self.error:
            return "stopped"
        if not self.pending:
            return "finished"
        return "running" if self.running else "interrupted"

    @property
    def seconds(self) -> float:
        return max((self.active_at - self.started_at).total_seconds(), 0)

    def reusable_after(self, now: datetime) -> datetime:
        """What was read since this time need not be read again. A resumed sync reuses only the last few hours."""
        return max(self.fresh_after, now - _REUSABLE_FOR)

    def wants_full_read(self, reading: Reading, now: datetime) -> bool:
        """A full sync reads everything, except what the syncs that it resumes have read in full, however long ago."""
        if not self.is_full:
            return False
        return not (reading.read_in_full_at and self.fresh_after <= reading.read_in_full_at <= now)
