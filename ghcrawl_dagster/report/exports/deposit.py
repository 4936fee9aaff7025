"""Writes one list's data as a folder of Parquet files, to deposit with a paper.

Only the list's members are in it. By default it has no text that people wrote under issues, and no login of an author.
"""

import hmac
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ghcrawl_dagster import __version__
from ghcrawl_dagster.folders import replacing_folder
from ghcrawl_dagster.postgres.columns import described_fields
from ghcrawl_dagster.postgres.questions.list_tables import rows_of_list
from ghcrawl_dagster.postgres.questions.selection import Selection
from ghcrawl_dagster.report.basis import Basis
from ghcrawl_dagster.report.exports.manifests import write_with_manifest
from ghcrawl_dagster.templates import templates_of
from ghcrawl_dagster.values.activity import TEXT_COLUMNS
from ghcrawl_dagster.values.tabular import Field, Rows

_REPOSITORIES = "repositories"
_DESCRIPTION_BY_TABLE = {
    _REPOSITORIES: "The list's repositories, with their details.",
    "readings": "When each repository's details and activity were read. Without a complete reading of its activity, "
    "a repository may have issues that these files lack.",
    "activity_items": "Each issue and pull request, with when it was opened, first answered and closed.",
    "issues": "The issues.",
    "pull_requests": "The pull requests.",
    "comments": "The conversation under issues and pull requests.",
    "reviews": "The submitted reviews of pull requests.",
    "review_comments": "The comments on the lines of pull requests.",
}
_REPOSITORY_KEY = {Field("repository_database_id", "integer"): "The repository's numeric id"}
# A title often names a person, as in "Merge from ann/fix", so titles go with the bodies.
# The settings hold the logins of bots. The others describe this database, and not the repositories.
_LOCAL_COLUMNS = ("settings", "stale_at", "earlier_count", "gone_at", "crawled_at", "changed_in", "entry")
_PSEUDONYM_LENGTH = 16
_KEY_BYTES = 32


@dataclass(frozen=True)
class Disclosure:
    """What a deposit reveals of the people who wrote the activity."""

    bodies: bool
    logins: bool


@dataclass(frozen=True)
class _File:
    name: str
    description: str
    columns: Mapping[Field, str]
    rows: int


def write_deposit(selection: Selection, basis: Basis, path: Path, disclosure: Disclosure) -> dict[str, int]:
    """Write the folder, and return the number of rows by file."""
    metadata = {
        "source": basis.source,
        "basis": basis.record(),
        "bodies": disclosure.bodies,
        "logins": disclosure.logins,
    }
    name_author = str if disclosure.logins else _new_pseudonyms()
    files = []
    with replacing_folder(path, "deposit", "--output") as folder:
        for table, description in _DESCRIPTION_BY_TABLE.items():
            columns = _columns_of(table, selection, disclosure)
            fields = list(columns)
            rows = _with_authors_named(fields, _rows_of(table, selection, fields), name_author)
            manifest = write_with_manifest(folder / f"{table}.parquet", fields, rows, metadata, exact=True)
            files.append(_File(manifest["file"], description, columns, manifest["rows"]))
        template = templates_of(__package__).get_template("deposit.md.jinja")
        readme = template.render(basis=basis, files=files, disclosure=disclosure, version=__version__)
        (folder / "README.md").write_text(readme, encoding="utf-8")
    return {file.name: file.rows for file in files}


def _columns_of(table: str, selection: Selection, disclosure: Disclosure) -> dict[Field, str]:
    if table == _REPOSITORIES:
        columns = selection.described_fields(details=True)
    else:
        columns = _REPOSITORY_KEY | described_fields(table)
    left_out = [*_LOCAL_COLUMNS]
    if not disclosure.bodies:
        left_out += TEXT_COLUMNS
    if table == _REPOSITORIES:
        left_out.append("updated_at")  # Only in this table is it the database's own time, and not GitHub's.
    else:
        left_out.append("database_id")  # Under this name, a reader would take it for the repository's id.
    return {field: description for field, description in columns.items() if field.name not in left_out}


def _rows_of(table: str, selection: Selection, fields: Sequence[Field]) -> Rows:
    assert selection.watch_list, "only a list is deposited"
    if table == _REPOSITORIES:
        return ([getattr(row, field.name) for field in fields] for row in selection.rows(details=True))
    return rows_of_list(selection.database, selection.watch_list, table, fields)


def _new_pseudonyms() -> Callable[[str], str]:
    """Return a function that gives each login its pseudonym. Its key is never stored, so no guess can be checked."""
    key = secrets.token_bytes(_KEY_BYTES)

    def pseudonym(login: str) -> str:
        return hmac.digest(key, login.lower().encode(), "sha256").hex()[:_PSEUDONYM_LENGTH]

    return pseudonym


def _with_authors_named(
    fields: Sequence[Field], rows: Rows, name_author: Callable[[str], str]
) -> Iterator[list[object]]:
    author_columns = [column for column, field in enumerate(fields) if field.name == "author"]
    for row in rows:
        cells = list(row)
        for column in author_columns:
            if cells[column] is not None:
                cells[column] = name_author(str(cells[column]))
        yield cells
