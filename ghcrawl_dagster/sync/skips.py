"""The repositories that a part skips: their warnings, their rows in the ledger, and when they are too many."""

from collections import Counter

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.github.unread import Unread
from ghcrawl_dagster.postgres.batches import Statement
from ghcrawl_dagster.postgres.ledger import record_unfinished
from ghcrawl_dagster.sync.summary import Notes
from ghcrawl_dagster.values.readings import Part
from ghcrawl_dagster.values.syncs import Member

_PERCENT_ALLOWED = 5
_ALWAYS_ALLOWED = 10


class Skips:
    def __init__(self, part: Part, among: int, notes: Notes) -> None:
        """`among` counts all repositories, due or not: on a later day, only those that were skipped may be due."""
        self.ids: list[int] = []
        self._part = part
        self._label = part.value.replace("_", " ")
        self._among = among
        self._notes = notes
        self._reasons: Counter[Unread] = Counter()
        self._unrecorded: dict[int, str] = {}

    def add(self, member: Member, why: Unread) -> None:
        self.ids.append(member.database_id)
        self._reasons[why] += 1
        self._unrecorded[member.database_id] = why.reason
        self._notes.add(f"The {self._label} of {member.name} are skipped: {why.reason}.")

    def take_for_ledger(self) -> Statement:
        statement = record_unfinished(self._part, self._unrecorded)
        self._unrecorded = {}
        return statement

    def require_few(self) -> None:
        """What GitHub refuses for good is only named, unless that is everything."""
        faults = sum(count for why, count in self._reasons.items() if why.is_fault)
        allowed = max(self._among * _PERCENT_ALLOWED / 100, _ALWAYS_ALLOWED)
        all_failed = faults == self._among > 0
        all_of_many_skipped = len(self.ids) == self._among > _ALWAYS_ALLOWED
        if faults > allowed or all_failed or all_of_many_skipped:
            usual, _ = self._reasons.most_common(1)[0]
            raise GhcrawlError(
                f"The {self._label} of {len(self.ids):,} of {self._among:,} repositories could not be read: "
                f"{usual.reason}."
            )
