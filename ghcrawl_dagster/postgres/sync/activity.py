"""Reads and writes the stored copy of *items* (issues and pull requests) and their *children* (comments and reviews).

`ActivityStore` tells what is stored. The functions below it write nothing themselves. They build statements, which the
sync commits in one batch with its bookmark.

A row that has vanished from GitHub is not deleted but gets a `gone_at`. The queries here leave such rows out.
Throughout, `item_table` is "issues" or "pull_requests", and `repository_id` is a repository's node id.
"""

import json
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from pydantic import TypeAdapter

from ghcrawl_dagster.postgres.connection import Database, Row
from ghcrawl_dagster.postgres.sync.forgotten_authors import without_forgotten_authors
from ghcrawl_dagster.postgres.tables import metadata
from ghcrawl_dagster.postgres.tables.activity import activity_bookmarks
from ghcrawl_dagster.postgres.views import monthly
from ghcrawl_dagster.postgres.views.items import STORED_BOTS
from ghcrawl_dagster.postgres.writing.batches import Statement
from ghcrawl_dagster.postgres.writing.upsert import upsert
from ghcrawl_dagster.values.activity import Bookmark

# For each table of items, these are the tables of their children.
CHILD_TABLES = {
    "issues": ("comments",),
    "pull_requests": ("comments", "reviews", "review_comments"),
}
# For each table of items, this is the column by which a child points at its item.
PARENT_COLUMN = {"issues": "issue_id", "pull_requests": "pull_request_id"}
# For each table of children, this is the column in which an item holds GitHub's count of those children.
COUNT_COLUMN = {"comments": "comment_count", "reviews": "review_count", "review_comments": "review_comment_count"}

_ANY_OF_IDS = "any(cast(:ids as text[]))"
# This selects the items that a repository's copy covers. If `:since` is null, it covers them all.
_IS_COVERED = """
    repository_id = :repository
    and gone_at is null
    and updated_at >= coalesce(:since, timestamptz '-infinity')
"""
_BOOKMARK = TypeAdapter(Bookmark)


class StoredTimestamps(NamedTuple):
    created_at: datetime
    updated_at: datetime


class ActivityStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def bookmarks(self) -> dict[tuple[int, str], Bookmark]:
        """Returns all bookmarks, by the repository's numeric id and the table of items."""
        rows = self._database.rows("select * from activity_bookmarks")
        return {(row.database_id, row.item_table): _BOOKMARK.validate_python(dict(row._mapping)) for row in rows}

    def count(self, item_table: str, repository_id: str, since: datetime | None) -> int:
        """Counts a repository's items that were updated at or after `since`, or all of them if that is None."""
        sql = f"select count(*) from {item_table} where {_IS_COVERED}"
        return int(self._database.value(sql, repository=repository_id, since=since))

    def timestamps(
        self,
        item_table: str,
        repository_id: str,
        since: datetime | None,
        *,
        created_from: datetime | None,
        created_until: datetime | None,
    ) -> dict[str, StoredTimestamps]:
        """Returns the timestamps, by node id, of the items that `count` counts and that were created in a range.

        The range includes both of its ends. None leaves an end open.
        """
        sql = f"""
            select github_id, created_at, updated_at
            from {item_table}
            where {_IS_COVERED}
                and created_at between coalesce(:created_from, timestamptz '-infinity')
                    and coalesce(:created_until, timestamptz 'infinity')
        """
        rows = self._database.rows(
            sql, repository=repository_id, since=since, created_from=created_from, created_until=created_until
        )
        return {row.github_id: StoredTimestamps(row.created_at, row.updated_at) for row in rows}

    def update_times(self, item_table: str, ids: Collection[str]) -> dict[str, datetime]:
        """Returns `updated_at`, by node id, for those of the items that are stored."""
        sql = f"select github_id, updated_at from {item_table} where github_id = {_ANY_OF_IDS} and gone_at is null"
        return {row.github_id: row.updated_at for row in self._database.rows(sql, ids=list(ids))}

    def ids(self, item_table: str, repository_id: str, after: str, limit: int) -> list[str]:
        """Returns a page of the node ids of a repository's items: the first `limit` that sort after `after`."""
        sql = f"""
            select github_id
            from {item_table}
            where repository_id = :repository and gone_at is null and github_id > :after
            order by github_id
            limit :limit
        """
        rows = self._database.rows(sql, repository=repository_id, after=after, limit=limit)
        return [row.github_id for row in rows]

    def table_by_child_id(self, item_table: str, item_ids: Collection[str]) -> dict[str, str]:
        """Returns the node id of each stored child of these items, with the table that holds it."""
        selects = [
            f"""
            select github_id, '{child_table}' as child_table
            from {child_table}
            where {PARENT_COLUMN[item_table]} = {_ANY_OF_IDS} and gone_at is null
            """
            for child_table in CHILD_TABLES[item_table]
        ]
        rows = self._database.rows(" union all ".join(selects), ids=list(item_ids))
        return {row.github_id: row.child_table for row in rows}

    def months(self, database_id: int, bots: Sequence[str]) -> list[Row]:
        """Returns a repository's rows of the view `monthly_activity`, the oldest month first.

        The view treats as bots the logins that were configured at the last sync. Any `bots` given here replace those,
        which is why this builds the view's query and does not select from the view.
        """
        columns = ", ".join(f"{column.sql} as {column.name}" for column in [*monthly.KEY_COLUMNS, *monthly.FIGURES])
        bots_sql = "cast(:bots as jsonb)" if bots else STORED_BOTS
        sql = f"""
            select *
            from (select {columns} {monthly.grouped_events(bots_sql)}) months
            where database_id = :id
            order by month
        """
        return self._database.rows(sql, id=database_id, bots=json.dumps(bots))


