"""Builds the upsert statement for any table from the table's declaration.

- Rows are matched by the primary key, unless the table's `info` names another `key`.
- A column with `info={"first": SQL}` is set to that SQL when the row is inserted.
- A column with `info={"always": SQL}` is set to that SQL when the row is inserted, and whenever the row changes.
- `gone_at` is cleared when a row is seen again.
- The caller supplies every other column.
"""

from collections.abc import Collection, Sequence
from typing import Protocol

from pydantic_core import to_json, to_jsonable_python
from sqlalchemy import Table

from ghcrawl_dagster.postgres.writing.batches import Statement, array_literal
from ghcrawl_dagster.postgres.writing.requests import SPLIT_OFF_SUPERSEDED


class NumberedRow(Protocol):
    """A model with a table's columns, and the number of the request that read it."""

    @property
    def request_number(self) -> int: ...


def upsert(table: Table, rows: Sequence[object], extra_ctes: str = "", incoming_sql: str = "") -> Statement:
    """Inserts the new rows and updates the changed ones. If several rows have the same key, the last one wins.

    `rows` are models or mappings with exactly the columns that the caller supplies. `extra_ctes` starts with a comma,
    and may read the CTE `changed`, which holds the new and the changed rows. `incoming_sql` can alter the rows before
    they are compared and stored. It selects them from the CTE `received`.
    """
    supplied = supplied_columns(table)
    key = ", ".join(key_columns(table))
    sql = f"""
        with received as (
            select distinct on ({key}) {", ".join(supplied)}
            from json_populate_recordset(null::{table.name}, :rows) with ordinality
            order by {key}, ordinality desc
        ), incoming as (
            {incoming_sql or "select * from received"}
        )
        {_write_incoming(table, extra_ctes)}
    """
    return Statement(sql, {"rows": _as_json(table, rows, supplied)})


def upsert_readings(table: Table, rows: Sequence[NumberedRow], extra_ctes: str = "") -> Statement:
    """Like `upsert`, for a table that is keyed by repository and that several processes may write at once.

    A row is left out if a later request has already stored that repository. `extra_ctes` may read those rows from the
    CTE `superseded`.
    """
    request_numbers = [row.request_number for row in rows]
    supplied = supplied_columns(table)
    sql = f"""
        with received as (
            select distinct on (database_id)
                {", ".join(supplied)},
                (cast(:request_numbers as bigint[]))[ordinality] as request_number
            from json_populate_recordset(null::{table.name}, :rows) with ordinality
            order by database_id, request_number desc
        )
        {SPLIT_OFF_SUPERSEDED}
        {_write_incoming(table, extra_ctes)}
    """
    parameters = {
        "rows": _as_json(table, rows, supplied),
        "table": table.name,
        "request_numbers": array_literal(request_numbers),
        "oldest_request": min(request_numbers, default=None),
    }
    return Statement(sql, parameters)


def key_columns(table: Table) -> list[str]:
    return list(table.info.get("key") or table.primary_key.columns.keys())


def supplied_columns(table: Table) -> list[str]:
    return [column.name for column in table.c if not column.info and column.name != "gone_at"]


def _updatable_columns(table: Table) -> list[str]:
    return [name for name in supplied_columns(table) if not table.c[name].primary_key]


def _as_json(table: Table, rows: Sequence[object], column_names: Collection[str]) -> str:
    """Serializes the rows, and raises if their keys are not exactly these columns.

    PostgreSQL would silently store a null for a missing key, and ignore an unknown one.
    """
    expected = set(column_names)
    mappings = to_jsonable_python(rows, by_alias=False)
    for row in mappings:
        if row.keys() != expected:
            missing = sorted(expected - row.keys())
            unknown = sorted(row.keys() - expected)
            raise ValueError(f"A row for {table.name} lacks the keys {missing}, and has the unknown keys {unknown}.")
    return to_json(mappings).decode()


def _write_incoming(table: Table, extra_ctes: str) -> str:
    """Returns the rest of a statement whose CTE `incoming` holds one row for each key."""
    inserted = _inserted_values(table)
    return f"""
        {_changed_rows_cte(table)}
        {extra_ctes}
        {_clear_gone_at_cte(table)}
        insert into {table.name} ({", ".join(inserted)})
        select {", ".join(inserted.values())} from changed
        on conflict ({", ".join(key_columns(table))}) {_conflict_action(table)}
    """


def _changed_rows_cte(table: Table) -> str:
    """Filters out the unchanged rows, since even `on conflict ... where` would lock each one and write WAL for it."""
    key = key_columns(table)
    # One key column is compared too, so that a row that is not stored yet always differs.
    compared = [key[0], *_updatable_columns(table)]
    new_values = ", ".join(f"new.{name}" for name in compared)
    old_values = ", ".join(f"old.{name}" for name in compared)
    return f"""
        , changed as (
            select new.*
            from incoming new
            left join {table.name} old using ({", ".join(key)})
            where ({new_values}) is distinct from ({old_values})
        )
    """


def _clear_gone_at_cte(table: Table) -> str:
    """Clears `gone_at` of the rows that came back unchanged. `_conflict_action` clears it for the changed ones."""
    if "gone_at" not in table.c:
        return ""
    key = ", ".join(key_columns(table))
    return f"""
        , seen_again as (
            update {table.name}
            set gone_at = null, changed_in = :commit
            where gone_at is not null
                and ({key}) in (select {key} from incoming except select {key} from changed)
        )
    """


def _inserted_values(table: Table) -> dict[str, str]:
    """Returns the SQL for each column's value in a new row, by column name."""
    values = {name: name for name in supplied_columns(table)}
    for column in table.c:
        for sql in column.info.values():
            values[column.name] = sql
    return values


def _conflict_action(table: Table) -> str:
    always_set = [column.name for column in table.c if "always" in column.info]
    assignments = [f"{name} = excluded.{name}" for name in _updatable_columns(table) + always_set]
    if "gone_at" in table.c:
        assignments.append("gone_at = null")
    if not assignments:
        return "do nothing"
    return f"do update set {', '.join(assignments)}"
