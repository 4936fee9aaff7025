"""`ghcrawl chart`."""

import sys
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ghcrawl_dagster.cli.common import (
    clock,
    demo_option,
    filter_option,
    metric_option,
    query_option,
    say,
    say_basis,
    settings_from,
    wants_watch_list,
    watch_option,
    watched_option,
)
from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.files import replacing, usable_path
from ghcrawl_dagster.report.pictures import curves
from ghcrawl_dagster.report.pictures.chart_themes import THEMES
from ghcrawl_dagster.report.pictures.curves import STEPS, Curve
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.values.metrics import PART_BY_METRIC
from ghcrawl_dagster.values.readings import command_that_reads
from ghcrawl_dagster.values.stars.growth import SOURCES
from ghcrawl_dagster.values.wording import list_some

if TYPE_CHECKING:
    from ghcrawl_dagster.report.choice.which_curves import CurveLoader

_MAX_TITLE_LENGTH = 120
_MAX_NAMES_IN_COMMAND = 10


@click.command()
@click.argument("repositories", nargs=-1, metavar="[OWNER/NAME]...")
@watched_option
@watch_option
@filter_option
@click.option(
    "--per",
    type=click.Choice(["repository", "owner", "group"], case_sensitive=False),
    default="repository",
    show_default=True,
    help="Draw a curve for each repository, or add up those of each owner, or of each group of the watch list.",
)
@metric_option
@click.option("--since", help="Start at this date, or look back by a span such as 7d, 2w, 3mo or 1y.")
@click.option(
    "--gains",
    type=click.Choice(list(STEPS), case_sensitive=False),
    help="Draw the gain of each day or week instead of the total.",
)
@click.option("--log", is_flag=True, help="Draw the totals on a logarithmic scale.")
@click.option("--align", is_flag=True, help="Plot each repository by its age instead of by date.")
@click.option(
    "--theme",
    type=click.Choice(list(THEMES), case_sensitive=False),
    default="light",
    show_default=True,
    help="Use colours for a light or a dark page.",
)
@click.option("--title", help="Write this above the chart.")
@click.option(
    "--output", metavar="FILE", help="Write to this .svg or .png file. Use - for SVG on stdout.  [default: METRIC.svg]"
)
@query_option
@demo_option
def chart(
    repositories: tuple[str, ...],
    watched: bool,
    watch: str | None,
    filters: Sequence[str],
    per: str,
    metric: str,
    since: str | None,
    gains: str | None,
    log: bool,
    align: bool,
    theme: str,
    title: str | None,
    output: str | None,
    query: str | None,
    demo: bool,
) -> None:
    """Draw the stars of some repositories over time, or another metric.

    Name up to ten, or use --watched or --filter for the ten with the most stars. The chart shows the counts that
    ghcrawl observed, and also past stars if `ghcrawl sync` has fetched them.
    """
    from ghcrawl_dagster.report.pictures.charts import ChartOptions, draw_chart, lacks_glyphs, render_image

    watched = wants_watch_list(watched or per == "group", watch, query)
    if bool(repositories) == bool(watched or filters):
        raise click.UsageError("Give either some names, or --watched, --filter or --per group.")
    if gains and log:
        raise click.UsageError("--log cannot show a gain of zero or a loss, so it does not go with --gains.")
    if title and len(title) > _MAX_TITLE_LENGTH:
        raise GhcrawlError(f"--title takes at most {_MAX_TITLE_LENGTH} characters, not {len(title):,}.")
    default_output = f"demo-{metric}.svg" if demo else f"{metric}.svg"
    path = usable_path(output or default_output, "--output")
    image_format = "svg" if output == "-" else _image_format(path)

    settings = settings_from(demo, query=query, watch=watch)
    totals, notes = _load_totals(settings, repositories, filters, watched, per, metric)
    shown = _curves_to_show(totals, since, gains)
    for source, explanation in SOURCES.items():
        if names := [curve.name for curve in shown if source in curve.lines]:
            say(f"{', '.join(names)}. {explanation}")

    options = ChartOptions(metric, gains, log, align, theme, one_line(title or ""), demo, notes)
    figure = draw_chart(shown, options)
    image = render_image(figure, image_format, theme)
    if image_format == "png" and lacks_glyphs(figure):
        say("The chart's font lacks some of its characters, which are drawn as boxes. An .svg file shows them.")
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


