"""Reads the tables that are not text: a workbook and a Parquet file."""

import io
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from ghcrawl_dagster.names import unusable_name, without_secrets
from ghcrawl_dagster.sync.list_files.cells import Row
from ghcrawl_dagster.sync.list_files.entry import Entry, UnusableList
from ghcrawl_dagster.sync.list_files.tables import NO_COLUMN, Table, table_entries

_PARQUET_BATCH_ROWS = 1_000
# This holds the row and the column of the top left cell, and those of the bottom right one, all counted from 0.
_CellRange = tuple[tuple[int, int], tuple[int, int]]


@dataclass(frozen=True)
class _Sheet:
    name: str
    table: Table
    gaps: list[range]  # These are the lines of each run of empty rows. The list grows as the table's rows are read.


def workbook_entries(data: bytes, host: str) -> Iterator[Entry]:
    """Returns the entries of the one visible sheet that holds names, and then reports of what may be missing."""
    sheets = _visible_sheets(data, host)
    sheets_with_names = [sheet for sheet in sheets if sheet.table.columns and not sheet.table.is_empty]
    if len(sheets_with_names) > 1:
        labels = " and ".join(f"'{without_secrets(sheet.name)}'" for sheet in sheets_with_names)
        raise UnusableList(f"the sheets {labels} all hold names; keep one, or hide the others")
    if not sheets_with_names:
        raise UnusableList(NO_COLUMN)
    chosen = sheets_with_names[0]
    other_sheets = [sheet for sheet in sheets if sheet is not chosen]
    # The order matters, because the gaps are complete only once all of the table's rows have been read.
    return chain(chosen.table.entries(), _report_gaps(chosen), _report_unread_sheets(other_sheets))


def _visible_sheets(data: bytes, host: str) -> list[_Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    except CalamineError:
        raise UnusableList("it is damaged, has a password, or is not an .xlsx workbook") from None
    sheets_by_name = {}
    for sheet in workbook.sheets_metadata:
        if sheet.visible != SheetVisibleEnum.Visible or sheet.typ != SheetTypeEnum.WorkSheet:
            continue
        try:
            content = workbook.get_sheet_by_name(sheet.name)
            values = content.iter_rows()
        except CalamineError:
            label = without_secrets(sheet.name)
            raise UnusableList(f"the sheet '{label}' has a stray cell far from its table, or is damaged") from None
        rows: Iterator[Row] = (Row.from_texts(line, map(_cell_text, cells)) for line, cells in enumerate(values, 1))
        # `start` holds the row and the column of the first cell that is used, both counted from 0.
        first_row, first_column = content.start or (0, 0)
        first_used_line = first_row + 1
        rows = _filling_merged_cells(rows, content.merged_cell_ranges or (), first_column)
        gaps: list[range] = []
        table = Table(_recording_gaps(rows, first_used_line, gaps), host)
        sheets_by_name[sheet.name] = _Sheet(sheet.name, table, gaps)
    return list(sheets_by_name.values())


def _filling_merged_cells(rows: Iterable[Row], merged: Iterable[_CellRange], first_column: int) -> Iterator[Row]:
    """Repeats the text of a cell that is merged downwards, such as a category, in each row beside it that has text."""
    merges_by_line = defaultdict(list)
    for (top_row, column), (bottom_row, _) in merged:
        merges_by_line[top_row + 1].append((column - first_column, bottom_row + 1))

    open_merges: dict[int, tuple[str, int]] = {}  # This has the text and the last line of each, by its column.
    for row in rows:
        open_merges = {column: merge for column, merge in open_merges.items() if row.line <= merge[1]}
        repeated = {column: text for column, (text, _) in open_merges.items() if text}
        for column, last_line in merges_by_line.get(row.line, ()):
            open_merges[column] = (row.cell(column), last_line)
        yield Row(row.line, row.cells | repeated) if row.cells and repeated else row


def _recording_gaps(rows: Iterable[Row], first_used_line: int, gaps: list[range]) -> Iterator[Row]:
    """Yields the rows unchanged, and adds the lines of each run of empty rows to `gaps`."""
    for row in rows:
        if not row.cells and row.line >= first_used_line:
            if gaps and gaps[-1].stop == row.line:
                gaps[-1] = range(gaps[-1].start, row.line + 1)
            else:
                gaps.append(range(row.line, row.line + 1))
        yield row


def _report_gaps(sheet: _Sheet) -> Iterator[Entry]:
    """Yields an unusable entry for each run of empty rows below the headings.

    The library reads an error or an uncalculated formula as an empty cell, so an empty row may hide an entry.
    """
    for gap in sheet.gaps:
        if gap.start > sheet.table.headings_line:
            rows = "a row" if len(gap) == 1 else f"{len(gap):,} rows"
            yield Entry(unusable_name(f"{rows} with only empty cells, errors or uncalculated formulas"), gap.start)


def _report_unread_sheets(sheets: list[_Sheet]) -> Iterator[Entry]:
    """Yields an unusable entry for each sheet that was not read, but that looks as if it held entries."""
    for sheet in sheets:
        if line := sheet.table.first_possible_entry_line():
            text = f"the sheet '{without_secrets(sheet.name)}', which may hold entries but has no heading for them"
            yield Entry(unusable_name(text), line)


def parquet_entries(data: bytes, host: str) -> Iterator[Entry]:
    return table_entries(_parquet_rows(data), host)


def _parquet_rows(data: bytes) -> Iterator[Row]:
    """Yields the column names as line 0, and then the records as lines 1, 2 and so on."""
    from pyarrow import ArrowException, BufferReader, types
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(BufferReader(data))
        # Columns of times and of lists are skipped, because they name no repository and are slow to convert.
        column_names = []
        for field in file.schema_arrow:
            if not types.is_temporal(field.type) and not types.is_nested(field.type):
                column_names.append(field.name)
        yield Row.from_texts(0, column_names)

        line = 0
        for batch in file.iter_batches(_PARQUET_BATCH_ROWS, columns=column_names, use_threads=False):
            columns = [column.to_pylist() for column in batch.columns]
            for values in zip(*columns, strict=True):
                line += 1
                row = Row.from_texts(line, map(_cell_text, values))
                # An empty row would be skipped like a blank line. A record of nulls gets a placeholder, to be reported.
                yield row if row.cells else Row(line, {0: "null"})
    except (ArrowException, OSError, UnicodeDecodeError):
        raise UnusableList("it is damaged, or is not a Parquet file") from None


def _cell_text(value: object) -> str:
    if isinstance(value, str):
        return value
    # A workbook has no integers, so a repository called 2048 arrives as 2048.0.
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return "" if value is None else str(value)
