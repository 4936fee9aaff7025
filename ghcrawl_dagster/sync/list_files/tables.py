"""Turns the rows of a table into entries, whatever format they came from."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

from ghcrawl_dagster.names import Name, find_name, unusable_name, without_secrets
from ghcrawl_dagster.sync.list_files.cells import (
    REPOSITORY_HEADINGS,
    Row,
    group_columns,
    heading_key,
    is_heading,
    is_placeholder,
    paired_name,
    unambiguous_name,
)
from ghcrawl_dagster.sync.list_files.columns import NODE_ID, Columns, count_known_headings, find_columns, find_headings
from ghcrawl_dagster.sync.list_files.entry import Entry, UnusableList
from ghcrawl_dagster.sync.list_files.groups import groups_in_cell

# The headings and the columns are chosen from this many rows. The rest are streamed.
SAMPLE_ROWS = 1_000
NO_COLUMN = "no column holds owner/name, GitHub URLs, or owners under the heading `owner`"
# This matches the # that begins a comment, but not a ticket number (#123) or a spreadsheet's error (#N/A, #REF!).
_START_OF_COMMENT = re.compile(r"#(?!\d+$|N/A$|[A-Z/0]+[!?]$)")
# This matches the comment in a cell such as "pallets/flask # a web framework".
_TRAILING_COMMENT = re.compile(r"\s#.*")


def table_entries(rows: Iterable[Row], host: str) -> Iterator[Entry]:
    table = Table(rows, host)
    if not table.columns and not table.is_empty:
        raise UnusableList(NO_COLUMN)
    return table.entries()


class Table:
    """Finds a table's headings and columns from a sample of its first rows, and then streams its entries."""

    def __init__(self, rows: Iterable[Row], host: str) -> None:
        self._host = host
        filled_rows = (row for row in rows if row.cells)
        self._sample = list(islice(filled_rows, SAMPLE_ROWS))
        self._rows_after_sample = filled_rows
        self._headings = find_headings(self._sample, host)
        if self._headings:
            self.headings_line = self._headings.line
            below_headings = [row for row in self._sample if row.line > self.headings_line]
        else:
            self.headings_line = 0
            below_headings = self._sample
        self.columns = find_columns(self._headings, below_headings, host)
        self._group_columns = group_columns(self._headings)
        self.is_empty = not below_headings

    def first_possible_entry_line(self) -> int | None:
        """For a table with no column of entries, returns the first line that may be an entry all the same."""
        for row in self._sample:
            if self._first_name_in(row):
                return row.line

        # A lone word could be anything, so words count as owners only if most rows begin with one.
        rows = [row for row in self._sample if row.line != self.headings_line]
        rows_with_owner = []
        for row in rows:
            leftmost_column = min(row.cells)
            if find_name(row.cell(leftmost_column)):
                rows_with_owner.append(row)
        if len(rows_with_owner) > len(rows) / 2:
            return rows_with_owner[0].line
        return None

    def entries(self) -> Iterator[Entry]:
        columns = self.columns
        if columns is None:
            return
        first_line = self._first_line_of_entries(columns)
        top_rows = [row for row in self._sample if row.line < first_line]
        yield from self._report_top_rows(top_rows, columns)
        for row in chain(self._sample, self._rows_after_sample):
            # Tables that were pasted together repeat their headings.
            repeats_headings = self._headings is not None and row.cells == self._headings.cells
            if row.line >= first_line and not repeats_headings and not self._is_comment(row, columns):
                entry = self._entry(row, columns)
                groups = groups_in_row(row, self._group_columns)
                yield replace(entry, groups=groups) if groups else entry

    def _first_line_of_entries(self, columns: Columns) -> int:
        """Returns the line below the headings or, if those are in doubt, the first line that holds a name."""
        if self._has_sure_headings(columns):
            return self.headings_line + 1
        lines_with_names = (row.line for row in self._sample if unambiguous_name(row.cell(columns.entry), self._host))
        return next(lines_with_names)

    def _has_sure_headings(self, columns: Columns) -> bool:
        """Returns whether the table has a row of headings that cannot be a row of data.

        In the row `acme,user`, the second cell looks like a heading, but the first may be an owner to watch.
        """
        headings = self._headings
        if headings is None:
            return False
        if count_known_headings(headings) > 1 or "#" in headings.cells.values() or self._group_columns:
            return True
        cell_above_entries = headings.cell(columns.entry)
        if is_heading(cell_above_entries):
            return True
        could_be_entry = "/" in cell_above_entries or find_name(cell_above_entries) is not None
        return not could_be_entry

    def _report_top_rows(self, top_rows: list[Row], columns: Columns) -> Iterator[Entry]:
        """Yields an unusable entry for each row above the entries that is not plainly a title or the headings."""
        top_rows = [row for row in top_rows if not self._is_comment(row, columns)]
        if self._has_sure_headings(columns):
            top_rows = [row for row in top_rows if self._could_be_entry(row, columns)]
        else:
            self._refuse_possible_owners(top_rows, columns)
        for row in top_rows:
            text = self._first_name_in(row) or _text_to_report(row, columns)
            yield Entry(unusable_name(f"{text} (taken for a heading)"), row.line)

    def _could_be_entry(self, row: Row, columns: Columns) -> bool:
        """Returns whether a row above the entries holds a name or is shaped like a row of data, unlike a title."""
        if self._headings and row.line == self._headings.line:
            return False
        is_shaped_like_data = len(row.cells) > 1 and find_name(row.cell(columns.entry)) is not None
        return is_shaped_like_data or self._first_name_in(row) is not None

    def _first_name_in(self, row: Row) -> Name | None:
        """Returns the first owner/name or URL in any column of the row."""
        for text in row.cells.values():
            if name := unambiguous_name(text, self._host):
                return name
        return None

    def _refuse_possible_owners(self, top_rows: list[Row], columns: Columns) -> None:
        """Refuses the list if the words above its first owner/name may be owners to watch.

        In a table of several columns, one row of unknown words is accepted as the headings. More such rows are
        probably owners.
        """
        possible_owners = [row for row in top_rows if find_name(row.cell(columns.entry))]
        has_several_columns = any(len(row.cells) > 1 for row in self._sample)
        if has_several_columns:
            # A row with a single cell is a title.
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
        """Returns whether the row is a comment. A row that begins with # is not, if a later column holds its entry."""
        if not _begins_like_comment(row):
            return False
        if columns.entry == 0 or not row.cell(columns.entry):
            return True
        # A comma in a comment splits it into cells, so its words can land in the entry's column.
        reads_like_prose = row.cell(0).startswith(("# ", "##"))
        return reads_like_prose and not self._holds_repository(row, columns)

    def _holds_repository(self, row: Row, columns: Columns) -> bool:
        if columns.name is None:
            return bool(unambiguous_name(row.cell(columns.entry), self._host))
        return bool(paired_name(row.cell(columns.entry), row.cell(columns.name)))

    def _may_be_commented_out(self, row: Row, columns: Columns) -> bool:
        """Returns whether someone may have put a # before the row to turn it off. A cell such as #tools is a label."""
        if not _begins_like_comment(row):
            return False
        return row.cell(0).startswith("# ") or not self._holds_repository(row, columns)

    def _entry(self, row: Row, columns: Columns) -> Entry:
        name = _name_in(row, columns) or unusable_name(_text_to_report(row, columns))
        github_id = row.cell(columns.github_id)
        if NODE_ID.fullmatch(github_id):
            return Entry(name, row.line, github_id)
        if self._may_be_commented_out(row, columns):
            # Such a row is reported, and not watched.
            return Entry(unusable_name(f"{_text_to_report(row, columns)} (after a #)"), row.line)
        if columns.name is None:
            return Entry.from_text(row.cell(columns.entry), name, row.line)
        return Entry(name, row.line)


