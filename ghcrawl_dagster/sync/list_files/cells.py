"""A table's rows, and what a single cell looks like."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from ghcrawl_dagster.names import Name, find_name

# Headings, as `heading_key` spells them.
REPOSITORY_HEADINGS = {
    *("repo", "repos", "repository", "repositories", "fullname", "namewithowner"),
    *("owner/name", "owner/repo", "ownername", "ownerrepo"),
}
GITHUB_HEADINGS = {
    *("github", "githubid", "githuburl", "githublink", "githubrepo", "githubrepository"),
    *("repourl", "repositoryurl", "repolink", "repositorylink"),
}
# Where a table has several of these, the earlier one is meant.
OWNER_HEADINGS = ("repoowner", "org", "organization", "organisation", "owner", "owners", "login", "user")
NAME_HEADINGS = (
    *("reponame", "repositoryname", "repo", "repos", "repository", "repositories"),
    *("name", "project", "tool", "package"),
)
HEADINGS = {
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
_CODE_HOSTS = re.compile(r"github\.com|git(?:hub|lab)?\..+\..+|.+\.ghe\.com|(?:gitlab|gitee|codeberg|bitbucket)\.\w+")


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: dict[int, str]  # by the column's number from 0, without the empty ones

    @classmethod
    def of(cls, line: int, texts: Iterable[str]) -> "Row":
        return cls(line, {column: stripped for column, text in enumerate(texts) if (stripped := text.strip())})

    def __str__(self) -> str:
        return ", ".join(self.cells.values())

    def cell(self, column: int | None) -> str:
        return "" if column is None else self.cells.get(column, "")


def heading_key(text: str) -> str:
    """The same for `Full name`, `full_name` and `FullName:`. Digits and a slash stay, since a name can have them."""
    if "/" in text:
        return text.lower().replace(" ", "")
    return re.sub(r"[\W_]", "", text.lower())


def is_heading(text: str) -> bool:
    return heading_key(text) in HEADINGS


def is_placeholder(text: str) -> bool:
    return text.lower() in _PLACEHOLDERS


def is_code_host(host: str, own_host: str) -> bool:
    """Whether addresses there are of repositories. A site such as `name.github.io` is not one."""
    return host == own_host or bool(_CODE_HOSTS.fullmatch(host))


def certain_name(text: str, own_host: str) -> Name | None:
    """The name in a cell that can only be an entry: an owner/name, or the URL of a repository or an owner.

    A date, a fraction, a website and a sentence that mentions a repository all give None.
    """
    if "/" not in text or is_placeholder(text) or is_heading(text):
        return None
    name = find_name(text)
    if not name:
        return None
    first_word = text.split()[0]
    if name.host:
        is_sentence = "/" not in first_word and not first_word.startswith("[")
        return name if is_code_host(name.host, own_host) and not is_sentence else None
    has_letters = re.search("[A-Za-z]", str(name))
    return name if name.is_repository and has_letters and first_word.count("/") == 1 else None


def paired_name(owner: str, repository: str) -> Name | None:
    """The repository of a row that gives the owner and the name apart. It never stands for the whole owner."""
    repository = repository.removeprefix("'")  # which keeps a spreadsheet from running the cell
    if "/" in repository:
        name = find_name(repository)
        if not name or not name.is_repository:
            return None
        # Beside another owner, words such as "CI/CD" may be a title. A URL leaves no doubt.
        return name if name.host or owner.lower() in ("", name.owner.lower()) else None
    name = find_name(f"{owner}/{repository}")
    is_whole = name and name.name and name.name == repository.removesuffix(".git")
    return name if is_whole else None
