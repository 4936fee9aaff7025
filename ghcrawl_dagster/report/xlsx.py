"""Rows as a workbook of one sheet. Each value reads back as it was, or is refused by name."""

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
from ghcrawl_dagster.settings import OUTPUT_SETTING
from ghcrawl_dagster.values.tabular import LARGEST_EXACT_FLOAT, Rows, digits

SHEET_ROWS = 2**20 - 1  # after the header
_CELL_CHARACTERS = 32_767
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_INSIDE_AN_ESCAPE = re.compile(r"(?<=_)(?=x[0-9a-f]{1,4}_)", re.IGNORECASE)


class _Archive(io.BytesIO):
    """Where XlsxWriter packs. After an error it leaves its ZipFile open, which writes once more when collected."""

    def close(self) -> None:
        pass


class _ExactSheet(Worksheet):  # type: ignore[misc]
    """Replaces the parts of XlsxWriter that change a value. It has no options for them."""

    def _escape_control_characters(self, text: str) -> str:
        """XlsxWriter would write a carriage return as _x000D_, which Excel decodes and pandas does not."""
        return text

    def _xml_inline_string(self, text: str, preserve: object, attributes: Any) -> None:
        # Excel would decode a literal _x000D_ too, unless it is split between two runs of text.
        runs = _INSIDE_AN_ESCAPE.split(text)
        if len(runs) == 1 and "\r" not in text:
            super()._xml_inline_string(text, preserve, attributes)
            return
        escaped = [escape(run, {"\r": "&#13;"}) for run in runs]
        markup = "".join(f'<r><t xml:space="preserve">{run}</t></r>' for run in escaped)
        self._xml_rich_inline_string(markup, attributes)

    def _xml_number_element(self, number: float, attributes: Any) -> None:
        """XlsxWriter would write 16 digits, and a float can need 17."""
        self._xml_start_tag("c", attributes)
        self._xml_data_element("v", repr(number))
        self._xml_end_tag("c")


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
        sheet = workbook.add_worksheet("repositories", worksheet_class=_ExactSheet)
        as_text = workbook.add_format({"num_format": "@"})  # so that it stays text when the cell is edited
        sheet.set_column(0, len(header) - 1, 21)
        sheet.freeze_panes(1, 0)
        bold = workbook.add_format({"bold": True})
        for column, name in enumerate(header):
            _require_fits(name, name, line=0)
            sheet.write_string(0, column, name, bold)
        for line, row in enumerate(rows, 1):
            if line > SHEET_ROWS:
                raise GhcrawlError(
                    f"{OUTPUT_SETTING}: a sheet holds {SHEET_ROWS:,} rows, and there are more. Use .csv.gz."
                )
            for column, value in enumerate(map(_cell_value, row)):
                if isinstance(value, str):
                    _require_fits(value, header[column], line)
                    sheet.write_string(line, column, value, as_text)
                else:
                    sheet.write(line, column, value)


def _cell_value(value: object) -> object:
    """A sheet's numbers are floats, so a number that a float would round becomes text."""
    if isinstance(value, int) and abs(value) > LARGEST_EXACT_FLOAT:
        return str(value)
    if isinstance(value, Decimal):
        number = float(value)
        is_exact = Decimal(repr(number)) == value and abs(number) <= LARGEST_EXACT_FLOAT
        return number if is_exact else digits(value)
    return value


def _require_fits(text: str, column: str, line: int) -> None:
    length = len(text.encode("utf-16-le")) // 2  # This is how Excel counts.
    if length > _CELL_CHARACTERS:
        limit = f"a cell holds {_CELL_CHARACTERS:,} characters, counting an emoji as two"
        found = f"{length:,}"
    elif control := _NOT_IN_XML.search(text):
        limit = "a cell holds no control characters but tabs and line breaks"
        found = f"U+{ord(control[0]):04X}"
    else:
        return
    place = f"row {line:,}" if line else "its heading"
    raise GhcrawlError(f"{OUTPUT_SETTING}: {limit}, and {one_line(column)} has {found} in {place}. Use another format.")
