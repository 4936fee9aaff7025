"""Draws the star histories of several repositories in one picture, for a README or a slide."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

import matplotlib.style
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ghcrawl_dagster.values.growth import OBSERVED, PAST_STARS, SOURCES, Counts, RepositoryHistory

_TEXT_COLOUR = "#1c2330"
_MUTED_COLOUR = "#5b6575"
_GRID_COLOUR = "#e3e7ee"
_CURVE_COLOURS = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
    "#6f42c1",
    "#8c564b",
    "#444444",
    "#9aa600",
)
_DASHED = (0, (2, 1))
_LINE_STYLES: dict[str, Any] = {PAST_STARS: "-", OBSERVED: _DASHED}
_LINE_STYLE_NAMES = {PAST_STARS: "Solid", OBSERVED: "Dashed"}
# The style starts from matplotlib's defaults, so that a user's own matplotlibrc changes nothing.
_STYLE: Any = [
    "default",
    {
        "svg.hashsalt": "ghcrawl",  # Without this, the ids in an SVG file are random.
        "svg.fonttype": "none",  # Text is written as text, and not as outlines.
        "text.parse_math": False,  # A `$` in a name starts no formula.
        "font.size": 11,
        "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
        "text.color": _TEXT_COLOUR,
        "xtick.color": _MUTED_COLOUR,
        "ytick.color": _MUTED_COLOUR,
        "axes.labelcolor": _MUTED_COLOUR,
        "axes.edgecolor": _MUTED_COLOUR,
    },
]

# These sizes are in inches.
_FIGURE_WIDTH = 9.6
_HEIGHT_WITHOUT_LEGEND = 5.2
_PLOT_HEIGHT = 4.2
_LEGEND_ROW_HEIGHT = 0.24
_NOTE_HEIGHT = 0.2
_FOOTER_PADDING = 0.1

_MAX_NAME_LENGTH = 64
_MAX_LABELS_IN_ONE_COLUMN = 3
_MAX_LABEL_LENGTH_IN_TWO_COLUMNS = 48


@dataclass(frozen=True)
class Curve:
    """A repository's lines in the chart: one for its observed counts, one for its past stars, or both.

    These two sources measure different things, so their lines are never joined or added up.
    """

    name: str
    created: date
    lines: dict[str, Counts]  # The keys are OBSERVED and PAST_STARS.

    @property
    def newest_source(self) -> str:
        """The source whose line ends last. If both end on the same day, it is the observed counts."""
        last_days = {source: max(counts) for source, counts in self.lines.items()}
        if last_days.get(OBSERVED) == max(last_days.values()):
            return OBSERVED
        return PAST_STARS

    @property
    def last_day(self) -> date:
        return max(self.lines[self.newest_source])

    @property
    def last_count(self) -> int:
        return self.lines[self.newest_source][self.last_day]


@dataclass(frozen=True)
class _AgeUnit:
    """The unit of the x axis in a chart that plots each repository by its age."""

    name: str
    days: float


def curve_of(history: RepositoryHistory) -> Curve:
    """Choose the lines to draw for a repository.

    Past stars leave out the stars that were removed, and end on the day that they were read. So the observed counts
    are drawn too, unless they only repeat the final total of the past stars.
    """
    lines = {}
    past_totals = history.past_totals
    if past_totals:
        lines[PAST_STARS] = past_totals
    if not past_totals or not _only_repeats_final_total(history.observed_by_day, past_totals):
        lines[OBSERVED] = history.observed_by_day
    return Curve(f"{history.owner}/{history.name}", history.created_at.date(), lines)


def _only_repeats_final_total(observed: Counts, past_totals: Counts) -> bool:
    last_day = max(past_totals)
    final_total = past_totals[last_day]
    # Observed counts use UTC days, which can be one day ahead of the US Pacific days of past stars.
    last_utc_day = last_day + timedelta(days=1)
    return all(stars == final_total and day <= last_utc_day for day, stars in observed.items())


def star_chart(curves: Sequence[Curve], log: bool, align: bool, made_up: bool) -> Figure:
    """Draw the chart. `log` makes the scale of stars logarithmic, and `align` plots by age instead of by date."""
    last_day = max(curve.last_day for curve in curves)
    labels = _legend_labels(curves, last_day)
    legend_columns = _count_legend_columns(labels)
    legend_rows = math.ceil(len(labels) / legend_columns)
    notes = _source_notes(curves)
    age_unit = _choose_age_unit(curves) if align else None

    with matplotlib.style.context(_STYLE):
        legend_height = _LEGEND_ROW_HEIGHT * legend_rows
        footer_height = legend_height + _NOTE_HEIGHT * len(notes) + _FOOTER_PADDING
        figure = Figure(figsize=(_FIGURE_WIDTH, _HEIGHT_WITHOUT_LEGEND + legend_height))
        figure.set_layout_engine("constrained", w_pad=0.2, h_pad=0.12, hspace=0)
        axes, footer = figure.subplots(2, height_ratios=[_PLOT_HEIGHT, footer_height])

        legend_lines = []
        for curve, colour in zip(curves, _CURVE_COLOURS, strict=False):
            legend_lines.append(_draw_curve(axes, curve, colour, log, age_unit))
        _set_up_star_axis(axes, curves, log)
        if age_unit:
            _set_up_age_axis(axes, age_unit)
        else:
            _set_up_date_axis(axes, curves)
        axes.set_title(_title(log, made_up), loc="left", fontsize=15, fontweight="bold", pad=10)
        axes.set_title(f"to {last_day}", loc="right", fontsize=11, color=_MUTED_COLOUR, pad=10)
        _draw_footer(footer, legend_lines, labels, legend_columns, notes)
    return figure


def render_image(figure: Figure, image_format: str) -> bytes:
    """Render the chart as "svg" or "png". The same chart always gives the same bytes.

    The background is white and not transparent, so that the chart can also be read on a dark page.
    """
    file = io.BytesIO()
    metadata = {"Date": None} if image_format == "svg" else None  # An SVG file would hold the current time.
    with matplotlib.style.context(_STYLE):
        figure.savefig(file, format=image_format, dpi=200, metadata=metadata)
    return file.getvalue()


def _title(log: bool, made_up: bool) -> str:
    title = "GitHub stars"
    if log:
        title += ", on a logarithmic scale"
    if made_up:
        title += " (made-up data)"
    return title


def _draw_curve(axes: Axes, curve: Curve, colour: str, log: bool, age_unit: _AgeUnit | None) -> Line2D:
    """Draw a repository's lines, with a dot on its newest count. Return the line with that dot, for the legend."""
    drawn_lines = {}
    for source, counts in curve.lines.items():
        points = _drawable_counts(counts, log)
        x_values: list[Any] = list(points)
        if age_unit:
            x_values = [(day - curve.created).days / age_unit.days for day in points]
        ends_in_dot = bool(points) and source == curve.newest_source
        (line,) = axes.plot(
            x_values,
            list(points.values()),
            color=colour,
            linewidth=2,
            linestyle=_LINE_STYLES[source],
            marker="o",
            markersize=5,
            markevery=[-1] if ends_in_dot else [],
        )
        drawn_lines[source] = line
    return drawn_lines[curve.newest_source]


