"""Tells whether one copy of the data, in a database or a backup, holds everything that another copy does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, text

from ghcrawl_dagster.postgres.admin.archives import Archive

_RECORD_TABLES = ["ghcrawl_commits", "crawls", "syncs", "samples", "purged_counts"]
# Rows are deleted from these tables only on purpose, and are then counted. A copy that has fewer rows has lost some.
_GROWING_TABLES = [
    "repositories",
    "star_history",
    "rankings",
    "repository_details",
    "past_details",
    "issues",
    "pull_requests",
    "comments",
    "reviews",
    "review_comments",
    "releases",
    "download_history",
]


@dataclass(frozen=True)
class Run:
    """A crawl, a sync or a sample. A sync does not record when it finished."""

    started_at: datetime
    active_at: datetime
    finished_at: datetime | None

    def continues(self, earlier: "Run") -> bool:
        """Tells whether this is the same run as `earlier`, in the same state or a later one."""
        if earlier.finished_at:
            return self.finished_at == earlier.finished_at
        return self.started_at == earlier.started_at and self.active_at >= earlier.active_at


@dataclass(frozen=True)
class Lineage:
    """A summary of how a copy came to be.

    `commits` has the random token of each of the latest commits, by its number. `runs` are keyed by table and id.
    `row_counts` has the size of each table that only grows, and `purged_counts` how many rows a user deleted from it.
    """

    commits: Mapping[int, str]
    runs: Mapping[tuple[str, int], Run]
    row_counts: Mapping[str, int]
    purged_counts: Mapping[str, int]

    @property
    def is_empty(self) -> bool:
        return not self.commits and not self.runs

    def includes(self, other: "Lineage") -> bool:
        """Tells whether this copy holds all that `other` does, apart from what was since deleted on purpose."""
        return self.descends_from(other) and not self.tables_smaller_than(other)

    def tables_smaller_than(self, other: "Lineage") -> list[str]:
        return [table for table in other.row_counts if self._rows_ever_held(table) < other._rows_ever_held(table)]

    def _rows_ever_held(self, table: str) -> int:
        return self.row_counts.get(table, 0) + self.purged_counts.get(table, 0)

    def descends_from(self, other: "Lineage") -> bool:
        """Tells whether this copy is `other`, or came from it through further commits by ghcrawl."""
        # A single commit proves nothing: migrating from the first revision creates one, with a new token each time.
        if len(other.commits) > 1 and self.commits:
            their_last_commit = max(other.commits)
            if their_last_commit >= min(self.commits):
                return self.commits.get(their_last_commit) == other.commits[their_last_commit]
        # The remembered commits cannot tell, so the records of the runs decide.
        return all(key in self.runs and self.runs[key].continues(run) for key, run in other.runs.items())


def of_archive(archive: Archive) -> Lineage:
    tables = {data.table: list(data.rows()) for data in archive.data(_RECORD_TABLES)}
    row_counts = {data.table: data.count_rows() for data in archive.data(_GROWING_TABLES)}
    return _lineage(tables, row_counts)


def of_database(connection: Connection) -> Lineage:
    """The database must be at the newest revision."""
    tables = {}
    for name in _RECORD_TABLES:
        tables[name] = connection.scalars(text(f"select to_jsonb({name}.*) from {name}")).all()
    row_counts = {name: connection.scalar(text(f"select count(*) from {name}")) for name in _GROWING_TABLES}
    return _lineage(tables, row_counts)


def _lineage(tables: Mapping[str, Sequence[Mapping[str, Any]]], row_counts: Mapping[str, int]) -> Lineage:
    commits = {int(row["id"]): row["token"] for row in tables.get("ghcrawl_commits", [])}
    runs = {(table, int(row["id"])): _run(row) for table in ("syncs", "samples") for row in tables.get(table, [])}
    for row in tables.get("crawls", []):
        # An unfinished crawl that has read nothing is left out, since it gets a new start time when it is resumed.
        if int(row["read"]) or row["finished_at"]:
            runs["crawls", int(row["id"])] = _run(row)
    purged_counts = {row["table_name"]: int(row["row_count"]) for row in tables.get("purged_counts", [])}
    return Lineage(commits, runs, row_counts, purged_counts)


def _run(row: Mapping[str, Any]) -> Run:
    finished_at = row.get("finished_at")
    return Run(
        started_at=datetime.fromisoformat(row["started_at"]),
        active_at=datetime.fromisoformat(row["active_at"]),
        finished_at=datetime.fromisoformat(finished_at) if finished_at else None,
    )