def groups_in_row(row: Row, columns: Iterable[int]) -> tuple[str, ...]:
    return tuple(group for column in columns for group in groups_in_cell(row.cell(column)))


def _begins_like_comment(row: Row) -> bool:
    first_cell = row.cell(0)
    # A cell that holds only # beside other cells is a value or a heading of the first column.
    if first_cell == "#" and len(row.cells) > 1:
        return False
    return bool(_START_OF_COMMENT.match(first_cell))


def _name_in(row: Row, columns: Columns) -> Name | None:
    """Returns the repository or the owner that the row names, or None if the row cannot be used."""
    text = _TRAILING_COMMENT.sub("", row.cell(columns.entry)).strip()
    if columns.name is not None:
        repository = row.cell(columns.name)
        # An owner or a repository can really be called `null`, so one placeholder alone does not rule the row out.
        are_both_placeholders = is_placeholder(text) and is_placeholder(repository)
        if repository == "-" or are_both_placeholders:
            return None
        return paired_name(text, repository)

    name = find_name(text)
    if not name or is_placeholder(text):
        return None
    # A lone word is not an owner in a column that takes none, or if it is a repeated heading such as `repository`.
    is_lone_word = not name.name and not name.host and "@" not in text
    if is_lone_word and (not columns.takes_owners or heading_key(text) in REPOSITORY_HEADINGS):
        return None
    return name


def _text_to_report(row: Row, columns: Columns) -> str:
    """Returns the text of the entry's own cells. Other cells are never shown, because they could hold a secret."""
    own_cells = (row.cell(columns.entry), row.cell(columns.name))
    return ", ".join(text for text in own_cells if text) or "an empty cell"
