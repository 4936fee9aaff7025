import csv
import gzip
import hashlib
import json
from datetime import UTC, datetime

import openpyxl
import pytest
from pyarrow import parquet

from ghcrawl_dagster.clock import iso
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.files import replacing

ODD_NAMES = ["-awesome", "007", "1e5", "2024-01-02", "null", "-1-2"]


def test_every_format_holds_the_same_rows_and_names_stay_text(rig):
    for repo, name in zip(rig.world.top(6), ODD_NAMES, strict=True):
        repo.name, repo.language = name, 'Café, "au lait"'
    rig.crawl(GHCRAWL_TARGET=20)
    for name in ("top.CSV.gz", "top.jsonl", "top.xlsx"):
        assert rig.cli("export", "--output", name).exit_code == 0
    exact = rig.output.read_bytes()

    assert rig.exported() == rig.truth(20)
    assert gzip.decompress((rig.folder / "top.CSV.gz").read_bytes()) == exact
    assert rig.cli("export", "--output", "-").stdout_bytes == exact
    lines = [json.loads(line) for line in (rig.folder / "top.jsonl").read_text().splitlines()]
    assert next(csv.DictReader(exact.decode().splitlines()))["language"] == lines[0]["language"] == 'Café, "au lait"'
    sheet = openpyxl.load_workbook(rig.folder / "top.xlsx").active
    assert list(sheet.values) == [tuple(lines[0]), *(tuple(line.values()) for line in lines)]
    assert [(cell.value, cell.data_type) for cell in sheet["C"][1:7]] == [(name, "s") for name in ODD_NAMES]


def test_the_manifest_is_enough_to_cite_the_file(rig):
    rig.crawl(GHCRAWL_QUERY="language:python", GHCRAWL_TARGET=30)
    manifest = json.loads((rig.folder / "top.csv.manifest.json").read_text())
    assert manifest["sha256"] == hashlib.sha256(rig.output.read_bytes()).hexdigest()
    assert manifest["query"] == "language:python"
    assert manifest["target"] == 30
    assert manifest["rows"] == 30
    assert manifest["lowest_star_count"] == rig.exported()[-1][3]
    assert manifest["proof"]["verdict"] == "complete"
    assert manifest["proof"]["gaps"] == []
    assert manifest["started_at"] <= manifest["finished_at"]


def test_a_date_means_the_last_finished_crawl_of_that_day_and_no_other(rig):
    day = rig.clock.utcnow().date()
    for target in (5, 6):
        rig.crawl(GHCRAWL_TARGET=target)
    rig.clock.advance(86_400)
    without_crawl = rig.clock.utcnow().date()
    rig.next_day(GHCRAWL_TARGET=7)

    rig.cli("export", "--as-of", day)
    assert len(rig.exported()) == 6
    assert f"crawl 2 did on {day}" in rig.cli("export", "--as-of", without_crawl).stderr
    assert "no crawl 99" in rig.cli("export", "--as-of", "99").stderr
    assert "such as 2026-01-31" in rig.cli("export", "--as-of", "01/02/2026").stderr


def test_more_rows_than_a_sheet_holds_are_refused_before_the_crawl(rig):
    with pytest.raises(GhcrawlError, match="a sheet holds 1,048,575 rows"):
        rig.crawl(GHCRAWL_TARGET="2m", GHCRAWL_OUTPUT="top.xlsx")
    assert rig.api.stats["requests"] == 0


def test_a_write_that_fails_leaves_the_old_file_and_no_draft(tmp_path):
    def write_half():
        with replacing(path, "--output") as draft:
            draft.write_text("half")
            raise OSError(28, "No space left on device")

    path = tmp_path / "top.csv"
    path.write_text("old")
    with pytest.raises(GhcrawlError, match="No space left"):
        write_half()
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("top.csv", "old")]


