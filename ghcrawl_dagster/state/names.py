"""Builds and parses the file name of a state, and decides which old states are kept.

The name holds everything that is known about a state, so there is no index that could disagree with the files.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from ghcrawl_dagster.files import sha256_of

FROM_ARTIFACT = 0  # The history with this number holds the copies of old artifacts.
_NEWEST_KEPT = 3
_DAYS_KEPT = 7
_MONTHS_KEPT = 6
_CHECKSUM_DIGITS = 16
_TIME_FORMAT = "%Y%m%dT%H%M%SZ"
# This matches a name such as ghcrawl-h01-n00042-20261229T035512Z-0123456789abcdef.dump.
_FILE_NAME = re.compile(
    r"ghcrawl-h(?P<history>[0-9]+)-n(?P<number>[0-9]+)"
    r"-(?P<time>[0-9]{8}T[0-9]{6}Z)"
    r"-(?P<checksum>[0-9a-f]{16})"
    r"\.(?P<extension>dump|hosted)"
)


@dataclass(frozen=True, order=True)
class StateName:
    """The parts of a state's file name.

    A later state sorts after an earlier one. The two counters are compared first, so that no clock decides the order.
    """

    history: int
    number: int  # This is the state's position in its history.
    as_of: datetime  # This is the time of the newest data in the state.
    checksum: str
    is_hosted: bool = False  # If set, the file is not a backup, but a note that the history is in a hosted database.

    def __str__(self) -> str:
        time = self.as_of.astimezone(UTC).strftime(_TIME_FORMAT)
        extension = "hosted" if self.is_hosted else "dump"
        return f"ghcrawl-h{self.history:02}-n{self.number:05}-{time}-{self.checksum}.{extension}"


def parse_name(text: str) -> StateName | None:
    """Parses a file name, or returns None if it is not the name of a state."""
    match = _FILE_NAME.fullmatch(text)
    if not match:
        return None
    try:
        as_of = datetime.strptime(match["time"], _TIME_FORMAT).replace(tzinfo=UTC)
    except ValueError:
        return None
    return StateName(
        history=int(match["history"]),
        number=int(match["number"]),
        as_of=as_of,
        checksum=match["checksum"],
        is_hosted=match["extension"] == "hosted",
    )


def checksum_of(path: Path) -> str:
    return sha256_of(path)[:_CHECKSUM_DIGITS]


def superseded(names: Iterable[StateName], saved: StateName) -> set[StateName]:
    """Returns the states that may be deleted once `saved` is stored. States of other histories are always kept."""
    earlier = {name for name in names if name.history == saved.history and name < saved}
    newest_first = [saved, *sorted(earlier, reverse=True)]
    last_of_each_day = _last_of_each_period(newest_first, "%Y-%m-%d")
    last_of_each_month = _last_of_each_period(newest_first, "%Y-%m")
    kept = set(newest_first[:_NEWEST_KEPT])
    kept.update(last_of_each_day[:_DAYS_KEPT])
    kept.update(last_of_each_month[:_MONTHS_KEPT])
    return earlier - kept


def _last_of_each_period(newest_first: list[StateName], period_format: str) -> list[StateName]:
    """Returns the last state of each day or month, the newest first.

    A period without a state is not in the list, so a long pause does not make the older states expire.
    """
    last_by_period: dict[str, StateName] = {}
    for name in newest_first:
        period = name.as_of.astimezone(UTC).strftime(period_format)
        last_by_period.setdefault(period, name)
    return list(last_by_period.values())
