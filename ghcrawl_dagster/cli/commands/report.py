"""`ghcrawl report`."""

import sys
from collections.abc import Sequence
from pathlib import Path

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
    from ghcrawl_dagster.report.changes import overview_of
    from ghcrawl_dagster.report.choice.which_rows import select_subjects
    from ghcrawl_dagster.report.pages.report import render_report

    watched = wants_watch_list(watched, watch, query)
    settings = settings_from(demo, query=query, watch=watch)
    path = _report_path(output, demo)

    with open_for_question(settings, clock()) as database:
        # The basis of a past crawl leaves out its age, so that its report is the same on any day.
        now = None if as_of else clock().utcnow()
        overview = overview_of(select_subjects(database, settings, filters, watched, as_of), since, demo, now)
        say_basis(overview.basis)
        page = render_report(overview)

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
