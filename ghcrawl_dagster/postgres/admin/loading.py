"""Replaces the rows of ghcrawl's tables with a backup's, and keeps the tables themselves.

The backup is loaded into temporary tables of its own revision, and migrated there. So grants, policies, triggers,
indexes and views on the real tables are never dropped.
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
    run,
    temporary_tables,
)
from ghcrawl_dagster.postgres.schema import upgrade
from ghcrawl_dagster.postgres.tables import metadata

_TYPE_NAME = re.compile(r'[\w ."(),\[\]]+')
# Each row is a statement that lifts something which is in the way of a load, and the one that puts it back.
_IN_THE_WAY = """
with loaded as (select cast(unnest(cast(:tables as text[])) as regclass) as oid)
select format('alter table %s drop constraint %I', conrelid::regclass, conname),
    format('alter table %s add constraint %I %s', conrelid::regclass, conname, pg_get_constraintdef(oid))
from pg_constraint
where contype = 'f' and conparentid = 0 and (conrelid in (table loaded) or confrelid in (table loaded))
union all
select format('alter table %s disable trigger %I', tgrelid::regclass, tgname),
    format('alter table %s enable %s trigger %I', tgrelid::regclass,
        case tgenabled when 'A' then 'always' when 'R' then 'replica' end, tgname)
from pg_trigger where not tgisinternal and tgenabled <> 'D' and tgrelid in (table loaded)
union all
select format('alter table %s no force row level security', oid::regclass),
    format('alter table %s force row level security', oid::regclass)
from pg_class where relforcerowsecurity and oid in (table loaded)
"""


def stage(connection: Connection, archive: Archive) -> list[str]:
    """Loads and migrates the backup in temporary tables. Returns notes on the user's own columns."""
    with in_temporary_schema(connection):
        upgrade(connection, archive.revision)
    # The backup's revision may have tables that today's code no longer declares, and migrations need their rows.
    tables = temporary_tables(connection)
    own_columns = {table: _own_columns(connection, archive, table) for table in tables}
    missing = set(tables) - {LOCAL_TABLE}
    with (
        _named_refusals(f"{archive.path} is damaged, or does not fit a column of your own"),
        _ready_for_loading(connection, [f"pg_temp.{table}" for table in tables]),
        closing(archive.data(tables)) as saved_tables,
    ):
        for data in saved_tables:
            if data.table in missing:
                missing.remove(data.table)
                _load(connection, archive, data)
        if missing:
            raise GhcrawlError(f"Nothing was changed, as {archive.path} lacks the table {min(missing)}.")
    with in_temporary_schema(connection):
        upgrade(connection)
    return list(_notes_on_columns_left_out(connection, archive, own_columns))


def replace_rows(connection: Connection) -> list[str]:
    """Moves the staged rows into the real tables. Returns notes on the user's own columns."""
    tables = temporary_tables(connection)
    notes: list[str] = []
    with _named_refusals("the backup's rows break a rule of this database"), _ready_for_loading(connection, tables):
        for table in tables:
            notes += _add_saved_columns(connection, table)
            _keep_unsaved_columns(connection, table)
        run(connection, f"truncate {', '.join(tables)} restart identity")
        for table in tables:
            real = columns_of(connection, table)
            names = ", ".join(quoted(column.name) for column in real.values() if not column.is_computed)
            run(
                connection, f"insert into {table} ({names}) overriding system value select {names} from pg_temp.{table}"
            )
    run(connection, "discard temp")
    run(connection, f"analyze {', '.join(tables)}")
    return notes


@contextmanager
def _ready_for_loading(connection: Connection, tables: list[str]) -> Iterator[None]:
    """Tables are filled in any order, and no trigger or policy may change or hide a row that is only coming back."""
    obstacles = connection.execute(text(_IN_THE_WAY), {"tables": tables}).all()
    for lift, _ in obstacles:
        run(connection, lift)
    yield
    for _, put_back in obstacles:
        run(connection, put_back)
    for table in tables:
        _continue_numbering(connection, table)


def _continue_numbering(connection: Connection, table: str) -> None:
    """Makes each serial column go on after the highest number that was loaded."""
    for column in columns_of(connection, table).values():
        if column.sequence:
            sequence = _sequence_id(connection, column.sequence)
            run(connection, f"select setval({sequence}, max({quoted(column.name)})) from {table}")


def _sequence_id(connection: Connection, name: str) -> int:
    return int(connection.execute(text("select cast(:name as regclass)::oid"), {"name": name}).scalar_one())


