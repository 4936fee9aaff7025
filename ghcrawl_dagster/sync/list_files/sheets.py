"""Reads the tables that are not text: a workbook and a Parquet file."""

import io
from collections.abc import Iterable, Iterator
from itertools import chain

from ghcrawl_dagster.names import unusable_name, without_secrets
from ghcrawl_dagster.sync.list_files.cells import Row
from ghcrawl_dagster.sync.list_files.entry import Entry, UnusableList
from ghcrawl_dagster.sync.list_files.tables import NO_COLUMN, Table, table_entries

_PARQUET_BATCH_ROWS = 1_000


def workbook_entries(data: bytes, host: str) -> Iterator[Entry]:
    """Those of the one visible sheet that holds names."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    except CalamineError:
        raise UnusableList("it is damaged, has a password, or is not an .xlsx workbook") from None
    tables = {}
    gaps: dict[str, list[range]] = {}
    for sheet in workbook.sheets_metadata:
        if sheet.visible != SheetVisibleEnum.Visible or sheet.typ != SheetTypeEnum.WorkSheet:
            continue
        try:
            content = workbook.get_sheet_by_name(sheet.name)
            values = content.iter_rows()
        except CalamineError:
            label = without_secrets(sheet.name)
            raise UnusableList(f"the sheet '{label}' has a stray cell far from its table, or is damaged") from None
        rows = (Row.of(line, map(_cell_text, cells)) for line, cells in enumerate(values, 1))
        first_used_line = content.start[0] + 1 if content.start else 1
        gaps[sheet.name] = []
        tables[sheet.name] = Table(_noting_gaps(rows, first_used_line, gaps[sheet.name]), host)
    with_names = [name for name, table in tables.items() if table.columns and not table.is_empty]
    if len(with_names) > 1:
        labels = " and ".join(f"'{without_secrets(name)}'" for name in with_names)
        raise UnusableList(f"the sheets {labels} all hold names; keep one, or hide the others")
    if not with_names:
        raise UnusableList(NO_COLUMN)
    table = tables.pop(with_names[0])
    return chain(table.entries(), _gap_entries(gaps[with_names[0]], table), _unread_sheets(tables))


def _noting_gaps(rows: Iterable[Row], first_used_line: int, gaps: list[range]) -> Iterator[Row]:
    """Passes the rows on, and adds the lines of each run of empty rows to `gaps`."""
    for row in rows:
        if not row.cells and row.line >= first_used_line:
            continues_gap = gaps and gaps[-1].stop == row.line
            start = gaps.pop().start if continues_gap else row.line
            gaps.append(range(start, row.line + 1))
        yield row


def _gap_entries(gaps: list[range], table: Table) -> Iterator[Entry]:
    """The library gives an error or an uncalculated formula as an empty cell, so an empty row may hide an entry."""
    for gap in gaps:
        if gap.start > table.headings_line:
            rows = "a row" if len(gap) == 1 else f"{len(gap):,} rows"
            yield Entry(unusable_name(f"{rows} with only empty cells, errors or uncalculated formulas"), gap.start)


def _unread_sheets(tables: dict[str, Table]) -> Iterator[Entry]:
    for name, table in tables.items():
        if line := table.first_stray_line():
            text = f"the sheet '{without_secrets(name)}', which may hold entries but has no heading for them"
            yield Entry(unusable_name(text), line)


def parquet_entries(data: bytes, host: str) -> Iterator[Entry]:
    return table_entries(_parquet_rows(data), host)


def _parquet_rows(data: bytes) -> Iterator[Row]:
    """The column names come first, as line 0, so that a row's line is its number."""
    from pyarrow import ArrowException, BufferReader, types
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(BufferReader(data))
        # Times and lists name no repository, and are slow to convert.
        fields = [
            each for each in file.schema_arrow if not (types.is_temporal(each.type) or types.is_nested(each.type))
        ]
        names = [each.name for each in fields]
        yield Row.of(0, names)
        line = 0
        for batch in file.iter_batches(_PARQUET_BATCH_ROWS, columns=names, use_threads=False):
            for values in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                line += 1
                row = Row.of(line, map(_cell_text, values))
                # A record of nulls is not a blank line that someone left, so it is reported.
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
