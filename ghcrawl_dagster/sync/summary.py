"""A sync in a few lines for people, and as a record for programs."""

from typing import Any

from ghcrawl_dagster.clock import iso
from ghcrawl_dagster.sync.parts import PARTS
from ghcrawl_dagster.values.lists import describe_list
from ghcrawl_dagster.values.syncs import Sync

LIST_TITLE = "Repositories"
_SUBJECTS = {"names": "the names given", "details": "details of the top N"}
_WARNINGS_SHOWN = 5


def describe_subject(sync: Sync) -> str:
    return _SUBJECTS[sync.subject] if sync.list_name is None else describe_list(sync.list_name)


def sync_summary(sync: Sync) -> dict[str, str]:
    """Returns each line under its label."""
    lines = {"Sync": f"{sync.id}, of {describe_subject(sync)}, {iso(sync.started_at)}: {sync.state}"}
    for title in [LIST_TITLE, *(part.title for part in PARTS)]:
        if title in sync.results:
            lines[title] = sync.results[title]
    if sync.notes:
        lines["Warnings"] = _first_warnings(sync)
    lines["Cost"] = sync.describe_cost()
    if sync.error:
        lines["Error"] = sync.error
    return lines


def _first_warnings(sync: Sync) -> str:
    shown = " ".join(sync.notes[:_WARNINGS_SHOWN])
    hidden_count = len(sync.notes) - _WARNINGS_SHOWN
    if hidden_count > 0:
        return f"{shown} And {hidden_count:,} more in `ghcrawl status --syncs --json`."
    return shown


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
