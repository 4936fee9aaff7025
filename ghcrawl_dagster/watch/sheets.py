"""Reads a file as rows of cells, each with the number of its line: plain lines, a CSV, a workbook, or an export."""

import csv
import gzip
import io
import json
import re
import zipfile
import zlib
from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path

import charset_normalizer

MOST_ROWS, MOST_BYTES = 500_000, 200 * 10**6
Rows = list[tuple[int, list[str]]]
_COMMENT = re.compile(r"(?:^|\s)#.*")
_DELIMITERS = ",;\t|"


def is_sheet(path: Path) -> bool:
    return path.name.lower().endswith((".csv", ".csv.gz", ".tsv", ".jsonl", ".parquet", ".xlsx"))


def read_sheets(path: Path) -> list[Rows]:
    """Without empty rows and comments. Raises ValueError with the reason if the file cannot be a list."""
    name = path.name.lower()
    try:
        with (gzip.open if name.endswith(".gz") else open)(path, "rb") as file:
            data = file.read(MOST_BYTES + 1)
        if len(data) > MOST_BYTES:
            raise ValueError(f"it is larger than {MOST_BYTES // 10**6} MB")
        if name.endswith(".xlsx"):
            return _workbook(data)
        if name.endswith(".parquet"):
            return [_parquet(data)]
        text = str(charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "latin_1"], threshold=9).best())
        if "\x00" in text or data.startswith(b"PK\x03\x04"):
            raise ValueError("it is neither text nor an .xlsx workbook")
        return [_kept(_json_lines(text) if name.endswith(".jsonl") else _delimited(text, is_sheet(path)))]
    except OSError as error:
        raise ValueError(error.strerror or error) from None
    except (csv.Error, EOFError, zlib.error, zipfile.BadZipFile, json.JSONDecodeError) as error:
        raise ValueError(f"it is damaged, or is not what its name says ({error})") from None


def _kept(rows: Iterable[tuple[int, Iterable[object]]]) -> Rows:
    texts = ((line, ["" if cell is None else str(cell).strip() for cell in cells]) for line, cells in rows)
    kept = list(
        islice(((line, cells) for line, cells in texts if any(cells) and not _is_comment(cells)), MOST_ROWS + 2)
    )
    if len(kept) > MOST_ROWS + 1:  # one may be a heading
        raise ValueError(f"it has more than {MOST_ROWS:,} entries")
    return kept


def _is_comment(cells: list[str]) -> bool:
    """A heading of just # stands over a column of numbers."""
    return cells[0].startswith("#") and not (cells[0] == "#" and any(cells[1:]))


def _delimited(text: str, is_sheet: bool) -> Iterable[tuple[int, list[str]]]:
    lines = io.StringIO(text, newline=None).readlines()
    if not is_sheet:
        lines = [_COMMENT.sub("", line) for line in lines]

    def with_most_columns(delimiter: str) -> int:
        return sum(len(row) > 1 for row in csv.reader(lines[:200], delimiter=delimiter))

    def names_found(delimiter: str) -> int:
        cells = (cell for row in csv.reader(lines[:200], delimiter=delimiter) for cell in row)
        return sum(bool(re.fullmatch(r"\s*[\w.:@?=#/-]+\s*", cell)) for cell in cells)

    delimiter = max(_DELIMITERS, key=lambda each: (names_found(each), with_most_columns(each)))
    # In a plain list, a stray quotation mark must not swallow the lines after it.
    reader = csv.reader(lines, delimiter=delimiter, quoting=csv.QUOTE_MINIMAL if is_sheet else csv.QUOTE_NONE)
    return ((reader.line_num, cells) for cells in reader)


def _json_lines(text: str) -> Iterable[tuple[int, list[object]]]:
    columns = ["github_id", "owner", "name"]
    yield 0, list(columns)
    for line, row in enumerate(text.split("\n"), 1):
        if row.strip() and isinstance(record := json.loads(row), dict):
            yield line, [record.get(column) for column in columns]


def _parquet(data: bytes) -> Rows:
    from pyarrow import ArrowException
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(io.BytesIO(data))
        rows = (record.values() for batch in file.iter_batches() for record in batch.to_pylist())
        return _kept(enumerate(chain([file.schema_arrow.names], rows)))
    except ArrowException as error:
        raise EOFError(error) from None


def _workbook(data: bytes) -> list[Rows]:
    import openpyxl

    try:
        workbook = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        sheets = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
        for sheet in sheets:
            sheet.reset_dimensions()  # some programs state them wrongly, which would cut the list short
        return [_kept(enumerate(sheet.iter_rows(values_only=True), 1)) for sheet in sheets]
    except (KeyError, SyntaxError, TypeError) as error:
        raise zipfile.BadZipFile(error) from None
