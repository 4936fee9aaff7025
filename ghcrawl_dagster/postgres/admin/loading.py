"""Replaces the rows of ghcrawl's tables with a backup's, and keeps the tables themselves.

The backup is loaded into temporary tables of its own revision, and migrated there. So grants, policies, triggers,
indexes and views on the real tables are never dropped.

A user column is one that the user added to one of ghcrawl's tables.
"""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager

import psycopg2
from sqlalchemy import Connection, text
from sqlalchemy.exc import DataError, DBAPIError, IntegrityError, ProgrammingError

from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.postgres.admin.archives import Archive, TableData
from ghcrawl_dagster.postgres.admin.catalog import (
    LOCAL_TABLE,
    columns_of,
    in_temporary_schema,
    quoted,
    run_verbatim,
    temporary_tables,
)
from ghcrawl_dagster.postgres.schema import upgrade
from ghcrawl_dagster.postgres.tables import metadata

_TYPE_NAME = re.compile(r'[\w ."(),\[\]]+')
# Finds each foreign key, trigger and forced row security policy that would get in the way of loading these tables.
_OBSTACLES_TO_LOADING = """
with loaded as (
    select cast(unnest(cast(:tables as text[])) as regclass) as oid
)
select
    format('alter table %s drop constraint %I', conrelid::regclass, conname) as remove_sql,
    format('alter table %s add constraint %I %s', conrelid::regclass, conname, pg_get_constraintdef(oid)) as restore_sql
from pg_constraint
where contype = 'f'
    and conparentid = 0
    and (conrelid in (select oid from loaded) or confrelid in (select oid from loaded))

union all

select
    format('alter table %s disable trigger %I', tgrelid::regclass, tgname),
    format(
        'alter table %s enable %s trigger %I',
        tgrelid::regclass,
        case tgenabled when 'A' then 'always' when 'R' then 'replica' end,
        tgname
    )
from pg_trigger
where not tgisinternal and tgenabled <> 'D' and tgrelid in (select oid from loaded)

union all

select
    format('alter table %s no force row level security', oid::regclass),
    format('alter table %s force row level security', oid::regclass)
from pg_class
where relforcerowsecurity and oid in (select oid from loaded)
"""


def stage(connection: Connection, archive: Archive) -> list[str]:
    """Loads and migrates the backup in temporary tables. Returns notes on user columns."""
    with in_temporary_schema(connection):
        upgrade(connection, archive.revision)
    # The backup's revision may have tables that today's code no longer declares, and migrations need their rows.
    tables = temporary_tables(connection)
    user_columns = {table: _user_columns(connection, archive, table) for table in tables}
    not_loaded = set(tables) - {LOCAL_TABLE}
    with (
        _explaining_bad_data(f"{archive.path} is damaged, or does not fit a column of your own"),
        _ready_for_loading(connection, [f"pg_temp.{table}" for table in tables]),
        closing(archive.data(tables)) as saved_tables,
    ):
        for data in saved_tables:
            if data.table in not_loaded:
                not_loaded.remove(data.table)
                _load_table(connection, archive, data)
        if not_loaded:
            raise GhcrawlError(f"Nothing was changed, as {archive.path} lacks the table {min(not_loaded)}.")
    with in_temporary_schema(connection):
        upgrade(connection)
    return list(_notes_on_columns_left_out(connection, archive, user_columns))


def replace_rows(connection: Connection) -> list[str]:
    """Moves the staged rows into the real tables. Returns notes on user columns."""
    tables = temporary_tables(connection)
    notes: list[str] = []
    with (
        _explaining_bad_data("the backup's rows break a rule of this database"),
        _ready_for_loading(connection, tables),
    ):
        for table in tables:
            notes += _add_saved_columns(connection, table)
            _keep_unsaved_columns(connection, table)
        run_verbatim(connection, f"truncate {', '.join(tables)} restart identity")
        for table in tables:
            _copy_staged_rows(connection, table)
    run_verbatim(connection, "discard temp")
    run_verbatim(connection, f"analyze {', '.join(tables)}")
    return notes


def _copy_staged_rows(connection: Connection, table: str) -> None:
    columns = columns_of(connection, table).values()
    names = ", ".join(quoted(column.name) for column in columns if not column.is_computed)
    sql = f"insert into {table} ({names}) overriding system value select {names} from pg_temp.{table}"
    run_verbatim(connection, sql)


@contextmanager
def _ready_for_loading(connection: Connection, tables: list[str]) -> Iterator[None]:
    """Switches off the tables' foreign keys, triggers and forced row security, and afterwards restores them.

    The tables are filled in any order, and no trigger or policy may change or hide a row that is only being restored.
    """
    obstacles = connection.execute(text(_OBSTACLES_TO_LOADING), {"tables": tables}).all()
    for obstacle in obstacles:
        run_verbatim(connection, obstacle.remove_sql)
    yield
    for obstacle in obstacles:
        run_verbatim(connection, obstacle.restore_sql)
    for table in tables:
        _advance_sequences(connection, table)


def _advance_sequences(connection: Connection, table: str) -> None:
    """Makes each serial column continue after the highest number that was loaded."""
    for column in columns_of(connection, table).values():
        if column.sequence:
            sequence = _sequence_id(connection, column.sequence)
            run_verbatim(connection, f"select setval({sequence}, max({quoted(column.name)})) from {table}")


