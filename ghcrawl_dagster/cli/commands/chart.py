"""`ghcrawl chart`."""

import sys
from collections.abc import Sequence
from pathlib import Path

import click

from ghcrawl_dagster.cli.common import clock, demo_option, query_option, say, say_basis, settings_from
from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.files import replacing, usable_path
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.values.growth import SOURCES, RepositoryHistory

_MAX_REPOSITORIES = 10  # A reader cannot tell more colours apart.


@click.command()
@click.argument("repositories", nargs=-1, required=True, metavar="OWNER/NAME...")
@click.option(
    "--output", metavar="FILE", help="Write to this .svg or .png file. Use - for SVG on stdout.  [default: stars.svg]"
)
@click.option("--log", is_flag=True, help="Draw the star counts on a logarithmic scale.")
@click.option("--align", is_flag=True, help="Plot each repository by its age instead of by date.")
@query_option
@demo_option
def chart(
    repositories: tuple[str, ...], output: str | None, log: bool, align: bool, query: str | None, demo: bool
) -> None:
    """Draw the star histories of some repositories.

    The chart shows the counts that ghcrawl observed, and also past stars if `ghcrawl sync` has fetched them.
    """
    from ghcrawl_dagster.report.charts import curve_of, render_image, star_chart

    default_output = "demo-stars.svg" if demo else "stars.svg"
    path = usable_path(output or default_output, "--output")
    image_format = "svg" if output == "-" else _image_format(path)

    histories = _load_histories(settings_from(demo, query=query), _split_at_commas(repositories))
    curves = [curve_of(history) for history in histories]
    image = render_image(star_chart(curves, log, align, demo), image_format)
    for source, explanation in SOURCES.items():
        names = [curve.name for curve in curves if source in curve.lines]
        if names:
            say(f"{', '.join(names)}. {explanation}")

    if output == "-":
        sys.stdout.buffer.write(image)
        return
    with replacing(path, "--output") as draft:
        draft.write_bytes(image)
    say(f"Wrote the chart to {path}.")


def _image_format(path: Path) -> str:
    image_format = path.suffix.lower().removeprefix(".")
    if image_format not in ("svg", "png"):
        raise GhcrawlError(f"--output: '{one_line(path)}' must be a file that ends in .svg or .png.")
    return image_format


def _split_at_commas(arguments: Sequence[str]) -> Sequence[str]:
    names: list[str] = []
    for argument in arguments:
        names += [name for name in argument.split(",") if name.strip()]
    # Arguments that hold no name at all are kept, so that looking them up gives the usual error.
    return names or arguments


def _load_histories(settings: Settings, names: Sequence[str]) -> list[RepositoryHistory]:
    """Load the history of each named repository once, and print its basis."""
    from ghcrawl_dagster.cli.which_repository import find_database_id
    from ghcrawl_dagster.postgres.access import open_for_question
    from ghcrawl_dagster.postgres.crawl.crawls import CrawlStore
    from ghcrawl_dagster.postgres.questions.histories import HistoryStore
    from ghcrawl_dagster.report import basis_of

    with open_for_question(settings) as database:
        store = HistoryStore(database)
        population = CrawlStore(database).population_of(settings.query_text)
        database_ids = [find_database_id(store, name) for name in names]
        unique_ids = list(dict.fromkeys(database_ids))
        if len(unique_ids) > _MAX_REPOSITORIES:
            raise GhcrawlError(f"A chart holds {_MAX_REPOSITORIES} repositories, not {len(unique_ids):,}.")
        histories = [store.history(database_id, population) for database_id in unique_ids]
        for history in histories:
            say_basis(basis_of.history(database, history, settings.demo, clock().utcnow()))
    return histories
