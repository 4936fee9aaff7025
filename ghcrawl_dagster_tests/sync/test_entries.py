import gzip
import io
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.sync.list_files import formats, given_entries, limits, read_entries, text
from ghcrawl_dagster.sync.list_files.entry import UnusableList

BOTH = ["Rust-lang/rust", "gpakosz/.tmux"]
TOKEN = "ghp_" + "Zq7x" * 9


def entries(file, content, host="github.com"):
    """Reads in this process, which is quicker than through `read_entries`."""
    data = content if isinstance(content, bytes) else content.encode()
    return list(formats.file_entries(io.BytesIO(data), file, host))


def names(file, content):
    return [str(entry.name) for entry in entries(file, content)]


def by_line(file, content):
    """None stands for a row that is reported."""
    return {entry.line: str(entry.name) if entry.name.is_valid else None for entry in entries(file, content)}


def saved(workbook):
    workbook.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    ("file", "content"),
    [
        (
            "list.txt",
            "# tools, mostly\r\n\r\nRust-lang/rust  # fast; safe\r\nhttps://github.com/gpakosz/.tmux#readme,\r\n",
        ),
        ("list.txt", "Rust-lang/rust\ngpakosz/.tmux".encode("utf-16")),
        ("list.txt", "# caf\xe9\nRust-lang/rust\ngpakosz/.tmux".encode("latin-1")),
        ("list", "\ufeffRust-lang/rust\rgpakosz/.tmux\r"),
        ("list.txt", "repo\tstars\nRust-lang/rust\t5\ngpakosz/.tmux\t7\n"),
        ("list.csv", "Repository\nRust-lang/rust\ngpakosz/.tmux\n"),
        ("list.csv", "Rust-lang/rust,1/2/2024\ngpakosz/.tmux,3/4\n"),
        ("list.csv", 'Our tools;;\n\n#;Projekt;Notiz\n1;Rust-lang/rust;"a, b,\nc"\n;;\n2;gpakosz/.tmux;N/A\n'),
        ("list.csv", "name,url,site\nRust,github.com/Rust-lang/rust,a.org/x/y\ntmux,github.com/gpakosz/.tmux,\n"),
        (
            "list.csv",
            "owner,name,url\nRust-lang,rust,github.com/Rust-lang/rust\ngpakosz,.tmux,github.com/gpakosz/.tmux\n",
        ),
        ("list.csv", "upstream,Repo\nx/y,Rust-lang/rust\nz/w,gpakosz/.tmux\n"),
        ("list.csv", "sep=;\nrepo;score;share\nRust-lang/rust;1,5;2,5\ngpakosz/.tmux;0,5;7,5\n"),
        ("list.csv", "Repositories\nname,url\nRust,github.com/Rust-lang/rust\ntmux,github.com/gpakosz/.tmux\n"),
        ("list.csv", "note,repo\n# tools, mostly\nx,Rust-lang/rust\nnote,repo\ny,gpakosz/.tmux\n"),
        ("list.csv", "issue,repo\n#7,Rust-lang/rust\n#tools,gpakosz/.tmux\n"),
        ("list.txt", "issue\trepo\n#7\tRust-lang/rust\n#8\tgpakosz/.tmux\n"),
        ("list.csv", "name,site\nRust-lang/rust,https://a.github.io/b/\ngpakosz/.tmux,https://gitbook.io/c/d\n"),
        ("list.csv", "image,GitHub,url\nx/y,Rust-lang/rust,github.com/Rust-lang/rust\nz/w,gpakosz/.tmux,\n"),
        ("list.csv", "url,note\ngithub.com/Rust-lang/rust,see github.com/x/y\ngithub.com/gpakosz/.tmux,\n"),
        ("list.csv", "project,owner,repo\nThe Rust language,Rust-lang,rust\nOh my tmux,gpakosz,.tmux\n"),
        ("list.csv", 'repo,note\nRust-lang/rust,"Best" of all\ngpakosz/.tmux,"see\nx/y"\n'),
        ("list.txt", "https://github.com/Rust-lang/rust 0a1b2c3\ngpakosz/.tmux 4d5e6f7\n"),
        ("list.csv", 'note,repo\n"two\nlines",Rust-lang/rust\n"fast, small\nand safe",gpakosz/.tmux\n'),
        ("list.jsonl", '{"full_name": "Rust-lang/rust"}\n\n"gpakosz/.tmux"\n'),
        ("list.txt.gz", gzip.compress(b"Rust-lang/rust\ngpakosz/.tmux", mtime=0)),
        ("list.md", "# Tools\n\n- Rust-lang/rust\n- gpakosz/.tmux\n"),
    ],
)
def test_a_list_as_people_save_it(file, content):
    assert names(file, content) == BOTH


