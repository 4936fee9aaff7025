import csv
import gzip
import io
import json
import zipfile
from datetime import date
from decimal import Decimal
from pathlib import Path
from xml.etree import ElementTree

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.utils.escape import unescape
from pyarrow import parquet

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.report.exports.formats import writer_for
from ghcrawl_dagster.values.tabular import Field

FORMULAS = [
    "=A1*2",
    "+49 30 1234",
    "-x is a flag",
    "@octocat",
    "\t=A1",
    "\r=A1",
    "-1+1",
    "-f(1)",
    "-a|b!c",
    "-a\n",
    "=",
]
HARMLESS = ["-", "-awesome-", "-owner/-name.js", "-.dotted_", "R_kgDO-_x", "MDEwOlJlcG8=", "a=b", "'quoted", ""]


def written(name, cells, kind="text", heading="body", **options):
    file = io.BytesIO()
    writer_for(Path(name), **options)([Field(heading, kind)], [[cell] for cell in cells], file)
    file.seek(0)
    return file


def csv_cells(content):
    return [row[0] for row in csv.reader(io.StringIO(content.decode(), newline=""))]


def sheet_cells(file):
    """As pandas reads them."""
    return [cell.value for cell in openpyxl.load_workbook(file).active["A"]]


def sheet_texts_by_the_standard(file):
    """As Excel reads them: it decodes escapes such as _x000D_ in each run of text."""
    sheet = ElementTree.fromstring(zipfile.ZipFile(file).read("xl/worksheets/sheet1.xml"))
    cells = sheet.iterfind(".//{*}c")
    return ["".join(unescape(run.text or "") for run in cell.iterfind(".//{*}t")) for cell in cells]


@pytest.mark.parametrize(("name", "unpack"), [("t.csv", bytes), ("t.csv.gz", gzip.decompress)])
def test_a_csv_escapes_formulas_and_leaves_names_alone(name, unpack):
    safe = written(name, FORMULAS + HARMLESS, heading="=sum")
    assert csv_cells(unpack(safe.read())) == ["'=sum", *(f"'{text}" for text in FORMULAS), *HARMLESS]
    exact = written(name, FORMULAS + HARMLESS, heading="=sum", exact=True)
    assert csv_cells(unpack(exact.read())) == ["=sum", *FORMULAS, *HARMLESS]


@pytest.mark.parametrize(
    ("kind", "number", "text"),
    [("integer", -3, "-3"), ("number", -1e20, "-1e+20"), ("decimal", Decimal("-.5"), "-0.5")],
)
def test_a_negative_number_is_no_formula(kind, number, text):
    assert csv_cells(written("t.csv", [number], kind).read()) == ["body", text]


@pytest.mark.parametrize(
    ("name", "exact", "count"),
    [("t.csv", False, 2), ("t.csv.gz", False, 2), ("t.csv", True, 0), ("t.jsonl", False, 0), ("t.xlsx", False, 0)],
)
def test_a_writer_counts_the_cells_that_it_escaped(name, exact, count):
    write = writer_for(Path(name), exact=exact)
    assert write([Field("body", "text")], [["=1"], ["-name"], [None], ["@me"]], io.BytesIO()) == count


def test_the_other_formats_keep_formulas_as_they_are():
    assert [json.loads(line)["body"] for line in written("t.jsonl", FORMULAS)] == FORMULAS
    assert parquet.read_table(written("t.parquet", FORMULAS))["body"].to_pylist() == FORMULAS
    assert sheet_cells(written("t.xlsx", FORMULAS)) == ["body", *FORMULAS]


PIECES = ["\r", "\n", "\t", " ", "_", "_x000D_", "x005F_", "_x0041_", "<r>", "</r>", "&#13;", "]]>", "\U0001f680", "a"]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join))
def test_text_in_a_sheet_reads_back_the_same_in_pandas_and_by_the_standard(text):
    file = written("t.xlsx", [text], heading=text)
    assert sheet_cells(file) == [text, text]
    assert sheet_texts_by_the_standard(file) == [text, text]


@pytest.mark.parametrize("text", ["\U0001f680" * 16_383 + "a", "\r" * 32_767, "_x000D_" * 4_681], ids=len)
def test_a_full_cell_is_kept_whole(text):
    assert sheet_cells(written("t.xlsx", [text])) == ["body", text]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        pytest.param("\U0001f680" * 20_000, "body has 40,000 in row 2", id="emoji"),
        pytest.param("a" * 32_768, "body has 32,768 in row 2", id="letters"),
        ("\x1b[31m", r"body has U\+001B in row 2"),
        ("\uffff", r"body has U\+FFFF in row 2"),
    ],
)
def test_text_that_a_sheet_cannot_hold_is_refused_by_name(text, words):
    with pytest.raises(GhcrawlError, match=words):
        written("t.xlsx", ["fine", text])
    with pytest.raises(GhcrawlError, match="in its heading"):
        written("t.xlsx", [], heading=text)


@pytest.mark.parametrize(
    ("kind", "number", "cell"),
    [
        ("integer", 2**53, 2**53),
        ("integer", 2**53 + 1, "9007199254740993"),
        ("integer", -(2**63), "-9223372036854775808"),
        ("number", 0.1 + 0.2, 0.30000000000000004),
        ("number", 1e300, 1e300),
        ("decimal", Decimal("19.90"), 19.9),
        ("decimal", Decimal("0.12345678901234567890"), "0.12345678901234567890"),
        ("decimal", Decimal("1e30"), "1" + "0" * 30),
    ],
)
def test_a_sheet_keeps_every_digit_of_a_number(kind, number, cell):
    assert sheet_cells(written("t.xlsx", [number], kind)) == ["body", cell]


def test_a_gzip_header_holds_no_time_of_writing():
    with gzip.open(written("t.csv.gz", ["text"])) as packed:
        packed.read()
        assert packed.mtime == 0


def test_a_gzipped_file_has_the_same_bytes_under_any_name(tmp_path):
    first = tmp_path / "first.csv.gz"
    second = tmp_path / "second.csv.gz"
    for path in (first, second):
        with path.open("wb") as file:
            writer_for(path)([Field("body", "text")], [["text"]], file)
    assert first.read_bytes() == second.read_bytes()


def test_a_workbook_holds_no_time_of_writing():
    properties = openpyxl.load_workbook(written("t.xlsx", ["text"])).properties
    assert properties.created.date() == date(2000, 1, 1)
    assert properties.modified.date() == date(2000, 1, 1)


def test_json_lines_hold_text_as_utf_8_without_escapes():
    assert written("t.jsonl", ["Café"]).read() == '{"body": "Café"}\n'.encode()


def test_a_sheet_is_refused_only_for_more_rows_than_it_holds():
    writer_for(Path("t.xlsx"), rows=1_048_575)
    with pytest.raises(GhcrawlError, match="not 1,048,576"):
        writer_for(Path("t.xlsx"), rows=1_048_576)