def test_each_column_holds_githubs_value_or_the_time_of_our_reading(rig):
    rig.set(GHCRAWL_TARGET=3)
    archived, moving, still = rig.world.top(3)
    archived.archived, moving.archived, still.archived, still.language = True, False, False, None
    first = rig.crawl().day
    moving.stars += 1
    second = rig.next_day().day
    rows = list(csv.DictReader(rig.output.read_text().splitlines()))
    assert [(row["is_archived"], row["rank"]) for row in rows] == [("true", "1"), ("false", "2"), ("false", "3")]
    days = [(row["crawled_at"][:10], row["updated_at"][:10]) for row in rows]
    assert days == [(str(first), str(day)) for day in (first, second, first)]
    expected = {"database_id": str(still.id), "created_at": iso(still.created), "language": ""}
    assert expected.items() <= rows[2].items()


def test_parquet_is_typed_and_a_sheet_keeps_any_description_as_text(rig):
    top, texts = rig.world.top(4), ["=HYPERLINK(1)", "<r><t>a & b</r>", "http://x.example", None]
    for repo, text in zip(top, texts, strict=True):
        repo.name, repo.description, repo.topics = "NaN", text, ("cli",)
    rig.crawl(GHCRAWL_TARGET=4, GHCRAWL_DETAILS=True, GHCRAWL_OUTPUT="first.parquet")
    for name, *more in (["again.parquet"], ["all.parquet", "--details"], ["all.xlsx", "--details"]):
        rig.cli("export", "--output", name, *more)
    assert (rig.folder / "first.parquet").read_bytes() == (rig.folder / "again.parquet").read_bytes()

    rows = parquet.read_table(rig.folder / "all.parquet").to_pylist()
    columns = ("name", "star_count", "created_at", "is_archived", "topics", "description")
    assert [tuple(map(row.get, columns)) for row in rows] == [
        ("NaN", r.stars, datetime.fromtimestamp(r.created, UTC), r.archived, ["cli"], r.description) for r in top
    ]
    cells = openpyxl.load_workbook(rig.folder / "all.xlsx").active["L"][1:4]
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in cells] == [(t, "s", None) for t in texts[:3]]

    rig.cli("export", "--output", "none.parquet", "--filter", "stars:0")
    assert parquet.read_table(rig.folder / "none.parquet").schema == parquet.read_schema(rig.folder / "first.parquet")


@pytest.mark.parametrize("words", [["trending"], ["sql", "select 1 as one"]])
def test_whatever_replaces_an_export_replaces_its_manifest(rig, words):
    rig.crawl(GHCRAWL_TARGET=5)
    assert rig.cli(*words, "--output", rig.output).exit_code == 0
    manifest = json.loads((rig.folder / "top.csv.manifest.json").read_text())
    assert manifest["sha256"] == hashlib.sha256(rig.output.read_bytes()).hexdigest()
    assert "proof" not in manifest


def test_a_formula_is_escaped_and_counted_unless_the_export_is_exact(rig):
    rig.world.top(1)[0].description = "=1+2"
    rig.crawl(GHCRAWL_TARGET=5, GHCRAWL_DETAILS=True)
    for options, cell, escaped in (([], ",'=1+2,", 1), (["--exact"], ",=1+2,", 0)):
        rig.cli("export", "--details", *options)
        assert cell in rig.output.read_text()
        assert cell in rig.cli("export", "--details", "--output", "-", *options).stdout
        assert json.loads((rig.folder / "top.csv.manifest.json").read_text())["escaped_formulas"] == escaped


def test_a_missing_folder_is_told_of_the_file_and_not_of_its_manifest(rig):
    rig.crawl(GHCRAWL_TARGET=5)
    said = rig.cli("export", "--output", "nowhere/top.csv").stderr
    assert "nowhere" in said
    assert "manifest" not in said


def test_a_result_that_has_lost_rows_does_not_replace_the_earlier_file(rig):
    rig.crawl(GHCRAWL_TARGET=5)
    rig.database.execute("truncate repositories cascade")
    result = rig.cli("export")
    assert result.exit_code == 1
    assert "should have 5 rows, but the database gave 0" in result.stderr
    assert rig.exported() == rig.truth(5)


def test_a_crawl_does_not_replace_a_watch_list_that_was_written_by_hand(rig):
    rig.output.write_text("a/b")
    rig.set(GHCRAWL_WATCH=rig.output)
    assert "is the watch list" in rig.cli("crawl").stderr
    assert rig.output.read_text() == "a/b"