def test_owners_stand_among_names_or_in_a_column_of_their_own():
    assert names("list.txt", "name\na/b\n") == ["name", "a/b"]
    assert names("list.csv", "repo,note\nacme,x\na/b,y\n") == ["acme", "a/b"]
    assert names("list.csv", "Organisation,note\nacme,x\n") == ["acme"]


@pytest.mark.parametrize(
    ("file", "content", "meant"),
    [
        ("list.csv", "owner,name\na,b\nc,N/A\nd,\n,e\nf,#1\ng,null\n", ["a/b", None, None, None, None, "g/null"]),
        ("list.csv", "repo,note\na/b,x\nn/a,x\n,x\n#N/A,x\nTotal,4\n", ["a/b", None, None, None, None]),
        ("list.csv", "name,url\nB,https://github.com/a/b\nC,private\n", ["a/b", None]),
        ("list.csv", "note,repo\nx,a/b\n# old,c/d\n#old,acme\n#12,\n", ["a/b", None, None, None]),
        ("list.txt", "# tools\nacme\ntools, misc\na/b\nc/d, e/f\n", ["acme", None, "a/b", None]),
        ("list.jsonl", '\n{"owner": "a", "name": "b"}\n{"owner": "c"}\n[1]\n{}\n', ["a/b", None, None, None]),
    ],
)
def test_a_row_that_is_odd_is_reported_and_never_widens_to_a_whole_owner(file, content, meant):
    assert by_line(file, content) == dict(enumerate(meant, 2))


@pytest.mark.parametrize(
    ("first_row", "meant"),
    [("owner2/name-1,x", "owner2/name-1"), ("acme,x", None), ("acme,user", None), ("my/own tool,x", None)],
)
def test_a_first_row_that_may_be_an_entry_is_watched_or_reported(first_row, meant):
    assert by_line("list.csv", f"{first_row}\na/b,3\nc/d,4\n") == {1: meant, 2: "a/b", 3: "c/d"}


def test_a_title_that_looks_like_a_name_does_not_turn_the_headings_into_an_owner():
    assert by_line("list.csv", "CI/CD\nproject,note\na/b,x\n") == {1: None, 3: "a/b"}


@pytest.mark.parametrize(
    ("content", "meant"),
    [
        ("org,repo\na,one\nb,acme\nc,C/three\n", ["a/one", "b/acme", "C/three"]),
        ("org,repo\na,one\nb,b/two\nc,https://github.com/c/three\n", ["a/one", "b/two", "c/three"]),
        ("owner,name\na,one\n,two\nb,CI/CD\nd,four\n", ["a/one", None, None, "d/four"]),
        ("owner,repo\nalice,a/one\nbob,b/two\nbob,private\n", ["a/one", "b/two", None]),
    ],
)
def test_a_full_name_beside_a_column_of_owners_does_not_turn_other_names_into_owners(content, meant):
    assert by_line("list.csv", content) == dict(enumerate(meant, 2))


@pytest.mark.parametrize("file", ["list.json", "list.txt"])
@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_array_gives_its_items_and_nothing_inside_them(file, indent):
    items = ["a/one", {"nameWithOwner": "b/two", "topics": ["cli", "x/y"]}, {"owner": {"login": "c"}, "name": "three"}]
    assert names(file, json.dumps(items, indent=indent)) == ["a/one", "b/two", "c/three"]


def test_a_json_item_is_reported_with_its_line():
    assert by_line("list.json", '[\n"a/b",\n{"tags":\n["x"]},\n["acme"]\n]') == {2: "a/b", 3: None, 5: None}


def test_a_json_array_may_be_longer_than_a_line_of_text():
    assert len(entries("list.json", json.dumps([{"repo": "a/b", "note": "x " * 5_000}] * 101))) == 101


