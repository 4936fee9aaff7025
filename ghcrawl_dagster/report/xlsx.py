"""Rows as a workbook of one sheet."""

import io
import tempfile
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import BinaryIO

import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.settings import OUTPUT_SETTING
from ghcrawl_dagster.values.tabular import Rows

SHEET_ROWS, _CELL_CHARACTERS = 2**20 - 1, 32_767  # after the header


class _Archive(io.BytesIO):
    """Where XlsxWriter packs. After an error it leaves its ZipFile open, which writes once more when collected."""

    def close(self) -> None:
        pass


def write_sheet(header: Sequence[str], rows: Rows, file: BinaryIO) -> None:
    packed = _Archive()
    try:
        with tempfile.TemporaryDirectory(prefix="ghcrawl-xlsx-") as scratch:
            _fill_workbook(header, rows, packed, scratch)
    except (FileCreateError, OSError) as error:
        raise GhcrawlError(f"TMPDIR: cannot build the sheet in {tempfile.gettempdir()}: {one_line(error)}.") from None
    file.write(packed.getbuffer())


def _fill_workbook(header: Sequence[str], rows: Rows, file: BinaryIO, scratch: str) -> None:
    with xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": scratch}) as workbook:
        workbook.set_properties({"created": datetime(2000, 1, 1, tzinfo=UTC)})
        sheet = workbook.add_worksheet("repositories")
        as_text = workbook.add_format({"num_format": "@"})  # so that it stays text when the cell is edited
        sheet.set_column(0, len(header) - 1, 21)
        sheet.freeze_panes(1, 0)
        bold = workbook.add_format({"bold": True})
        for column, name in enumerate(header):
            sheet.write_string(0, column, name, bold)
        for line, row in enumerate(rows, 1):
            if line > SHEET_ROWS:
                raise GhcrawlError(
                    f"{OUTPUT_SETTING}: a sheet holds {SHEET_ROWS:,} rows, and there are more. Use .csv.gz."
                )
            for column, value in enumerate(row):
                if not isinstance(value, str):
                    sheet.write(line, column, value)
                elif len(value) > _CELL_CHARACTERS:
                    raise GhcrawlError(
                        f"{OUTPUT_SETTING}: a cell holds {_CELL_CHARACTERS:,} characters, and {header[column]} has "
                        f"{len(value):,} in row {line:,}. Use another format."
                    )
                elif value.startswith("<r>"):  # whole, XlsxWriter would take it for its own markup
                    sheet.write_rich_string(line, column, value[0], value[1], value[2:], as_text)
                else:
                    sheet.write_string(line, column, value, as_text)
