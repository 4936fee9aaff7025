"""One statement of a user's own, which may only read."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import Any

import psycopg2
from psycopg2 import errors, extensions, extras
from sqlalchemy import Connection

from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.values.tabular import Field, Kind, Rows

# The statement travels as a value, and the server opens it only if it is one statement that returns rows.
_OPEN = """
set transaction read only; set local cursor_tuple_fraction = 1; set local datestyle = 'ISO';
select set_config('ghcrawl.statement', %s, true);
do $$ declare answer refcursor := 'answer';
begin open answer no scroll for execute current_setting('ghcrawl.statement'); end $$
"""
_FETCH = "fetch 2000 from answer"
_NUMBERS, _TIMES = (700, 701, 1700), (1114, 1184)
_KINDS: dict[int, Kind] = {  # by the type's number in PostgreSQL
    16: "boolean",
    1082: "date",
    **dict.fromkeys((20, 21, 23), "integer"),
    **dict.fromkeys((1009, 1015), "texts"),
    **dict.fromkeys(_NUMBERS, "number"),
    **dict.fromkeys(_TIMES, "time"),
}


def answer(database: Database, statement: str, take: Callable[[Sequence[Field], Rows], None]) -> None:
    """`take` gets the rows as they come."""

    def read(connection: Connection) -> None:
        cursor: Any = connection.connection.cursor()
        with closing(cursor):
            _read_plainly(cursor)
            cursor.execute(_OPEN, [statement])
            cursor.execute(_FETCH)
            take(_fields(cursor.description), _rows(cursor))

    extensions.set_wait_callback(extras.wait_select)  # so that Ctrl-C cancels the statement
    try:
        database.transact(read)
    except (errors.ReadOnlySqlTransaction, errors.InvalidCursorDefinition):
        raise GhcrawlError("QUERY must be one statement that only reads. `ghcrawl sql` alone opens psql.") from None
    except psycopg2.Error as error:
        if isinstance(error, errors.QueryCanceled) and "user request" in str(error):
            raise KeyboardInterrupt from None
        told = f"{error.diag.message_primary or error}. {error.diag.message_hint or ''}"
        raise GhcrawlError(f"The database reports: {one_line(told, database.address.password)}") from None
    finally:
        extensions.set_wait_callback(None)


def _read_plainly(cursor: Any) -> None:
    """As `Kind` has them. A type that it lacks comes as PostgreSQL's own text."""

    def register(numbers: Sequence[int], read: Callable[[str], object]) -> None:
        reader = extensions.new_type(tuple(numbers), "plain", lambda text, _: None if text is None else read(str(text)))
        extensions.register_type(reader, cursor)

    others = {*extensions.string_types, 114, 199, 2950, 2951, 3802, 3807} - {*_KINDS, 25, 1043}
    register(list(others), str)
    register(_TIMES, lambda text: f"{text.removesuffix('+00').replace(' ', 'T')}Z" if text[0].isdigit() else text)
    register(_NUMBERS, _number)


def _number(text: str) -> float | None:
    """No format but Parquet could hold NaN or infinity."""
    number = float(text)
    return None if not math.isfinite(number) else int(text) if text.lstrip("-").isdigit() else number


def _fields(description: Sequence[Any]) -> list[Field]:
    """A name that comes again, as after a join, gets a number."""
    fields, seen = [], Counter[str]()
    for column in description:
        seen[name := column.name] += 1
        while seen[name] > 1:
            seen[name := f"{name}_{seen[name]}"] += 1
        fields.append(Field(name, _KINDS.get(column.type_code, "text")))
    return fields


def _rows(cursor: Any) -> Iterator[Sequence[object]]:
    try:
        while batch := cursor.fetchall():
            yield from batch
            cursor.execute(_FETCH)
    except ValueError as error:
        raise GhcrawlError(f"A value cannot be read; cast it to text: {one_line(error)}.") from None