@contextmanager
def _named_refusals(reason: str) -> Iterator[None]:
    try:
        yield
    except (DataError, IntegrityError, ProgrammingError) as error:
        raise GhcrawlError(f"Nothing was changed, as {reason}: {one_line(error.orig)}") from None
    except (psycopg2.DataError, psycopg2.IntegrityError, psycopg2.ProgrammingError) as error:
        raise GhcrawlError(f"Nothing was changed, as {reason}: {one_line(error)}") from None


def _load(connection: Connection, archive: Archive, data: TableData) -> None:
    staged = f"pg_temp.{data.table}"
    known = columns_of(connection, staged)
    targets = []
    for name in data.columns:
        if name in known:
            targets.append(quoted(name))
        else:
            target = quoted(_free_name(data.table, name))
            run(connection, f"alter table {staged} add {target} {_type_for(connection, archive, data.table, name)}")
            targets.append(target)
    statement = f"copy {staged} ({', '.join(targets)}) from stdin"
    with closing(connection.connection.cursor()) as cursor:
        cursor.copy_expert(statement, data)


def _own_columns(connection: Connection, archive: Archive, table: str) -> list[str]:
    """Those that the backup has and its revision did not make."""
    made = columns_of(connection, f"pg_temp.{table}")
    return [name for name in archive.tables.get(table, {}) if name not in made]


def _free_name(table: str, own_column: str) -> str:
    """A later release may have taken the name."""
    is_taken = table in metadata.tables and own_column in metadata.tables[table].c
    return f"own_{own_column}" if is_taken else own_column


def _type_for(connection: Connection, archive: Archive, table: str, own_column: str) -> str:
    """The type that the column has in this database; or else the backup's, if that exists here; or else text."""
    if table in metadata.tables and (real := columns_of(connection, table).get(_free_name(table, own_column))):
        return real.type_name
    saved = archive.tables.get(table, {}).get(own_column)
    if saved and _is_type(connection, saved.type_name):
        return saved.type_name
    return "text"


def _is_type(connection: Connection, name: str) -> bool:
    """The name comes from the file, so it must be a type's and nothing more before it goes into a statement."""
    if not _TYPE_NAME.fullmatch(name):
        return False
    try:
        with connection.begin_nested():
            return bool(connection.scalar(text("select to_regtype(:name)"), {"name": name}))
    except DBAPIError:
        return False


def _notes_on_columns_left_out(
    connection: Connection, archive: Archive, own_columns: dict[str, list[str]]
) -> Iterator[str]:
    tables = temporary_tables(connection)
    for table, names in own_columns.items():
        for name in names:
            label = one_line(f"{table}.{name}")
            if table in tables and archive.tables[table][name].is_computed:
                if name not in columns_of(connection, table):
                    yield f"Your generated column {label} was left out, as a restore runs no SQL of the file."
            elif table not in tables or _free_name(table, name) not in columns_of(connection, f"pg_temp.{table}"):
                yield f"Your column {label} stays only in {archive.path}, as this release has replaced its table."


def _add_saved_columns(connection: Connection, table: str) -> list[str]:
    """Gives the real table each column of the user's that only the backup has."""
    real = columns_of(connection, table)
    notes = []
    for column in columns_of(connection, f"pg_temp.{table}").values():
        if column.name not in real:
            run(connection, f"alter table {table} add {quoted(column.name)} {column.type_name}")
            label = one_line(f"{table}.{column.name}")
            notes.append(f"Added your column {label} as {column.type_name}, with its values but no default or check.")
    return notes


def _keep_unsaved_columns(connection: Connection, table: str) -> None:
    """A column of the user's that the backup lacks keeps its value in each row that stays. Others get its default."""
    staged = columns_of(connection, f"pg_temp.{table}")
    key = [column.name for column in staged.values() if column.is_key]
    identity = key or [column.name for column in staged.values() if column.is_required]
    same_row = " and ".join(f"staged.{name} = kept.{name}" for name in identity)
    for column in columns_of(connection, table).values():
        if column.name in staged or column.is_computed:
            continue
        name = quoted(column.name)
        default = f"nextval({_sequence_id(connection, column.sequence)})" if column.sequence else column.default
        run(connection, f"alter table pg_temp.{table} add {name} {column.type_name} default ({default or 'null'})")
        run(connection, f"update pg_temp.{table} staged set {name} = kept.{name} from {table} kept where {same_row}")