@pytest.mark.parametrize(
    ("record", "meant"),
    [
        ({"owner": "alice", "name": "Skiff", "url": "https://github.com/a/b"}, "a/b"),
        ({"name": "CI/CD", "html_url": "https://github.com/a/b"}, "a/b"),
        ({"owner": "a", "repo": "b", "url": "https://example.org/c/d"}, "a/b"),
        ({"url": "https://github.com/c/d", "repository": "a/b"}, "a/b"),
        ({"repo": "a/b", "full_name": "c/d"}, None),
    ],
)
def test_a_record_is_read_by_its_most_explicit_key(record, meant):
    assert by_line("list.jsonl", json.dumps(record)) == {1: meant}


def test_rows_above_the_headings_are_reported_unless_they_are_a_title():
    assert by_line("list.csv", "a/one\nb/two\nname,url\nc,github.com/c/three\n") == {1: None, 2: None, 4: "c/three"}
    assert by_line("list.csv", "Our list\nacme,x\nowner,note\nbeta,y\n") == {2: None, 4: "beta"}


@pytest.mark.parametrize("cell", ["#N/A", "=B1"])
def test_a_workbooks_row_with_only_an_error_or_a_formula_is_reported(cell):
    workbook = openpyxl.Workbook()
    for value in ("Our list", None, "repo", cell, "a/b", cell, cell, "c/d"):
        workbook.active.append([value])
    assert by_line("list.xlsx", saved(workbook)) == {4: None, 5: "a/b", 6: None, 8: "c/d"}


def test_an_error_in_a_workbooks_first_or_last_row_is_reported():
    workbook = openpyxl.Workbook()
    for value in (None, "#N/A", "a/b", "#N/A"):
        workbook.active.append([value])
    assert by_line("list.xlsx", saved(workbook)) == {2: None, 3: "a/b", 4: None}


def test_a_second_sheet_of_bare_owners_is_reported_by_name():
    workbook = openpyxl.Workbook()
    workbook.active.append(["a/b"])
    workbook.create_sheet("Orgs").append(["acme"])
    watched, reported = entries("list.xlsx", saved(workbook))
    assert str(watched.name) == "a/b"
    assert not reported.name.is_valid
    assert "the sheet 'Orgs'" in str(reported.name)


def test_keys_are_names_in_lower_case_and_unusable_rows_never_share_one():
    repository, owner, first, second = entries("list.csv", "repo\nhttps://github.com/A/B\nAcme\nn/a\nn/a\n")
    assert repository.key == "a/b"
    assert owner.key == "acme"
    assert first.key != second.key


def test_an_export_is_followed_by_id_whatever_its_free_text_holds():
    content = (
        "github_id,owner,name,description,homepage\n"
        "R_one,a,-b,'=1+2,https://github.com/x/y\n"
        "MDEwOnR3bw==,null,007,\"'@all, see\nx/y\",'-\n"
        'R_three,c,d,"one\ntwo, x/y",\n'
    )
    found = {entry.key: str(entry.name) for entry in entries("top.csv", content)}
    assert found == {"R_one": "a/-b", "MDEwOnR3bw==": "null/007", "R_three": "c/d"}


def test_rows_beyond_those_that_decide_the_layout_are_read():
    listed = [f"a/b{number}" for number in range(2_500)]
    assert names("list.csv", "\n".join(["repo", *listed])) == listed


