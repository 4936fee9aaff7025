"""The one upsert, derived from a table's declaration.

A table's key is its primary key, unless `info` names another. A column whose `info` has `first` or `always` gets that
SQL when the row is inserted, or whenever it changes. `gone_at` is cleared when a row is seen again.
"""

from collections.abc import Collection, Sequence

from pydantic_core import to_json, to_jsonable_python
from sqlalchemy import Table

from ghcrawl_dagster.postgres.batches import Statement, array_literal
from ghcrawl_dagster.postgres.requests import SPLIT_OFF_SUPERSEDED


def upsert(table: Table, rows: Sequence[object], also: str = "") -> Statement:
    """`rows` are models or mappings with exactly the given columns. `also` is more CTEs, which may read `changed`."""
    given = _given_columns(table)
    key = ", ".join(_key_columns(table))
    sql = f"""
        with incoming as (
            select distinct on ({key}) {", ".join(given)}
            from json_populate_recordset(null::{table.name}, :rows) with ordinality order by {key}, ordinality desc
        )
        {_write_incoming(table, also)}
    """
    return Statement(sql, {"rows": _as_json(table, rows, given)})


def upsert_readings(table: Table, rows: Sequence[object], request_numbers: Sequence[int], also: str = "") -> Statement:
    """For a table of repositories that several processes may write at once. Each row comes with its request's number.

    A row is left out if a later request has already read that repository. `also` may read those as `superseded`.
    """
    given = _given_columns(table)
    sql = f"""
        with received as (
            select distinct on (database_id) {", ".join(given)},
                (cast(:request_numbers as bigint[]))[ordinality] as request_number
            from json_populate_recordset(null::{table.name}, :rows) with ordinality
            order by database_id, request_number desc
        )
        {SPLIT_OFF_SUPERSEDED}
        {_write_incoming(table, also)}
    """
    parameters = {
        "rows": _as_json(table, rows, given),
        "table": table.name,
        "request_numbers": array_literal(request_numbers),
        "oldest_request": min(request_numbers, default=None),
    }
    return Statement(sql, parameters)


def _key_columns(table: Table) -> list[str]:
    return list(table.info.get("key") or table.primary_key.columns.keys())


def _given_columns(table: Table) -> list[str]:
    return [column.name for column in table.c if not column.info and column.name != "gone_at"]


def _as_json(table: Table, rows: Sequence[object], keys: Collection[str]) -> str:
    """PostgreSQL would store a null for a key that a row lacks, and drop a key that is no column."""
    expected = set(keys)
    mappings = to_jsonable_python(rows, by_alias=False)
    for row in mappings:
        if row.keys() != expected:
            missing = sorted(expected - row.keys())
            unknown = sorted(row.keys() - expected)
            raise ValueError(f"A row for {table.name} lacks the keys {missing}, and has the unknown keys {unknown}.")
    return to_json(mappings).decode()


def _write_incoming(table: Table, also: str) -> str:
    """The rest of a statement whose CTE `incoming` holds one row for each key."""
    key_columns = _key_columns(table)
    key = ", ".join(key_columns)
    given = _given_columns(table)
    mutable = [name for name in given if not table.c[name].primary_key]
    computed = {column.name: sql for column in table.c for sql in column.info.values()}
    inserted = {name: name for name in given} | computed

    updated = mutable + [column.name for column in table.c if "always" in column.info]
    assignments = [f"{name} = excluded.{name}" for name in updated]
    if "gone_at" in table.c:
        assignments.append("gone_at = null")
        also += f""", back as (
            update {table.name} set gone_at = null
            where gone_at is not null and ({key}) in (select {key} from incoming except select {key} from changed)
        )"""
    on_conflict = f"do update set {', '.join(assignments)}" if assignments else "do nothing"

    compared = [key_columns[0], *mutable]
    new_values = ", ".join(f"new.{name}" for name in compared)
    old_values = ", ".join(f"old.{name}" for name in compared)
    # Unchanged rows are filtered out first: even a guarded `on conflict` would lock each one and log that.
    return f"""
        , changed as (
            select new.* from incoming new left join {table.name} old using ({key})
            where ({new_values}) is distinct from ({old_values})
        ) {also}
        insert into {table.name} ({", ".join(inserted)}) select {", ".join(inserted.values())} from changed
        on conflict ({key}) {on_conflict}
    """
