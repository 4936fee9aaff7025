"""A sync in a few lines for people, and as a record for programs; and the notes that it keeps as it goes."""

import logging
from typing import Any

from ghcrawl_dagster.clock import iso
from ghcrawl_dagster.errors import one_line
from ghcrawl_dagster.values.lists import describe_list
from ghcrawl_dagster.values.syncs import Sync

log = logging.getLogger(__name__)

_SUBJECTS = {"names": "the names given", "details": "details of the top N"}
_PARTS = ("Repositories", "Details", "Past stars", "Activity")
_MOST_NOTES, _NOTES_SHOWN = 500, 5


class Notes:
    """Warnings, which are logged at once and stored with the next batch. Past a few hundred they are only counted."""

    def __init__(self) -> None:
        self._fresh: list[str] = []
        self._count = 0

    def __bool__(self) -> bool:
        return bool(self._fresh)

    def add(self, text: str) -> None:
        self._count += 1
        if self._count <= _MOST_NOTES + 1:
            self._fresh.append(one_line(text) if self._count <= _MOST_NOTES else "There are more, which are not named.")
            log.warning("%s", self._fresh[-1])

    def take(self) -> list[str]:
        fresh, self._fresh = self._fresh, []
        return fresh


def sync_summary(sync: Sync) -> dict[str, str]:
    subject = _SUBJECTS[sync.subject] if sync.list_name is None else describe_list(sync.list_name)
    lines = {"Sync": f"{sync.id}, of {subject}, {iso(sync.started_at)}: {sync.state}"}
    lines |= {part: sync.results[part] for part in _PARTS if part in sync.results}
    if sync.notes:
        more = len(sync.notes) - _NOTES_SHOWN
        rest = f" And {more:,} more in `ghcrawl status --syncs --json`." if more > 0 else ""
        lines["Warnings"] = " ".join(sync.notes[:_NOTES_SHOWN]) + rest
    lines["Cost"] = sync.describe_cost()
    return lines | ({"Error": sync.error} if sync.error else {})


def sync_record(sync: Sync) -> dict[str, Any]:
    return {
        "sync": sync.id,
        "subject": sync.subject,
        "list": sync.list_name or None,
        "full": sync.is_full,
        "state": sync.state,
        "started_at": iso(sync.started_at),
        "active_at": iso(sync.active_at),
        "error": sync.error,
        "results": sync.results,
        "warnings": sync.notes,
        **sync.cost_record(),
    }
