"""The one upsert, derived from a table's declaration.

A table's key is its primary key, unless `info` names another. A column whose `info` has `first` or `always` gets that
SQL when the row is inserted, or whenever it changes. `gone_at` is cleared when a row is seen again.
"""

from collections.abc import Sequence

from pydantic_core import to_json
from sqlalchemy import Table

from ghcrawl_dagster.postgres.batches import Statement


def upsert(table: Table, rows: Sequence[object], also: str = "") -> Statement:
    """`rows` are models or mappings with the columns' names. `also` is further CTEs, which may read `changed`."""
    key = ", ".join(table.info.get("key") or table.primary_key.columns.keys())
    given = [each.name for each in table.c if not each.info and each.name != "gone_at"]
    mutable = [name for name in given if not table.c[name].primary_key]
    values = {name: name for name in given} | {c.name: sql for c in table.c for sql in c.info.values()}
    changes = [f"{name} = excluded.{name}" for name in [*mutable, *(c.name for c in table.c if "always" in c.info)]]
    if "gone_at" in table.c:
        changes.append("gone_at = null")
        also += f""", back as (
            update {table.name} set gone_at = null
            where gone_at is not null and ({key}) in (select {key} from incoming except select {key} from changed)
        )"""
    new, old = (", ".join(f"{side}.{name}" for name in [key.split(",")[0], *mutable]) for side in ("new", "old"))
    # Unchanged rows are filtered out first: even a guarded `on conflict` would lock each one and log that.
    sql = f"""
        with incoming as (
            select distinct on ({key}) {", ".join(given)}
            from json_populate_recordset(null::{table.name}, :rows) with ordinality order by {key}, ordinality desc
        ), changed as (
            select new.* from incoming new left join {table.name} old using ({key})
            where ({new}) is distinct from ({old})
        ) {also}
        insert into {table.name} ({", ".join(values)}) select {", ".join(values.values())} from changed
        on conflict ({key}) {f"do update set {', '.join(changes)}" if changes else "do nothing"}
    """
    return Statement(sql, {"rows": to_json(rows, by_alias=False).decode()})
