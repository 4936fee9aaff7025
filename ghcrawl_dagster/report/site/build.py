"""Writes a whole site, in place of an earlier one."""

from datetime import datetime
from pathlib import Path

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.folders import replacing_folder
from ghcrawl_dagster.report.choice.which_rows import Subjects
from ghcrawl_dagster.report.site.catalog import write_catalog
from ghcrawl_dagster.report.site.content import Content
from ghcrawl_dagster.report.site.data_files import DataFiles
from ghcrawl_dagster.report.site.downloads import write_downloads
from ghcrawl_dagster.report.site.pages import write_pages
from ghcrawl_dagster.report.site.watched_files import write_watched_files

# With these limits and the rules of thinning.py, a site stays under the 1 GB that GitHub Pages allows.
_MAX_RANKED = 1_000_000
_MAX_WATCHED = 10_000


def write_site(subjects: Subjects, path: Path, made_up: bool, now: datetime) -> Content:
    """Call it within a snapshot of the database, so that all files show the same data."""
    _require_within_limits(subjects)
    content = Content(subjects, made_up, now)
    build = f"{now:%Y%m%d%H%M%S}"
    with replacing_folder(path, "site", "GHCRAWL_SITE (--output)") as site:
        files = DataFiles(site, build)
        catalog = write_catalog(content, files)
        write_watched_files(content, site, files)
        downloads = write_downloads(content, site)
        write_pages(content, site, build, catalog, downloads)
    return content


def _require_within_limits(subjects: Subjects) -> None:
    for selection, limit, kind in [
        (subjects.ranked, _MAX_RANKED, "ranked"),
        (subjects.watched, _MAX_WATCHED, "watched"),
    ]:
        if selection and selection.size > limit:
            raise GhcrawlError(
                f"A site holds at most {limit:,} {kind} repositories, not {selection.size:,}. Narrow them, as in "
                "`ghcrawl site --filter 'stars:>=100'`."
            )
