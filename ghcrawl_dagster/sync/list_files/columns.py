"""Finds, from a table's first rows, where its headings are and which column holds the entries."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ghcrawl_dagster.names import Name, without_secrets
from ghcrawl_dagster.sync.list_files.cells import (
    GITHUB_HEADINGS,
    NAME_HEADINGS,
    OWNER_HEADINGS,
    REPOSITORY_HEADINGS,
    Row,
    certain_name,
    heading_key,
    is_heading,
    is_placeholder,
    paired_name,
)
from ghcrawl_dagster.sync.list_files.entry import UnusableList

NODE_ID = re.compile(r"R_[\w-]{1,100}|MDEw[\w+/=]{1,100}", re.ASCII)


@dataclass(frozen=True)
class Columns:
    """Where a row's entry is."""

    entry: int
    name: int | None = None  # if it is set, `entry` holds just the owner
    github_id: int | None = None
    takes_owners: bool = True  # whether a lone word is an owner, and not a remark such as "private"


@dataclass(frozen=True)
class _Candidate:
    label: str
    heading: str
    columns: Columns
    names: dict[int, Name]  # by line


def find_headings(rows: Sequence[Row], host: str) -> Row | None:
    """The first row with the most known headings, if any has one. A title may stand above it."""
    possible = []
    is_below_a_name = False
    for row in rows:
        is_wide = len(row.cells) > 1
        if _holds_name(row, host):
            # A name that stands alone may still be a title, such as "CI/CD".
            if is_wide:
                break
            is_below_a_name = True
        elif is_wide or not (is_below_a_name or str(row).startswith("#")):
            possible.append(row)
    best = max(possible, key=lambda row: (known_headings(row), len(row.cells) > 1), default=None)
    return best if best and known_headings(best) and not _is_one_of_many(best, rows) else None


def _is_one_of_many(row: Row, rows: Sequence[Row]) -> bool:
    """Whether the row's only known word is a value, as `org` is in a column of `org` and `user`."""
    if known_headings(row) > 1 or len(row.cells) == 1:
        return False
    columns = [column for column, text in row.cells.items() if is_heading(text)]
    others = [other for other in rows if len(other.cells) > 1 and other.cells != row.cells]
    return any(is_heading(other.cell(column)) for other in others for column in columns)


def known_headings(row: Row) -> int:
    """A lone # counts too, as it heads a column of row numbers in any language."""
    return len([text for text in row.cells.values() if is_heading(text) or text == "#"])


def find_columns(headings: Row | None, rows: Sequence[Row], host: str) -> Columns | None:
    """`rows` are those below the headings. None if no column holds entries."""
    headings = headings or Row(0, {})
    numbers = sorted({column for row in rows for column in row.cells})
    with_names = [found for column in numbers if (found := _single_column(column, headings, rows, host))]
    pair = _owner_and_name(headings, rows, host)
    if pair:
        # The column of names is read with its owners, even if some of its cells are full names.
        with_names = [
            replace(pair[0], heading=each.heading) if each.columns.entry == pair[0].columns.name else each
            for each in with_names
        ]
    mostly_names = [each for each in with_names if _is_mostly_names(each, rows)]
    id_column = _id_column(headings, rows)
    # The first of these that is not empty decides.
    choices = (
        pair if id_column is not None else [],
        [each for each in with_names if each.heading in REPOSITORY_HEADINGS],
        [each for each in with_names if each.heading in GITHUB_HEADINGS],
        mostly_names + pair,
        [each for each in with_names if not headings.cells or is_heading(each.heading)],
    )
    for candidates in choices:
        if candidates:
            chosen = _only_one(candidates).columns
            return Columns(chosen.entry, chosen.name, id_column, chosen.takes_owners)
    owners = _column_headed(OWNER_HEADINGS, headings)
    return None if owners is None else Columns(owners)


def _holds_name(row: Row, host: str) -> bool:
    return any(certain_name(text, host) for text in row.cells.values())


def _column_headed(wanted: Sequence[str], headings: Row) -> int | None:
    columns = {heading_key(text): column for column, text in reversed(headings.cells.items())}
    return next((columns[key] for key in wanted if key in columns), None)


def _id_column(headings: Row, rows: Sequence[Row]) -> int | None:
    column = _column_headed(["githubid"], headings)
    return column if any(NODE_ID.fullmatch(row.cell(column)) for row in rows) else None


def _single_column(column: int, headings: Row, rows: Sequence[Row], host: str) -> _Candidate | None:
    names = {row.line: name for row in rows if (name := certain_name(row.cell(column), host))}
    if not names:
        return None
    heading = heading_key(headings.cell(column))
    top_row = headings if headings.cells else rows[0]
    label = without_secrets(top_row.cell(column)) or f"number {column + 1}"
    holds_only_urls = all(name.host for name in names.values())
    takes_owners = heading in {*REPOSITORY_HEADINGS, *OWNER_HEADINGS} or not holds_only_urls
    if _column_headed(OWNER_HEADINGS, headings) not in (None, column):
        takes_owners = False  # owners have a column of their own
    return _Candidate(label, heading, Columns(column, takes_owners=takes_owners), names)


def _is_mostly_names(candidate: _Candidate, rows: Sequence[Row]) -> bool:
    filled = [row for row in rows if not is_placeholder(row.cell(candidate.columns.entry))]
    return len(candidate.names) >= len(filled) / 2


def _owner_and_name(headings: Row, rows: Sequence[Row], host: str) -> list[_Candidate]:
    """The pair of columns as a list of one candidate, or an empty list."""
    owner_column = _column_headed(OWNER_HEADINGS, headings)
    name_column = _column_headed(NAME_HEADINGS, headings)
    if owner_column is None or name_column is None:
        return []
    names = {row.line: name for row in rows if (name := paired_name(row.cell(owner_column), row.cell(name_column)))}
    full_names = {row.line: name for row in rows if (name := certain_name(row.cell(name_column), host))}
    of_other_owners = [
        row
        for row in rows
        if row.line in full_names and full_names[row.line].owner.lower() != row.cell(owner_column).lower()
    ]
    # Full names that mostly differ from the owner show that it means something else, such as the person in charge.
    if of_other_owners and len(of_other_owners) >= len(names.keys() | full_names.keys()) / 2:
        return []
    label = f"{headings.cell(owner_column)}, {headings.cell(name_column)}"
    return [_Candidate(label, "", Columns(owner_column, name_column), names)]


def _only_one(candidates: Sequence[_Candidate]) -> _Candidate:
    """The fullest candidate, provided that the others only repeat it."""
    fullest = max(candidates, key=lambda each: len(each.names))
    rivals = [each for each in candidates if each is fullest or not _repeats(each, fullest)]
    if len(rivals) > 1:
        labels = " and ".join(f"'{each.label}'" for each in rivals)
        raise UnusableList(f"the columns {labels} all hold repositories; head only the one to watch `repository`")
    return fullest


def _repeats(candidate: _Candidate, other: _Candidate) -> bool:
    return all(str(name).lower() == str(other.names.get(line)).lower() for line, name in candidate.names.items())