def _sequence_id(connection: Connection, name: str) -> int:
    return int(connection.execute(text("select cast(:name as regclass)::oid"), {"name": name}).scalar_one())


@contextmanager
def _explaining_bad_data(reason: str) -> Iterator[None]:
    try:
        yield
    except (DataError, IntegrityError, ProgrammingError) as error:
        raise GhcrawlError(f"Nothing was changed, as {reason}: {one_line(error.orig)}") from None
    except (psycopg2.DataError, psycopg2.IntegrityError, psycopg2.ProgrammingError) as error:
        raise GhcrawlError(f"Nothing was changed, as {reason}: {one_line(error)}") from None


def _load_table(connection: Connection, archive: Archive, data: TableData) -> None:
    """Copies one table's rows into its temporary table, after adding the user columns that the backup has."""
    staged = f"pg_temp.{data.table}"
    revision_columns = columns_of(connection, staged)
    targets = []
    for name in data.columns:
        if name in revision_columns:
            targets.append(quoted(name))
        else:
            target = quoted(_restored_name(data.table, name))
            type_name = _type_for(connection, archive, data.table, name)
            run_verbatim(connection, f"alter table {staged} add {target} {type_name}")
            targets.append(target)
    statement = f"copy {staged} ({', '.join(targets)}) from stdin"
    with closing(connection.connection.cursor()) as cursor:
        cursor.copy_expert(statement, data)


def _user_columns(connection: Connection, archive: Archive, table: str) -> list[str]:
    """Returns the columns of a table that the backup has and that its revision's migrations did not create."""
    revision_columns = columns_of(connection, f"pg_temp.{table}")
    return [name for name in archive.tables.get(table, {}) if name not in revision_columns]


def _restored_name(table: str, user_column: str) -> str:
    """Returns a user column's name, with the prefix `own_` if this release has a column of that name."""
    is_taken = table in metadata.tables and user_column in metadata.tables[table].c
    return f"own_{user_column}" if is_taken else user_column


def _type_for(connection: Connection, archive: Archive, table: str, user_column: str) -> str:
    """Returns a user column's type in this database, or else its type in the backup if that exists here, or text."""
    if table in metadata.tables:
        existing = columns_of(connection, table).get(_restored_name(table, user_column))
        if existing:
            return existing.type_name
    saved = archive.tables.get(table, {}).get(user_column)
    if saved and _is_type(connection, saved.type_name):
        return saved.type_name
    return "text"


def _is_type(connection: Connection, name: str) -> bool:
    """Tells whether the text names a type and nothing more. It comes from the file, and will be pasted into SQL."""
    if not _TYPE_NAME.fullmatch(name):
        return False
    try:
        with connection.begin_nested():
            return bool(connection.scalar(text("select to_regtype(:name)"), {"name": name}))
    except DBAPIError:
        return False


def _notes_on_columns_left_out(
    connection: Connection, archive: Archive, user_columns: dict[str, list[str]]
) -> Iterator[str]:
    """Yields a note on each of the backup's user columns that the restore cannot bring back."""
    migrated_tables = temporary_tables(connection)
    for table, names in user_columns.items():
        table_remains = table in migrated_tables
        staged_columns = columns_of(connection, f"pg_temp.{table}") if table_remains else {}
        for name in names:
            label = one_line(f"{table}.{name}")
            if table_remains and archive.tables[table][name].is_computed:
                if name not in columns_of(connection, table):
                    yield f"Your generated column {label} was left out, as a restore runs no SQL of the file."
            elif _restored_name(table, name) not in staged_columns:
                yield f"Your column {label} stays only in {archive.path}, as this release has replaced its table."


def _add_saved_columns(connection: Connection, table: str) -> list[str]:
    """Adds to the real table each user column that only the backup has. Returns a note on each."""
    existing_columns = columns_of(connection, table)
    notes = []
    for column in columns_of(connection, f"pg_temp.{table}").values():
        if column.name not in existing_columns:
            run_verbatim(connection, f"alter table {table} add {quoted(column.name)} {column.type_name}")
            label = one_line(f"{table}.{column.name}")
            notes.append(f"Added your column {label} as {column.type_name}, with its values but no default or check.")
    return notes


def _keep_unsaved_columns(connection: Connection, table: str) -> None:
    """Adds to the staged table each user column that only the real table has, so that its values survive.

    A row that both tables have keeps its value. A row that only the backup has gets the column's default.
    """
    staged_columns = columns_of(connection, f"pg_temp.{table}")
    primary_key = [column.name for column in staged_columns.values() if column.is_key]
    required_columns = [column.name for column in staged_columns.values() if column.is_required]
    # A table without a primary key, such as `star_history`, is matched by all of its `not null` columns.
    is_same_row = " and ".join(f"staged.{name} = existing.{name}" for name in primary_key or required_columns)

    for column in columns_of(connection, table).values():
        if column.name in staged_columns or column.is_computed:
            continue
        name = quoted(column.name)
        if column.sequence:
            default = f"nextval({_sequence_id(connection, column.sequence)})"
        else:
            default = column.default or "null"
        run_verbatim(connection, f"alter table pg_temp.{table} add {name} {column.type_name} default ({default})")
        copy_values = f"""
            update pg_temp.{table} staged
            set {name} = existing.{name}
            from {table} existing
            where {is_same_row}
        """
        run_verbatim(connection, copy_values)