def _load_totals(
    settings: Settings, names: Sequence[str], filters: Sequence[str], watched: bool, per: str, metric: str
) -> tuple[list[Curve], list[str]]:
    """Loads each curve's totals for all time, and prints their basis. Also returns the notes for the picture."""
    from ghcrawl_dagster.cli.which_repository import find_database_ids, split_at_commas
    from ghcrawl_dagster.postgres.access import open_for_question
    from ghcrawl_dagster.postgres.crawl.crawls import CrawlStore
    from ghcrawl_dagster.postgres.questions.histories import HistoryStore
    from ghcrawl_dagster.report import basis_of
    from ghcrawl_dagster.report.choice import which_curves, which_rows

    notes = []
    with open_for_question(settings, clock()) as database:
        population = CrawlStore(database).population_of(settings.query_text)
        loader = which_curves.CurveLoader(database, population, metric, settings.demo)
        if names:
            store = HistoryStore(database)
            database_ids = find_database_ids(store, split_at_commas(names), which_curves.MAX_CURVES)
            totals = loader.load(which_curves.named_members(store, database_ids, per))
            for basis in loader.bases.values():
                say_basis(basis)
        else:
            if per == "group":
                which_rows.list_with_groups(database, settings)
            selection = which_rows.select_rows(database, settings, filters, watched)
            ids_by_name, curve_count = which_curves.largest_members(selection, per)
            if curve_count > len(ids_by_name):
                notes.append(f"The chart shows the {len(ids_by_name)} with the most stars, of {curve_count:,}.")
                say(f"{notes[-1]} --filter chooses others.")
            totals = loader.load(ids_by_name)
            basis = basis_of.rows(selection, settings.demo, clock().utcnow())
            say_basis(basis_of.with_members(basis, loader.bases.values()))

    for name, first_day in loader.late_starts.items():
        say(f"The sum of {name} starts on {first_day}, when all of its repositories were first known.")
    _say_what_was_not_read(loader, metric)
    if loader.has_removed_stars:
        notes.append("Many stars were removed. The solid lines show neither their arrival nor their loss.")
    return totals, notes


def _say_what_was_not_read(loader: "CurveLoader", metric: str) -> None:
    if names := list(loader.unsynced.values()):
        command = " ".join(["ghcrawl sync", *(names if len(names) <= _MAX_NAMES_IN_COMMAND else ["OWNER/NAME..."])])
        say(f"Only the observed days are known for {list_some(names)}. `{command}` reads their past stars.")
    if names := list(loader.uncounted.values()):
        command = command_that_reads(PART_BY_METRIC[metric], is_watched=True)
        advice = f"`{command}` reads them for a watch list, or for the names that follow it."
        if len(names) == len(loader.bases):
            raise GhcrawlError(f"--metric: the {metric} of these repositories were never read. {advice}")
        say(f"The {metric} of {list_some(names)} are not known, so the chart leaves them out. {advice}")


def _curves_to_show(totals: Sequence[Curve], since: str | None, gains: str | None) -> list[Curve]:
    """Applies `--gains` and `--since`, and names each curve of which nothing is left."""
    from ghcrawl_dagster.report.choice.which_crawl import first_day_of_period

    shown = [curves.gains(curve, STEPS[gains]) for curve in totals] if gains else totals
    last_day = max((curve.last_day for curve in totals if curve.lines), default=None)
    if since and last_day:
        first_day = first_day_of_period(since, last_day, clock().today())
        if gains:
            first_day += timedelta(days=1)  # The gain of the first day came before the period.
        shown = [curves.from_day(curve, first_day) for curve in shown]

    if empty_names := [curve.name for curve in shown if not curve.lines]:
        needed = f"two readings a {gains} apart" if gains else "a day on which all of its repositories were read"
        problem = f"Nothing can be drawn for {', '.join(empty_names)}: a curve needs {needed} in the chart's period."
        if len(empty_names) == len(shown):
            raise GhcrawlError(problem)
        say(problem)
    return [curves.without_repetition(curve) for curve in shown if curve.lines]
