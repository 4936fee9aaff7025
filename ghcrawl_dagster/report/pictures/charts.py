"""Draws some curves in one picture, for a README or a slide."""

import io
import math
import textwrap
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Any

import matplotlib.style
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text

from ghcrawl_dagster.report.pictures import chart_axes
from ghcrawl_dagster.report.pictures.chart_themes import FONT, THEMES
from ghcrawl_dagster.report.pictures.curves import STEPS, Curve, growth_from_day
from ghcrawl_dagster.report.pictures.legends import legend_labels
from ghcrawl_dagster.values.metrics import STARS
from ghcrawl_dagster.values.stars.growth import OBSERVED, PAST_STARS, SOURCES, Counts

_DASHED = (0, (2, 1))
_LINE_STYLES: dict[str, Any] = {PAST_STARS: "-", OBSERVED: _DASHED}
_LINE_STYLE_NAMES = {PAST_STARS: "Solid", OBSERVED: "Dashed"}

# These sizes are in inches.
_FIGURE_WIDTH = 9.6
_HEIGHT_WITHOUT_FOOTER = 5.1
_PLOT_HEIGHT = 4.2
_LEGEND_ROW_HEIGHT = 0.24
_NOTE_HEIGHT = 0.2
_FOOTER_PADDING = 0.1

_TITLE_LINE_LENGTH = 64
_MAX_LABELS_IN_ONE_COLUMN = 3
_MAX_LABEL_LENGTH_IN_TWO_COLUMNS = 48
_MOST_GAINS_WITH_LARGE_DOTS = 60
# A curve that covers less than this share of the chart's days is too short to be read beside the others.
_SHORT_SHARE = 0.2


@dataclass(frozen=True)
class ChartOptions:
    metric: str = STARS
    gains: str | None = None  # This is a key of `STEPS` if the curves hold gains and not totals.
    log: bool = False
    align: bool = False  # Each curve is plotted by its age instead of by date.
    theme: str = "light"
    title: str | None = None
    made_up: bool = False
    notes: Sequence[str] = ()  # These stand below the legend, since a picture is passed on without its messages.


def draw_chart(curves: Sequence[Curve], options: ChartOptions) -> Figure:
    """If some curves have only their last days, a second panel shows what all of them gained in those days."""
    last_day = max(curve.last_day for curve in curves)
    labels = legend_labels(curves, last_day, as_gains=bool(options.gains))
    legend_columns = _count_legend_columns(labels)
    legend_height = _LEGEND_ROW_HEIGHT * math.ceil(len(labels) / legend_columns)
    notes = [*_source_notes(curves), *options.notes]
    footer_height = legend_height + _NOTE_HEIGHT * len(notes) + _FOOTER_PADDING
    close_up_day = None if options.gains else _first_day_of_close_up(curves, last_day)

    with matplotlib.style.context(THEMES[options.theme].style):
        figure = Figure(figsize=(_FIGURE_WIDTH, _HEIGHT_WITHOUT_FOOTER + footer_height))
        figure.set_layout_engine("constrained", w_pad=0.2, h_pad=0.1, hspace=0)
        layout: Any = [["whole", "close-up" if close_up_day else "whole"], ["footer", "footer"]]
        panels = figure.subplot_mosaic(layout, height_ratios=[_PLOT_HEIGHT, footer_height], width_ratios=[3, 2])
        title = textwrap.fill(options.title or f"GitHub {options.metric}", _TITLE_LINE_LENGTH)
        figure.suptitle(title, x=0.02, ha="left", fontsize=15, fontweight="bold")

        legend_lines = _draw_panel(panels["whole"], curves, options, is_half_width=bool(close_up_day))
        panels["whole"].set_title(_subtitle(options, last_day))
        if close_up_day:
            recent_curves = [growth_from_day(curve, close_up_day) for curve in curves]
            plain_options = replace(options, log=False, align=False)
            _draw_panel(panels["close-up"], recent_curves, plain_options, is_half_width=True)
            panels["close-up"].set_title(f"Gained since {close_up_day}")
        _draw_footer(panels["footer"], legend_lines, labels, legend_columns, notes)
    return figure


