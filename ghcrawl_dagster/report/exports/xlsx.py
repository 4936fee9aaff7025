"""Writes rows as an Excel workbook with one sheet. A value that would not read back unchanged is an error."""

import io
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from typing import BinaryIO
from xml.sax.saxutils import escape

import xlsxwriter
from xlsxwriter.exceptions import FileCreateError
from xlsxwriter.utility import xl_col_to_name
from xlsxwriter.worksheet import Worksheet

from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.settings.environment import OUTPUT_SETTING
from ghcrawl_dagster.values.tabular import LARGEST_EXACT_FLOAT, Rows, digits

SHEET_ROWS = 2**20 - 1  # A sheet has 2**20 rows, and the header takes one.
_MAX_CELL_LENGTH = 32_767
_COLUMN_WIDTH = 21
_FIXED_CREATION_TIME = datetime(2000, 1, 1, tzinfo=UTC)  # With the real time, each file would have other bytes.
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# Excel reads text such as _x000D_ as the escape of a character. This matches the position after its first underscore.
_INSIDE_AN_ESCAPE = re.compile(r"(?<=_)(?=x[0-9a-f]{1,4}_)", re.IGNORECASE)
# Most cells hold a name, an id or a time, which needs no escaping.
_PLAIN_TEXT = re.compile(r"(?!.*_[xX])[\w.:/+-]*", re.ASCII)
_ESCAPED_RETURN = {"\r": "&#13;"}


@dataclass(frozen=True)
class _Column:
    name: str
    letters: str  # A sheet calls its columns A, B and so on.


class _UnclosableBuffer(io.BytesIO):
    """The buffer that XlsxWriter writes its zip file to.

    After an error, XlsxWriter leaves its ZipFile open, and that writes once more when it is garbage collected. A closed
    buffer would make that write print a traceback.
    """

    def close(self) -> None:
        pass


class _ExactSheet(Worksheet):  # type: ignore[misc]
    """A worksheet that is given the XML of each row, and relies on private parts of XlsxWriter to take it.

    XlsxWriter has no option to keep all values unchanged. It would write a carriage return as _x000D_, which pandas
    does not decode, and only 16 of the 17 digits that a float can need. This is also three times as fast.
    """

    def append_row(self, row_number: int, cells: Sequence[str], column_count: int) -> None:
        """Rows count from 0. The workbook must have `constant_memory`, so that rows go straight to a file."""
        self._check_dimensions(row_number, 0)
        self._check_dimensions(row_number, column_count - 1)
        self.fh.write(f'<row r="{row_number + 1}">{"".join(cells)}</row>')


def write_sheet(header: Sequence[str], rows: Rows, file: BinaryIO) -> None:
    # The workbook is built in memory first, so that an OSError here can only come from the temporary folder.
    buffer = _UnclosableBuffer()
    try:
        with tempfile.TemporaryDirectory(prefix="ghcrawl-xlsx-") as temporary_folder:
            _write_workbook(header, rows, buffer, temporary_folder)
    except (FileCreateError, OSError) as error:
        raise GhcrawlError(f"TMPDIR: cannot build the sheet in {tempfile.gettempdir()}: {one_line(error)}.") from None
    file.write(buffer.getbuffer())


def _write_workbook(header: Sequence[str], rows: Rows, file: BinaryIO, temporary_folder: str) -> None:
    with xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": temporary_folder}) as workbook:
        workbook.set_properties({"created": _FIXED_CREATION_TIME})
        header_style = workbook.add_format({"bold": True})._get_xf_index()
        # A cell with this format stays text when someone edits it.
        text_style = workbook.add_format({"num_format": "@"})._get_xf_index()

        sheet = workbook.add_worksheet("repositories", worksheet_class=_ExactSheet)
        sheet.set_column(0, len(header) - 1, _COLUMN_WIDTH)
        sheet.freeze_panes(1, 0)  # The header stays in view.
        columns = [_Column(name, xl_col_to_name(index)) for index, name in enumerate(header)]
        sheet.append_row(0, _cells_markup(columns, header, 0, header_style), len(columns))

        for row_number, row in enumerate(rows, start=1):
            if row_number > SHEET_ROWS:
                raise GhcrawlError(
                    f"{OUTPUT_SETTING}: a sheet holds {SHEET_ROWS:,} rows, and there are more. Use .csv.gz."
                )
            cells = _cells_markup(columns, row, row_number, text_style)
            if cells:
                sheet.append_row(row_number, cells, len(columns))


def _cells_markup(columns: Sequence[_Column], row: Sequence[object], row_number: int, text_style: int) -> list[str]:
    """Returns the XML of each cell that has a value."""
    cells = []
    for column, cell in zip(columns, row, strict=True):
        place = f"{column.letters}{row_number + 1}"
        value = cell if isinstance(cell, str) else _cell_value(cell)
        if isinstance(value, str):
            _require_fits_in_cell(value, column.name, row_number)
            cells.append(f'<c r="{place}" s="{text_style}" t="inlineStr"><is>{_text_markup(value)}</is></c>')
        elif isinstance(value, bool):
            cells.append(f'<c r="{place}" t="b"><v>{value:d}</v></c>')
        elif value is not None:
            cells.append(f'<c r="{place}"><v>{value!r}</v></c>')
    return cells


def _text_markup(text: str) -> str:
    if _PLAIN_TEXT.fullmatch(text):
        return f"<t>{text}</t>"
    # Excel does not decode an escape such as _x000D_ that is split between two runs of rich text.
    runs = [f'<t xml:space="preserve">{escape(run, _ESCAPED_RETURN)}</t>' for run in _INSIDE_AN_ESCAPE.split(text)]
    if len(runs) == 1:
        return runs[0]
    return "".join(f"<r>{run}</r>" for run in runs)


def _cell_value(value: object) -> object:
    """The value to store. A sheet's numbers are floats, so a number that a float would round is stored as text."""
    if isinstance(value, int) and abs(value) > LARGEST_EXACT_FLOAT:
        return str(value)
    if isinstance(value, Decimal):
        number = float(value)
        is_exact = Decimal(repr(number)) == value and abs(number) <= LARGEST_EXACT_FLOAT
        return number if is_exact else digits(value)
    return value


def _require_fits_in_cell(text: str, column_name: str, row_number: int) -> None:
    """Refuse text that is too long for a cell, or that has a character which XML cannot hold. Row 0 is the header."""
    if text.isprintable() and len(text) <= _MAX_CELL_LENGTH // 2:
        return
    length = len(text.encode("utf-16-le")) // 2  # Excel counts UTF-16 code units.
    if length > _MAX_CELL_LENGTH:
        rule = f"a cell holds {_MAX_CELL_LENGTH:,} characters, counting an emoji as two"
        raise _cell_error(rule, f"{length:,}", column_name, row_number)
    if match := _NOT_IN_XML.search(text):
        rule = "a cell holds no control characters but tabs and line breaks"
        raise _cell_error(rule, f"U+{ord(match[0]):04X}", column_name, row_number)


def _cell_error(rule: str, violation: str, column_name: str, row_number: int) -> GhcrawlError:
    place = f"row {row_number:,}" if row_number else "its heading"
    return GhcrawlError(
        f"{OUTPUT_SETTING}: {rule}, and {one_line(column_name)} has {violation} in {place}. Use another format."
    )