def _drawable_counts(counts: Counts, log: bool) -> Counts:
    """The counts that the scale can show. A logarithmic scale has no zero."""
    if not log:
        return counts
    return {day: stars for day, stars in counts.items() if stars > 0}


def _set_up_star_axis(axes: Axes, curves: Sequence[Curve], log: bool) -> None:
    star_counts: list[int] = []
    for curve in curves:
        for counts in curve.lines.values():
            star_counts += _drawable_counts(counts, log).values()
    lowest = min(star_counts, default=1)
    highest = max(star_counts, default=1)

    if log:
        _use_logarithmic_scale(axes, lowest, highest)
    else:
        _use_linear_scale(axes, lowest, highest)
    axes.yaxis.set_major_formatter(ticker.StrMethodFormatter("{x:,.0f}"))
    axes.grid(axis="y", color=_GRID_COLOUR)
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)


def _use_logarithmic_scale(axes: Axes, lowest: int, highest: int) -> None:
    power_of_ten_below = 10 ** (len(str(lowest)) - 1)
    top_with_headroom = max(highest * 1.6, 10)
    axes.set_ylim(power_of_ten_below, top_with_headroom)
    axes.set_yscale("log")
    # A wide range has ticks at 1, 10, 100 and so on. A narrow one has room for 2, 5, 20, 50 and so on too.
    is_wide_range = highest > 300 * lowest
    axes.yaxis.set_major_locator(ticker.LogLocator(subs=(1,) if is_wide_range else (1, 2, 5)))
    axes.minorticks_off()


