"""Runs one SQL statement that a user gave to `ghcrawl sql`, and makes sure that it only reads."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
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
from ghcrawl_dagster.values.tabular import ColumnType, Field, Rows

# Opens the user's statement as the cursor `answer`. The statement is passed as a value and never pasted into this SQL,
# and the server opens a cursor only for a single statement that returns rows. The settings have it planned for reading
# all rows, and fix the text formats that the parsers below expect.
_OPEN_CURSOR = """
set transaction read only;
set local cursor_tuple_fraction = 1;
set local datestyle = 'ISO';
set local timezone = 'UTC';
set local extra_float_digits = 3;
select set_config('ghcrawl.statement', %s, true);
do $$
    declare answer refcursor := 'answer';
    begin
        open answer no scroll for execute current_setting('ghcrawl.statement');
    end
$$
"""
_FETCH = "fetch 2000 from answer"
# PostgreSQL gives a transaction an id only when it first writes.
_HAS_WRITTEN = "select pg_catalog.txid_current_if_assigned() is not null"
_MUST_ONLY_READ = "QUERY must be one statement that only reads. `ghcrawl sql` alone opens psql."

# PostgreSQL identifies each type by a number, its OID.
_KIND_BY_TYPE_OID: dict[int, ColumnType] = {
    16: "boolean",
    20: "integer",  # bigint
    21: "integer",  # smallint
    23: "integer",
    700: "number",  # real
    701: "number",  # double precision
    1009: "texts",  # text[]
    1015: "texts",  # varchar[]
    1082: "date",
    1114: "local_time",  # timestamp
    1184: "time",  # timestamptz
    1700: "decimal",  # numeric
}
_TEXT_OIDS = {25, 1043}  # These are text and varchar.
_JSON_AND_UUID_OIDS = {114, 199, 2950, 2951, 3802, 3807}  # These are json, uuid and jsonb, and arrays of them.


def answer(database: Database, statement: str, take: Callable[[Sequence[Field], Rows], None]) -> None:
    """Runs the statement, and calls `take` with its columns and an iterator that fetches its rows."""

    def read(connection: Connection) -> None:
        """No error of the driver may escape, since `transact` would retry and `take` would get the same rows twice."""
        driver: Any = connection.connection.dbapi_connection
        try:
            with closing(driver.cursor()) as cursor:
                _register_parsers(cursor)
                cursor.execute(_OPEN_CURSOR, [statement])
                _fetch_next_rows(cursor)
                take(_fields(cursor.description), _rows(cursor))
        except psycopg2.Error as error:
            raise _translate_error(error, database, is_lost=bool(driver.closed)) from None
        finally:
            with suppress(DBAPIError):  # The server rolls a lost connection back by itself.
                connection.rollback()

    extensions.set_wait_callback(extras.wait_select)  # This lets Ctrl-C cancel the statement.
    try:
        database.transact(read)
    finally:
        extensions.set_wait_callback(None)


def _fetch_next_rows(cursor: Any) -> None:
    """Fetches the next rows into the cursor, and raises if the statement has written anything.

    A read-only transaction still lets some writes through, such as `explain analyze select 1 into t`.
    """
    cursor.execute(_FETCH)
    with closing(cursor.connection.cursor()) as check:
        check.execute(_HAS_WRITTEN)
        (has_written,) = check.fetchone()
    if has_written:
        raise GhcrawlError(_MUST_ONLY_READ)


def _translate_error(error: psycopg2.Error, database: Database, is_lost: bool) -> BaseException:
    if isinstance(error, errors.ReadOnlySqlTransaction | errors.InvalidCursorDefinition):
        return GhcrawlError(_MUST_ONLY_READ)
    if isinstance(error, errors.QueryCanceled) and "user request" in str(error):
        return KeyboardInterrupt()
    if is_lost:
        return GhcrawlError(
            f"The database connection was lost ({database.address.setting}) before the answer was complete. "
            "Run the statement again."
        )
    message = error.diag.message_primary or error
    hint = error.diag.message_hint or ""
    report = one_line(f"{message}. {hint}", database.address.password)
    return GhcrawlError(f"The database reports: {report}")


def _register_parsers(cursor: Any) -> None:
    """Makes the cursor return each value in the form of its `ColumnType`. Any other stays PostgreSQL's text."""
    parsed_by_driver = set(extensions.string_types) | _JSON_AND_UUID_OIDS
    left_as_text = parsed_by_driver - set(_KIND_BY_TYPE_OID) - _TEXT_OIDS
    _register_parser(cursor, left_as_text, str)
    for oid, kind in _KIND_BY_TYPE_OID.items():
        if kind in _PARSER_BY_KIND:
            _register_parser(cursor, [oid], _PARSER_BY_KIND[kind])


def _register_parser(cursor: Any, oids: Collection[int], parse: Callable[[str], object]) -> None:
    def parse_unless_null(text: str | bytes | None, _cursor: object) -> object:
        return None if text is None else parse(str(text))

    extensions.register_type(extensions.new_type(tuple(oids), "plain", parse_unless_null), cursor)


def _parse_time(text: str) -> str:
    """Returns ISO 8601, with Z only for a time that has a zone. Infinity and years BC keep PostgreSQL's text."""
    if text.endswith(("infinity", "BC")):
        return text
    iso = text.replace(" ", "T")
    if iso.endswith("+00"):
        return iso.removesuffix("+00") + "Z"
    return iso


def _parse_float(text: str) -> float | None:
    """NaN and infinity become null, since only Parquet could hold them. A whole number stays an integer."""
    number = float(text)
    if not math.isfinite(number):
        return None
    is_whole = text.lstrip("-").isdigit()
    return int(text) if is_whole else number


def _parse_decimal(text: str) -> Decimal | None:
    number = Decimal(text)
    return number if number.is_finite() else None


_PARSER_BY_KIND: dict[ColumnType, Callable[[str], object]] = {
    "date": date.fromisoformat,  # The driver's own parser would turn infinity into the year 9999.
    "time": _parse_time,
    "local_time": _parse_time,
    "number": _parse_float,
    "decimal": _parse_decimal,
}


def _fields(description: Sequence[Any]) -> list[Field]:
    """Returns the result's columns. A repeated name, as after a join, gets a number: `id`, `id_2`, `id_3`."""
    fields = []
    uses_by_name = Counter[str]()
    for column in description:
        name = column.name
        uses_by_name[name] += 1
        while uses_by_name[name] > 1:  # The numbered name may be taken too.
            name = f"{name}_{uses_by_name[name]}"
            uses_by_name[name] += 1
        fields.append(Field(name, _KIND_BY_TYPE_OID.get(column.type_code, "text")))
    return fields


def _rows(cursor: Any) -> Iterator[Sequence[object]]:
    try:
        while batch := cursor.fetchall():
            yield from batch
            _fetch_next_rows(cursor)
    except ValueError as error:
        raise GhcrawlError(f"A value cannot be read; cast it to text: {one_line(error)}.") from None
