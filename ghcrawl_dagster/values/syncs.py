"""A sync's record: one updating of the watch list, of some names, or of the top N's details."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from ghcrawl_dagster.values.usage import Costed

_YOUNG = timedelta(hours=12)


class Member(NamedTuple):
    """A repository to work on."""

    github_id: str
    database_id: int
    name: str
    star_count: int


@dataclass(frozen=True)
class Sync(Costed):
    id: int
    subject: str  # list, names or details
    list_name: str | None
    is_full: bool
    started_at: datetime
    active_at: datetime
    fresh_after: datetime  # when it began or, if it resumes syncs that were cut short, when the first of those did
    pending: Sequence[str]  # the assets that have yet to run
    running: bool
    error: str | None
    results: Mapping[str, str]  # a line for each part that has ended
    notes: Sequence[str]  # what was skipped, and why

    @property
    def state(self) -> str:
        if self.error:
            return "stopped"
        return "finished" if not self.pending else "running" if self.running else "interrupted"

    def reusable_after(self, now: datetime) -> datetime:
        """What was read since then is not read again. A resumed sync keeps only what is still young."""
        return max(self.fresh_after, now - _YOUNG)

    @property
    def seconds(self) -> float:
        return max((self.active_at - self.started_at).total_seconds(), 0)
