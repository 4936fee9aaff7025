"""Gives the layers above the columns and rows of a declared table or view, so that they need no SQLAlchemy."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from sqlalchemy import ARRAY, Boolean, Column, DateTime, Integer, Table
from sqlalchemy.dialects import postgresql

from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.tables import metadata
from ghcrawl_dagster.postgres.views.declarations import views
from ghcrawl_dagster.values.tabular import ColumnType, Field

_KIND_BY_SQL_TYPE: dict[type, ColumnType] = {Integer: "integer", Boolean: "boolean", DateTime: "time", ARRAY: "texts"}


class ColumnInfo(NamedTuple):
    name: str
    type: str
    description: str


def columns_of(name: str) -> list[ColumnInfo]:
    dialect = postgresql.dialect()  # type: ignore[no-untyped-call]
    return [
        ColumnInfo(column.name, column.type.compile(dialect).lower(), column.comment or "")
        for column in _table_or_view(name).c
    ]


def description_of(name: str) -> str:
    return _table_or_view(name).comment or ""


def field_of(column: Column[Any]) -> Field:
    """Returns the column as the writers of export files know it."""
    for sql_type, kind in _KIND_BY_SQL_TYPE.items():
        if isinstance(column.type, sql_type):
            return Field(column.name, kind)
    return Field(column.name, "text")


def stream_rows(database: Database, name: str, crawl_id: int | None) -> Iterator[dict[str, Any]]:
    """Yields the rows in primary key order. If the table has a `crawl_id`, only that crawl's rows are read."""
    table = _table_or_view(name)
    column_names = table.c.keys()
    primary_key = ", ".join(table.primary_key.columns.keys())
    where = "where crawl_id = :crawl" if "crawl_id" in column_names else ""
    sql = f"select {', '.join(column_names)} from {name} {where} order by {primary_key}"
    for row in database.stream(sql, crawl=crawl_id):
        yield dict(zip(column_names, row, strict=True))


def count_rows(database: Database, name: str) -> int:
    """Counts the rows that are not marked as gone."""
    where = "where gone_at is null" if "gone_at" in _table_or_view(name).c else ""
    return int(database.value(f"select count(*) from {name} {where}"))


def _table_or_view(name: str) -> Table:
    return {**metadata.tables, **views.tables}[name]
