"""The files of a site that are read without a browser."""

import base64
import gzip
import hashlib
import json
from datetime import date, timedelta
from xml.etree import ElementTree

import pandas
import pytest

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.report.site import build
from ghcrawl_dagster.report.site.readme_files import group_stem
from ghcrawl_dagster.report.site.thinning import thinned_counts, thinned_crawl_days
from ghcrawl_dagster_tests.rig import DAY, name_of


def text_of(chart):
    return " ".join(" ".join(ElementTree.parse(chart).getroot().itertext()).split())


def everything_in(site):
    """All that a visitor can read, with the data files and the Parquet files unpacked."""
    texts = []
    for path in filter(lambda path: path.is_file(), site.rglob("*")):
        if path.suffix == ".parquet":
            texts.append(pandas.read_parquet(path).to_csv())
        elif path.parent.name == "data":
            texts.append(gzip.decompress(base64.b64decode(path.read_text().split('"')[5])).decode())
        else:
            texts.append(path.read_text())
    return "\n".join(texts)


def test_charts_and_badges_keep_their_paths_through_renames(rig):
    moved, tool, dark_tool, *others = rig.world.top(14)
    tool.owner = dark_tool.owner = "Acme"
    tool.name = "Tool"
    dark_tool.name = "tool-dark"
    lines = [f"{name_of(repo)},C#" for repo in (moved, tool)] + [f"{name_of(r)},Many" for r in (dark_tool, *others)]
    (rig.folder / "list.csv").write_text("\n".join(["repository,group", *lines]))
    rig.set(GHCRAWL_WATCH="list.csv")
    rig.sync()
    old_name = name_of(moved)
    moved.owner = "elsewhere"
    moved.stars += 1_000
    rig.clock.advance(DAY)
    rig.sync()
    assert rig.cli("site").exit_code == 0

    site = rig.folder / "site"
    for stem in (moved.id, old_name, name_of(moved)):
        for chart in (f"{stem}.svg", f"{stem}-dark.svg"):
            assert f"{name_of(moved)} {moved.stars:,}" in text_of(site / "charts" / chart)
        badge = json.loads((site / f"badges/{stem}.json").read_text())
        assert badge == {"schemaVersion": 1, "label": "stars", "message": f"{moved.stars:,}", "color": "blue"}
    assert f"Acme/Tool {tool.stars:,}" in text_of(site / "charts/acme/tool.svg")
    assert f"Acme/tool-dark {dark_tool.stars:,}" in text_of(site / "charts/acme/tool-dark.svg")
    assert (site / "charts/watched.svg").read_text() != (site / "charts/watched-dark.svg").read_text()

    total = sum(repo.stars for repo in (moved, tool, dark_tool, *others))
    assert f"The sum of 14 repositories {total:,}" in text_of(site / "charts/watched.svg")
    assert f"The sum of 12 repositories {total - moved.stars - tool.stars:,}" in text_of(site / "charts/group-many.svg")
    assert f"Acme/Tool {tool.stars:,}" in text_of(site / "charts/group-c_sharp-dark.svg")

    synced_on = rig.clock.today()
    rig.clock.advance(4 * DAY)
    rig.cli("site")
    assert json.loads((site / f"badges/{moved.id}.json").read_text())["label"] == f"stars on {synced_on}"
    assert "was last read 4 days ago" in text_of(site / f"charts/{moved.id}.svg")
    assert f"last synced on {synced_on}" in text_of(site / "charts/watched.svg")
    assert f"last synced on {synced_on}" in (site / "index.html").read_text()


def test_each_group_has_a_path_of_its_own():
    groups = ["C", "C++", "C#", "数据库", "编辑器", "../..", "x" * 300, "watched"]
    stems = {group_stem(group) for group in groups}
    assert len(stems) == len(groups)
    assert all(stem.isascii() and "/" not in stem and len(stem) < 100 for stem in stems)
    assert group_stem("Web frameworks") == "group-webframeworks"


def test_the_downloads_are_the_exports_and_nothing_private_is_published(rig):
    repo = rig.world.top(1)[0]
    now = int(rig.clock.now())
    rig.world.tracker(repo.id).fill(20, first=now - 20 * DAY, last=now - DAY)
    rig.watch(repo, "acme/secret-plans")
    rig.crawl()
    rig.sync(GHCRAWL_ACTIVITY=True)
    assert rig.cli("site").exit_code == 0

    site = rig.folder / "site"
    assert (site / "downloads/repositories.csv").read_bytes() == rig.output.read_bytes()
    assert len(pandas.read_parquet(site / "downloads/repositories.parquet")) == 1_200
    for name in ("repositories.csv", "repositories.parquet", "watched.csv", "watched.parquet"):
        manifest = json.loads((site / f"downloads/{name}.manifest.json").read_text())
        assert manifest["sha256"] == hashlib.sha256((site / "downloads" / name).read_bytes()).hexdigest()

    published = everything_in(site)
    assert "1 of the list&#39;s entries could not be read" in published
    assert "New issues in a month" in published
    posts = rig.sql("select author, body from comments union all select author, body from issues")
    private_texts = {text for post in posts for text in post if text} | {"secret-plans", str(rig.folder)}
    assert len(private_texts) > 5
    assert [text for text in private_texts if text in published] == []


def test_a_failed_build_leaves_the_earlier_site_and_no_other_folder_is_emptied(rig, monkeypatch):
    rig.crawl()
    rig.cli("site")
    before = everything_in(rig.folder / "site")
    rig.next_day()

    def fail(*_):
        raise GhcrawlError("The disk is full.")

    with monkeypatch.context() as patch:
        patch.setattr(build, "write_pages", fail)
        assert rig.cli("site").exit_code == 1
    assert everything_in(rig.folder / "site") == before

    (rig.folder / "mine").mkdir()
    (rig.folder / "mine/index.html").write_text("mine")
    assert "no part of a site" in rig.cli("site", "--output", "mine").stderr
    assert (rig.folder / "mine/index.html").read_text() == "mine"

    monkeypatch.setattr(build, "_MAX_RANKED", 1_000)
    assert "at most 1,000 ranked repositories, not 1,200" in rig.cli("site").stderr
    assert rig.cli("site", "--filter", "language:rust").exit_code == 0
    assert rig.cli("site", "--filter", "stars:0").exit_code == 0
    assert "Nothing went wrong." in (rig.folder / "site/index.html").read_text()


@pytest.mark.parametrize(("repository_count", "kept_count"), [(5, 120), (100_000, 120), (1_000_000, 24)])
def test_years_of_crawls_are_thinned_to_the_first_some_between_and_the_latest(repository_count, kept_count):
    assert thinned_crawl_days(range(kept_count), repository_count) == list(range(kept_count))
    for day_count in (kept_count + 1, 3_000):
        days = thinned_crawl_days(range(day_count), repository_count)
        assert days == sorted(set(days))
        assert len(days) == kept_count
        assert days[0] == 0
        assert days[kept_count // 2 :] == list(range(day_count - kept_count // 2, day_count))


def test_a_watched_repository_keeps_each_day_of_a_year_and_each_week_before():
    today = date(2027, 1, 1)
    counts = {today - timedelta(days=days_ago): -days_ago for days_ago in range(3_000, -1, -1)}
    days = list(thinned_counts(counts, today))
    assert days[0] == min(counts)
    assert days[-366:] == list(counts)[-366:]
    assert {day.isoweekday() for day in days[1:-367]} == {7}
    assert len(days) < 750
