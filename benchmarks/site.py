"""Measures the building of a site, and its pages in a browser."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.stage import Stage
from ghcrawl_dagster.settings.environment import Settings

# This runs in the page. It changes one field, and returns the milliseconds until the new rows are laid out.
_TIME_INPUT = """([name, value]) => {
    const field = document.getElementById("filters").elements[name];
    field.value = value;
    const started = performance.now();
    field.dispatchEvent(new Event("input", { bubbles: true }));
    document.body.offsetHeight;
    return performance.now() - started;
}"""
_SEARCHES = ["k", "ke", "keen", "keen parser", "github.com/keen-otter", "nothing-has-this", ""]
_CHOICES = [("sort", "gained"), ("sort", "percent"), ("period", "month"), ("language", "Rust")]


def measure_site(stage: Stage, settings: Settings) -> Iterator[str]:
    build = stage.run(settings, "site")
    site = stage.folder / "site"
    site_mb = sum(path.stat().st_size for path in site.rglob("*") if path.is_file()) / 1e6
    yield f"`ghcrawl site` takes {build.seconds:.1f} s and {build.peak_mb:.0f} MB of memory, for {site_mb:.0f} MB"
    yield from measure_pages(site)


def measure_pages(site: Path) -> Iterator[str]:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        loaded_urls: list[str] = []
        page.on("request", lambda request: loaded_urls.append(request.url))
        page.goto((site / "index.html").as_uri())
        names = [url.partition("?")[0].removeprefix(f"{site.as_uri()}/") for url in loaded_urls]
        yield f"its front page loads {sum((site / name).stat().st_size for name in names) / 1e3:.0f} KB"

        page.goto((site / "search.html").as_uri())
        page.get_by_text("Gains are from").wait_for()
        ready_s = page.evaluate("performance.now()") / 1e3
        search_ms = max(page.evaluate(_TIME_INPUT, ["q", text]) for text in _SEARCHES)
        choice_ms = max(page.evaluate(_TIME_INPUT, choice) for choice in _CHOICES)
    yield (
        f"its search has all rows after {ready_s:.1f} s; then a key takes at most {search_ms:.0f} ms, and another "
        f"order or filter {choice_ms:.0f} ms"
    )
