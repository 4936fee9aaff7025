import openpyxl
import pytest

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.names import read_name
from ghcrawl_dagster.watch import sheets
from ghcrawl_dagster.watch.entries import read_entries

BOTH = ["Rust-lang/rust", "gpakosz/.tmux"]


def names(tmp_path, file, content):
    (path := tmp_path / file).write_bytes(content if isinstance(content, bytes) else content.encode())
    return [str(entry.name) for entry in read_entries(path)]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (" a/b.js ", "a/b.js"),
        ("a / b", "a/b"),
        ('"a/b",', "a/b"),
        ("- [b](https://github.com/a/b) is good", "a/b"),
        ("https://www.github.com/a/b.git/", "a/b"),
        ("github.com/a/b/issues/5?x#y", "a/b"),
        ("git@github.com:a/b.git", "a/b"),
        ("ssh://git@github.com/a/b", "a/b"),
        ("https://api.github.com/repos/a/b", "a/b"),
        ("@acme", "acme"),
        ("https://github.com/acme?tab=repositories", "acme"),
        ("https://github.com/orgs/acme/repositories", "acme"),
    ],
)
def test_a_name_as_people_paste_it(typed, meant):
    assert (str(read_name(typed)), read_name(typed).is_valid) == (meant, True)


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
        ("list.csv", 'Our tools;;\n\n#;Projekt;Notiz\n1;Rust-lang/rust;"a, b,\nc"\n;;\n2;gpakosz/.tmux;N/A\n;Total;\n'),
        ("list.csv", "name,url,site\nRust,github.com/Rust-lang/rust,a.org/x/y\ntmux,github.com/gpakosz/.tmux,\n"),
        (
            "list.csv",
            "owner,name,url\nRust-lang,rust,github.com/Rust-lang/rust\ngpakosz,.tmux,github.com/gpakosz/.tmux\n",
        ),
        ("list.csv", "upstream,Repo\nx/y,Rust-lang/rust\nz/w,gpakosz/.tmux\n"),
    ],
)
def test_a_list_as_people_save_it(tmp_path, file, content):
    assert names(tmp_path, file, content) == BOTH


def test_owners_stand_among_names_or_in_a_column_of_their_own(tmp_path):
    assert names(tmp_path, "list.txt", "name\na/b\n") == ["name", "a/b"]
    assert names(tmp_path, "list.csv", "repo,note\nacme,x\na/b,y\n") == ["acme", "a/b"]
    assert names(tmp_path, "list.csv", "Organisation,note\nacme,x\n") == ["acme"]


@pytest.mark.parametrize(
    ("file", "content", "meant"),
    [
        ("list.csv", "owner,name\na,b\nc,N/A\nd,\n", ["a/b", None, None]),
        ("list.csv", "org,project\na,b\n", ["a/b"]),
        ("list.txt", "acme\ntools, misc\na/b\nc/d, e/f\n", ["acme", None, "a/b", None]),
    ],
)
def test_a_row_that_is_odd_is_reported_and_never_widens_to_a_whole_owner(tmp_path, file, content, meant):
    (tmp_path / file).write_text(content)
    assert [str(entry.name) if entry.name.is_valid else None for entry in read_entries(tmp_path / file)] == meant


def test_a_workbook_gives_the_sheet_that_holds_names_and_its_rows_numbers(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me first"])
    sheet = workbook.create_sheet()
    for row in (["Tools"], [], [None, "Link", "Stars"], *([None, f"https://github.com/{name}", 5] for name in BOTH)):
        sheet.append(row)
    workbook.save(path := tmp_path / "list.xlsx")
    assert list(map(str, read_entries(path))) == [f"list.xlsx, line {n}: {name}" for n, name in enumerate(BOTH, 4)]


@pytest.mark.parametrize(
    ("file", "content", "reason"),
    [
        ("list.csv", "from,to\na/b,c/d\n", "the columns 'from' and 'to' all hold repositories"),
        ("list.csv", "acme\na/b\n", "'acme' on line 1 may be a heading or an owner"),
        ("list.csv", "a,b\n1,2\n", "no column holds"),
        ("list.txt", "# nothing yet\n", "no entry"),
        ("list.xlsx", "a/b", "damaged"),
        ("list.csv.gz", "a/b", "Not a gzipped file"),
        ("list.xls", b"\xd0\xcf\x11\xe0\x00\x00\x00", "neither text nor"),
        ("list.txt", "a/b\n" * 12, "more than 10 entries"),
    ],
)
def test_a_list_that_cannot_be_used_is_refused_with_the_reason(tmp_path, monkeypatch, file, content, reason):
    monkeypatch.setattr(sheets, "MOST_ROWS", 10)
    with pytest.raises(GhcrawlError, match=f"GHCRAWL_WATCH.*{reason}"):
        names(tmp_path, file, content)
