"""Tells whether one copy of a history holds everything that another does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, text

from ghcrawl_dagster.postgres.admin.archives import Archive

_TABLES = ["ghcrawl_commits", "crawls", "syncs"]


@dataclass(frozen=True)
class Run:
    """A crawl or a sync. Only a crawl records when it finished."""

    started_at: datetime
    active_at: datetime
    finished_at: datetime | None

    def continues(self, earlier: "Run") -> bool:
        if earlier.finished_at:
            return self.finished_at == earlier.finished_at
        return self.started_at == earlier.started_at and self.active_at >= earlier.active_at


@dataclass(frozen=True)
class Lineage:
    commits: Mapping[int, str]  # The random token of each of the latest commits, by its number.
    runs: Mapping[tuple[str, int], Run]  # By table and id.

    @property
    def is_empty(self) -> bool:
        return not self.commits and not self.runs

    def includes(self, other: "Lineage") -> bool:
        """Whether this is `other`, or grew out of it."""
        # Migrating the first revision makes up one commit, whose token differs each time, so one proves nothing.
        if len(other.commits) > 1 and self.commits:
            last = max(other.commits)
            if last >= min(self.commits):
                return self.commits.get(last) == other.commits[last]
        # The commits do not reach that far back, so the records of the crawls and syncs decide.
        return all(key in self.runs and self.runs[key].continues(run) for key, run in other.runs.items())


def of_archive(archive: Archive) -> Lineage:
    return _lineage({data.table: list(data.rows()) for data in archive.data(_TABLES)})


def of_database(connection: Connection) -> Lineage:
    """The database must be at the newest revision."""
    return _lineage({name: connection.scalars(text(f"select to_jsonb(t.*) from {name} t")).all() for name in _TABLES})


def _lineage(tables: Mapping[str, Sequence[Mapping[str, Any]]]) -> Lineage:
    commits = {int(row["id"]): row["token"] for row in tables.get("ghcrawl_commits", [])}
    runs = {("syncs", int(row["id"])): _run(row) for row in tables.get("syncs", [])}
    for row in tables.get("crawls", []):
        # A crawl that has read nothing holds nothing, and gets a new start time when it is resumed.
        if int(row["read"]) or row["finished_at"]:
            runs["crawls", int(row["id"])] = _run(row)
    return Lineage(commits, runs)


def _run(row: Mapping[str, Any]) -> Run:
    finished_at = row.get("finished_at")
    return Run(
        started_at=datetime.fromisoformat(row["started_at"]),
        active_at=datetime.fromisoformat(row["active_at"]),
        finished_at=datetime.fromisoformat(finished_at) if finished_at else None,
    )
