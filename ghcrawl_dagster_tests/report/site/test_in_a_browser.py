"""Compares what the site shows with the simulator's truth."""

import json
from datetime import timedelta
from urllib.parse import unquote

import pytest
from playwright.sync_api import expect

from ghcrawl_dagster.report.site import catalog
from ghcrawl_dagster_tests.rig import DAY, name_of

pytestmark = pytest.mark.slow

HOSTILE = '</script><img src=x onerror="alert(1)"> {{ 7 * 7 }} &amp;'
TARGET = 1_200


def snapshot(world):
    """Each ranked repository's stars and rank, by its id."""
    return {repo.id: (repo.stars, rank) for rank, repo in enumerate(world.top(TARGET), 1)}


def shown_names(page):
    return page.locator("#results .name").all_text_contents()


def search(page, address):
    page.goto(address)
    expect(page.locator("#shown")).not_to_contain_text("Loading")
    return shown_names(page)


def readouts(page, chart):
    """Steps through a chart by keyboard, from its first day to its last."""
    page.locator(f"{chart} .readout").wait_for(state="attached")
    page.locator(chart).focus()
    page.keyboard.press("Home")
    texts = []
    while (text := " ".join(page.locator(f"{chart} .readout").inner_text().split())) not in texts:
        texts.append(text)
        page.keyboard.press("ArrowRight")
    return texts


@pytest.fixture
def history(rig, monkeypatch):
    """Crawls 31, 7 and 1 days ago and today, each with a sync. Returns the truth of each, by the days ago."""
    monkeypatch.setattr(catalog, "_RANKED_PART_ROWS", 500)
    monkeypatch.setattr(catalog, "_PLACES_PER_FILE", 400)
    world = rig.world
    rig.members = [*world.top(30)[-3:], world.top(1_700)[-1]]
    groups = ["C++", HOSTILE.replace('"', ""), "C++", "C++"]
    lines = [f"{name_of(repo)},{group}" for repo, group in zip(rig.members, groups, strict=True)]
    (rig.folder / "list.csv").write_text("\n".join(["repository,group", *lines]))
    rig.set(GHCRAWL_WATCH="list.csv", GHCRAWL_PAST_STARS=False)
    rig.renamed = world.top(1_100)[-1]
    rig.old_name = name_of(rig.renamed)
    rig.members[0].description = HOSTILE
    rig.members[0].homepage = "javascript:alert(1)"

    today = rig.clock.today()
    month_days = (today - today.replace(day=1) + timedelta(days=31)).days  # This is at least a calendar month.
    truth = {}
    rig.clock.advance(-month_days * DAY)
    for days_ago in (month_days, 7, 1, 0):
        rig.clock.advance((today - rig.clock.today()).days * DAY - days_ago * DAY)
        for repo in world.repos.values():
            repo.stars += world.random.randrange(3)
        rig.members[0].stars += 500
        if days_ago == 1:
            rig.renamed.name = "now.js"
        rig.crawl(GHCRAWL_DETAILS=days_ago == 0)
        rig.sync()
        truth[days_ago] = snapshot(world)
    (rig.folder / "stars").mkdir()
    assert rig.cli("site", "--output", "stars/of mine").exit_code == 0
    return truth