def test_a_workbook_gives_the_sheet_that_holds_names_and_its_rows_numbers(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me first"])
    workbook.create_sheet("Empty")
    sheet = workbook.create_sheet()
    for row in ([], ["Tools"], [None, "Link", "Stars"], *([None, f"https://github.com/{name}", 5] for name in BOTH)):
        sheet.append(row)
    sheet["XFD4"] = "a stray cell"
    workbook.save(path := tmp_path / "list.xlsx")
    assert list(map(str, read_entries(path))) == [f"list.xlsx, line {n}: {name}" for n, name in enumerate(BOTH, 4)]


def test_two_sheets_of_names_are_refused_by_name_unless_one_is_hidden():
    workbook = openpyxl.Workbook()
    workbook.active.append(["owner", "name"])
    workbook.active.append(["a", 2048])
    workbook.create_sheet("Old").append(["c/d"])
    with pytest.raises(UnusableList, match="the sheets 'Sheet' and 'Old'"):
        entries("list.xlsx", saved(workbook))
    workbook["Old"].sheet_state = "hidden"
    assert names("list.xlsx", saved(workbook)) == ["a/2048"]


def test_a_cell_in_a_sheets_far_corner_is_refused():
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = "a/b"
    workbook.active["XFD1048576"] = "x"
    with pytest.raises(UnusableList, match="stray cell"):
        entries("list.xlsx", saved(workbook))


def test_a_parquet_files_rows_are_numbered_from_one():
    pq.write_table(pa.table({"topics": [["x"], [], []], "repo": ["a/b", None, "c/d"]}), file := io.BytesIO())
    assert by_line("list.parquet", file.getvalue()) == {1: "a/b", 2: None, 3: "c/d"}


PAGE = """\
<h1 align="center"><a href="https://github.com/no/logo"><img src="logo.png"></a>
</h1>

[![Build](https://github.com/no/build/badge.svg)](https://github.com/no/build/actions) ![x](https://github.com/no/image)

- [One](https://github.com/a/one) by [someone](https://github.com/someone), and [`two`](https://github.com/a/two/wiki)
  with [three][ref], <https://github.com/a/three-b> or (https://github.com/a/four).
- [Topic](https://github.com/topics/x), [gist](https://gist.github.com/no/1), [site](https://no.github.io/x/y)
- [Guide](docs/guide.md) for CI/CD, `https://github.com/no/code`, <code>https://github.com/no/tag</code>
- a/bare
- <a href="https://github.com/a/five">Five</a> <!-- https://github.com/no/comment -->

| Name | Source |
|---|---|
| Linux/macOS | [![icon](i.png) six](https://github.com/a/six#readme) |

<details>
<a href="https://github.com/a/seven">Seven</a>
</details>

```sh
git clone https://github.com/no/fence
```

[ref]: https://github.com/a/three
"""


def test_markdown_gives_its_links_to_repositories_with_their_lines():
    found = [(entry.line, str(entry.name)) for entry in entries("README.md", PAGE)]
    assert found == [
        (6, "a/one"),
        (6, "a/two"),
        (7, "a/three"),
        (7, "a/three-b"),
        (7, "a/four"),
        (10, "a/bare (not a link)"),
        (11, "a/five"),
        (15, "a/six"),
        (18, "a/seven"),
    ]


def test_markdown_keeps_links_to_the_server_in_use_and_to_other_code_hosts_which_a_sync_reports():
    page = "[a](https://code.example/a/b) [b](https://gitlab.com/c/d) [c](https://news.example/e/f)"
    assert [entry.name.host for entry in entries("list.md", page, "code.example")] == ["code.example", "gitlab.com"]


@pytest.mark.parametrize(
    "item",
    ["a/b", "a/b - a tool", "**a/b**", "`a/b`", "[ ] a/b", "[x] a/b", "a/b: a tool", "a/b (old)", "a/b@v4"],
)
def test_a_bare_name_in_markdown_is_reported_among_links_and_is_watched_without_them(item):
    assert by_line("list.md", f"- [x](https://github.com/c/d)\n- {item}\n") == {1: "c/d", 2: None}
    assert by_line("list.md", f"- c/d\n- {item}\n") == {1: "c/d", 2: "a/b"}


def test_a_markdown_table_of_bare_names_is_reported_among_links_and_is_watched_without_them():
    table = "| repo | runs on |\n|---|---|\n| a/b | Linux/macOS |\n| **c/d** | x |\n"
    assert by_line("list.md", table) == {3: "a/b", 4: "c/d"}
    assert by_line("list.md", f"{table}\nhttps://github.com/e/f") == {3: None, 4: None, 6: "e/f"}


def test_markdown_reports_nothing_for_prose_headings_contents_and_websites():
    page = (
        "# CI/CD\n\n- [CI/CD](#cicd)\n- [Site](https://example.org/a/b) - TCP/IP tools\n\nI/O is slow, and\n"
        "TCP/IP is too.\n\n<h2>Audio/Video</h2>\n\n| Tool | Linux/macOS |\n|---|---|\n"
        "| [Site](https://example.org) | Linux/macOS |\n\n- a/b ([source](https://github.com/a/b))\n"
    )
    assert by_line("list.md", page) == {15: "a/b"}


@pytest.mark.parametrize(
    ("page", "meant"),
    [
        ("| a |\n|---|\n| [x](https://github.com/a/b) | [y](https://github.com/c/d) |", ["a/b", "c/d"]),
        ("| a | b |\n|---|---|\n| x | p|q, https://github.com/c/d |", ["c/d"]),
        ('<p><img src="https://github.com/no/image/x.png", width=3> https://github.com/a/b</p>', ["a/b"]),
        ('<table><tr><td><a href="https://github.com/a/b">x</a></td><td>Linux/macOS</td></tr></table>', ["a/b"]),
        ("- git@github.com:a/b.git", ["a/b"]),
        ("https://github.com/a/__init__ and _https://github.com/c/d_", ["a/__init__", "c/d"]),
        (
            "<details><summary>x</summary>\n- [![ci](https://github.com/no/ci/b.svg)](https://github.com/no/ci)\n"
            "- [x](https://github.com/a/b) ![y](https://github.com/no/image)\n- c/d\n</details>",
            ["a/b", "c/d (not a link)"],
        ),
        ("https://github.com/a/b\n\n    - [x](https://github.com/c/d)", ["a/b", "c/d (indented as code)"]),
    ],
)
def test_markdown_finds_links_in_awkward_places(page, meant):
    assert names("list.md", page) == meant


def test_markdown_with_no_links_watches_neither_words_nor_code_nor_comments():
    page = "Tools\n\n- a/b\n- acme\n- I/O helpers\n\nWe use these.\n\n```\nsrc/main\n```\n<!--\nc/old\n-->\n"
    assert by_line("list.md", page) == {1: None, 3: "a/b", 4: None, 5: None}
    assert by_line("list.md", "- a/b\n- ~~c/d - retired~~\n") == {1: "a/b", 2: None}
    assert by_line("list.md", "- a/b\n\n| x | os |\n|-|-|\n| y | Linux/macOS |\n| | |") == {1: "a/b", 5: None}


def test_markdown_reads_a_list_of_many_levels():
    page = "".join(f"{'  ' * level}- [x](https://github.com/a/b{level})\n" for level in range(15))
    assert len(entries("list.md", page)) == 15


@pytest.mark.parametrize(
    ("file", "content", "reason"),
    [
        ("list.csv", "from,to\na/b,c/d\n", "the columns 'from' and 'to' all hold repositories"),
        ("list.csv", "acme\na/b\n", "'acme' on line 1 may be a heading or an owner"),
        ("list.csv", "acme,x\nbeta,y\ngamma,z\na/b,w\n", "'acme' on line 1 may be a heading or an owner"),
        ("list.csv", 'repo,note\na/b,"open\nc/d,x\n', "quotation mark opens on line 2"),
        ("list.csv", 'repo,note\na/b,"open\nc/d,x\ne/f,"quoted"\n', "quotation mark opens on line 2"),
        ("list.csv", 'repo,note\na/b,"open\nc/d,x\ne/f,12"\n', "quotation mark opens on line 2"),
        ("list.csv", 'repo,note\na/b,"open\n' + "c/d,x\n" * 30_000, "on line 2 .* quotation mark is not closed"),
        ("list.csv", 'owner,name,note\na,b,"open\nc,d,12"\n', "quotation mark opens on line 2"),
        ("list.csv", "acme,org\nbeta,org\ncarol,user\n", "no column holds"),
        ("list.csv", "acme,org\ncarol,user\n", "no column holds"),
        ("list.csv", "a,b\n1,2\n", "no column holds"),
        ("list.txt", "# nothing yet\n", "no entry"),
        ("list.txt", "a/b\n" + "x" * 1_000_001, "line 2 has more than 1,000,000 characters"),
        ("list.jsonl", '"a/b"\n{"owner"\n', "line 2 is not JSON"),
        ("list.jsonl", "[" * 400_000 + "]" * 400_000, "line 1 is nested too deeply"),
        ("list.json", '[\n"a/b",\n"c/d"', "line 3 is not JSON, or the array is not closed"),
        ("list.json", '["a/b"]\n["c/d"]', "more text follows the array that ends on line 1"),
        ("list.json", '{\n"repos": ["a/b"]\n}', "line 1 is not JSON; write one array"),
        ("list.md", "Just [a site](https://example.org/a/b).", "no link to a repository"),
        ("list.md", "https://github.com/a/b\n```\nhttps://github.com/c/d\n", "code block opens on line 2"),
        ("list.md", "https://github.com/a/b\n<!--\nhttps://github.com/c/d\n", "comment opens on line 2"),
        ("list.md", ">" * 200 + " https://github.com/a/b", "line 1 is nested too deeply"),
        ("list.xlsx", "a/b", "damaged"),
        ("list.parquet", "a/b", "damaged"),
        ("list.csv.gz", "a/b", "Not a gzipped file"),
        ("list.xls", b"\xd0\xcf\x11\xe0\x00\x00\x00", "neither text nor"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_list_that_cannot_be_used_is_refused_with_the_reason(file, content, reason):
    with pytest.raises(UnusableList, match=reason):
        entries(file, content)


@pytest.mark.parametrize(
    ("module", "limit", "reason"),
    [
        (formats, "MOST_ENTRIES", "more than 10 entries"),
        (formats, "MOST_BYTES", "larger than"),
        (text, "MOST_LINES", "more than 10 lines"),
    ],
)
def test_a_list_past_a_limit_of_size_is_refused(monkeypatch, module, limit, reason):
    monkeypatch.setattr(module, limit, 10)
    with pytest.raises(UnusableList, match=reason):
        entries("list.txt.gz", gzip.compress(b"a/b\n" * 11))


def test_a_small_file_that_unpacks_to_too_much_memory_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MOST_MEMORY_BYTES", 60 * 10**6)
    (path := tmp_path / "list.txt.gz").write_bytes(gzip.compress(b"\n" * 10**6) * 100)
    with pytest.raises(GhcrawlError, match=r"GHCRAWL_WATCH.*more than 60 MB of memory"):
        read_entries(path)


@pytest.mark.parametrize("limit", ["MOST_SECONDS", "MOST_SECONDS_WITHOUT_ENTRIES"])
def test_a_file_that_keeps_the_parser_busy_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 0.3)
    (path := tmp_path / "list.md").write_text("[" * 900_000)
    with pytest.raises(GhcrawlError, match="takes too long"):
        read_entries(path)


def test_a_refusal_names_the_setting_and_the_file_and_gives_no_part_of_the_list(tmp_path):
    (path := tmp_path / "list.jsonl").write_text('"a/b"\n' * 1_500 + "{")
    with pytest.raises(GhcrawlError, match=r"GHCRAWL_WATCH.*list\.jsonl: line 1501 is not JSON"):
        read_entries(path)


def test_no_entry_and_no_refusal_holds_a_token():
    lines = [f"me:{TOKEN}@github.com/a/b", f"me:{TOKEN}@github.com", TOKEN]
    found = [
        *given_entries(lines),
        *entries("list.txt", "\n".join(lines)),
        *entries("list.csv", f"repo,token\na/b,{TOKEN}\n,{TOKEN}\n{TOKEN},x\n"),
        *entries("list.csv", f"owner,name\na,b\na,{TOKEN}\n"),
        *entries("list.md", f"[x](https://me:{TOKEN}@github.com/a/b) https://github.com/a/{TOKEN}"),
    ]
    assert len(found) == 13
    for entry in found:
        assert "zq7x" not in f"{entry} {entry!r} {entry.key}".lower()
    with pytest.raises(UnusableList, match=r"the columns '\*\*\*' and 'url'"):
        entries("list.csv", f"{TOKEN},url\na/b,c/d\n")


@pytest.mark.slow
def test_a_sync_watches_a_line_with_a_token_and_neither_prints_nor_stores_the_token(rig):
    rig.api.has_star_history = False
    (repo,) = rig.world.top(1)
    rig.watch(f"me:{TOKEN}@github.com/{repo.owner}/{repo.name}", f"me:{TOKEN}@github.com", TOKEN)
    result = rig.cli("sync")
    assert rig.sql("select database_id from watched_repositories") == [(repo.id,)]
    assert "line 2: " in result.stderr
    assert "line 3: " in result.stderr
    stored = rig.sql("select * from syncs") + rig.sql("select * from watch_entries")
    assert "zq7x" not in f"{result.output} {stored}".lower()


def test_an_unclosed_code_block_cannot_hide_bare_names(tmp_path):
    (page := tmp_path / "list.md").write_text("- a/one\n\n```\n\n- a/two\n")
    with pytest.raises(GhcrawlError, match="opens on line 3"):
        read_entries(page)
