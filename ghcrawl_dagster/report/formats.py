"""Export formats, chosen by a file's suffix. Equal rows give equal bytes in each."""

import csv
import gzip
import io
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any, BinaryIO, TextIO, cast

from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.settings import OUTPUT_SETTING
from ghcrawl_dagster.values.tabular import Field, Rows

Writer = Callable[[Sequence[Field], Rows, BinaryIO], None]
_BATCH_ROWS, _ROW_GROUP_BYTES = 2_000, 16 * 2**20
_to_json = json.JSONEncoder(ensure_ascii=False, default=str).encode


def write_csv(fields: Sequence[Field], rows: Rows, file: BinaryIO) -> None:
    with _as_text(file) as text:
        # Before Python 3.13, a lone CR is quoted only if it is part of the line's ending.
        writer = csv.writer(SimpleNamespace(write=lambda line: text.write(f"{line[:-2]}\n")), lineterminator="\r\n")
        writer.writerow(field.name for field in fields)
        writer.writerows(_converted(fields, rows, boolean=lambda cell: "true" if cell else "false", texts=_to_json))


def _write_gzipped_csv(fields: Sequence[Field], rows: Rows, file: BinaryIO) -> None:
    with gzip.GzipFile(filename="", mode="wb", fileobj=file, mtime=0, compresslevel=6) as packed:
        write_csv(fields, rows, cast(BinaryIO, packed))


def _write_json_lines(fields: Sequence[Field], rows: Rows, file: BinaryIO) -> None:
    header = [field.name for field in fields]
    with _as_text(file) as text:
        text.writelines(_to_json(dict(zip(header, row, strict=True))) + "\n" for row in rows)


def _write_parquet(fields: Sequence[Field], rows: Rows, file: BinaryIO) -> None:
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    sent = {"texts": pa.list_(pa.string()), "integer": pa.int64(), "number": pa.float64(), "boolean": pa.bool_()}
    sent["date"] = pa.date32()
    stored = {**sent, "time": pa.timestamp("us", "UTC")}
    as_sent, schema = (pa.schema((n, types.get(kind, pa.string())) for n, kind in fields) for types in (sent, stored))
    rest, group = iter(rows), []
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


def _write_xlsx(fields: Sequence[Field], rows: Rows, file: BinaryIO) -> None:
    from ghcrawl_dagster.report.xlsx import write_sheet

    write_sheet([field.name for field in fields], _converted(fields, rows, texts=_to_json, date=str), file)


def _converted(fields: Sequence[Field], rows: Rows, **by_kind: Callable[[Any], object]) -> Rows:
    converters = [(place, by_kind[field.kind]) for place, field in enumerate(fields) if field.kind in by_kind]
    for row in rows:
        cells = list(row)
        for place, convert in converters:
            if cells[place] is not None:
                cells[place] = convert(cells[place])
        yield cells


_WRITERS: dict[str, Writer] = {
    ".csv": write_csv,
    ".csv.gz": _write_gzipped_csv,
    ".jsonl": _write_json_lines,
    ".parquet": _write_parquet,
    ".xlsx": _write_xlsx,
}


def writer_for(path: Path, rows: int = 0) -> Writer:
    if str(path).encode(errors="replace").decode() != str(path):  # the manifest and the database must hold it
        raise GhcrawlError(f"{OUTPUT_SETTING}: the name '{one_line(path)}' is not UTF-8.")
    writer = next((writer for suffix, writer in _WRITERS.items() if path.name.lower().endswith(suffix)), None)
    if not writer:
        raise GhcrawlError(f"{OUTPUT_SETTING}: '{path}' must be a file that ends in one of {', '.join(_WRITERS)}.")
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