@pytest.mark.parametrize("is_hosted", [False, True], ids=["from disk", "under a sub-path"])
def test_every_view_is_true_and_has_its_own_address(rig, history, open_page, host, is_hosted):
    site = f"{host if is_hosted else rig.folder.as_uri()}/stars/of%20mine"
    top = rig.world.top(TARGET)
    leader, _, _, unranked = rig.members
    today = rig.clock.today()
    page = open_page()

    def gains(days_ago):
        return {repo.id: repo.stars - history[days_ago][repo.id][0] for repo in top if repo.id in history[days_ago]}

    def by_gain(days_ago):
        gained = gains(days_ago)
        return [name_of(repo) for repo in sorted((r for r in top if r.id in gained), key=lambda r: -gained[r.id])]

    # The front page opens on the week, and its tabs are steps in the history.
    page.goto(f"{site}/index.html")
    assert f"read on {today}" in page.locator(".basis.complete").first.inner_text()
    assert page.locator(".gainers:visible .name").all_text_contents() == by_gain(7)[:10]
    assert page.locator(".gainers:visible .description").first.inner_text() == HOSTILE
    assert page.locator(".renamed:visible li").all_inner_texts() == [f"{rig.old_name} is now {name_of(rig.renamed)}"]
    for tab, days_ago in [("Day", 1), ("Month", max(history))]:
        page.get_by_role("link", name=tab, exact=True).click()
        assert page.locator(".gainers:visible .name").all_text_contents() == by_gain(days_ago)[:10]
        assert page.locator(".watched:visible .gain").first.inner_text() == f"{gains(days_ago)[leader.id]:+,}"
    page.go_back()
    assert page.locator(".gainers:visible .name").all_text_contents() == by_gain(1)[:10]
    page.locator(".groups:visible").get_by_role("link", name="C++").click()
    expect(page.locator("#results tr")).to_have_count(3)

    # The search reaches the last rank, and the watched repository that has none.
    assert search(page, f"{site}/search.html") == [name_of(repo) for repo in top[:50]]
    for typed, repo in [
        (f"https://github.com/{name_of(top[-1]).upper()}.git).", top[-1]),
        (rig.old_name, rig.renamed),
        (name_of(unranked), unranked),
        ("onerror", leader),
    ]:
        page.get_by_role("searchbox").fill(typed)
        assert shown_names(page) == [name_of(repo)]
    assert page.locator("#results .description").inner_text() == HOSTILE

    assert search(page, f"{site}/search.html?sort=gained&period=day&min_stars={top[-1].stars}") == by_gain(1)[:50]
    gained = gains(7)
    percents = {repo.id: round(100 * gained[repo.id] / (repo.stars - gained[repo.id]), 2) for repo in top[:200]}
    fastest = max(top[1:200], key=lambda repo: percents[repo.id] if repo is not leader else 0)
    names = search(page, f"{site}/search.html?sort=percent&min_stars={top[199].stars + 1}")
    assert names[0] == name_of(leader)
    assert name_of(fastest) in names[:5]

    search(page, f"{site}/search.html")
    page.get_by_label("Stars up to").fill("1000")
    page.locator("[name=language]").select_option("Rust")
    page.locator("[name=age]").select_option("Over 10 years")
    everything = sorted([*top, unranked], key=lambda repo: -repo.stars)
    rust = [repo for repo in everything if repo.language == "Rust" and repo.stars <= 1_000]
    old_rust = [name_of(repo) for repo in rust if (today - repo.created_on).days > 3_652]
    assert 0 < len(old_rust) < len(rust)
    assert shown_names(page) == old_rust[:50]
    assert search(open_page(), page.url) == old_rust[:50]
    page.go_back()
    expect(page.locator("#shown")).to_contain_text(f"{len(rust)} of 1,201 match")
    assert search(page, f"{site}/search.html?language=Cobol") == []

    # A repository's charts have each crawl's count and rank.
    repo = top[900]
    search(page, f"{site}/search.html?q={name_of(repo)}")
    page.get_by_role("link", name=name_of(repo)).click()
    expect(page.locator("h1")).to_contain_text(name_of(repo))
    days = {today - timedelta(days=days_ago): truth[repo.id] for days_ago, truth in history.items()}
    assert readouts(page, "#stars") == [f"{day} {stars:,}" for day, (stars, _) in days.items()]
    assert readouts(page, "#ranks") == [f"{day} {rank:,} {name_of(repo)}" for day, (_, rank) in days.items()]
    assert f"Forks\n{repo.forks}" in page.locator("#facts").inner_text()

    # Ticks outlast another search, and the comparison shows each one's value under the pointer.
    page.get_by_role("link", name="Compare with others").click()
    for other in (leader, unranked):
        page.get_by_role("searchbox").fill(name_of(other))
        page.get_by_label(f"Compare {name_of(other)}").check()
    page.get_by_role("link", name="Compare 3").click()
    width = page.locator("#stars svg").bounding_box()["width"]
    page.locator("#stars").hover(position={"x": width - 5, "y": 100})
    values = [" ".join(text.split()) for text in page.locator("#stars .readout p").all_inner_texts()]
    assert values == [f"{each.stars:,} {name_of(each)}" for each in (repo, leader, unranked)]
    page.locator("[name=show]").select_option("The gain")
    page.locator("[name=days]").select_option("A week")
    page.reload()
    assert f"{gains(7)[leader.id]:+,} {name_of(leader)}" in readouts(page, "#stars")[-1]

    page.goto(f"{site}/repository.html?id={leader.id}")
    expect(page.locator("#heading bdi")).to_have_text(HOSTILE)
    assert page.get_by_role("link", name="Homepage").count() == 0
    page.get_by_role("link", name="Chart and badge").click()
    page.wait_for_function("document.getElementById('preview').naturalWidth === 800")
    if is_hosted:
        assert f'src="{site}/charts/{leader.id}.svg"' in page.get_by_label("The chart, as").input_value()
        badge_address = unquote(page.get_by_label("The badge, as").input_value().partition("url=")[2].partition(")")[0])
        assert json.loads(page.request.get(badge_address).text())["message"] == f"{leader.stars:,}"

    page.goto(f"{site}/repository.html?id=99999999")
    expect(page.locator("#problem")).to_contain_text("not on the site")


