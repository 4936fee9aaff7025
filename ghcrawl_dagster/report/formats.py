"""Export formats, chosen by a file's suffix. Equal rows give equal bytes in each."""

import csv
import gzip
import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from functools import partial
from itertools import islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any, BinaryIO, TextIO, cast

from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.settings import OUTPUT_SETTING
from ghcrawl_dagster.values.tabular import LARGEST_EXACT_FLOAT, Field, Rows, digits

# A writer returns the number of cells that it escaped as formulas. Only a CSV has any.
Writer = Callable[[Sequence[Field], Rows, BinaryIO], int]
_BATCH_ROWS, _ROW_GROUP_BYTES = 2_000, 16 * 2**20
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
# An owner, a repository's name, owner/name or a node id. None of these can call a function or open a link.
_GITHUB_NAME = re.compile(r"[\w.-]+(/[\w.-]+)?", re.ASCII)
_to_json = json.JSONEncoder(ensure_ascii=False, default=str).encode


def write_csv(fields: Sequence[Field], rows: Rows, file: BinaryIO, exact: bool = False) -> int:
    """Unless `exact` is set, puts an apostrophe before text that a spreadsheet would run as a formula."""
    escaped_cells = 0

    def escaped(cell: object) -> object:
        nonlocal escaped_cells
        if exact or not _looks_like_a_formula(cell):
            return cell
        escaped_cells += 1
        return f"'{cell}"

    header = [escaped(field.name) for field in fields]
    lines = _converted(
        fields, rows, text=escaped, texts=_to_json, decimal=digits, boolean=lambda cell: "true" if cell else "false"
    )
    with _as_text(file) as text:
        # Before Python 3.13, a lone CR is quoted only if it is part of the line's ending.
        writer = csv.writer(SimpleNamespace(write=lambda line: text.write(f"{line[:-2]}\n")), lineterminator="\r\n")
        writer.writerow(header)
        writer.writerows(lines)
    return escaped_cells


def _looks_like_a_formula(cell: object) -> bool:
    return isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) and not _GITHUB_NAME.fullmatch(cell)


def _write_gzipped_csv(fields: Sequence[Field], rows: Rows, file: BinaryIO, exact: bool) -> int:
    with gzip.GzipFile(filename="", mode="wb", fileobj=file, mtime=0, compresslevel=6) as packed:
        return write_csv(fields, rows, cast(BinaryIO, packed), exact)


def _write_json_lines(fields: Sequence[Field], rows: Rows, file: BinaryIO) -> int:
    header = [field.name for field in fields]
    has_decimals = any(field.kind == "decimal" for field in fields)
    encode = _to_json_with_decimals if has_decimals else _to_json
    with _as_text(file) as text:
        text.writelines(encode(dict(zip(header, row, strict=True))) + "\n" for row in rows)
    return 0


def _to_json_with_decimals(record: dict[str, object]) -> str:
    """JSON's numbers can have any length, but Python's encoder writes only those of a float."""
    members = []
    for name, cell in record.items():
        value = digits(cell) if isinstance(cell, Decimal) else _to_json(cell)
        members.append(f"{_to_json(name)}: {value}")
    return "{" + ", ".join(members) + "}"


def _write_parquet(fields: Sequence[Field], rows: Rows, file: BinaryIO) -> int:
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    sent = {"texts": pa.list_(pa.string()), "integer": pa.int64(), "number": pa.float64(), "boolean": pa.bool_()}
    sent |= {"decimal": pa.float64(), "date": pa.date32()}
    stored = {**sent, "time": pa.timestamp("us", "UTC"), "local_time": pa.timestamp("us")}
    as_sent, schema = (pa.schema((n, types.get(kind, pa.string())) for n, kind in fields) for types in (sent, stored))
    rest = iter(_converted(fields, rows, decimal=_as_parquet_float))
    group = []
    try:
        with ParquetWriter(file, schema, compression="zstd") as writer:
            while batch := list(islice(rest, _BATCH_ROWS)):
                group.append(pa.record_batch(list(zip(*batch, strict=True)), schema=as_sent).cast(schema))
                if sum(each.nbytes for each in group) >= _ROW_GROUP_BYTES:
                    writer.write_table(pa.Table.from_batches(group))
                    group = []
            if group:
                writer.write_table(pa.Table.from_batches(group))
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise GhcrawlError(
            f"{OUTPUT_SETTING}: Parquet cannot hold a value; cast it to text: {one_line(error)}"
        ) from None
    return 0


def _as_parquet_float(number: Decimal) -> float:
    if number.copy_abs() > LARGEST_EXACT_FLOAT:
        raise GhcrawlError(
            f"{OUTPUT_SETTING}: Parquet gets decimals as floats, which would round {one_line(digits(number))}; "
            "cast it to bigint, float or text."
        )
    return float(number)


def _write_xlsx(fields: Sequence[Field], rows: Rows, file: BinaryIO) -> int:
    from ghcrawl_dagster.report.xlsx import write_sheet

    write_sheet([field.name for field in fields], _converted(fields, rows, texts=_to_json, date=str), file)
    return 0


def _converted(fields: Sequence[Field], rows: Rows, **by_kind: Callable[[Any], object]) -> Rows:
    converters = [(place, by_kind[field.kind]) for place, field in enumerate(fields) if field.kind in by_kind]
    for row in rows:
        cells = list(row)
        for place, convert in converters:
            if cells[place] is not None:
                cells[place] = convert(cells[place])
        yield cells


def writer_for(path: Path, rows: int = 0, exact: bool = False) -> Writer:
    """`exact` matters only to a CSV: the other formats tell text from a formula by themselves."""
    if str(path).encode(errors="replace").decode() != str(path):  # the manifest and the database must hold it
        raise GhcrawlError(f"{OUTPUT_SETTING}: the name '{one_line(path)}' is not UTF-8.")
    writers: dict[str, Writer] = {
        ".csv": partial(write_csv, exact=exact),
        ".csv.gz": partial(_write_gzipped_csv, exact=exact),
        ".jsonl": _write_json_lines,
        ".parquet": _write_parquet,
        ".xlsx": _write_xlsx,
    }
    writer = next((writer for suffix, writer in writers.items() if path.name.lower().endswith(suffix)), None)
    if not writer:
        raise GhcrawlError(f"{OUTPUT_SETTING}: '{path}' must be a file that ends in one of {', '.join(writers)}.")
    if writer is _write_xlsx:
        from ghcrawl_dagster.report.xlsx import SHEET_ROWS

        if rows > SHEET_ROWS:
            raise GhcrawlError(f"{OUTPUT_SETTING}: a sheet holds {SHEET_ROWS:,} rows, not {rows:,}. Use .csv.gz.")
    return writer


@contextmanager
def _as_text(file: BinaryIO) -> Iterator[TextIO]:
    text = io.TextIOWrapper(file, encoding="utf-8", newline="")
    try:
        yield text
    finally:
        text.detach()  # flushes, and leaves the file to its owner
