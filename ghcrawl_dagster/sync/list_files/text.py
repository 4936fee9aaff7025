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
from ghcrawl_dagster.sync.list_files.cells import Row, is_heading, unambiguous_name
from ghcrawl_dagster.sync.list_files.entry import Entry, UnusableList
from ghcrawl_dagster.sync.list_files.tables import table_entries

MOST_LINES = 2_000_000
LONGEST_LINE = 1_000_000
_DELIMITERS = ",;\t|"
_SAMPLE_BYTES = 1_000_000
_SAMPLE_LINES = 200
_ENCODINGS = ["utf_8", "utf_16", "latin_1"]
# The library rejects an encoding if the text looks messier than this. A list is not prose, so the bound is very loose.
_MESS_THRESHOLD = 9
_BYTE_ORDER_MARK = "\ufeff"
# This matches a comment, which runs from a # at the start of a line, or after whitespace, to the line's end.
_COMMENT = re.compile(r"(?:^|\s)#.*")


class Text:
    """The lines of a file.

    They are decoded as they are read, because a decoded text can take several times the memory of its bytes.
    """

    def __init__(self, data: bytes) -> None:
        self._encoding = _detect_encoding(data)
        self._data = data

    def __iter__(self) -> Iterator[str]:
        file = self._open()
        number = 0
        while line := file.readline(LONGEST_LINE + 1):
            number += 1
            if "\x00" in line:
                raise UnusableList("it is neither text nor an .xlsx workbook")
            if len(line) > LONGEST_LINE:
                raise UnusableList(f"line {number} has more than {LONGEST_LINE:,} characters")
            if number > MOST_LINES:
                raise UnusableList(f"it has more than {MOST_LINES:,} lines")
            yield line.removeprefix(_BYTE_ORDER_MARK)

    def read(self, most_characters: int = -1) -> str:
        """Returns the text in one piece, for a format in which a line may have any length."""
        return self._open().read(most_characters).removeprefix(_BYTE_ORDER_MARK)

    def _open(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(self._data), self._encoding, errors="replace")


def _detect_encoding(data: bytes) -> str:
    sample = data
    if len(data) > _SAMPLE_BYTES:
        # The sample is cut at a line break, so that it does not end in the middle of a character.
        sample = data[:_SAMPLE_BYTES].rpartition(b"\n")[0]
    best_match = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=_MESS_THRESHOLD).best()
    return best_match.encoding if best_match else "utf_8"


def plain_entries(text: Text, host: str) -> Iterator[Entry]:
    """Reads one entry from each line, unless the text is a table that was pasted from a spreadsheet."""
    sample = _sample_lines(text)
    delimiter = _guess_delimiter(sample, host)
    if _looks_like_table(sample, delimiter):
        # The lines are split without regard to quotation marks, so that a stray one cannot swallow the lines after it.
        rows = (Row.from_texts(number, line.split(delimiter)) for number, line in enumerate(text, 1))
        return table_entries(rows, host)
    return (Entry.from_text(content, read_name(content), number) for number, content in _without_comments(text))


def csv_entries(text: Text, host: str) -> Iterator[Entry]:
    delimiter = _guess_delimiter(_sample_lines(text), host)
    return table_entries(_csv_rows(text, delimiter, host), host)


def _sample_lines(text: Text) -> list[str]:
    return [content for _, content in islice(_without_comments(text), _SAMPLE_LINES)]


def _without_comments(text: Text) -> Iterator[tuple[int, str]]:
    """Yields the number and the content of each line, without its comment. Lines that are then blank are skipped."""
    for number, line in enumerate(text, 1):
        content = _COMMENT.sub("", line) if "#" in line else line
        if content.strip():
            yield number, content.rstrip("\n")


def _looks_like_table(lines: Sequence[str], delimiter: str) -> bool:
    """Returns whether every line has several cells, or one such line has a known heading."""
    rows = [Row.from_texts(0, line.split(delimiter)) for line in lines]
    rows_with_several_cells = [row for row in rows if len(row.cells) > 1]
    if not rows_with_several_cells:
        return False
    if len(rows_with_several_cells) == len(rows):
        return True
    return any(is_heading(cell) for row in rows_with_several_cells for cell in row.cells.values())


def _guess_delimiter(lines: Sequence[str], host: str) -> str:
    """Returns the delimiter that gives the most cells with a name or a heading.

    In a tie, the one that gives the most rows of the same width wins.
    """

    def score(delimiter: str) -> tuple[int, int]:
        rows = []
        # A faulty row only ends the sample here. It is refused later, when its line number is known.
        with suppress(csv.Error):
            for cells in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
                rows.append([cell.strip() for cell in cells])
        all_cells = [cell for row in rows for cell in row]
        recognized_cells = [cell for cell in all_cells if is_heading(cell) or unambiguous_name(cell, host)]
        row_counts_by_width = Counter(len(row) for row in rows if len(row) > 1)
        return len(recognized_cells), max(row_counts_by_width.values(), default=0)

    return max(_DELIMITERS, key=score)


def _csv_rows(text: Text, delimiter: str, host: str) -> Iterator[Row]:
    """Yields the rows of a CSV, each with the number of the line on which it starts."""
    # A quoted cell can span several lines, so the lines that the reader takes for each row are recorded.
    lines_of_row: list[str] = []

    def recorded_lines() -> Iterator[str]:
        for line in text:
            lines_of_row.append(line)
            yield line

    number = 1
    try:
        for cells in csv.reader(recorded_lines(), delimiter=delimiter, skipinitialspace=True):
            if len(lines_of_row) > 1 and _has_stray_quote(lines_of_row, delimiter, host):
                raise UnusableList(f"a quotation mark opens on line {number} and is not closed; close or remove it")
            if cells:
                yield Row.from_texts(number, cells)
            number += len(lines_of_row)
            lines_of_row.clear()
    except csv.Error:
        limit = csv.field_size_limit()
        raise UnusableList(
            f"a cell on line {number} has more than {limit:,} characters, or its quotation mark is not closed"
        ) from None


def _has_stray_quote(lines: Sequence[str], delimiter: str, host: str) -> bool:
    """Returns whether a row spans several lines because a stray quotation mark has swallowed the rows after it.

    The harmless reason for such a row is a quoted cell with line breaks in it.
    """
    try:
        cells = next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        # The quotation mark is not properly closed, which matters unless only blank lines follow it.
        return any(line.strip() for line in lines[1:])

    # A second stray mark can close the first. The lines between them then still have the shape of rows.
    delimiters_in_row = len(cells) - 1
    first_line_is_full_row = lines[0].count(delimiter) >= delimiters_in_row
    later_line_is_full_row = any(line.count(delimiter) == delimiters_in_row for line in lines[1:])
    if not first_line_is_full_row or not later_line_is_full_row:
        return False

    # A table of owners, or of owners and names in two columns, has no full names. Then the shape alone must decide.
    if not any(unambiguous_name(cell.strip(), host) for cell in cells):
        return True

    # In any other table, a swallowed row shows as a name inside a cell with line breaks.
    pieces = []
    for cell in cells:
        if "\n" in cell:
            pieces += cell.replace("\n", delimiter).split(delimiter)
    return any(unambiguous_name(piece.strip(), host) for piece in pieces)
