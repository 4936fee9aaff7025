"""Reads the rows of the activity tables, and of the ledger, that belong to the members of one list."""

from collections.abc import Iterator, Sequence

from ghcrawl_dagster.postgres.columns import select_expression
from ghcrawl_dagster.postgres.connection import Database, Row
from ghcrawl_dagster.values.lists import WatchList
from ghcrawl_dagster.values.tabular import Field

_MEMBERS = "select database_id from list_members where list_name = :list"
_POSTS = f"""
{{table}}
where gone_at is null and repository_database_id in ({_MEMBERS})
order by repository_database_id, github_id collate "C"
"""
_SOURCE_BY_TABLE = {
    "activity_items": f"""
        activity_items where repository_database_id in ({_MEMBERS}) order by repository_database_id, number, github_id
    """,
    "readings": f"""
        (select *, database_id as repository_database_id from readings) ledger
        where database_id in ({_MEMBERS}) and part in ('details', 'activity')
        order by database_id, part
    """,
}


def rows_of_list(database: Database, watch_list: WatchList, table: str, fields: Sequence[Field]) -> Iterator[Row]:
    """Yields the rows that are not gone. `fields` may include `repository_database_id`, whatever the table."""
    source = _SOURCE_BY_TABLE.get(table) or _POSTS.format(table=table)
    return database.stream(f"select {', '.join(map(select_expression, fields))} from {source}", list=watch_list.name)


def member_ids(database: Database, watch_list: WatchList) -> list[int]:
    return [row.database_id for row in database.rows(_MEMBERS, list=watch_list.name)]