def test_it_fits_a_phone_answers_a_touch_and_never_passes_old_data_as_new(rig, history, open_page, host):
    site = f"{host}/stars/of%20mine"
    ids = "&".join(f"id={repo.id}" for repo in [*rig.members, *rig.world.top(60)[-6:]])
    page = open_page(viewport={"width": 360, "height": 700}, has_touch=True, color_scheme="dark")
    for address in ["index.html", "search.html?within=watched", "charts.html", "data.html", f"repository.html?{ids}"]:
        page.goto(f"{site}/{address}", wait_until="networkidle")
        assert page.evaluate("document.documentElement.scrollWidth") == 360, address
        assert page.locator(".stale").count() == 0
    page.locator("#stars").tap()
    assert page.locator("#stars .readout p").count() == 10

    # The daily update has stopped.
    later = open_page()
    later.clock.set_fixed_time(rig.clock.utcnow() + timedelta(days=5))
    later.goto(f"{site}/index.html")
    assert later.locator(".stale").all_inner_texts() == ["As of today, this is 5 days old."] * 2

    # The browser has yesterday's page in its cache, and the host has today's data.
    old_page = (rig.folder / "stars/of mine/repository.html").read_text()
    rig.clock.advance(DAY)
    rig.cli("site", "--output", "stars/of mine")
    page.route("**/repository.html*", lambda route: route.fulfill(body=old_page, content_type="text/html"))
    page.reload()
    expect(page.locator("#problem")).to_contain_text("has been updated")
    expect(page.locator("#repositories")).to_be_hidden()


def test_a_watch_list_alone_makes_a_site_on_its_first_day(rig, open_page):
    first, second = rig.world.top(2)
    rig.watch(first, second)
    rig.sync()
    assert rig.cli("site").exit_code == 0
    site = (rig.folder / "site").as_uri()
    page = open_page()
    assert search(page, f"{site}/search.html") == [name_of(first), name_of(second)]
    assert "past stars" in page.locator("#results tr").first.inner_text()
    page.get_by_role("link", name=name_of(second)).click()
    page.locator("#stars svg").wait_for()
    page.locator("#stars").press("End")
    assert f"{second.stars:,} (observed)" in page.locator("#stars .readout").inner_text()
    expect(page.locator("#rank-section")).to_be_hidden()
