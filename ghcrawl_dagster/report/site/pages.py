"""Renders the site's pages, and writes their styles and scripts."""

from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlencode

from ghcrawl_dagster import __version__
from ghcrawl_dagster.postgres.connection import Row
from ghcrawl_dagster.postgres.questions.gains import Gains
from ghcrawl_dagster.report.choice.which_curves import MAX_CURVES
from ghcrawl_dagster.report.pages.templating import page_templates, website
from ghcrawl_dagster.report.pictures.chart_themes import THEMES
from ghcrawl_dagster.report.site.catalog import MAX_SEARCHED_DESCRIPTIONS, Catalog
from ghcrawl_dagster.report.site.content import SPAN_BY_PERIOD, Content
from ghcrawl_dagster.report.site.downloads import Download
from ghcrawl_dagster.report.site.readme_files import LIST_STEM, group_stem
from ghcrawl_dagster.values.days import start_of_span
from ghcrawl_dagster.values.readings import CURRENT_FOR
from ghcrawl_dagster.values.stars.growth import SOURCES

_PAGES = ("index.html", "search.html", "repository.html", "charts.html", "data.html")
_ASSETS = ("site.css", "site.js", "matching.js", "search.js", "chart.js", "repository.js", "snippets.js")
# The front page holds three periods and must stay small. The search lists all of the others.
_MAX_WATCHED = 15
_MAX_GROUPS = 15


def write_pages(content: Content, site: Path, build: str, catalog: Catalog, downloads: Sequence[Download]) -> None:
    templates = page_templates(__package__)
    main = content.subjects.main
    variables = {
        "content": content,
        "catalog": catalog,
        "downloads": downloads,
        "build": build,
        "script_settings": _script_settings(content, build, catalog),
        "asked_days": {period: start_of_span(span, main.day) for period, span in SPAN_BY_PERIOD.items()},
        "list_stem": LIST_STEM,
        "group_stem": group_stem,
        "address_of": lambda repository: _address_of(repository.database_id, content),
        "address_of_group": lambda group: f"search.html?{urlencode({'within': f'group:{group}'})}",
        "details": _descriptions(content),
        "max_watched": _MAX_WATCHED,
        "max_groups": _MAX_GROUPS,
        "max_searched_descriptions": MAX_SEARCHED_DESCRIPTIONS,
        "current_for": CURRENT_FOR,
        "themes": THEMES,
        "version": __version__,
    }
    for name in _PAGES:
        (site / name).write_text(templates.get_template(f"{name}.jinja").render(variables), encoding="utf-8")
    (site / "assets").mkdir()
    for name in _ASSETS:
        (site / "assets" / name).write_text(templates.get_template(name).render(variables), encoding="utf-8")
    # Without this file, GitHub Pages leaves out each path on a branch that starts with a dot or an underscore.
    (site / ".nojekyll").touch()


def _script_settings(content: Content, build: str, catalog: Catalog) -> dict[str, object]:
    """This is `SITE` in site.js."""
    crawl_periods = {}
    list_periods = {}
    for period, overview in content.overviews.items():
        if overview.ranking:
            crawl_periods[period] = _days_of(overview.ranking.gains)
        if overview.watched:
            list_periods[period] = _days_of(overview.watched.gains)
    return {
        "build": build,
        "day": str(content.subjects.main.day),
        "website": website(content.overviews["day"].basis),
        "rankedPartCount": catalog.ranked_part_count,
        "placesFileCount": catalog.places_file_count,
        "crawlDays": [str(day) for day in catalog.crawl_days],
        "crawlPeriods": crawl_periods,
        "listPeriods": list_periods,
        "maxCompared": MAX_CURVES,
        "sources": SOURCES,
    }


def _days_of(gains: Gains) -> dict[str, str]:
    return {"since": str(gains.since), "until": str(gains.until)}


def _address_of(database_id: int, content: Content) -> str | None:
    """A repository that has left the ranking has no page, unless it is watched."""
    is_on_site = database_id in content.rank_by_id or database_id in content.watched_names
    return f"repository.html?id={database_id}" if is_on_site else None


def _descriptions(content: Content) -> dict[int, Row]:
    """The descriptions of the repositories that the front page lists."""
    ids = set()
    for overview in content.overviews.values():
        ranking = overview.ranking
        movers = [*ranking.gainers, *ranking.newcomers, *ranking.departures] if ranking else []
        if overview.watched:
            movers += overview.watched.members[:_MAX_WATCHED]
        ids |= {mover.database_id for mover in movers}
    return content.subjects.main.descriptions(ids)
