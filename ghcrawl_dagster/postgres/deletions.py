"""Builds the SQL that deletes rows from a public table, and lists them in `deleted_rows` for those who copy it."""

from ghcrawl_dagster.postgres.tables import metadata
from ghcrawl_dagster.postgres.upsert import key_columns


def delete_and_list(table_name: str, condition: str) -> str:
    """In `condition`, the table has the alias `stored`."""
    key = ", ".join(key_columns(metadata.tables[table_name]))
    return f"""
        with deleted as (
            delete from {table_name} stored where {condition} returning concat_ws(',', {key}) as key
        )
        insert into deleted_rows (table_name, key, changed_in)
        select distinct '{table_name}', key, :commit from deleted
        on conflict (table_name, key) do update set changed_in = :commit
    """
