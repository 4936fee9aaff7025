"""A declared table or view as the layers above see it: its columns, and its rows."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from sqlalchemy import ARRAY, Boolean, Column, DateTime, Integer, Table
from sqlalchemy.dialects import postgresql

from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.tables import metadata
from ghcrawl_dagster.postgres.views.declarations import views
from ghcrawl_dagster.values.tabular import Field, Kind

_KINDS: dict[type, Kind] = {Integer: "integer", Boolean: "boolean", DateTime: "time", ARRAY: "texts"}


class ColumnInfo(NamedTuple):
    name: str
    type: str
    description: str


def columns_of(name: str) -> list[ColumnInfo]:
    dialect = postgresql.dialect()  # type: ignore[no-untyped-call]
    return [ColumnInfo(c.name, c.type.compile(dialect).lower(), c.comment or "") for c in _declared(name).c]


def description_of(name: str) -> str:
    return _declared(name).comment or ""


def field_of(column: Column[Any]) -> Field:
    kinds: list[Kind] = [kind for declared, kind in _KINDS.items() if isinstance(column.type, declared)]
    return Field(column.name, kinds[0] if kinds else "text")


def stream_rows(database: Database, name: str, crawl_id: int | None) -> Iterator[dict[str, Any]]:
    """In the order of its key. Of a table that holds many crawls, only this one's."""
    table = _declared(name)
    names, key = table.c.keys(), ", ".join(table.primary_key.columns.keys())
    where = "where crawl_id = :crawl" if "crawl_id" in names else ""
    for row in database.stream(f"select {', '.join(names)} from {name} {where} order by {key}", crawl=crawl_id):
        yield dict(zip(names, row, strict=True))


def count_rows(database: Database, name: str) -> int:
    """Without those that are gone."""
    return int(
        database.value(f"select count(*) from {name} {'where gone_at is null' * ('gone_at' in _declared(name).c)}")
    )


def _declared(name: str) -> Table:
    return {**metadata.tables, **views.tables}[name]
