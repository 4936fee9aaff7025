"""Draws the site's charts for READMEs, as SVG.

A site has two for each watched repository, and matplotlib takes a quarter of a second for one. So these are plainer
than those of `ghcrawl chart`, and come from a template. They share its colours, its axes and its legend.
"""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache
from typing import NamedTuple

import jinja2

from ghcrawl_dagster.errors import printable
from ghcrawl_dagster.report.pictures import chart_axes
from ghcrawl_dagster.report.pictures.chart_themes import THEMES
from ghcrawl_dagster.report.pictures.curves import Curve
from ghcrawl_dagster.report.pictures.legends import legend_labels
from ghcrawl_dagster.templates import templates_of
from ghcrawl_dagster.values.stars.growth import OBSERVED, SOURCES, Counts

# These are the edges of the plot, in pixels from the top left corner of the picture.
_LEFT = 84
_RIGHT = 776
_TOP = 76
_BOTTOM = 346

_PIXELS_PER_POINT = 2  # Points that lie closer together would only make the file larger.
_TITLE_LENGTH = 64
_NOTE_LINE_LENGTH = 120


class _Line(NamedTuple):
    curve_number: int
    is_dashed: bool
    points: list[tuple[float, float]]


@dataclass(frozen=True)
class _Scale:
    first_day: date
    last_day: date
    lowest: float
    highest: float

    def x(self, day: date) -> float:
        share = (day - self.first_day) / (self.last_day - self.first_day)
        return round(_LEFT + share * (_RIGHT - _LEFT), 1)

    def y(self, count: float) -> float:
        share = (count - self.lowest) / (self.highest - self.lowest)
        return round(_BOTTOM - share * (_BOTTOM - _TOP), 1)


def draw_readme_chart(title: str, curves: Sequence[Curve], notes: Sequence[str], made_up: bool) -> dict[str, str]:
    """Returns the picture in each theme, by the theme's name. Without curves, it says that no count is known."""
    sources = [source for source in SOURCES if any(source in curve.lines for curve in curves)]
    has_dashes = len(sources) > 1
    source_notes = [_source_note(source, has_dashes) for source in sources]
    note_lines = [line for note in [*source_notes, *notes] for line in textwrap.wrap(note, _NOTE_LINE_LENGTH)]

    subtitle = "No count is known yet"
    plot = None
    if curves:
        last_day = max(curve.last_day for curve in curves)
        subtitle = f"GitHub stars, to {last_day}"
        plot = _plot(curves, last_day, has_dashes)
    if made_up:
        subtitle += " (made-up data)"
    if len(title) > _TITLE_LENGTH:
        title = f"{title[: _TITLE_LENGTH - 1]}…"

    edges = {"left": _LEFT, "right": _RIGHT, "bottom": _BOTTOM}
    return {
        name: _template().render(theme=theme, title=title, subtitle=subtitle, plot=plot, notes=note_lines, **edges)
        for name, theme in THEMES.items()
    }


def _source_note(source: str, has_dashes: bool) -> str:
    if not has_dashes:
        return SOURCES[source]
    return f"{'Dashed' if source == OBSERVED else 'Solid'}. {SOURCES[source]}"


def _plot(curves: Sequence[Curve], last_day: date, has_dashes: bool) -> dict[str, object]:
    all_counts = [count for curve in curves for counts in curve.lines.values() for count in counts.values()]
    day_limits = chart_axes.date_limits(min(curve.first_day for curve in curves), last_day)
    lowest, highest = chart_axes.linear_limits(min(all_counts), max(all_counts))
    scale = _Scale(*day_limits, lowest, highest)
    count_ticks = [
        tick for tick in chart_axes.count_locator().tick_values(lowest, highest) if lowest <= tick <= highest
    ]
    return {
        "date_ticks": {scale.x(day): label for day, label in chart_axes.date_ticks(*day_limits).items()},
        "count_ticks": {scale.y(tick): f"{tick:,.0f}" for tick in count_ticks},
        "lines": [
            _Line(number, has_dashes and source == OBSERVED, _points(counts, scale))
            for number, curve in enumerate(curves)
            for source, counts in sorted(curve.lines.items())
        ],
        "last_points": [(scale.x(curve.last_day), scale.y(curve.last_count)) for curve in curves],
        "labels": legend_labels(curves, last_day),
    }


def _points(counts: Counts, scale: _Scale) -> list[tuple[float, float]]:
    """Keeps the last of the days that fall on the same few pixels."""
    day_by_column = {scale.x(day) // _PIXELS_PER_POINT: day for day in counts}
    return [(scale.x(day), scale.y(counts[day])) for day in day_by_column.values()]


@cache
def _template() -> jinja2.Template:
    environment = templates_of(__package__)
    # XML forbids most control characters, even when they are escaped.
    environment.filters["printable"] = printable
    return environment.get_template("readme_chart.svg.jinja")
