"""Writes rows in the format that a file's suffix names. In every format, the same rows give the same bytes."""

import csv
import gzip
import io
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from decimal import Decimal
from functools import partial
from itertools import islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any, BinaryIO, TextIO, cast

from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.settings.environment import OUTPUT_SETTING
from ghcrawl_dagster.values.tabular import LARGEST_EXACT_FLOAT, ColumnType, Field, Rows, digits

# A writer returns the number of cells that it escaped because they looked like formulas. Only CSV escapes any.
Writer = Callable[[Sequence[Field], Rows, BinaryIO], int]

_PARQUET_BATCH_ROWS = 2_000
_PARQUET_ROW_GROUP_BYTES = 16 * 2**20
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
# This matches an owner, a repository's name, owner/name or a node id. In a spreadsheet, none of these can call a
# function or open a link, so they are never escaped.
_GITHUB_NAME = re.compile(r"[\w.-]+(/[\w.-]+)?", re.ASCII)
_to_json = json.JSONEncoder(ensure_ascii=False, default=str).encode


def writer_for(path: Path, rows: int = 0, exact: bool = False) -> Writer:
    """The writer for the format of `path`. Raises an error if there is none, or if it cannot hold this many rows.

    `exact` matters only for CSV, because the other formats store whether a cell is text.
    """
    _require_utf8_name(path)
    writers: dict[str, Writer] = {
        ".csv": partial(write_csv, exact=exact),
        ".csv.gz": partial(_write_gzipped_csv, exact=exact),
        ".jsonl": _write_json_lines,
        ".parquet": _write_parquet,
        ".xlsx": _write_xlsx,
    }
    name = path.name.lower()
    if name.endswith(".xlsx"):
        _require_fits_in_sheet(rows)
    for suffix, writer in writers.items():
        if name.endswith(suffix):
            return writer
    raise GhcrawlError(f"{OUTPUT_SETTING}: '{path}' must be a file that ends in one of {', '.join(writers)}.")


def _require_utf8_name(path: Path) -> None:
    """Refuse a path that is not valid UTF-8, because the manifest and the database could not store it."""
    try:
        str(path).encode("utf-8")
    except UnicodeEncodeError:
        raise GhcrawlError(f"{OUTPUT_SETTING}: the name '{one_line(path)}' is not UTF-8.") from None


def _require_fits_in_sheet(row_count: int) -> None:
    from ghcrawl_dagster.report.exports.xlsx import SHEET_ROWS

    if row_count > SHEET_ROWS:
        raise GhcrawlError(f"{OUTPUT_SETTING}: a sheet holds {SHEET_ROWS:,} rows, not {row_count:,}. Use .csv.gz.")


def write_csv(fields: Sequence[Field], rows: Rows, file: BinaryIO, exact: bool = False) -> int:
    """Write CSV. Unless `exact` is set, text that a spreadsheet would run as a formula gets an apostrophe before it."""
    escaped_cells = 0

    def escape_formula(cell: object) -> object:
        nonlocal escaped_cells
        if exact or not _looks_like_a_formula(cell):
            return cell
        escaped_cells += 1
        return f"'{cell}"

    header = [escape_formula(field.name) for field in fields]
    csv_rows = _convert_cells(
        fields, rows, {"text": escape_formula, "texts": _to_json, "decimal": digits, "boolean": _true_or_false}
    )
    with _as_text(file) as text_file:
        # Before Python 3.13, the csv module quotes a cell with a lone CR only if CR is part of the line terminator.
        # So it is told to end lines with CRLF, and each CRLF is changed to LF on its way to the file.
        def write_with_lf(line: str) -> None:
            text_file.write(line.removesuffix("\r\n") + "\n")

        writer = csv.writer(SimpleNamespace(write=write_with_lf), lineterminator="\r\n")
        writer.writerow(header)
        writer.writerows(csv_rows)
    return escaped_cells


def _looks_like_a_formula(cell: object) -> bool:
    return isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) and not _GITHUB_NAME.fullmatch(cell)


def _true_or_false(cell: bool) -> str:
    return "true" if cell else "false"


def _write_gzipped_csv(fields: Sequence[Field], rows: Rows, file: BinaryIO, exact: bool) -> int:
    # The gzip header gets no file name and no time, so that the same rows give the same bytes.
    with gzip.GzipFile(filename="", mode="wb", fileobj=file, mtime=0, compresslevel=6) as gzip_file:
        return write_csv(fields, rows, cast(BinaryIO, gzip_file), exact)


