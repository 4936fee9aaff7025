"""Finds the columns that a database's tables have, and those that they had at an older revision."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import Connection, text

from ghcrawl_dagster.postgres.schema import VERSION_TABLE, newest_revision, upgrade
from ghcrawl_dagster.postgres.tables import metadata

# This table's rows hold paths that mean nothing on another machine, so a backup leaves them out.
LOCAL_TABLE = "ghcrawl_references"


@dataclass(frozen=True)
class StoredColumn:
    name: str
    type_name: str
    is_computed: bool
    is_required: bool
    is_key: bool
    default: str | None
    sequence: str | None


def columns_of(connection: Connection, table: str) -> dict[str, StoredColumn]:
    sql = """
        select
            attname as name,
            format_type(atttypid, atttypmod) as type_name,
            attgenerated <> '' as is_computed,
            attnotnull as is_required,
            exists (
                select from pg_index
                where indrelid = attrelid and indisprimary and attnum = any(indkey)
            ) as is_key,
            pg_get_expr(adbin, adrelid) as "default",
            pg_get_serial_sequence(:table, attname) as sequence
        from pg_attribute
        left join pg_attrdef on adrelid = attrelid and adnum = attnum
        where attrelid = cast(:table as regclass) and attnum > 0 and not attisdropped
        order by attnum
    """
    return {row.name: StoredColumn(**row._mapping) for row in connection.execute(text(sql), {"table": table})}


def tables_of_revision(connection: Connection, revision: str) -> dict[str, set[str]]:
    """Returns the column names of each table that ghcrawl has at this revision.

    Only the migrations know an older revision's tables, so they are run in temporary tables and then rolled back.
    """
    if revision == newest_revision():
        return {table.name: set(table.c.keys()) for table in metadata.tables.values()}
    with connection.begin_nested() as trial:
        with in_temporary_schema(connection):
            upgrade(connection, revision)
        tables = {table: set(columns_of(connection, f"pg_temp.{table}")) for table in temporary_tables(connection)}
        trial.rollback()
    return tables


@contextmanager
def in_temporary_schema(connection: Connection) -> Iterator[None]:
    """Makes table names without a schema refer to temporary tables. Afterwards they refer to the real ones again."""
    search_path = connection.scalar(text("show search_path"))
    connection.execute(text("set local search_path = pg_temp"))
    yield
    # PostgreSQL searches temporary tables first, unless `pg_temp` is listed later in the path.
    connection.execute(text("select set_config('search_path', :path, true)"), {"path": f"{search_path}, pg_temp"})


def temporary_tables(connection: Connection) -> list[str]:
    """Returns the names of this session's temporary tables, apart from the one that holds the revision."""
    sql = "select relname from pg_class where relnamespace = pg_my_temp_schema() and relkind = 'r' order by relname"
    return [name for name in connection.scalars(text(sql)) if name != VERSION_TABLE]


def quoted(name: str) -> str:
    escaped = name.replace('"', '""')
    return f'"{escaped}"'


def run_verbatim(connection: Connection, statement: str) -> None:
    """Runs SQL in which neither % nor : starts a parameter, since the names that a user chose can contain them."""
    connection.exec_driver_sql(statement, execution_options={"no_parameters": True})