def _use_linear_scale(axes: Axes, lowest: int, highest: int) -> None:
    # The axis starts at zero unless the counts are close together. A few weeks of them would look flat otherwise.
    are_close_together = lowest > highest / 2
    bottom = lowest if are_close_together else 0
    margin = max((highest - bottom) * 0.06, 1)
    axes.set_ylim(max(bottom - margin, 0), highest + margin)
    axes.yaxis.set_major_locator(ticker.MaxNLocator(nbins=6, integer=True, steps=[1, 2, 2.5, 5, 10]))


def _choose_age_unit(curves: Sequence[Curve]) -> _AgeUnit:
    """Years if some repository is over two years old, months if one is over three months old, and otherwise days."""
    oldest_age_days = max((curve.last_day - curve.created).days for curve in curves)
    if oldest_age_days > 2 * 365:
        return _AgeUnit("Years", 365.25)
    if oldest_age_days > 3 * 30:
        return _AgeUnit("Months", 365.25 / 12)
    return _AgeUnit("Days", 1)


def _set_up_age_axis(axes: Axes, unit: _AgeUnit) -> None:
    axes.set_xlim(left=0)
    axes.set_xlabel(f"{unit.name} since creation")
    axes.xaxis.set_major_locator(ticker.MaxNLocator(integer=True, steps=[1, 2, 5, 10]))


def _set_up_date_axis(axes: Axes, curves: Sequence[Curve]) -> None:
    days: list[date] = []
    for curve in curves:
        for counts in curve.lines.values():
            days += counts.keys()
    first_day = min(days)
    last_day = max(days)

    # The margin is 2% of the span. A span of a few days gets more, or matplotlib would put ticks at hours.
    span_days = (last_day - first_day).days
    min_margin_days = 3 if span_days < 4 else 1
    margin = timedelta(days=max(span_days // 50, min_margin_days))
    limits: Any = (first_day - margin, last_day + margin)
    axes.set_xlim(limits)

    locator = dates.AutoDateLocator(minticks=4, maxticks=9)  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(locator)
    formatter = dates.AutoDateFormatter(locator)  # type: ignore[no-untyped-call]
    formatter.scaled = {365: "%Y", 30: "%b %Y", 1: "%-d %b"}  # Each key is a number of days between two ticks.
    axes.xaxis.set_major_formatter(formatter)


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
    footer.text(0, 0, "\n".join(notes), color=_MUTED_COLOUR, fontsize=9, va="bottom", linespacing=1.4)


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


def _legend_labels(curves: Sequence[Curve], last_day: date) -> list[str]:
    """A label for each curve, with its name, its newest count and the source of that count.

    A count that is more than a day older than the chart also shows its date. A long name is shortened, unless it would
    then look the same as another.
    """
    short_names = [_shorten(curve.name) for curve in curves]
    labels = []
    for curve, short_name in zip(curves, short_names, strict=True):
        is_unique = short_names.count(short_name) == 1
        name = short_name if is_unique else curve.name
        is_older = last_day - curve.last_day > timedelta(days=1)
        source = f"{curve.newest_source}, {curve.last_day}" if is_older else curve.newest_source
        labels.append(f"{name}  {curve.last_count:,} ({source})")
    return labels


def _shorten(name: str) -> str:
    """Cut the middle out of a long name. The end is kept, because related repositories often differ only there."""
    if len(name) <= _MAX_NAME_LENGTH:
        return name
    half = _MAX_NAME_LENGTH // 2
    return f"{name[: half - 1]}…{name[-half:]}"
