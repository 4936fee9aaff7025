import re
import shutil
from collections import Counter
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect, sync_playwright

from ghcrawl_dagster.simulator.world import World
from ghcrawl_dagster_tests.rig import DAY, name_of

HOSTILE = "</script><img src=x onerror=alert(1)>"
SMALLEST_TEXT = """Math.min(...[...document.querySelectorAll("main *")]
    .filter((each) => each.innerText && each.offsetWidth).map((each) => parseFloat(getComputedStyle(each).fontSize)))"""


def test_the_first_day_makes_sense_and_gaps_are_told_in_plain_words(rig):
    rig.crawl(GHCRAWL_QUERY="stars:>10")
    page = rig.cli("report", "--query", "stars:>10", "--filter", "language:go", "--output", "-").stdout
    assert re.search(r"<title>stars:&gt;=11 language:go: GitHub stars on [\d-]+</title>", page)
    assert f"<h1>{sum(r.language == 'Go' for r in rig.world.top(1_200))} of the top 1,200 " in re.sub(r"> +", ">", page)
    assert "This is the first crawl" in page
    assert "Complete." in page
    assert "Made-up" not in page

    rig.world.top(500)[-1].phantom = True
    rig.crawl()
    page = rig.cli("report", "--output", "-").stdout.partition("<script>")[0]
    assert "Up to 1 may be missing" in page
    assert not re.search("`|GHCRAWL_|points\\b", page)
    assert "No repository matches" in rig.cli("report", "--filter", "stars:0", "--output", "-").stdout
    assert all("must end in .html" in rig.cli("report", "--output", name).stderr for name in ("r.pdf", "x.csv"))
    assert not [path for path in rig.folder.iterdir() if not path.name.startswith("top.csv")]


def cells(page, section):
    return [row.split("\t") for row in page.locator(f".{section} tbody tr").all_inner_texts()]


def names(page, section):
    return page.locator(f":is(#{section}, .{section}) .name:visible").all_text_contents()


