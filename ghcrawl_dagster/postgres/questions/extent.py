"""Reads how far a database's history reaches: its last commit, and the time of its last activity."""

from dataclasses import dataclass
from datetime import datetime

from ghcrawl_dagster.postgres.connection import Database

_EXTENT = """
select
    (select coalesce(max(id), 0) from ghcrawl_commits) as last_commit,
    coalesce(
        greatest((select max(active_at) from crawls), (select max(active_at) from syncs)),
        now()
    ) as active_at
where exists (select from repositories)
"""


@dataclass(frozen=True)
class Extent:
    last_commit: int
    active_at: datetime  # This is when a crawl or a sync last wrote.


def read_extent(database: Database) -> Extent | None:
    """Returns None if no crawl or sync has stored a repository yet."""
    rows = database.rows(_EXTENT)
    return Extent(rows[0].last_commit, rows[0].active_at) if rows else None
