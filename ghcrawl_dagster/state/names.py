"""What a state's file name says, and which states are kept.

The name holds everything that is known about a state, so there is no index that could disagree with the files.
"""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

FROM_ARTIFACT = 0  # the number of the history that holds copies of old artifacts
_NEWEST_KEPT = 3
_DAYS_KEPT = 7
_MONTHS_KEPT = 6
_CHECKSUM_DIGITS = 16
_TIME = "%Y%m%dT%H%M%SZ"
_NAME = re.compile(r"ghcrawl-h([0-9]+)-n([0-9]+)-([0-9]{8}T[0-9]{6}Z)-([0-9a-f]{16})\.(dump|hosted)")


@dataclass(frozen=True, order=True)
class StateName:
    """A later state sorts after an earlier one. The counters come first, so that no clock decides the order."""

    history: int
    number: int
    as_of: datetime
    checksum: str
    is_hosted: bool = False  # The file is no backup, only a note that this history is in a hosted database.

    def __str__(self) -> str:
        time = self.as_of.astimezone(UTC).strftime(_TIME)
        extension = "hosted" if self.is_hosted else "dump"
        return f"ghcrawl-h{self.history:02}-n{self.number:05}-{time}-{self.checksum}.{extension}"


def parse_name(text: str) -> StateName | None:
    """None for a file that ghcrawl did not name."""
    if not (match := _NAME.fullmatch(text)):
        return None
    history, number, time, checksum, extension = match.groups()
    try:
        as_of = datetime.strptime(time, _TIME).replace(tzinfo=UTC)
    except ValueError:
        return None
    return StateName(int(history), int(number), as_of, checksum, is_hosted=extension == "hosted")


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def checksum_of(path: Path) -> str:
    return sha256_of(path)[:_CHECKSUM_DIGITS]


def superseded(names: Iterable[StateName], saved: StateName) -> set[StateName]:
    """The states that may go now that `saved` is stored. Those of other histories never do."""
    earlier = {name for name in names if name.history == saved.history and name < saved}
    newest_first = [saved, *sorted(earlier, reverse=True)]
    kept = set(newest_first[:_NEWEST_KEPT])
    kept.update(_last_of_each(newest_first, "%Y-%m-%d")[:_DAYS_KEPT])
    kept.update(_last_of_each(newest_first, "%Y-%m")[:_MONTHS_KEPT])
    return earlier - kept


def _last_of_each(newest_first: list[StateName], period_format: str) -> list[StateName]:
    """Only periods that have a state are counted, so a long pause does not make the older ones expire."""
    by_period: dict[str, StateName] = {}
    for name in newest_first:
        by_period.setdefault(name.as_of.astimezone(UTC).strftime(period_format), name)
    return list(by_period.values())
