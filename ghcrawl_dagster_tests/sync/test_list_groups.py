"""The groups and the spelling that the entries of a list's file come with."""

import openpyxl
import pytest

from ghcrawl_dagster.sync.list_files import read_entries
from ghcrawl_dagster_tests.sync.test_entries import TOKEN, entries, saved


def groups(file, content):
    return {str(entry.name): list(entry.groups) for entry in entries(file, content)}


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("list.csv", 'repo,category\na/one,"Web, CI/CD"\na/two,\n'),
        ("list.csv", "Tags;Where\nWeb|CI/CD;https://github.com/a/one\nn/a;https://github.com/a/two\n"),
        ("list.csv", "Group,Link,Tag\nWeb,a/one,CI/CD\n,a/two,-\n"),
        ("list.txt", "project\tCategory\na/one\t Web ;CI/CD\na/two\t\n"),
        ("list.json", '[{"repo": "a/one", "tags": ["Web", "CI/CD"]}, {"repo": "a/two", "group": null}]'),
        ("list.jsonl", '{"repo": "a/one", "Category": "Web, CI/CD"}\n{"repo": "a/two"}'),
        ("list.md", "|repo|category|\n|-|-|\n|[x](https://github.com/a/one)|Web, CI/CD|\n|https://github.com/a/two||"),
    ],
)
def test_a_column_gives_the_groups_in_every_format(file, content):
    assert groups(file, content) == {"a/one": ["Web", "CI/CD"], "a/two": []}


def test_a_column_of_groups_that_all_look_like_names_is_not_taken_for_the_entries():
    assert groups("list.csv", "category,project\nAI/ML,a/one\nCI/CD,a/two\n") == {
        "a/one": ["AI/ML"],
        "a/two": ["CI/CD"],
    }


def test_a_comma_separates_groups_unless_it_is_in_parentheses_or_beside_a_semicolon():
    content = 'repo,group\na/one,"Tests (unit, browser), CLI"\na/two,"Logs, traces; CLI"\n'
    assert groups("list.csv", content) == {"a/one": ["Tests (unit, browser)", "CLI"], "a/two": ["Logs, traces", "CLI"]}


def test_a_merged_cell_gives_its_group_to_every_row_beside_it():
    workbook = openpyxl.Workbook()
    sheet = workbook.active
    for row in [[], [None, "Category", "Repo"], [None, "Web", "a/one"], [None, None, "a/two"], [None, None, "a/three"]]:
        sheet.append(row)
    sheet.merge_cells("B3:B4")
    assert groups("list.xlsx", saved(workbook)) == {"a/one": ["Web"], "a/two": ["Web"], "a/three": []}


PAGE = """# Awesome things [![badge](https://example.com/b.svg)](https://example.com)
https://github.com/a/top
## :rocket: Web [back to top](#top)
- [x](https://github.com/a/web)
### `C++` \N{DIRECT HIT}
- [x](https://github.com/a/cpp)
### Other
- [x](https://github.com/a/web-other)
### [A tool](https://github.com/a/heading)
See https://github.com/a/below-heading.

[Data](#data)
------
#### Other
- [x](https://github.com/a/data-other)

<h2 align="center">R &amp; D</h2>

- [x](https://github.com/a/html)
```
# Not a heading
```
- [x](https://github.com/a/after-code)
"""


def test_each_heading_above_an_entry_is_a_group_except_the_title():
    assert groups("README.md", PAGE) == {
        "a/top": [],
        "a/web": ["Web"],
        "a/cpp": ["Web", "C++"],
        "a/web-other": ["Web", "Web / Other"],
        "a/heading": ["Web"],
        "a/below-heading": ["Web"],
        "a/data-other": ["Data", "Data / Other"],
        "a/html": ["R & D"],
        "a/after-code": ["R & D"],
    }


def test_several_headings_of_the_first_level_are_all_groups():
    assert groups("list.md", "# Web\n- a/one\n# Data\n- a/two") == {"a/one": ["Web"], "a/two": ["Data"]}


@pytest.mark.parametrize(
    ("text", "is_kept"),
    [
        ("A/One", True),
        ("https://www.github.com/A/One/", True),
        ("https://github.com/A/One?tab=readme-ov-file#install", True),
        ("git@github.com:A/One.git", True),
        (f"https://{TOKEN}@github.com/A/One", False),
        ("https://me:hunter2@github.com/A/One", False),
        ("https://github.com/A/One?access_token=hunter2", False),
        ("https://github.com/A/One password hunter2", False),
    ],
)
def test_an_entry_keeps_its_spelling_unless_that_could_hold_a_secret(folder, text, is_kept):
    file = folder / "list.csv"
    file.write_text(f"repository,group\n{text},Web\n")
    (entry,) = read_entries(file)
    assert entry.typed == (text if is_kept else "A/One")
    assert entry.groups == ("Web",)
