"""Defines a table's row, and classifies single cells as headings, placeholders or names."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from ghcrawl_dagster.names import Name, find_name

# All the headings below are in the normalized form that `heading_key` returns.
REPOSITORY_HEADINGS = {
    *("repo", "repos", "repository", "repositories", "fullname", "namewithowner"),
    *("owner/name", "owner/repo", "ownername", "ownerrepo"),
}
GITHUB_HEADINGS = {
    *("github", "githubid", "githuburl", "githublink", "githubrepo", "githubrepository"),
    *("repourl", "repositoryurl", "repolink", "repositorylink"),
}
# These two tuples are in order of preference, for a table that has several of their headings.
OWNER_HEADINGS = ("repoowner", "org", "organization", "organisation", "owner", "owners", "login", "user")
NAME_HEADINGS = (
    *("reponame", "repositoryname", "repo", "repos", "repository", "repositories"),
    *("name", "project", "tool", "package"),
)
GROUP_HEADINGS = {"group", "groups", "category", "categories", "tag", "tags"}
HEADINGS = {
    *GROUP_HEADINGS,
    *REPOSITORY_HEADINGS,
    *GITHUB_HEADINGS,
    *OWNER_HEADINGS,
    *NAME_HEADINGS,
    *("names", "projects", "projectname", "url", "urls", "link", "links", "source", "htmlurl"),
}

# Most of these could be a login, but in a table they mean that there is no repository.
_PLACEHOLDERS = {
    *("", "-", "?", "n/a", "#n/a", "na", "nan", "none", "null", "tbd", "tba", "todo", "unknown"),
    *("total", "totals", "subtotal", "sum"),
}
_CODE_HOST = re.compile(
    r"""
    github\.com
    | git(?:hub|lab)?\..+\..+                     # This is a company's own server, such as github.acme.com.
    | .+\.ghe\.com                                # This is GitHub Enterprise Cloud, such as acme.ghe.com.
    | (?:gitlab|gitee|codeberg|bitbucket)\.\w+    # This is another public host, such as gitlab.com.
    """,
    re.VERBOSE,
)
_NOT_LETTER_OR_DIGIT = re.compile(r"[\W_]")
_ASCII_LETTER = re.compile(r"[A-Za-z]")


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: dict[int, str]  # The keys are column numbers, starting at 0. Empty cells are left out.

    @classmethod
    def from_texts(cls, line: int, texts: Iterable[str]) -> "Row":
        cells = {}
        for column, text in enumerate(texts):
            if stripped := text.strip():
                cells[column] = stripped
        return cls(line, cells)

    def __str__(self) -> str:
        return ", ".join(self.cells.values())

    def cell(self, column: int | None) -> str:
        """Returns the cell's text. It is empty if the row has no such cell, or if `column` is None."""
        return "" if column is None else self.cells.get(column, "")


def heading_key(text: str) -> str:
    """Normalizes a heading, so that `Full name`, `full_name` and `FullName:` all give `fullname`.

    Digits and a slash are kept, so that a name such as `repo2` or `full/name` is not mistaken for a heading.
    """
    if "/" in text:
        return text.lower().replace(" ", "")
    return _NOT_LETTER_OR_DIGIT.sub("", text.lower())


def is_heading(text: str) -> bool:
    return heading_key(text) in HEADINGS


def is_placeholder(text: str) -> bool:
    return text.lower() in _PLACEHOLDERS


def is_code_host(host: str, own_host: str) -> bool:
    """Returns whether the host's URLs point at repositories. A website such as `name.github.io` does not count."""
    return host == own_host or bool(_CODE_HOST.fullmatch(host))


def unambiguous_name(text: str, own_host: str) -> Name | None:
    """Returns the name in a cell that can only be an entry: an owner/name, or the URL of a repository or an owner.

    A lone word, a date, a fraction, a website and a sentence that mentions a repository all give None.
    """
    if "/" not in text or is_placeholder(text) or is_heading(text):
        return None
    name = find_name(text)
    if not name:
        return None
    first_word = text.split()[0]

    # A URL must come first in the cell, either bare or as a Markdown link.
    if name.host:
        is_sentence = "/" not in first_word and not first_word.startswith("[")
        if is_sentence or not is_code_host(name.host, own_host):
            return None
        return name

    # A bare owner/name must come first too. It needs a letter, unlike 3/4, and has one slash, unlike 3/May/2026.
    if name.is_repository and _ASCII_LETTER.search(str(name)) and first_word.count("/") == 1:
        return name
    return None


def paired_name(owner: str, repository: str) -> Name | None:
    """Returns the repository of a row that has the owner and the name in separate cells, or None.

    The result is never a bare owner, so a damaged name cannot cause all of the owner's repositories to be watched.
    """
    # An export puts this quote before text that a spreadsheet would otherwise run as a formula.
    repository = repository.removeprefix("'")
    if "/" in repository:
        return _full_name_beside_owner(owner, repository)
    name = find_name(f"{owner}/{repository}")
    if not name or not name.name:
        return None
    # `find_name` drops what follows a name, such as a remark, but here the whole cell must be the name.
    if name.name != repository.removesuffix(".git"):
        return None
    return name


def _full_name_beside_owner(owner: str, text: str) -> Name | None:
    """Reads a cell in the column of names that holds an owner/name or a URL."""
    name = find_name(text)
    if not name or not name.is_repository:
        return None
    # Beside a different owner, words such as "CI/CD" may be a title. A URL leaves no doubt.
    agrees_with_owner = not owner or owner.lower() == name.owner.lower()
    return name if name.host or agrees_with_owner else None


def group_columns(headings: Row | None) -> list[int]:
    cells = headings.cells if headings else {}
    return [column for column, text in cells.items() if heading_key(text) in GROUP_HEADINGS]
