"""Turns the rows of a table into entries, whatever format they came from."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from ghcrawl_dagster.names import Name, find_name, unusable_name, without_secrets
from ghcrawl_dagster.sync.list_files.cells import (
    REPOSITORY_HEADINGS,
    Row,
    certain_name,
    heading_key,
    is_heading,
    is_placeholder,
    paired_name,
)
from ghcrawl_dagster.sync.list_files.columns import NODE_ID, Columns, find_columns, find_headings, known_headings
from ghcrawl_dagster.sync.list_files.entry import Entry, UnusableList

# The layout is decided from so many rows, and the rest are streamed.
SAMPLE_ROWS = 1_000
NO_COLUMN = "no column holds owner/name, GitHub URLs, or owners under the heading `owner`"
# A ticket number such as #123 and a spreadsheet's error such as #N/A or #REF! are not comments.
_COMMENT = re.compile(r"#(?!\d+$|N/A$|[A-Z/0]+[!?]$)")
_TRAILING_COMMENT = re.compile(r"\s#.*")


def table_entries(rows: Iterable[Row], host: str) -> Iterator[Entry]:
    table = Table(rows, host)
    if not table.columns and not table.is_empty:
        raise UnusableList(NO_COLUMN)
    return table.entries()


class Table:
    def __init__(self, rows: Iterable[Row], host: str) -> None:
        self._host = host
        self._later_rows = (row for row in rows if row.cells)
        self._sample = list(islice(self._later_rows, SAMPLE_ROWS))
        self._headings = find_headings(self._sample, host)
        below_headings = [row for row in self._sample if not self._headings or row.line > self._headings.line]
        self.columns = find_columns(self._headings, below_headings, host)
        self.is_empty = not below_headings
        self.headings_line = self._headings.line if self._headings else 0

    def first_stray_line(self) -> int | None:
        """For a table with no column of entries, the first line that may be one all the same."""
        with_names = [row for row in self._sample if self._any_name(row)]
        if with_names:
            return with_names[0].line
        rows = [row for row in self._sample if row.line != self.headings_line]
        with_owners = [row for row in rows if find_name(row.cell(min(row.cells)))]
        return with_owners[0].line if len(with_owners) > len(rows) / 2 else None

    def entries(self) -> Iterator[Entry]:
        if not (columns := self.columns):
            return
        first_line = self._first_line_of_entries(columns)
        yield from self._entries_in_doubt([row for row in self._sample if row.line < first_line], columns)
        for row in chain(self._sample, self._later_rows):
            # Tables that were pasted together repeat their headings.
            is_headings = self._headings and row.cells == self._headings.cells
            if row.line >= first_line and not is_headings and not self._is_comment(row, columns):
                yield self._entry(row, columns)

    def _first_line_of_entries(self, columns: Columns) -> int:
        if self._headings and self._is_surely_headings(self._headings, columns):
            return self._headings.line + 1
        return next(row.line for row in self._sample if certain_name(row.cell(columns.entry), self._host))

    def _is_surely_headings(self, row: Row, columns: Columns) -> bool:
        """In `acme,user` the second cell looks like a heading, but the first may be an owner to watch."""
        above_entries = row.cell(columns.entry)
        could_be_entry = "/" in above_entries or find_name(above_entries)
        return is_heading(above_entries) or not could_be_entry or known_headings(row) > 1 or "#" in row.cells.values()

    def _entries_in_doubt(self, top_rows: list[Row], columns: Columns) -> Iterator[Entry]:
        """Reports the rows above the entries, unless they are plainly a title and headings."""
        top_rows = [row for row in top_rows if not self._is_comment(row, columns)]
        if self._headings and self._is_surely_headings(self._headings, columns):
            top_rows = [row for row in top_rows if self._could_be_entry(row, columns)]
        else:
            self._refuse_possible_owners(top_rows, columns)
        for row in top_rows:
            text = self._any_name(row) or _text_to_report(row, columns)
            yield Entry(unusable_name(f"{text} (taken for a heading)"), row.line)

    def _could_be_entry(self, row: Row, columns: Columns) -> bool:
        """A title has no name in any column, and is not shaped like a row of the table."""
        if self._headings and row.line == self._headings.line:
            return False
        is_shaped_like_a_row = len(row.cells) > 1 and find_name(row.cell(columns.entry))
        return bool(is_shaped_like_a_row or self._any_name(row))

    def _any_name(self, row: Row) -> Name | None:
        return next((name for text in row.cells.values() if (name := certain_name(text, self._host))), None)

    def _refuse_possible_owners(self, top_rows: list[Row], columns: Columns) -> None:
        """One row of unknown words may head a table of several columns. More of them are probably owners."""
        possible_owners = [row for row in top_rows if find_name(row.cell(columns.entry))]
        if any(len(row.cells) > 1 for row in self._sample):
            possible_owners = [row for row in possible_owners if len(row.cells) > 1]
            if len(possible_owners) == 1:
                return
        if possible_owners:
            row = possible_owners[0]
            word = without_secrets(row.cell(columns.entry))
            raise UnusableList(
                f"'{word}' on line {row.line} may be a heading or an owner; put the heading `repository` first"
            )

    def _is_comment(self, row: Row, columns: Columns) -> bool:
        """A row that begins with # is no comment if a later column holds its entry."""
        first_cell = row.cell(0)
        if not _begins_comment(row):
            return False
        if columns.entry == 0 or not row.cell(columns.entry):
            return True
        # The words of a comment can spill over into the entry's column, at a comma.
        return first_cell.startswith(("# ", "##")) and not self._holds_repository(row, columns)

    def _holds_repository(self, row: Row, columns: Columns) -> bool:
        if columns.name is None:
            return bool(certain_name(row.cell(columns.entry), self._host))
        return bool(paired_name(row.cell(columns.entry), row.cell(columns.name)))

    def _entry(self, row: Row, columns: Columns) -> Entry:
        github_id = row.cell(columns.github_id)
        name = _name_in(row, columns)
        if NODE_ID.fullmatch(github_id):
            return Entry(name or unusable_name(_text_to_report(row, columns)), row.line, github_id)
        if _begins_comment(row) and (row.cell(0).startswith("# ") or not self._holds_repository(row, columns)):
            # It may have been commented out, so it is reported and not watched.
            return Entry(unusable_name(f"{_text_to_report(row, columns)} (after a #)"), row.line)
        return Entry(name or unusable_name(_text_to_report(row, columns)), row.line)


def _begins_comment(row: Row) -> bool:
    first_cell = row.cell(0)
    is_column_of_marks = first_cell == "#" and len(row.cells) > 1
    return bool(_COMMENT.match(first_cell)) and not is_column_of_marks


def _name_in(row: Row, columns: Columns) -> Name | None:
    text = _TRAILING_COMMENT.sub("", row.cell(columns.entry)).strip()
    if columns.name is not None:
        repository = row.cell(columns.name)
        # Either alone can be a real name, such as `null`.
        if repository == "-" or (is_placeholder(text) and is_placeholder(repository)):
            return None
        return paired_name(text, repository)
    name = find_name(text)
    if not name or is_placeholder(text):
        return None
    is_lone_word = not name.name and not name.host and "@" not in text
    if is_lone_word and (not columns.takes_owners or heading_key(text) in REPOSITORY_HEADINGS):
        return None
    return name


def _text_to_report(row: Row, columns: Columns) -> str:
    """Only the entry's own cells, since another column could hold a secret."""
    texts = [text for text in (row.cell(columns.entry), row.cell(columns.name)) if text]
    return ", ".join(texts) or "an empty cell"
