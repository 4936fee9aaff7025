"""A sync's record: one updating of the watch list, of some names, or of the top N's details."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from ghcrawl_dagster.values.usage import Costed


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
    is_full: bool
    started_at: datetime
    active_at: datetime
    fresh_after: datetime  # what was read since then is not read again: a sync that was cut short began then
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

    @property
    def seconds(self) -> float:
        return max((self.active_at - self.started_at).total_seconds(), 0)
