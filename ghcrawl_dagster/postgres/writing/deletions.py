"""Builds the SQL that deletes rows, and records that it did.

In each `condition`, the table has the alias `stored`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.tables import metadata
from ghcrawl_dagster.postgres.writing.upsert import key_columns


def delete_and_list(table_name: str, condition: str) -> str:
    """Deletes rows of a public table, and lists them in `deleted_rows` for those who copy the table."""
    return f"with deleted as ({_delete(table_name, condition)}) {_list_deleted(table_name)}"


@dataclass(frozen=True)
class Purge:
    """Rows that a user deletes on purpose. They are counted, so that a backup does not take them for lost."""

    table_name: str
    condition: str
    is_listed: bool = False  # The rows are also listed in `deleted_rows`.

    @property
    def count_sql(self) -> str:
        return f"select count(*) from {self.table_name} stored where {self.condition}"

    @property
    def delete_sql(self) -> str:
        listing = f", listed as ({_list_deleted(self.table_name)})" if self.is_listed else ""
        return f"""
            with deleted as ({_delete(self.table_name, self.condition)}) {listing}
            insert into purged_counts (table_name, row_count)
            select '{self.table_name}', count(*) from deleted having count(*) > 0
            on conflict (table_name) do update set row_count = purged_counts.row_count + excluded.row_count
        """


def count_rows(database: Database, purges: Sequence[Purge], parameters: Mapping[str, object]) -> dict[str, int]:
    """Returns how many rows would go from each table."""
    return {purge.table_name: database.value(purge.count_sql, **parameters) for purge in purges}


def _delete(table_name: str, condition: str) -> str:
    key = ", ".join(key_columns(metadata.tables[table_name]))
    return f"delete from {table_name} stored where {condition} returning concat_ws(',', {key}) as key"


def _list_deleted(table_name: str) -> str:
    return f"""
        insert into deleted_rows (table_name, key, changed_in)
        select distinct '{table_name}', key, :commit from deleted
        on conflict (table_name, key) do update set changed_in = :commit
    """
