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


def described_fields(name: str) -> dict[Field, str]:
    """Returns the columns of a table or a view as the fields of a file, each with its description."""
    return {field_of(column): column.comment or "" for column in _table_or_view(name).c}


def description_of(name: str) -> str:
    return _table_or_view(name).comment or ""


def field_of(column: Column[Any]) -> Field:
    """Returns the column as the writers of export files know it."""
    for sql_type, kind in _KIND_BY_SQL_TYPE.items():
        if isinstance(column.type, sql_type):
            return Field(column.name, kind)
    return Field(column.name, "text")


def select_expression(field: Field) -> str:
    """Returns the field's entry in a select list. A time is selected as ISO 8601 text in UTC."""
    if field.kind == "time":
        return f"""to_char({field.name}, 'YYYY-MM-DD"T"HH24:MI:SS"Z"') as {field.name}"""
    return field.name


def stream_rows(database: Database, name: str, crawl_id: int | None, sample_id: int | None) -> Iterator[dict[str, Any]]:
    """Yields the rows in primary key order. If they belong to crawls or to samples, only that one's are read."""
    table = _table_or_view(name)
    column_names = table.c.keys()
    primary_key = ", ".join(table.primary_key.columns.keys())
    tests = [f"{owner} = :{owner}" for owner in ("crawl_id", "sample_id") if owner in column_names]
    where = f"where {tests[0]}" if tests else ""
    sql = f"select {', '.join(column_names)} from {name} {where} order by {primary_key}"
    for row in database.stream(sql, crawl_id=crawl_id, sample_id=sample_id):
        yield dict(zip(column_names, row, strict=True))


def count_rows(database: Database, name: str) -> int:
    """Counts the rows that are not marked as gone."""
    where = "where gone_at is null" if "gone_at" in _table_or_view(name).c else ""
    return int(database.value(f"select count(*) from {name} {where}"))


def _table_or_view(name: str) -> Table:
    return {**metadata.tables, **views.tables}[name]