def _write_json_lines(fields: Sequence[Field], rows: Rows, file: BinaryIO) -> int:
    names = [field.name for field in fields]
    has_decimals = any(field.kind == "decimal" for field in fields)
    encode = _to_json_with_decimals if has_decimals else _to_json
    with _as_text(file) as text_file:
        for row in rows:
            record = dict(zip(names, row, strict=True))
            text_file.write(encode(record) + "\n")
    return 0


def _to_json_with_decimals(record: dict[str, object]) -> str:
    """Encode a record with each Decimal as a number with all its digits. JSON allows that, but `json` cannot do it."""
    members = []
    for name, cell in record.items():
        value = digits(cell) if isinstance(cell, Decimal) else _to_json(cell)
        members.append(f"{_to_json(name)}: {value}")
    return "{" + ", ".join(members) + "}"


def _write_parquet(fields: Sequence[Field], rows: Rows, file: BinaryIO) -> int:
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    # Times arrive as ISO 8601 text. So each batch is first built with text in those columns, and then cast.
    input_schema = _arrow_schema(fields, times_as_text=True)
    file_schema = _arrow_schema(fields, times_as_text=False)
    remaining_rows = iter(_convert_cells(fields, rows, {"decimal": _as_parquet_float}))
    row_group = []
    try:
        with ParquetWriter(file, file_schema, compression="zstd") as writer:
            while batch_rows := list(islice(remaining_rows, _PARQUET_BATCH_ROWS)):
                columns = list(zip(*batch_rows, strict=True))
                row_group.append(pa.record_batch(columns, schema=input_schema).cast(file_schema))
                if sum(batch.nbytes for batch in row_group) >= _PARQUET_ROW_GROUP_BYTES:
                    writer.write_table(pa.Table.from_batches(row_group))
                    row_group = []
            if row_group:
                writer.write_table(pa.Table.from_batches(row_group))
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise GhcrawlError(
            f"{OUTPUT_SETTING}: Parquet cannot hold a value; cast it to text: {one_line(error)}"
        ) from None
    return 0


def _arrow_schema(fields: Sequence[Field], times_as_text: bool) -> Any:
    import pyarrow as pa

    arrow_types = {
        "text": pa.string(),
        "texts": pa.list_(pa.string()),
        "integer": pa.int64(),
        "number": pa.float64(),
        "decimal": pa.float64(),
        "boolean": pa.bool_(),
        "date": pa.date32(),
        "time": pa.string() if times_as_text else pa.timestamp("us", "UTC"),
        "local_time": pa.string() if times_as_text else pa.timestamp("us"),
    }
    return pa.schema([(field.name, arrow_types[field.kind]) for field in fields])


def _as_parquet_float(number: Decimal) -> float:
    if number.copy_abs() > LARGEST_EXACT_FLOAT:
        raise GhcrawlError(
            f"{OUTPUT_SETTING}: Parquet gets decimals as floats, which would round {one_line(digits(number))}; "
            "cast it to bigint, float or text."
        )
    return float(number)


def _write_xlsx(fields: Sequence[Field], rows: Rows, file: BinaryIO) -> int:
    from ghcrawl_dagster.report.exports.xlsx import write_sheet

    header = [field.name for field in fields]
    sheet_rows = _convert_cells(fields, rows, {"texts": _to_json, "date": str})
    write_sheet(header, sheet_rows, file)
    return 0


def _convert_cells(
    fields: Sequence[Field], rows: Rows, converters: Mapping[ColumnType, Callable[[Any], object]]
) -> Rows:
    """Yield the rows with each cell passed through the converter for its column's kind. Nulls stay as they are."""
    column_converters = []
    for column, field in enumerate(fields):
        if field.kind in converters:
            column_converters.append((column, converters[field.kind]))

    for row in rows:
        cells = list(row)
        for column, convert in column_converters:
            if cells[column] is not None:
                cells[column] = convert(cells[column])
        yield cells


@contextmanager
def _as_text(file: BinaryIO) -> Iterator[TextIO]:
    """Wrap a binary file so that UTF-8 text can be written to it. The file is left open afterwards."""
    text_file = io.TextIOWrapper(file, encoding="utf-8", newline="")
    try:
        yield text_file
    finally:
        text_file.detach()  # This flushes the text without closing the file.