@pytest.mark.slow
def test_in_a_browser_it_is_true_offline_readable_and_searchable(rig):
    world = rig.api.world = World(2_600, most_stars=2_000)
    rig.set(GHCRAWL_TARGET=2_300)
    first, before = rig.crawl().day, {repo.id: repo.stars for repo in world.top(2_300)}
    world.next_day()
    rig.next_day()
    for repo in world.top(2_600):
        repo.description = "&" * 2_000
    for repo in world.top(400):
        repo.language = HOSTILE
    star, low, beyond, outside = (world.top(rank)[-1] for rank in (40, 2_250, 2_200, 2_500))
    star.name, star.stars, low.stars = "<b>needle" + "x" * 90, star.stars + 5_000, low.stars + 9
    star.description, star.homepage, outside.homepage = HOSTILE, "javascript:alert(1)//a.example", "made-up.example/a"
    last = rig.next_day(GHCRAWL_DETAILS=True).day
    now = int(rig.clock.now())
    tracker = world.tracker(outside.id).fill(40, now - 5 * DAY, now - 3_600)
    rig.watch(low, outside)
    rig.sync(GHCRAWL_ACTIVITY=True)
    rig.cli("report", "--since", "2d")
    file, top = rig.folder / "report.html", world.top(2_300)
    assert file.stat().st_size < 3e6

    problems, requests = [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.on("console", problems.append)
        page.on("pageerror", problems.append)
        page.on("request", lambda request: requests.append(request.url))
        page.goto(file.as_uri())
        assert problems == []
        assert requests == [file.as_uri()]
        assert page.locator("img").count() == 0
        assert {link.get_attribute("href") for link in page.get_by_text("Homepage").all()} == {
            "https://made-up.example/a"
        }
        assert page.locator(".gainers small").first.text_content() == HOSTILE

        gained, owners = {repo.id: repo.stars - before[repo.id] for repo in top if repo.id in before}, Counter()
        for repo in top:
            owners[repo.owner] += gained.get(repo.id, 0)
        assert page.locator("h2").first.inner_text() == f"What changed from {first} to {last}"
        figures = [sum(map(bool, gained.values())), 2_300 - len(gained)]
        assert page.locator(".figures b").all_text_contents()[:2] == [f"{n:,}" for n in figures]
        assert names(page, "gainers") == [name_of(r) for r in sorted(top, key=lambda r: -gained.get(r.id, 0))[:10]]
        assert page.locator(".gainers polyline").first.get_attribute("points") == "0.0,100 50.0,100 100.0,0"
        assert [row[-1] for row in cells(page, "owners")] == [f"{n:+,}" for _, n in owners.most_common(10)]
        languages = Counter(repo.language or "None detected" for repo in top)
        assert {row[0]: row[-1].strip() for row in cells(page, "by-language")} == {
            k: f"{n:,}" for k, n in languages.items()
        }
        assert set(names(page, "watched")) == {name_of(low), name_of(outside)}
        assert page.locator(".watched polyline").count() == 2
        start = datetime.combine(first, datetime.min.time(), UTC).timestamp()
        counts = [
            str(count)
            for kind, state in (("Issue", "CLOSED"), ("PullRequest", "MERGED"))
            for count in (
                sum(item.created >= start for item in tracker.items(kind)),
                sum(item.state == state and item.closed >= start for item in tracker.items(kind)),
            )
        ]
        assert [name_of(outside), *counts] in cells(page, "activity")

        backgrounds = set()
        for scheme, width in (("light", 360), ("dark", 360), ("dark", 1_200), ("light", 1_200)):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size({"width": width, "height": 740})
            backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert page.evaluate(SMALLEST_TEXT) >= 13
        assert len(backgrounds) == 2

        table = page.locator(".scroll")
        table.evaluate("table => table.scrollTop = 5000")
        assert table.locator("thead").bounding_box()["y"] == pytest.approx(table.bounding_box()["y"], abs=1)
        page.fill("#search", "e")
        assert table.evaluate("table => table.scrollTop") == 0
        page.fill("#search", "")
        everything = set(page.locator(".name").all_text_contents())
        assert everything == set(page.locator("#leaders .name").all_text_contents())
        pasted = [f"https://github.com/{name_of(low).upper()}/issues/5?x#y", f" git@github.com:{name_of(low)}.git"]
        for typed, repo in [("<B>NEEDLE", star), (name_of(outside), outside), *((text, low) for text in pasted)]:
            page.fill("#search", typed)
            assert names(page, "leaders") == [name_of(repo)]
        page.goto("about:blank")
        page.go_back()
        expect(page.locator("#shown")).to_have_text(f"1 of {len(everything):,} match")
        assert page.input_value("#search") == pasted[-1]
        assert names(page, "leaders") == [name_of(low)]
        page.fill("#search", name_of(beyond))
        assert "only the first 2,000 of 2,300" in page.text_content("#shown")


def test_with_only_a_watch_list_a_plain_report_shows_that(rig):
    rig.watch(rig.world.top(1)[0])
    rig.sync()
    page = rig.cli("report", "--output", "-").stdout
    assert "<h1>1 watched repository</h1>" in re.sub(r"> +", ">", page)
    assert "No crawl of `language:go`" in rig.cli("report", "--query", "language:go").stderr


def test_one_repository_and_none_are_told_calmly(rig):
    rig.crawl(GHCRAWL_TARGET=1)
    page = rig.cli("report", "--output", "-").stdout
    assert "The most starred repository</h1>" in page
    assert "1 repositories" not in page

    rig.crawl(GHCRAWL_QUERY="stars:>900000")
    for choice in (["--query", "stars:>900000"], ["--filter", "stars:0"]):
        page = rig.cli("report", *choice, "--output", "-").stdout.partition("<body>")[2]
        assert "Nothing went wrong." in page
        assert not re.search("top 0|0 of the|gained a star", page)


@pytest.mark.slow
def test_it_names_renames_explains_two_gains_finds_pasted_addresses_and_prints_on_two_pages(rig):
    world = rig.world
    watched = world.top(60)
    (rig.folder / "list.csv").write_text(
        "\n".join(["repository,group", *(f"{name_of(repo)},Group {repo.id % 14}" for repo in watched)])
    )
    rig.set(GHCRAWL_WATCH="list.csv")
    rig.crawl()
    renamed = watched[20:35]
    old_name = name_of(renamed[0])
    stars_before = watched[3].stars
    for repo in renamed:
        repo.name += ".js"
    for repo in world.top(1_300)[-25:]:
        repo.stars *= 2
    for repo in watched[:12]:
        repo.stars += 10_000 + repo.id
    rig.next_day(GHCRAWL_DETAILS=True)
    crawled_gain = watched[3].stars - stars_before
    rig.sync(GHCRAWL_ACTIVITY=True)
    rig.cli("report")

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto((rig.folder / "report.html").as_uri())
        assert page.locator(".renamed h2").inner_text() == "Renamed (10 of 15)"
        assert page.locator(".renamed li").first.inner_text() == f"{old_name} is now {name_of(renamed[0])}"

        (gainer,) = [row for row in cells(page, "gainers") if name_of(watched[3]) in row[1]]
        assert gainer[-2:] == [f"{100 * crawled_gain / stars_before:+.1f}%", f"{crawled_gain:+,}"]
        member = page.locator(".watched tr", has_text=name_of(watched[3]))
        assert f"The crawls give {crawled_gain:+,}" in member.inner_text()
        assert "can have two gains" in page.locator(".watched").inner_text()

        url = f"https://github.com/{name_of(renamed[0])}"
        pasted = [f"{url}.", f"({url})", f"<{url}.git>,", f"[it]({url}).", f"{name_of(renamed[0])}.git", f'"{url}/"']
        for typed in [old_name, f"github.com/{old_name}.git.", *pasted]:
            page.fill("#search", typed)
            assert names(page, "leaders") == [name_of(renamed[0])], typed

        for paper in ("A4", "Letter"):
            margins = dict.fromkeys(["top", "right", "bottom", "left"], "1cm")
            assert len(re.findall(rb"/Type /Page\b", page.pdf(format=paper, margin=margins))) == 2