def render_image(figure: Figure, image_format: str, theme: str) -> bytes:
    """Renders the chart as "svg" or "png". The same chart always gives the same bytes."""
    file = io.BytesIO()
    metadata = {"Date": None} if image_format == "svg" else None  # An SVG file would hold the current time.
    with matplotlib.style.context(THEMES[theme].style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")  # `lacks_glyphs` tells the caller instead.
        figure.savefig(file, format=image_format, dpi=200, metadata=metadata)
    return file.getvalue()


def lacks_glyphs(figure: Figure) -> bool:
    """Says whether a PNG would show some character as a box. An SVG is drawn with its reader's fonts."""
    font = font_manager.get_font(font_manager.findfont(FONT))
    characters = {character for text in figure.findobj(Text) for character in text.get_text()}
    return any(not font.get_char_index(ord(character)) for character in characters - {"\n"})


def _first_day_of_close_up(curves: Sequence[Curve], last_day: date) -> date | None:
    """Returns the day on which the short curves begin, or None if there are none. A lone dot shows no growth."""
    whole_span = last_day - min(curve.first_day for curve in curves)
    first_days = [
        curve.first_day
        for curve in curves
        if PAST_STARS not in curve.lines
        and curve.first_day < curve.last_day
        and last_day - curve.first_day < whole_span * _SHORT_SHARE
    ]
    return min(first_days, default=None)


def _subtitle(options: ChartOptions, last_day: date) -> str:
    subject = options.metric.capitalize()
    if options.gains:
        subject += f" gained each {options.gains}"
    subtitle = f"{subject}, to {last_day}"
    if options.log:
        subtitle += ", log scale"
    if options.made_up:
        subtitle += " (made-up data)"
    return subtitle


def _draw_panel(axes: Axes, curves: Sequence[Curve], options: ChartOptions, is_half_width: bool) -> list[Line2D]:
    """Draws the curves with their axes. Returns the newest line of each, for the legend."""
    known_curves = [curve for curve in curves if curve.lines]
    age_unit = None
    if options.align:
        age_unit = chart_axes.choose_age_unit(max((curve.last_day - curve.created).days for curve in known_curves))

    newest_lines = []
    drawn_counts = [0] if options.gains else []
    for curve, colour in zip(curves, THEMES[options.theme].curves, strict=False):
        for source, counts in curve.lines.items():
            points = {day: count for day, count in counts.items() if count > 0 or not options.log}
            drawn_counts += points.values()
            days, values = _with_gaps(points, STEPS[options.gains]) if options.gains else _unbroken(points)
            x_values: list[Any] = [(day - curve.created).days / age_unit.days for day in days] if age_unit else days
            is_newest = source == curve.newest_source
            dots = _dots(len(points), is_newest, options)
            (line,) = axes.plot(x_values, values, color=colour, linestyle=_LINE_STYLES[source], clip_on=False, **dots)
            if is_newest:
                newest_lines.append(line)

    chart_axes.set_up_count_axis(axes, drawn_counts, options.log)
    if age_unit:
        chart_axes.set_up_age_axis(axes, age_unit)
    else:
        first_day = min(curve.first_day for curve in known_curves)
        last_day = max(curve.last_day for curve in known_curves)
        chart_axes.set_up_date_axis(axes, first_day, last_day, is_half_width)
    return newest_lines


def _unbroken(points: Counts) -> tuple[list[date], list[float]]:
    return list(points), list(points.values())


def _with_gaps(gains: Counts, step: timedelta) -> tuple[list[date], list[float]]:
    """Breaks the line where a gain is not known, since a line across would claim one."""
    days: list[date] = []
    for day in gains:
        if days and day - days[-1] > step:
            days.append(day - step)
        days.append(day)
    return days, [gains.get(day, math.nan) for day in days]


def _dots(point_count: int, is_newest: bool, options: ChartOptions) -> dict[str, Any]:
    """A total has a dot on its newest count. Each gain has one, so that it shows between two gaps."""
    if options.gains:
        size = 4 if point_count <= _MOST_GAINS_WITH_LARGE_DOTS else 1.2
        return {"linewidth": 1.5, "marker": "o", "markersize": size}
    return {"linewidth": 2, "marker": "o", "markersize": 5, "markevery": [-1] if point_count and is_newest else []}


def _draw_footer(footer: Axes, lines: list[Line2D], labels: list[str], columns: int, notes: Sequence[str]) -> None:
    """Draw the legend, and below it the notes."""
    footer.set_axis_off()
    legend = footer.legend(
        lines,
        labels,
        loc="upper left",
        ncols=columns,
        frameon=False,
        fontsize=10,
        borderaxespad=0,
        borderpad=0,
    )
    legend.set_in_layout(False)
    footer.text(
        0, 0, "\n".join(notes), color=matplotlib.rcParams["axes.labelcolor"], fontsize=9, va="bottom", linespacing=1.4
    )


def _source_notes(curves: Sequence[Curve]) -> list[str]:
    """A note for each style of line in the chart, which says what such a line shows."""
    notes = []
    for source, explanation in SOURCES.items():
        if any(source in curve.lines for curve in curves):
            notes.append(f"{_LINE_STYLE_NAMES[source]}. {explanation}")
    return notes


def _count_legend_columns(labels: Sequence[str]) -> int:
    has_many_labels = len(labels) > _MAX_LABELS_IN_ONE_COLUMN
    fit_side_by_side = all(len(label) <= _MAX_LABEL_LENGTH_IN_TWO_COLUMNS for label in labels)
    return 2 if has_many_labels and fit_side_by_side else 1
