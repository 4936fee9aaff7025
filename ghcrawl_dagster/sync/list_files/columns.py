"""Looks at a table's first rows to find its headings, and the column that holds the entries."""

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
    group_columns,
    heading_key,
    is_heading,
    is_placeholder,
    paired_name,
    unambiguous_name,
)
from ghcrawl_dagster.sync.list_files.entry import UnusableList

# This matches a repository's GraphQL id in GitHub's new form (R_kgDOABC123) or its old one (MDEwOlJlcG9zaXRvcnkx).
NODE_ID = re.compile(r"R_[\w-]{1,100}|MDEw[\w+/=]{1,100}", re.ASCII)


@dataclass(frozen=True)
class Columns:
    """The numbers of the columns that a row's entry is read from."""

    entry: int
    name: int | None = None  # If this is set, it holds the repository's name and `entry` holds only the owner.
    github_id: int | None = None
    takes_owners: bool = True  # If this is set, a lone word is an owner, and not a remark such as "private".


@dataclass(frozen=True)
class _Candidate:
    """A column, or a pair of an owner column and a name column, that may hold the entries."""

    label: str  # A message calls the column by this text.
    heading: str  # This is normalized by `heading_key`.
    columns: Columns
    names_by_line: dict[int, Name]


def find_headings(rows: Sequence[Row], host: str) -> Row | None:
    """Returns the row with the most known headings, or None if no row has one. A title may stand above that row."""
    # In a tie, a row of several cells beats a row of one, and then the earlier row wins.
    best = max(
        _rows_that_may_be_headings(rows, host),
        key=lambda row: (count_known_headings(row), len(row.cells) > 1),
        default=None,
    )
    if best is None or count_known_headings(best) == 0 or _heading_is_a_value(best, rows):
        return None
    return best


def _rows_that_may_be_headings(rows: Sequence[Row], host: str) -> list[Row]:
    """Returns the rows above the table's data, except for single cells that are comments or follow a name."""
    possible_headings = []
    is_below_a_name = False
    for row in rows:
        has_several_cells = len(row.cells) > 1
        if _holds_name(row, host):
            if has_several_cells:
                break
            # A name that stands alone may still be a title, such as "CI/CD", so the search continues.
            is_below_a_name = True
        elif has_several_cells:
            possible_headings.append(row)
        else:
            is_comment = str(row).startswith("#")
            if not is_comment and not is_below_a_name:
                possible_headings.append(row)
    return possible_headings


def _heading_is_a_value(row: Row, rows: Sequence[Row]) -> bool:
    """Returns whether the row's only known heading is really data, as `org` is in a column of `org` and `user`."""
    if count_known_headings(row) > 1 or len(row.cells) == 1:
        return False
    heading_columns = [column for column, text in row.cells.items() if is_heading(text)]
    other_rows = [other for other in rows if len(other.cells) > 1 and other.cells != row.cells]
    return any(is_heading(other.cell(column)) for other in other_rows for column in heading_columns)


def count_known_headings(row: Row) -> int:
    """Counts the row's known headings. A lone # counts too, as it heads a column of row numbers in any language."""
    return len([text for text in row.cells.values() if is_heading(text) or text == "#"])


def find_columns(headings: Row | None, rows: Sequence[Row], host: str) -> Columns | None:
    """Chooses the columns that hold the entries, or returns None if none do. `rows` are those below the headings."""
    headings = headings or Row(line=0, cells={})
    pair = _owner_and_name_pair(headings, rows, host)
    pairs = [pair] if pair else []
    candidates = _columns_with_names(headings, rows, host, pair)
    id_column = _id_column(headings, rows)

    # A table with GitHub's ids is one of ghcrawl's exports, whose entries are in the owner and name columns.
    of_export = pairs if id_column is not None else []
    headed_repository = [candidate for candidate in candidates if candidate.heading in REPOSITORY_HEADINGS]
    headed_github = [candidate for candidate in candidates if candidate.heading in GITHUB_HEADINGS]
    mostly_names = [candidate for candidate in candidates if _is_mostly_names(candidate, rows)]
    some_names = [candidate for candidate in candidates if not headings.cells or is_heading(candidate.heading)]

    # The groups are in order of preference, and the first one that is not empty decides.
    for group in (of_export, headed_repository, headed_github, mostly_names + pairs, some_names):
        if group:
            chosen = _choose_or_refuse(group)
            return replace(chosen.columns, github_id=id_column)

    owner_column = _column_headed(OWNER_HEADINGS, headings)
    return None if owner_column is None else Columns(entry=owner_column)


def _holds_name(row: Row, host: str) -> bool:
    return any(unambiguous_name(text, host) for text in row.cells.values())


