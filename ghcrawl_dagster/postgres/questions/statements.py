"""One statement of a user's own, which may only read."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from datetime import date
from decimal import Decimal
from typing import Any

import psycopg2
from psycopg2 import errors, extensions, extras
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.values.tabular import Field, Kind, Rows

# The statement travels as a value, and the server opens it only if it is one statement that returns rows.
_OPEN = """
set transaction read only; set local cursor_tuple_fraction = 1;
set local datestyle = 'ISO'; set local timezone = 'UTC'; set local extra_float_digits = 3;
select set_config('ghcrawl.statement', %s, true);
do $$ declare answer refcursor := 'answer';
begin open answer no scroll for execute current_setting('ghcrawl.statement'); end $$
"""
_FETCH = "fetch 2000 from answer"
# A transaction gets an id with its first write.
_HAS_WRITTEN = "select pg_catalog.txid_current_if_assigned() is not null"
_ONLY_READS = "QUERY must be one statement that only reads. `ghcrawl sql` alone opens psql."
_KINDS: dict[int, Kind] = {  # by the type's number in PostgreSQL
    16: "boolean",
    1082: "date",
    1114: "local_time",
    1184: "time",
    1700: "decimal",
    **dict.fromkeys((20, 21, 23), "integer"),
    **dict.fromkeys((700, 701), "number"),
    **dict.fromkeys((1009, 1015), "texts"),
}


def answer(database: Database, statement: str, take: Callable[[Sequence[Field], Rows], None]) -> None:
    """`take` gets the rows as they come."""

    def read(connection: Connection) -> None:
        """Lets no error of the driver out. `transact` would start again, and `take` would get the same rows twice."""
        driver: Any = connection.connection.dbapi_connection
        try:
            with closing(driver.cursor()) as cursor:
                _read_plainly(cursor)
                cursor.execute(_OPEN, [statement])
                _fetch(cursor)
                take(_fields(cursor.description), _rows(cursor))
        except psycopg2.Error as error:
            raise _failure(error, database, is_lost=bool(driver.closed)) from None
        finally:
            with suppress(DBAPIError):  # The server rolls a lost connection back by itself.
                connection.rollback()

    extensions.set_wait_callback(extras.wait_select)  # so that Ctrl-C cancels the statement
    try:
        database.transact(read)
    finally:
        extensions.set_wait_callback(None)


def _fetch(cursor: Any) -> None:
    """A read-only transaction still lets some writes through, such as `explain analyze select 1 into t`."""
    cursor.execute(_FETCH)
    with closing(cursor.connection.cursor()) as check:
        check.execute(_HAS_WRITTEN)
        (has_written,) = check.fetchone()
    if has_written:
        raise GhcrawlError(_ONLY_READS)


def _failure(error: psycopg2.Error, database: Database, is_lost: bool) -> BaseException:
    if isinstance(error, errors.ReadOnlySqlTransaction | errors.InvalidCursorDefinition):
        return GhcrawlError(_ONLY_READS)
    if isinstance(error, errors.QueryCanceled) and "user request" in str(error):
        return KeyboardInterrupt()
    if is_lost:
        return GhcrawlError(
            f"The database connection was lost ({database.address.setting}) before the answer was complete. "
            "Run the statement again."
        )
    told = f"{error.diag.message_primary or error}. {error.diag.message_hint or ''}"
    return GhcrawlError(f"The database reports: {one_line(told, database.address.password)}")


def _read_plainly(cursor: Any) -> None:
    """As `Kind` has them. A type that it lacks comes as PostgreSQL's own text."""

    def register(numbers: Sequence[int], read: Callable[[str], object]) -> None:
        reader = extensions.new_type(tuple(numbers), "plain", lambda text, _: None if text is None else read(str(text)))
        extensions.register_type(reader, cursor)

    others = {*extensions.string_types, 114, 199, 2950, 2951, 3802, 3807} - {*_KINDS, 25, 1043}
    register(list(others), str)
    for number, kind in _KINDS.items():
        if kind in _READERS:
            register([number], _READERS[kind])


def _time(text: str) -> str:
    """ISO 8601, with Z only for a time that has a zone. Infinity and years BC keep PostgreSQL's text."""
    if text.endswith(("infinity", "BC")):
        return text
    iso = text.replace(" ", "T")
    return iso.removesuffix("+00") + "Z" if iso.endswith("+00") else iso


def _float(text: str) -> float | None:
    """No format but Parquet could hold NaN or infinity."""
    number = float(text)
    if not math.isfinite(number):
        return None
    return int(text) if text.lstrip("-").isdigit() else number


def _decimal(text: str) -> Decimal | None:
    number = Decimal(text)
    return number if number.is_finite() else None


_READERS: dict[Kind, Callable[[str], object]] = {
    "date": date.fromisoformat,  # The driver's own reader would turn infinity into the year 9999.
    "time": _time,
    "local_time": _time,
    "number": _float,
    "decimal": _decimal,
}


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
            _fetch(cursor)
    except ValueError as error:
        raise GhcrawlError(f"A value cannot be read; cast it to text: {one_line(error)}.") from None
