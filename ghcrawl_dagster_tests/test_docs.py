"""The docs agree with the code, and their links resolve."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.settings.variables import Variables
from ghcrawl_dagster.sync.parts import PARTS
from ghcrawl_dagster_tests import reference
from ghcrawl_dagster_tests.reference import DOCS

ROOT = DOCS.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.glob("*.md"))]
# ghcrawl sets these for its own child processes.
INTERNAL_VARIABLES = {"GHCRAWL_UNDER_UI", "GHCRAWL_UI_FOLDER", "GHCRAWL_DAGSTER_STORAGE_URL"}
# The code applies these defaults where it reads the variable, so each has a test of its own.
COMPUTED_DEFAULTS = {"GHCRAWL_WATCH", "GHCRAWL_HOME", "DB_HOST"}


def read(path):
    return path.read_text(encoding="utf-8")


def code_spans(text):
    return re.findall(r"`([^`]+)`", text)


@pytest.mark.parametrize("file_name", reference.GENERATORS)
def test_the_generated_reference_is_up_to_date(file_name):
    generated = reference.GENERATORS[file_name]()
    assert read(DOCS / file_name) == generated, f"docs/{file_name} is out of date. Run `make docs`."


def test_the_help_lists_every_command_once():
    top, *others = reference.listed_commands()
    listed = re.findall(r"^  ([a-z][a-z-]*)  ", top.get_help(), re.MULTILINE)
    assert sorted(listed) == [context.info_name for context in others if context.parent is top]


def test_each_table_and_view_is_documented_as_either_public_or_internal():
    _, internal_text = read(DOCS / "schema.md").split("## Internal tables")
    public = reference.PUBLIC_NAMES
    internal = set(code_spans(internal_text)) & set(reference.TABLES_AND_VIEWS)

    assert public | internal == set(reference.TABLES_AND_VIEWS)
    assert public & internal == set()
    assert [name for name in public if reference.is_internal(reference.TABLES_AND_VIEWS[name])] == []


@dataclass(frozen=True)
class SettingRow:
    variables: list[str]
    flags: list[str]
    defaults: list[str]


@pytest.fixture(scope="module")
def rows():
    """The rows of the table in settings.md, by their first variable."""
    rows = {}
    for line in read(DOCS / "settings.md").splitlines():
        if line.startswith("| `"):
            variables, flags, defaults, _ = map(code_spans, line.strip("|").split("|"))
            rows[variables[0]] = SettingRow(variables, flags, defaults)
    return rows


@pytest.fixture(scope="module")
def source():
    return "\n".join(read(path) for path in (ROOT / "ghcrawl_dagster").rglob("*.py"))


def part_options():
    """The options and switches of the parts, by variable. A switch's variable is spelled nowhere in the source."""
    options = [option for part in PARTS for option in part.options]
    switches = [part.switch_option for part in PARTS if part.switch]
    return {option.variable: option for option in options + switches}


def documented_variables(rows):
    return {variable for row in rows.values() for variable in row.variables}


def test_every_variable_has_a_row(rows, source):
    used = set(re.findall(r"\bGHCRAWL_[A-Z_]+", source)) | set(part_options())
    assert used - documented_variables(rows) == INTERNAL_VARIABLES


def test_no_row_names_an_unknown_variable(rows, source):
    known = set(re.findall(r'"([A-Z_]+)"', source)) | set(part_options())
    assert documented_variables(rows) - known == set()


def test_no_row_names_an_unknown_flag(rows):
    known = set()
    for context in reference.listed_commands():
        for parameter in context.command.params:
            for flag in parameter.opts + parameter.secondary_opts:
                known.update([flag, f"{context.info_name} {flag}"])
    documented = {flag for row in rows.values() for flag in row.flags}
    assert documented - known == set()


def default_in_code(variable, source):
    options = part_options()
    if variable in options:
        return options[variable].default
    if f'.switch("{variable}")' in source:
        return str(Variables().switch(variable)).lower()
    return Variables().text(variable)


def test_the_documented_defaults_are_those_of_the_code(rows, source):
    variables = set(rows) - COMPUTED_DEFAULTS
    documented = {variable: "".join(rows[variable].defaults) for variable in variables}
    assert documented == {variable: default_in_code(variable, source) for variable in variables}


def test_the_documented_watch_list_is_the_default(rows, tmp_path, monkeypatch):
    (file_name,) = rows["GHCRAWL_WATCH"].defaults
    monkeypatch.chdir(tmp_path)
    Path(file_name).touch()
    assert Settings({}).watch_list.samefile(file_name)


def test_the_documented_home_of_root_is_the_default(rows, monkeypatch):
    (folder,) = rows["GHCRAWL_HOME"].defaults
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    assert Settings({}).home == Path(folder).resolve()


def test_the_documented_database_address_is_the_default(rows):
    address = Settings({"DB_PASSWORD": "secret"}).database
    assert rows["DB_HOST"].defaults == [address.host, str(address.port), address.name, address.user]


def tokens_of(page):
    return MarkdownIt().enable("table").parse(read(page))


def links_of(page):
    for block in tokens_of(page):
        for token in block.children or []:
            if token.type == "link_open":
                yield token.attrs["href"]
            elif token.type == "image":
                yield token.attrs["src"]


def anchors_of(page):
    """GitHub makes an anchor from a heading's text: in lower case, without punctuation, and with hyphens for spaces."""
    tokens = tokens_of(page)
    for position, token in enumerate(tokens):
        if token.type == "heading_open":
            heading = "".join(child.content for child in tokens[position + 1].children)
            yield re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def resolves(link, page):
    url = urlsplit(link)
    if url.scheme:
        return True  # Only relative links can be checked offline.
    target = page.parent / unquote(url.path) if url.path else page
    if not target.exists():
        return False
    return not url.fragment or unquote(url.fragment) in anchors_of(target)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_relative_link_and_anchor_resolves(page):
    assert [link for link in links_of(page) if not resolves(link, page)] == []
