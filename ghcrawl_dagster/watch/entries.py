"""Finds the entries of a watch list: its lines, or the column of a table that holds names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.names import Name, read_name
from ghcrawl_dagster.watch.sheets import Rows, is_sheet, read_sheets

_REPOSITORY_HEADINGS = {
    "repo",
    "repos",
    "repository",
    "repositories",
    "fullname",
    "namewithowner",
    "ownername",
    "ownerrepo",
}
_NAME_HEADINGS = {
    "repo",
    "repos",
    "repository",
    "repositories",
    "project",
    "tool",
    "package",
    "name",
    "reponame",
    "repositoryname",
}
_OWNER_HEADINGS = {"owner", "owners", "org", "organization", "organisation", "user", "login", "repoowner"}
_HEADINGS = _REPOSITORY_HEADINGS | _NAME_HEADINGS | _OWNER_HEADINGS | {"names", "url", "urls", "link", "repourl"}
_NO_ENTRY = {"", "-", "n/a", "#n/a", "tbd", "none", "null", "total", "totals", "sum"}  # in a table


@dataclass(frozen=True)
class Entry:
    place: str  # where the user wrote it, for a message
    name: Name
    github_id: str | None = None  # an export has it, and a name may have moved since

    @property
    def key(self) -> str:
        return self.github_id or str(self.name).lower()

    def __str__(self) -> str:
        return f"{self.place}{one_line(self.name)[:120]}"


def given_entries(names: Sequence[str]) -> list[Entry]:
    return [Entry("", read_name(text)) for text in names]


def read_entries(path: Path) -> list[Entry]:
    try:
        sheets = [rows for rows in read_sheets(path) if rows]
        if len(sheets) > 1:
            sheets = [rows for rows in sheets if any(_has_repository(cells) or _heads(cells) for _, cells in rows)]
        if len(sheets) > 1:
            raise ValueError("several sheets hold names; keep one")
        if not sheets or not (entries := _entries(sheets[0], f"{path.name}, line ", is_sheet(path))):
            raise ValueError("it has no entry; write one owner/name on each line")
    except ValueError as error:
        raise GhcrawlError(f"GHCRAWL_WATCH (--watch): cannot use {path}: {one_line(error)}.") from None
    return entries


def _entries(rows: Rows, place: str, is_table: bool) -> list[Entry]:
    widths = [sum(map(bool, cells)) for _, cells in rows]
    if (
        not is_table
        and min(widths) == 1
        and not any(width > 1 and _heads(cells) for width, (_, cells) in zip(widths, rows, strict=True))
    ):
        # Plain lines. One that holds several things is no name, and is reported as such.
        return [Entry(f"{place}{line}: ", read_name(", ".join(filter(None, cells)))) for line, cells in rows]
    headings, rows = _split_at_headings(rows)
    columns = _columns(headings, rows)
    if len(columns) > 1:
        labels = " and ".join(f"'{label}'" for label in columns)
        raise ValueError(f"the columns {labels} all hold repositories; head the one to watch `repository`")
    if not columns:
        raise ValueError("no column holds owner/name, GitHub URLs, or owners under the heading `owner`")
    texts, ids = columns.popitem()[1], _under(headings, rows, {"githubid"}) or [""] * len(rows)
    return [
        Entry(
            f"{place}{line}: ",
            read_name(re.sub(r"\s+#.*", "", text)),
            github_id if github_id.startswith(("R_", "MDEw")) else None,
        )
        for (line, _), text, github_id in zip(rows, texts, ids, strict=True)
        if text.lower() not in _NO_ENTRY
    ]


def _split_at_headings(rows: Rows) -> tuple[list[str], Rows]:
    """A title may stand above the headings, and a table may have none."""
    first = next((n for n, (_, cells) in enumerate(rows) if _has_repository(cells)), len(rows))
    top = next((n for n, (_, cells) in enumerate(rows[:first]) if _heads(cells)), None)
    if top is None and 0 < first < len(rows):
        line, cells = rows[top := first - 1]
        if sum(map(bool, cells)) == 1 and read_name("".join(cells)).is_valid:
            word = "".join(cells)
            raise ValueError(
                f"'{word}' on line {line} may be a heading or an owner; put the heading `repository` first"
            )
    if top is None:
        return [], rows
    return rows[top][1], [row for row in rows[top + 1 :] if row[1] != rows[top][1]]


def _columns(headings: list[str], rows: Rows) -> dict[str, list[str]]:
    """Those that could be the list, by their label, and without any that only repeats another."""
    found = {}
    for n in range(max((len(cells) for _, cells in rows), default=0)):
        texts, heading = _column(rows, n), "".join(headings[n : n + 1])
        filled = [text for text in texts if text.lower() not in _NO_ENTRY]
        repositories = sum(map(_is_repository, filled))
        if repositories and _plain(heading) in _REPOSITORY_HEADINGS:
            return {heading: texts}
        if repositories and repositories >= len(filled) / 2:
            found[heading or f"number {n + 1}"] = texts
    owners, names = _under(headings, rows, _OWNER_HEADINGS), _under(headings, rows, _NAME_HEADINGS)
    if owners and names and not any(map(_is_repository, names)):
        names = ["(no name)" if name.lower() in ("", "-", "n/a", "#n/a") else name for name in names]
        joined = [
            f"{owner}/{name}" * (owner.lower() not in _NO_ENTRY) for owner, name in zip(owners, names, strict=True)
        ]
        if "githubid" in map(_plain, headings):
            return {"owner, name": joined}
        found["owner, name"] = joined
    elif owners and not found:
        found["owner"] = owners
    distinct = {tuple(str(read_name(text)).lower() for text in texts): label for label, texts in found.items()}
    return {label: found[label] for label in distinct.values()}


def _under(headings: list[str], rows: Rows, wanted: set[str]) -> list[str] | None:
    return next((_column(rows, n) for n, heading in enumerate(headings) if _plain(heading) in wanted), None)


def _column(rows: Rows, n: int) -> list[str]:
    return ["".join(cells[n : n + 1]) for _, cells in rows]


def _plain(heading: str) -> str:
    return re.sub(r"[^a-z]", "", heading.lower())


def _heads(cells: list[str]) -> bool:
    return any(_plain(cell) in _HEADINGS for cell in cells)


def _has_repository(cells: list[str]) -> bool:
    return any(_is_repository(cell) and _plain(cell) not in _HEADINGS for cell in cells)


def _is_repository(text: str) -> bool:
    """Or an owner's URL. Not a date, a fraction or some other site."""
    name = read_name(text)
    if name.host:
        return name.is_valid and "git" in name.host
    return (
        name.is_valid
        and bool(name.name)
        and bool(re.fullmatch(r"(?=.*[A-Za-z])\S+/\S+", text))
        and text.count("/") == 1
        and text.lower() not in _NO_ENTRY
    )
