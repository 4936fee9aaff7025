"""The rows of a sync's repositories against GitHub's counts: for each repository, and for each parent."""

from datetime import datetime

from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.sync.activity import CHILDREN, PARENT_COLUMN
from ghcrawl_dagster.values.activity import THE_BEGINNING, Difference

_MEMBERS = """
sync_members m join repositories r using (database_id)
join activity_bookmarks b on b.database_id = r.database_id and b.item_table = :items and m.sync_id = :sync
"""
_NAME = "r.owner || '/' || r.name"


class ActivityProof:
    def __init__(self, database: Database, sync_id: int) -> None:
        self._database, self._sync_id = database, sync_id

    def differences(self, table: str) -> list[Difference]:
        if table in CHILDREN:
            return self._of_repositories(table)
        parents = [items for items, children in CHILDREN.items() if table in children]
        return [difference for items in parents for difference in self.of_parents(items, table)]

    def rows(self, table: str) -> int:
        sql = f"""
            select count(*) from {table} where gone_at is null and repository_id in (
                select github_id from sync_members join repositories using (database_id) where sync_id = :sync
            )
        """
        return int(self._database.value(sql, sync=self._sync_id))

    def oldest_full_reading(self) -> datetime | None:
        sql = """
            select min(read_in_full_at) from readings join sync_members using (database_id)
            where sync_id = :sync and part = 'activity'
        """
        oldest: datetime | None = self._database.value(sql, sync=self._sync_id)
        return oldest

    def of_parents(self, items: str, table: str) -> list[Difference]:
        counted = f"p.{CHILDREN[items][table]}"
        sql = f"""
            select r.database_id, {_NAME} || '#' || p.number, {counted}, stored, false, p.github_id
            from {_MEMBERS} join {items} p on p.repository_id = r.github_id and p.gone_at is null, lateral (
                select count(*) as stored from {table} where {PARENT_COLUMN[items]} = p.github_id and gone_at is null
            ) children
            where {counted} is distinct from stored order by 2
        """
        rows = self._database.rows(sql, items=items, sync=self._sync_id)
        return [Difference(table, *row) for row in rows]

    def _of_repositories(self, items: str) -> list[Difference]:
        """Older rows, which a wider copy left when it was cut short, are no part of what GitHub counted."""
        sql = f"""
            select r.database_id, {_NAME} || coalesce(' (' || problem || ')', ''),
                case when github_count <> stored then github_count end, stored, is_failing
            from {_MEMBERS}, lateral (
                select count(*) as stored from {items} where repository_id = r.github_id and gone_at is null
                and updated_at >= coalesce(nullif(covered_from, :beginning), '-infinity')
            ) living
            where github_count <> stored or failed_items > 0 or problem is not null or scan is not null order by 2
        """
        rows = self._database.rows(sql, items=items, sync=self._sync_id, beginning=THE_BEGINNING)
        return [Difference(items, *row) for row in rows]
