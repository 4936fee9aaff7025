"""`ghcrawl report`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ghcrawl_dagster.cli.common import (
    as_of_option,
    clock,
    demo_option,
    filter_option,
    query_option,
    say,
    say_basis,
    settings_from,
    since_option,
    wants_watch_list,
    watch_option,
    watched_option,
)
from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.files import replacing, require_writable, usable_path
from ghcrawl_dagster.settings.environment import Settings

if TYPE_CHECKING:
    from ghcrawl_dagster.postgres.questions.selection import Selection


@click.command()
@as_of_option
@since_option
@click.option("--output", metavar="FILE", help="Write to this .html file. Use - for stdout.  [default: report.html]")
@filter_option
@watched_option
@watch_option
@query_option
@demo_option
def report(
    as_of: str | None,
    since: str | None,
    output: str | None,
    filters: Sequence[str],
    watched: bool,
    watch: str | None,
    query: str | None,
    demo: bool,
) -> None:
    """Write an HTML report on what changed, which works offline."""
    from ghcrawl_dagster.postgres.access import open_for_question
    from ghcrawl_dagster.report import basis_of
    from ghcrawl_dagster.report.choice import which_rows
    from ghcrawl_dagster.report.pages.report import render_report

    watched = wants_watch_list(watched, watch, query)
    settings = settings_from(demo, query=query, watch=watch)
    path = _report_path(output, demo)
    is_past = bool(as_of)

    with open_for_question(settings, clock()) as database:
        # The basis of a past crawl leaves out its age, so that its report is the same on any day.
        now = None if is_past else clock().utcnow()
        selection = which_rows.select_rows(database, settings, filters, watched, as_of)
        basis = basis_of.rows(selection, demo, now)
        comparison = which_rows.comparison(selection, since)
        if comparison:
            basis = basis_of.comparison(basis, comparison)

        watched_gains = None
        watched_basis = None
        watched_rows = selection if watched else _watched_rows_beside_crawl(selection, settings, is_past)
        if watched_rows:
            watched_gains = which_rows.watched_gains(watched_rows, since, strict=watched)
            watched_basis = basis_of.observed_gains(basis_of.rows(watched_rows, demo, now), watched_gains)
            if watched:
                basis = watched_basis

        say_basis(basis)
        page = render_report(selection, basis, comparison, watched_gains, watched_basis)

    if output == "-":
        sys.stdout.buffer.write(page.encode())
        return
    with replacing(path, "--output") as draft:
        draft.write_text(page, encoding="utf-8")
    say(f"Wrote the report to {path}.")


def _report_path(output: str | None, demo: bool) -> Path:
    """The file to write. A path that does not suit is refused here, before any query is run."""
    default_output = "demo-report.html" if demo else "report.html"
    path = usable_path(output or default_output, "--output")
    if path.suffix.lower() not in ("", ".html", ".htm"):
        raise GhcrawlError(
            f"--output: the report is HTML, so '{one_line(path)}' must end in .html. For a PDF, print it from a "
            "browser; for rows, use `ghcrawl export`."
        )
    if output != "-":
        require_writable(path, "--output")
    return path


def _watched_rows_beside_crawl(crawl_rows: "Selection", settings: Settings, is_past: bool) -> "Selection | None":
    """The watched repositories that a crawl's report also shows, under the same filter. None if there are none."""
    from ghcrawl_dagster.postgres.questions.selection import Selection
    from ghcrawl_dagster.postgres.sync.lists import ListStore

    if is_past:  # The watch list is not kept for past days.
        return None
    watch_list = ListStore(crawl_rows.database).selected_if_synced(settings)
    if not watch_list:
        return None
    watched_rows = Selection(crawl_rows.database, watch_list, crawl_rows.filter)
    return watched_rows if watched_rows.size else None
