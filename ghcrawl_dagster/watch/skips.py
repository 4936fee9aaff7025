"""When repositories that were skipped are too many for a run to pass."""

from collections import Counter
from dataclasses import dataclass, field

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.github.unread import Unread
from ghcrawl_dagster.report.syncs import Notes
from ghcrawl_dagster.values.syncs import Member

_PERCENT, _ANYWAY = 5, 10


@dataclass
class Skips:
    """`among` counts all repositories, due or not: on a later day, only those that were skipped may be due."""

    what: str
    among: int
    notes: Notes
    ids: list[int] = field(default_factory=list)
    _faults: int = 0
    _reasons: Counter[str] = field(default_factory=Counter)

    def add(self, member: Member, why: Unread) -> None:
        self.ids.append(member.database_id)
        self._reasons[why.reason] += 1
        if why.is_fault:
            self._faults += 1
        self.notes.add(f"The {self.what} of {member.name} are skipped: {why.reason}.")

    def require_few(self) -> None:
        """What GitHub refuses for good is only named, unless that is everything."""
        many_faults = self._faults > max(self.among * _PERCENT / 100, _ANYWAY) or self._faults == self.among > 0
        if many_faults or len(self.ids) == self.among > _ANYWAY:
            usual_reason, _ = self._reasons.most_common(1)[0]
            raise GhcrawlError(
                f"The {self.what} of {len(self.ids):,} of {self.among:,} repositories could not be read: "
                f"{usual_reason}."
            )
