"""The warnings of one step of a sync."""

import logging

from ghcrawl_dagster.errors import one_line

log = logging.getLogger(__name__)

_MOST_NAMED = 500


class Warnings:
    """Each is logged at once, and stored with the next batch. After the first few hundred they are only counted."""

    def __init__(self) -> None:
        self.count = 0
        self.named: list[str] = []
        self._stored_count = 0

    def add(self, text: str) -> None:
        self.count += 1
        if self.count > _MOST_NAMED + 1:
            return
        line = one_line(text) if self.count <= _MOST_NAMED else "There are more, which are not named."
        self.named.append(line)
        log.warning("%s", line)

    def take_unstored(self) -> list[str]:
        unstored = self.named[self._stored_count :]
        self._stored_count = len(self.named)
        return unstored
