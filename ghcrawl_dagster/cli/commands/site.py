"""`ghcrawl site`."""

from collections.abc import Sequence

import click

from ghcrawl_dagster.cli.common import (
    clock,
    demo_option,
    filter_option,
    query_option,
    say,
    say_basis,
    settings_from,
    wants_watch_list,
    watch_option,
    watched_option,
)


@click.command()
@click.option(
    "--output",
    metavar="FOLDER",
    help="Write this folder, in place of an earlier site.  [env: GHCRAWL_SITE; default: site]",
)
@filter_option
@watched_option
@watch_option
@query_option
@demo_option
def site(
    output: str | None, filters: Sequence[str], watched: bool, watch: str | None, query: str | None, demo: bool
) -> None:
    """Write a static site, with a search, a chart of each repository, and pictures for READMEs.

    It works from disk and on any static host. It shows the crawl and the watch list, and needs no token.
    """
    from ghcrawl_dagster.postgres.access import open_for_question
    from ghcrawl_dagster.report.choice.which_rows import select_subjects
    from ghcrawl_dagster.report.site.build import write_site

    watched = wants_watch_list(watched, watch, query)
    settings = settings_from(demo, query=query, watch=watch, site=output)
    path = settings.site
    with open_for_question(settings, clock()) as database, database.snapshot():
        subjects = select_subjects(database, settings, filters, watched)
        content = write_site(subjects, path, demo, clock().utcnow())
        for basis in filter(None, [content.crawl_basis, content.list_basis]):
            say_basis(basis)
    say(f"Wrote the site. Open {path / 'index.html'}, or put the folder on any static host.")
