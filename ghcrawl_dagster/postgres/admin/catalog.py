"""What a database's tables look like, and what a revision's did."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import Connection, text

from ghcrawl_dagster.postgres.schema import VERSION_TABLE, newest_revision, upgrade
from ghcrawl_dagster.postgres.tables import metadata

# Its rows hold paths that mean nothing on another machine, so a backup leaves them out.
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
        select attname as name, format_type(atttypid, atttypmod) as type_name,
            attgenerated <> '' as is_computed, attnotnull as is_required,
            exists (select from pg_index where indrelid = attrelid and indisprimary and attnum = any(indkey)) as is_key,
            pg_get_expr(adbin, adrelid) as "default", pg_get_serial_sequence(:table, attname) as sequence
        from pg_attribute left join pg_attrdef on adrelid = attrelid and adnum = attnum
        where attrelid = cast(:table as regclass) and attnum > 0 and not attisdropped
        order by attnum
    """
    return {row.name: StoredColumn(**row._mapping) for row in connection.execute(text(sql), {"table": table})}


def tables_of_revision(connection: Connection, revision: str) -> dict[str, set[str]]:
    """The columns of each table. Only an older revision's migrations know what it had, so they are tried out."""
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
    """Inside, a bare name means a temporary table. For the rest of the transaction it means the real one again."""
    search_path = connection.scalar(text("show search_path"))
    connection.execute(text("set local search_path = pg_temp"))
    yield
    # Unless the path gives them a place, temporary tables come first.
    connection.execute(text("select set_config('search_path', :path, true)"), {"path": f"{search_path}, pg_temp"})


def temporary_tables(connection: Connection) -> list[str]:
    """All but the table that holds the revision."""
    sql = "select relname from pg_class where relnamespace = pg_my_temp_schema() and relkind = 'r' order by relname"
    return [name for name in connection.scalars(text(sql)) if name != VERSION_TABLE]


def quoted(name: str) -> str:
    escaped = name.replace('"', '""')
    return f'"{escaped}"'


def run(connection: Connection, statement: str) -> None:
    """For SQL that holds a user's names, in which neither % nor : is a parameter."""
    connection.exec_driver_sql(statement, execution_options={"no_parameters": True})