def _column_headed(wanted_keys: Sequence[str], headings: Row) -> int | None:
    """Returns the leftmost column that is headed by the first of `wanted_keys` that the table has."""
    columns_by_key: dict[str, int] = {}
    for column, text in headings.cells.items():
        columns_by_key.setdefault(heading_key(text), column)
    for key in wanted_keys:
        if key in columns_by_key:
            return columns_by_key[key]
    return None


def _id_column(headings: Row, rows: Sequence[Row]) -> int | None:
    """Returns the column headed `github_id`, provided that it holds GraphQL ids and not names or logins."""
    column = _column_headed(["githubid"], headings)
    holds_ids = any(NODE_ID.fullmatch(row.cell(column)) for row in rows)
    return column if holds_ids else None


def _columns_with_names(headings: Row, rows: Sequence[Row], host: str, pair: _Candidate | None) -> list[_Candidate]:
    """Returns a candidate for each column in which at least one cell is an owner/name or a URL."""
    # A group such as "CI/CD" looks like an owner/name.
    used_columns = {column for row in rows for column in row.cells} - set(group_columns(headings))
    candidates = []
    for column in sorted(used_columns):
        candidate = _single_column(column, headings, rows, host)
        if candidate is None:
            continue
        if pair and column == pair.columns.name:
            # The column of names is read together with its owners, even if some of its cells are full names.
            candidate = replace(pair, heading=candidate.heading)
        candidates.append(candidate)
    return candidates


def _single_column(column: int, headings: Row, rows: Sequence[Row], host: str) -> _Candidate | None:
    names_by_line = _names_in_column(column, rows, host)
    if not names_by_line:
        return None
    heading = heading_key(headings.cell(column))
    top_row = headings if headings.cells else rows[0]
    label = without_secrets(top_row.cell(column)) or f"number {column + 1}"

    owner_column = _column_headed(OWNER_HEADINGS, headings)
    if owner_column is not None and owner_column != column:
        takes_owners = False  # The owners have a column of their own.
    elif heading in REPOSITORY_HEADINGS or heading in OWNER_HEADINGS:
        takes_owners = True
    else:
        holds_only_urls = all(name.host for name in names_by_line.values())
        takes_owners = not holds_only_urls
    return _Candidate(label, heading, Columns(entry=column, takes_owners=takes_owners), names_by_line)


def _names_in_column(column: int, rows: Sequence[Row], host: str) -> dict[int, Name]:
    names_by_line = {}
    for row in rows:
        if name := unambiguous_name(row.cell(column), host):
            names_by_line[row.line] = name
    return names_by_line


def _is_mostly_names(candidate: _Candidate, rows: Sequence[Row]) -> bool:
    filled_rows = [row for row in rows if not is_placeholder(row.cell(candidate.columns.entry))]
    return len(candidate.names_by_line) >= len(filled_rows) / 2


def _owner_and_name_pair(headings: Row, rows: Sequence[Row], host: str) -> _Candidate | None:
    """Returns the candidate that joins a column of owners to a column of names, if the table has both."""
    owner_column = _column_headed(OWNER_HEADINGS, headings)
    name_column = _column_headed(NAME_HEADINGS, headings)
    if owner_column is None or name_column is None:
        return None

    paired_names = {}
    full_names = _names_in_column(name_column, rows, host)
    contradictions = 0
    for row in rows:
        owner = row.cell(owner_column)
        if name := paired_name(owner, row.cell(name_column)):
            paired_names[row.line] = name
        if row.line in full_names and full_names[row.line].owner.lower() != owner.lower():
            contradictions += 1

    # If half of the names or more contradict it, the owner column means something else, such as the person in charge.
    lines_with_names = paired_names.keys() | full_names.keys()
    if contradictions > 0 and contradictions >= len(lines_with_names) / 2:
        return None
    return _Candidate(
        label=f"{headings.cell(owner_column)}, {headings.cell(name_column)}",
        heading="",
        columns=Columns(entry=owner_column, name=name_column),
        names_by_line=paired_names,
    )


def _choose_or_refuse(candidates: Sequence[_Candidate]) -> _Candidate:
    """Returns the candidate with the most names. The list is refused unless the others only repeat those names."""
    fullest = max(candidates, key=lambda candidate: len(candidate.names_by_line))
    rivals = [candidate for candidate in candidates if candidate is fullest or not _repeats(candidate, fullest)]
    if len(rivals) > 1:
        labels = " and ".join(f"'{rival.label}'" for rival in rivals)
        raise UnusableList(f"the columns {labels} all hold repositories; head only the one to watch `repository`")
    return fullest


def _repeats(candidate: _Candidate, other: _Candidate) -> bool:
    """Returns whether `other` has each of the candidate's names on the same line, ignoring case."""
    for line, name in candidate.names_by_line.items():
        other_name = other.names_by_line.get(line)
        if str(name).lower() != str(other_name).lower():
            return False
    return True
