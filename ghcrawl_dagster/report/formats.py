"""Export formats, chosen by a file's suffix. Equal rows give equal bytes in each."""

import csv
import gzip
import io
import json
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO, TextIO, cast

from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.settings import OUTPUT_SETTING

Rows = Iterable[Sequence[object]]
Writer = Callable[[Sequence[str], Rows, BinaryIO], None]
SHEET_ROWS = 2**20 - 1  # after the header


def write_csv(header: Sequence[str], rows: Rows, file: BinaryIO) -> None:
    with _as_text(file) as text:
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(header)
        writer.writerows(
            ["true" if cell is True else "false" if cell is False else cell for cell in row] for row in rows
        )


def _write_gzipped_csv(header: Sequence[str], rows: Rows, file: BinaryIO) -> None:
    with gzip.GzipFile(filename="", mode="wb", fileobj=file, mtime=0, compresslevel=6) as packed:
        write_csv(header, rows, cast(BinaryIO, packed))


def _write_json_lines(header: Sequence[str], rows: Rows, file: BinaryIO) -> None:
    with _as_text(file) as text:
        text.writelines(json.dumps(dict(zip(header, row, strict=True)), ensure_ascii=False) + "\n" for row in rows)


def _write_xlsx(header: Sequence[str], rows: Rows, file: BinaryIO) -> None:
    from xlsxwriter.exceptions import FileCreateError

    packed = io.BytesIO()  # on a disk that fills up, XlsxWriter would leave its archive open
    try:
        with tempfile.TemporaryDirectory(prefix="ghcrawl-xlsx-") as scratch:
            _fill_workbook(header, rows, packed, scratch)
    except (FileCreateError, OSError) as error:
        raise GhcrawlError(f"TMPDIR: cannot build the sheet in {tempfile.gettempdir()}: {one_line(error)}.") from None
    file.write(packed.getbuffer())


def _fill_workbook(header: Sequence[str], rows: Rows, file: BinaryIO, scratch: str) -> None:
    import xlsxwriter

    with xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": scratch}) as workbook:
        workbook.set_properties({"created": datetime(2000, 1, 1, tzinfo=UTC)})
        sheet = workbook.add_worksheet("repositories")
        as_text = workbook.add_format({"num_format": "@"})  # so that it stays text when the cell is edited
        sheet.set_column(0, len(header) - 1, 21)
        sheet.freeze_panes(1, 0)
        sheet.write_row(0, 0, header, workbook.add_format({"bold": True}))
        for line, row in enumerate(rows, 1):
            for column, value in enumerate(row):
                if isinstance(value, str):
                    sheet.write_string(line, column, value, as_text)
                else:
                    sheet.write(line, column, value)


_WRITERS: dict[str, Writer] = {
    ".csv": write_csv,
    ".csv.gz": _write_gzipped_csv,
    ".jsonl": _write_json_lines,
    ".xlsx": _write_xlsx,
}


def writer_for(path: Path, rows: int) -> Writer:
    if str(path).encode(errors="replace").decode() != str(path):  # the manifest and the database must hold it
        raise GhcrawlError(f"{OUTPUT_SETTING}: the name '{one_line(path)}' is not UTF-8.")
    writer = next((writer for suffix, writer in _WRITERS.items() if path.name.lower().endswith(suffix)), None)
    if not writer:
        raise GhcrawlError(f"{OUTPUT_SETTING}: '{path}' must be a file that ends in one of {', '.join(_WRITERS)}.")
    if writer is _write_xlsx and rows > SHEET_ROWS:
        raise GhcrawlError(f"{OUTPUT_SETTING}: a sheet holds {SHEET_ROWS:,} rows, not {rows:,}. Use .csv.gz.")
    return writer


@contextmanager
def _as_text(file: BinaryIO) -> Iterator[TextIO]:
    text = io.TextIOWrapper(file, encoding="utf-8", newline="")
    try:
        yield text
    finally:
        text.detach()  # flushes, and leaves the file to its owner
