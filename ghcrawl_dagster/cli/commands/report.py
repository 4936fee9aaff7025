"""`ghcrawl report`."""

import sys
from collections.abc import Sequence

import click

from ghcrawl_dagster.cli.commands.export import as_of_option
from ghcrawl_dagster.cli.common import (
    clock,
    demo_option,
    filter_option,
    query_option,
    say,
    say_basis,
    settings_from,
    since_option,
    watch_option,
    watched_option,
)
from ghcrawl_dagster.errors import GhcrawlError, one_line


@click.command()
@as_of_option
@since_option
@click.option("--output", metavar="FILE", help="An .html file, or - for stdout.  [default: report.html]")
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
    """Write one HTML file about what changed, which works offline."""
    from ghcrawl_dagster.cli import which_rows
    from ghcrawl_dagster.files import replacing, require_writable, usable_path
    from ghcrawl_dagster.postgres.access import open_for_question
    from ghcrawl_dagster.postgres.questions.selection import Selection
    from ghcrawl_dagster.postgres.sync.lists import ListStore
    from ghcrawl_dagster.report import basis_of
    from ghcrawl_dagster.report.page import render_report

    watched = which_rows.wants_a_list(watched, watch, query)
    settings = settings_from(demo, query=query, watch=watch)
    path = usable_path(output or ("demo-report.html" if demo else "report.html"), "--output")
    if path.suffix.lower() not in ("", ".html", ".htm"):
        raise GhcrawlError(
            f"--output: the report is HTML, so '{one_line(path)}' must end in .html. For a PDF, print it from a "
            "browser; for rows, use `ghcrawl export`."
        )
    if output != "-":
        require_writable(path, "--output")
    with open_for_question(settings) as database:
        now = None if as_of else clock().utcnow()
        chosen = which_rows.chosen(database, settings, filters, watched, as_of)
        basis = basis_of.rows(chosen, demo, now)
        if comparison := which_rows.comparison(chosen, since):
            basis = basis_of.comparison(basis, comparison)

        # A crawl's report also has a section for the watch list, which is not kept for past days.
        watch_list = chosen.watch_list or (None if as_of else ListStore(database).meant_if_synced(settings))
        listed = watch_list and Selection(database, watch_list, chosen.filter)
        list_gains = list_basis = None
        if listed and (watched or listed.size):
            list_gains = which_rows.watched_gains(listed, since, strict=watched)
            list_basis = basis_of.watched_gains(basis_of.rows(listed, demo, now), list_gains)
        if watched and list_basis:
            basis = list_basis
        say_basis(basis)
        page = render_report(chosen, basis, comparison, list_gains, list_basis, is_past=bool(as_of))
    if output == "-":
        sys.stdout.buffer.write(page.encode())
        return
    with replacing(path, "--output") as draft:
        draft.write_text(page, encoding="utf-8")
    say(f"Wrote the report to {path}.")


COMMANDS = (report,)