def parent_tables(child_table: str) -> list[str]:
    """Returns the tables of the items that can have children in this table."""
    return [item_table for item_table, child_tables in CHILD_TABLES.items() if child_table in child_tables]


def parent_columns(child_table: str, item_table: str, item_id: str) -> dict[str, str | None]:
    """Returns the columns, with their values, by which a child points at its item.

    A comment has both `issue_id` and `pull_request_id`, and the one that does not apply is null.
    """
    columns: dict[str, str | None] = {PARENT_COLUMN[table]: None for table in parent_tables(child_table)}
    columns[PARENT_COLUMN[item_table]] = item_id
    return columns


def save_posts(rows_by_table: Mapping[str, Sequence[object]]) -> list[Statement]:
    """Upserts items and their children. The items' table must come first, because the children refer to it."""
    statements = []
    for name, rows in rows_by_table.items():
        if rows:
            table = metadata.tables[name]
            statements.append(upsert(table, rows, incoming_sql=without_forgotten_authors(table)))
    return statements


def save_bookmark(bookmark: Bookmark) -> Statement:
    return upsert(activity_bookmarks, [bookmark])


def mark_gone(table: str, repository_id: str, ids: Collection[str]) -> list[Statement]:
    """Sets `gone_at` on these rows and, if they are items, on their children.

    Only rows of this repository are marked. An item that was transferred to another watched repository may already be
    stored under that one, where it is not gone.
    """
    if not ids:
        return []

    def mark(marked_table: str, id_column: str) -> Statement:
        sql = f"""
            update {marked_table}
            set gone_at = :now, changed_in = :commit
            where {id_column} = {_ANY_OF_IDS} and repository_id = :repository and gone_at is null
        """
        return Statement(sql, {"ids": list(ids), "repository": repository_id})

    statements = [mark(table, "github_id")]
    for child_table in CHILD_TABLES.get(table, ()):
        statements.append(mark(child_table, PARENT_COLUMN[table]))
    return statements


def mark_unverified(item_table: str, ids: Collection[str]) -> Statement:
    """Clears `comment_count` of items that could not be read.

    A null never equals the number of stored comments, so the proof reports these items, and each sync tries them again.
    """
    sql = f"""
        update {item_table}
        set comment_count = null, changed_in = :commit
        where github_id = {_ANY_OF_IDS} and comment_count is not null
    """
    return Statement(sql, {"ids": list(ids)})
