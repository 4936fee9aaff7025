"""The copy of issues and pull requests: what is stored of it, and storing more."""

import json
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime

from pydantic import TypeAdapter

from ghcrawl_dagster.postgres.batches import Statement
from ghcrawl_dagster.postgres.connection import Database, Row
from ghcrawl_dagster.postgres.tables import metadata
from ghcrawl_dagster.postgres.tables.activity import activity_bookmarks
from ghcrawl_dagster.postgres.upsert import upsert
from ghcrawl_dagster.postgres.views import monthly
from ghcrawl_dagster.values.activity import Bookmark

# For each table of items: the column by which children point at one, and their tables with the item's count of each.
PARENT_COLUMN = {"issues": "issue_id", "pull_requests": "pull_request_id"}
CHILDREN = {
    "issues": {"comments": "comment_count"},
    "pull_requests": {
        "comments": "comment_count",
        "reviews": "review_count",
        "review_comments": "review_comment_count",
    },
}
_IDS = "any(cast(:ids as text[]))"
_COVERED = "repository_id = :repository and gone_at is null and updated_at >= coalesce(:since, timestamptz '-infinity')"
_BOOKMARK = TypeAdapter(Bookmark)


class ActivityStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def bookmarks(self) -> dict[tuple[int, str], Bookmark]:
        rows = self._database.rows("select * from activity_bookmarks")
        return {(row.database_id, row.item_table): _BOOKMARK.validate_python(dict(row._mapping)) for row in rows}

    def count(self, items: str, repository_id: str, since: datetime | None) -> int:
        sql = f"select count(*) from {items} where {_COVERED}"
        return int(self._database.value(sql, repository=repository_id, since=since))

    def stamps(
        self, items: str, repository_id: str, since: datetime | None, low: datetime | None, high: datetime | None
    ) -> dict[str, tuple[datetime, datetime]]:
        """When each living item was created and updated, among those created from `low` to `high`."""
        sql = f"""
            select github_id, created_at, updated_at from {items} where {_COVERED}
            and created_at between coalesce(:low, timestamptz '-infinity') and coalesce(:high, timestamptz 'infinity')
        """
        rows = self._database.rows(sql, repository=repository_id, since=since, low=low, high=high)
        return {row.github_id: (row.created_at, row.updated_at) for row in rows}

    def update_times(self, items: str, ids: Collection[str]) -> dict[str, datetime]:
        sql = f"select github_id, updated_at from {items} where github_id = {_IDS} and gone_at is null"
        return {row.github_id: row.updated_at for row in self._database.rows(sql, ids=list(ids))}

    def ids(self, items: str, repository_id: str, after: str, limit: int) -> list[str]:
        sql = f"""
            select github_id from {items} where repository_id = :repository and gone_at is null and github_id > :after
            order by 1 limit :limit
        """
        return [each for (each,) in self._database.rows(sql, repository=repository_id, after=after, limit=limit)]

    def children(self, items: str, ids: Collection[str]) -> dict[str, str]:
        """The table of each living child of these items."""
        selects = (
            f"select github_id, '{table}' from {table} where {PARENT_COLUMN[items]} = {_IDS} and gone_at is null"
            for table in CHILDREN[items]
        )
        return {child: table for child, table in self._database.rows(" union all ".join(selects), ids=list(ids))}  # noqa: C416

    def months(self, database_id: int, bots: Sequence[str]) -> list[Row]:
        """As in `monthly_activity`. If `bots` are given, they take the place of those that the last sync was told."""
        columns = ", ".join(f"{each.sql} as {each.name}" for each in [*monthly.KEY_COLUMNS, *monthly.FIGURES])
        events = monthly.grouped_events("cast(:bots as jsonb)" if bots else monthly.STORED_BOTS)
        sql = f"select * from (select {columns} {events}) months where database_id = :id order by month"
        return self._database.rows(sql, id=database_id, bots=json.dumps(bots))


def parent_columns(table: str, items: str, parent_id: str) -> dict[str, str | None]:
    """How a row of `table` points at its parent in `items`. Its column for the other kind of parent is null."""
    columns: dict[str, str | None] = {PARENT_COLUMN[each]: None for each in CHILDREN if table in CHILDREN[each]}
    columns[PARENT_COLUMN[items]] = parent_id
    return columns


def save_posts(rows: Mapping[str, Sequence[object]]) -> list[Statement]:
    """By table, parents first."""
    return [upsert(metadata.tables[table], each) for table, each in rows.items() if each]


def save_bookmark(bookmark: Bookmark) -> Statement:
    return upsert(activity_bookmarks, [bookmark])


def mark_gone(table: str, repository_id: str, ids: Collection[str]) -> list[Statement]:
    """With whatever hangs under them. One that has moved to another watched repository is that one's by now."""
    keys = {table: "github_id"}
    if table in CHILDREN:
        keys |= dict.fromkeys(CHILDREN[table], PARENT_COLUMN[table])
    sql = "update {} set gone_at = :now where {} = " + _IDS + " and repository_id = :repository and gone_at is null"
    values = {"ids": list(ids), "repository": repository_id}
    return [Statement(sql.format(name, key), values) for name, key in keys.items() if ids]


def mark_unverified(items: str, ids: Collection[str]) -> Statement:
    """So that the proof names them, and each sync tries them again."""
    sql = f"update {items} set comment_count = null where github_id = {_IDS} and comment_count is not null"
    return Statement(sql, {"ids": list(ids)})
