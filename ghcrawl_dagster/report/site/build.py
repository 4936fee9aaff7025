"""Writes a whole site, in place of an earlier one."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.folders import replacing_folder
from ghcrawl_dagster.report.choice.which_rows import Subjects
from ghcrawl_dagster.report.site.catalog import write_catalog
from ghcrawl_dagster.report.site.content import Content
from ghcrawl_dagster.report.site.data_files import DataFiles
from ghcrawl_dagster.report.site.downloads import write_downloads
from ghcrawl_dagster.report.site.pages import write_pages
from ghcrawl_dagster.report.site.watched_files import WatchedFiles

# With these limits and the rules of thinning.py, a site stays under the 1 GB that GitHub Pages allows.
_MAX_RANKED = 1_000_000
_MAX_WATCHED = 10_000


def write_site(subjects: Subjects, path: Path, made_up: bool, now: datetime) -> Content:
    """Call it within a snapshot of the database, so that all files show the same data."""
    _require_within_limits(subjects)
    content = Content(subjects, made_up, now)
    build = f"{now:%Y%m%d%H%M%S}"
    with replacing_folder(path, "site", "GHCRAWL_SITE (--output)") as site, _in_background(content) as background:
        # Almost half of the time goes on waiting for PostgreSQL, so a second connection works meanwhile.
        files = DataFiles(site, build)
        watched_steps = _watched_steps(background.content, site, files)
        downloads = background.thread.submit(write_downloads, background.content, site)
        watched_tasks = [background.thread.submit(step) for step in watched_steps]
        catalog = write_catalog(content, files)
        write_pages(content, site, build, catalog, downloads.result())
        for task in watched_tasks:
            task.result()
    return content


def _watched_steps(content: Content, site: Path, files: DataFiles) -> list[Callable[[], None]]:
    if not content.subjects.watched:
        return []
    writer = WatchedFiles(content, content.subjects.watched, site, files)
    return [*(partial(writer.write_repository, database_id) for database_id in content.watched_names), writer.finish]


@dataclass(frozen=True)
class _Background:
    thread: ThreadPoolExecutor
    content: Content  # It reads the same snapshot, through a connection that only this thread may use.


@contextmanager
def _in_background(content: Content) -> Iterator[_Background]:
    """After an error or Ctrl-C, the tasks that have not begun are dropped."""
    with content.subjects.main.database.twin_in_snapshot() as database:
        thread = ThreadPoolExecutor(max_workers=1)
        try:
            yield _Background(thread, replace(content, subjects=content.subjects.read_through(database)))
        finally:
            thread.shutdown(cancel_futures=True)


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
