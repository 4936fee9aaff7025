"""Finds where the stored activity of a sync's repositories disagrees with GitHub's counts.

The sync stores GitHub's counts beside the rows, so this needs no request. There are two levels. A repository's issues,
and its pull requests, are compared with the count in their bookmark. An item's comments, reviews and review comments
are compared with the counts in that item's own row.
"""

from datetime import datetime

from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.sync.activity import CHILD_TABLES, COUNT_COLUMN, PARENT_COLUMN, parent_tables
from ghcrawl_dagster.values.activity import THE_BEGINNING, Difference

# This gives each repository of the sync `:sync`, with its bookmark for `:item_table`.
_REPOSITORIES_WITH_BOOKMARKS = """
    sync_members member
    join repositories repository using (database_id)
    join activity_bookmarks bookmark
        on bookmark.database_id = repository.database_id
        and bookmark.item_table = :item_table
        and member.sync_id = :sync
"""
_REPOSITORY_NAME = "repository.owner || '/' || repository.name"


class ActivityProof:
    def __init__(self, database: Database, sync_id: int) -> None:
        self._database = database
        self._sync_id = sync_id

    def differences(self, table: str) -> list[Difference]:
        """Returns the differences in any one of the five tables of activity."""
        is_item_table = table in CHILD_TABLES
        if is_item_table:
            return self._item_differences(table)

        differences = []
        for item_table in parent_tables(table):
            differences += self.child_differences(item_table, table)
        return differences

    def row_count(self, table: str) -> int:
        """Counts the table's rows that belong to the sync's repositories and are not gone."""
        sql = f"""
            select count(*)
            from {table}
            where gone_at is null
                and repository_id in (
                    select github_id from sync_members join repositories using (database_id) where sync_id = :sync
                )
        """
        return int(self._database.value(sql, sync=self._sync_id))

    def oldest_full_read(self) -> datetime | None:
        """Returns the earliest of the times at which the sync's repositories were last read in full."""
        sql = """
            select min(read_in_full_at)
            from readings
            join sync_members using (database_id)
            where sync_id = :sync and part = 'activity'
        """
        oldest: datetime | None = self._database.value(sql, sync=self._sync_id)
        return oldest

    def child_differences(self, item_table: str, child_table: str) -> list[Difference]:
        """Returns a difference for each item whose stored children do not match its count, or whose count is null."""
        count_column = COUNT_COLUMN[child_table]
        sql = f"""
            select
                repository.database_id,
                {_REPOSITORY_NAME} || '#' || item.number as place,
                item.{count_column} as github_count,
                children.stored_count,
                item.github_id as parent_id
            from {_REPOSITORIES_WITH_BOOKMARKS}
            join {item_table} item on item.repository_id = repository.github_id and item.gone_at is null
            cross join lateral (
                select count(*) as stored_count
                from {child_table}
                where {PARENT_COLUMN[item_table]} = item.github_id and gone_at is null
            ) children
            where item.{count_column} is distinct from children.stored_count
            order by place
        """
        rows = self._database.rows(sql, item_table=item_table, sync=self._sync_id)
        return [Difference(table=child_table, **row._asdict()) for row in rows]

    def _item_differences(self, item_table: str) -> list[Difference]:
        """Returns a difference for each repository whose items do not match its count, or were not all read.

        Items that were last updated before `covered_from` are not counted, because GitHub's count leaves them out too.
        They remain from a wider copy that was interrupted and then narrowed.
        """
        sql = f"""
            select
                repository.database_id,
                {_REPOSITORY_NAME} || coalesce(' (' || bookmark.problem || ')', '') as place,
                -- If the counts agree, something else went wrong. A null reports that as "could not all be read".
                nullif(bookmark.github_count, items.stored_count) as github_count,
                items.stored_count,
                bookmark.is_failing
            from {_REPOSITORIES_WITH_BOOKMARKS}
            cross join lateral (
                select count(*) as stored_count
                from {item_table}
                where repository_id = repository.github_id
                    and gone_at is null
                    and updated_at >= coalesce(nullif(bookmark.covered_from, :beginning), '-infinity')
            ) items
            where bookmark.github_count <> items.stored_count
                or bookmark.failed_items > 0
                or bookmark.problem is not null
                or bookmark.scan is not null
            order by place
        """
        rows = self._database.rows(sql, item_table=item_table, sync=self._sync_id, beginning=THE_BEGINNING)
        return [Difference(table=item_table, **row._asdict()) for row in rows]
