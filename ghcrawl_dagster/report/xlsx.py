"""Writes rows as an Excel workbook with one sheet. A value that would not read back unchanged is an error."""

import io
import re
import tempfile
from collections.abc import Sequence
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, BinaryIO
from xml.sax.saxutils import escape

import xlsxwriter
from xlsxwriter.exceptions import FileCreateError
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


class _UnclosableBuffer(io.BytesIO):
    """The buffer that XlsxWriter writes its zip file to.

    After an error, XlsxWriter leaves its ZipFile open, and that writes once more when it is garbage collected. A closed
    buffer would make that write print a traceback.
    """

    def close(self) -> None:
        pass


class _ExactSheet(Worksheet):  # type: ignore[misc]
    """A worksheet that overrides the private methods in which XlsxWriter alters values. It has no options for that."""

    def _escape_control_characters(self, text: str) -> str:
        """Escape nothing. XlsxWriter would write a carriage return as _x000D_, which pandas does not decode."""
        return text

    def _xml_inline_string(self, text: str, preserve: object, attributes: Any) -> None:
        """Write a cell of text so that a carriage return, and literal text such as _x000D_, read back unchanged."""
        # Excel does not decode an escape that is split between two runs of rich text.
        runs = _INSIDE_AN_ESCAPE.split(text)
        if len(runs) == 1 and "\r" not in text:
            super()._xml_inline_string(text, preserve, attributes)
            return
        escaped_runs = [escape(run, {"\r": "&#13;"}) for run in runs]
        markup = "".join(f'<r><t xml:space="preserve">{run}</t></r>' for run in escaped_runs)
        self._xml_rich_inline_string(markup, attributes)

    def _xml_number_element(self, number: float, attributes: Any) -> None:
        """Write a number with all its digits. XlsxWriter would write 16, and a float can need 17."""
        self._xml_start_tag("c", attributes)
        self._xml_data_element("v", repr(number))
        self._xml_end_tag("c")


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
        text_format = workbook.add_format({"num_format": "@"})  # Such a cell stays text when someone edits it.
        header_format = workbook.add_format({"bold": True})
        sheet = workbook.add_worksheet("repositories", worksheet_class=_ExactSheet)
        sheet.set_column(0, len(header) - 1, _COLUMN_WIDTH)
        sheet.freeze_panes(1, 0)  # The header stays in view.

        for column, name in enumerate(header):
            _require_fits_in_cell(name, name, row_number=0)
            sheet.write_string(0, column, name, header_format)

        for row_number, row in enumerate(rows, start=1):
            if row_number > SHEET_ROWS:
                raise GhcrawlError(
                    f"{OUTPUT_SETTING}: a sheet holds {SHEET_ROWS:,} rows, and there are more. Use .csv.gz."
                )
            for column, cell in enumerate(row):
                value = _cell_value(cell)
                if isinstance(value, str):
                    _require_fits_in_cell(value, header[column], row_number)
                    sheet.write_string(row_number, column, value, text_format)
                else:
                    sheet.write(row_number, column, value)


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
