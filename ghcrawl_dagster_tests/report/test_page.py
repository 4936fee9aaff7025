import shutil

import pytest
from playwright.sync_api import sync_playwright

HOSTILE = "$x^$<img src=x onerror=alert(1)>"


def test_the_first_day_makes_sense(rig):
    rig.crawl()
    assert rig.cli("report").exit_code == 0
    page = (rig.folder / "report.html").read_text()
    assert "This is the first crawl" in page
    assert "Proof: complete" in page
    assert "Made-up" not in page


@pytest.mark.slow
def test_in_a_browser_it_works_offline_fits_a_phone_and_keeps_text_as_text(rig):
    rig.crawl()
    rig.world.next_day()
    for repo in rig.world.top(300):
        repo.language = HOSTILE
    star = rig.world.top(40)[-1]
    star.name, star.stars = "<b>needle" + "x" * 90, star.stars + 5_000
    rig.next_day()
    rig.cli("report")

    url, problems, requests = (rig.folder / "report.html").as_uri(), [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(
            viewport={"width": 360, "height": 740}
        )
        page.on("console", problems.append)
        page.on("pageerror", problems.append)
        page.on("request", lambda request: requests.append(request.url))
        page.goto(url)
        assert page.locator("img").count() == 0
        assert page.locator("svg text", has_text=HOSTILE).count() == 1
        assert page.locator("td.curve svg").count() == 10
        assert page.evaluate("document.documentElement.scrollWidth") <= 360

        page.fill("#search", "<B>NEEDLE")
        assert page.locator("#leaders tr:visible td:nth-child(2)").all_text_contents() == [f"{star.owner}/{star.name}"]
        assert page.text_content("#shown") == "1 of 1200 match"
    assert (problems, requests) == ([], [url])
