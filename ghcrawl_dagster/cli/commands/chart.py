"""`ghcrawl chart`."""

import sys

import click

from ghcrawl_dagster.cli.common import clock, demo_option, query_option, say, say_basis, settings_from
from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.values.growth import SOURCES

_MOST = 10  # colours that can be told apart


@click.command()
@click.argument("repositories", nargs=-1, required=True, metavar="OWNER/NAME...")
@click.option("--output", metavar="FILE", help="An .svg or .png file, or - for SVG on stdout.  [default: stars.svg]")
@click.option("--log", is_flag=True, help="A logarithmic scale of stars.")
@click.option("--align", is_flag=True, help="Start each at its creation.")
@query_option
@demo_option
def chart(
    repositories: tuple[str, ...], output: str | None, log: bool, align: bool, query: str | None, demo: bool
) -> None:
    """Draw the star histories of some repositories.

    It shows observed counts, and past stars where `ghcrawl sync` has fetched them.
    """
    from ghcrawl_dagster.cli.which_repository import named
    from ghcrawl_dagster.files import replacing, usable_path
    from ghcrawl_dagster.postgres.access import open_for_question
    from ghcrawl_dagster.postgres.crawl.crawls import CrawlStore
    from ghcrawl_dagster.postgres.questions.histories import HistoryStore
    from ghcrawl_dagster.report import basis_of
    from ghcrawl_dagster.report.charts import curve_of, image, star_chart

    path = usable_path(output or ("demo-stars.svg" if demo else "stars.svg"), "--output")
    if (kind := "svg" if output == "-" else path.suffix.lower()[1:]) not in ("svg", "png"):
        raise GhcrawlError(f"--output: '{one_line(path)}' must be a file that ends in .svg or .png.")
    settings = settings_from(demo, query=query)
    typed = [name for word in repositories for name in word.split(",") if name.strip()] or repositories
    with open_for_question(settings) as database:
        store, population = HistoryStore(database), CrawlStore(database).population_of(settings.query_text)
        if len(ids := dict.fromkeys(named(store, name) for name in typed)) > _MOST:
            raise GhcrawlError(f"A chart holds {_MOST} repositories, not {len(ids):,}.")
        histories = [store.history(database_id, population) for database_id in ids]
        for found in histories:
            say_basis(basis_of.history(database, found, demo, clock().utcnow()))
    curves = list(map(curve_of, histories))
    drawn = image(star_chart(curves, log, align, demo), kind)
    for source, meaning in SOURCES.items():
        if names := [curve.name for curve in curves if source in curve.lines]:
            say(f"{', '.join(names)}. {meaning}")
    if output == "-":
        sys.stdout.buffer.write(drawn)
        return
    with replacing(path, "--output") as draft:
        draft.write_bytes(drawn)
    say(f"Wrote the chart to {path}.")


COMMANDS = (chart,)
