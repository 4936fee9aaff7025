"""Reads the lists that are lines of text: plain lines and a CSV."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

import charset_normalizer

from ghcrawl_dagster.names import read_name
from ghcrawl_dagster.sync.list_files.cells import (
    Row,
    certain_name,
    is_heading,
)
from ghcrawl_dagster.sync.list_files.entry import Entry, UnusableList
from ghcrawl_dagster.sync.list_files.tables import table_entries

MOST_LINES = 2_000_000
LONGEST_LINE = 1_000_000
_DELIMITERS = ",;\t|"
_SAMPLE_BYTES = 1_000_000
_SAMPLE_LINES = 200
_COMMENT = re.compile(r"(?:^|\s)#.*")


class Text:
    """The lines of a file. They are decoded as they are read, since a large text takes several times its size."""

    def __init__(self, data: bytes) -> None:
        # A sample ends with a line, so that it splits no character.
        sample = data if len(data) <= _SAMPLE_BYTES else data[:_SAMPLE_BYTES].rpartition(b"\n")[0]
        match = charset_normalizer.from_bytes(sample, cp_isolation=["utf_8", "utf_16", "latin_1"], threshold=9).best()
        self._encoding = match.encoding if match else "utf_8"
        self._data = data

    def __iter__(self) -> Iterator[str]:
        file = self._open()
        for number, line in enumerate(iter(lambda: file.readline(LONGEST_LINE + 1), ""), 1):
            if "\x00" in line:
                raise UnusableList("it is neither text nor an .xlsx workbook")
            if len(line) > LONGEST_LINE:
                raise UnusableList(f"line {number} has more than {LONGEST_LINE:,} characters")
            if number > MOST_LINES:
                raise UnusableList(f"it has more than {MOST_LINES:,} lines")
            yield line.removeprefix("\ufeff")

    def read(self, most_characters: int = -1) -> str:
        """The text in one piece, for a format in which a line may have any length."""
        return self._open().read(most_characters).removeprefix("\ufeff")

    def _open(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(self._data), self._encoding, errors="replace")


def plain_entries(text: Text, host: str) -> Iterator[Entry]:
    """One entry on each line, unless the text is a table that was pasted from a spreadsheet."""
    sample = [content for _, content in islice(_without_comments(text), _SAMPLE_LINES)]
    delimiter = _delimiter_of(sample, host)
    rows = [Row.of(0, content.split(delimiter)) for content in sample]
    wide_rows = [row for row in rows if len(row.cells) > 1]
    has_headings = any(is_heading(cell) for row in wide_rows for cell in row.cells.values())
    if wide_rows and (has_headings or len(wide_rows) == len(rows)):
        # Quotation marks mean nothing here, so a stray one cannot swallow the lines after it.
        return table_entries((Row.of(number, line.split(delimiter)) for number, line in enumerate(text, 1)), host)
    return (Entry(read_name(content), number) for number, content in _without_comments(text))


def csv_entries(text: Text, host: str) -> Iterator[Entry]:
    sample = [content for _, content in islice(_without_comments(text), _SAMPLE_LINES)]
    return table_entries(_csv_rows(text, _delimiter_of(sample, host), host), host)


def _without_comments(text: Text) -> Iterator[tuple[int, str]]:
    """The lines that say something, with their numbers."""
    for number, line in enumerate(text, 1):
        content = _COMMENT.sub("", line) if "#" in line else line
        if content.strip():
            yield number, content.rstrip("\n")


def _delimiter_of(lines: Sequence[str], host: str) -> str:
    """The one that sets the most names and headings apart, or else gives the most rows of one width."""

    def merit(delimiter: str) -> tuple[int, int]:
        rows = []
        # A faulty row is refused later, by its line.
        with suppress(csv.Error):
            for cells in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
                rows.append([cell.strip() for cell in cells])
        recognized = [cell for row in rows for cell in row if is_heading(cell) or certain_name(cell, host)]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        return len(recognized), max(widths.values(), default=0)

    return max(_DELIMITERS, key=merit)


def _csv_rows(text: Text, delimiter: str, host: str) -> Iterator[Row]:
    lines_of_row: list[str] = []

    def remembered_lines() -> Iterator[str]:
        for line in text:
            lines_of_row.append(line)
            yield line

    number = 1
    try:
        for cells in csv.reader(remembered_lines(), delimiter=delimiter, skipinitialspace=True):
            if len(lines_of_row) > 1 and _swallows_rows(lines_of_row, delimiter, host):
                raise UnusableList(f"a quotation mark opens on line {number} and is not closed; close or remove it")
            if cells:
                yield Row.of(number, cells)
            number += len(lines_of_row)
            lines_of_row.clear()
    except csv.Error:
        limit = csv.field_size_limit()
        raise UnusableList(
            f"a cell on line {number} has more than {limit:,} characters, or its quotation mark is not closed"
        ) from None


def _swallows_rows(lines: Sequence[str], delimiter: str, host: str) -> bool:
    """Whether a row of several lines comes from a stray quotation mark, and not from a cell with line breaks."""
    try:
        cells = next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return any(line.strip() for line in lines[1:])
    # A second stray mark can close the first. The lines between them then still have the shape of rows.
    delimiters_in_row = len(cells) - 1
    first_looks_whole = lines[0].count(delimiter) >= delimiters_in_row
    later_looks_whole = any(line.count(delimiter) == delimiters_in_row for line in lines[1:])
    if not (first_looks_whole and later_looks_whole):
        return False
    if not any(certain_name(cell.strip(), host) for cell in cells):
        return True  # in a table of owners, or of owners and names, the shape is all there is to go by
    pieces = [piece for cell in cells if "\n" in cell for piece in cell.replace("\n", delimiter).split(delimiter)]
    return any(certain_name(piece.strip(), host) for piece in pieces)
