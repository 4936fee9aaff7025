"""Star histories side by side, as a picture for a README or a slide."""

import io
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

_INK, _MUTED, _GRID = "#1c2330", "#5b6575", "#e3e7ee"
_COLOURS = (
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
_LONGEST_NAME, _LONGEST_IN_TWO_COLUMNS = 64, 48
_LINE_STYLES: dict[str, Any] = {PAST_STARS: "-", OBSERVED: (0, (2, 1))}
_LINE_WORDS = {PAST_STARS: "Solid", OBSERVED: "Dashed"}
# On top of the defaults, so that a user's own matplotlibrc changes nothing.
_STYLE: Any = [
    "default",
    {"svg.hashsalt": "ghcrawl", "svg.fonttype": "none", "text.parse_math": False, "font.size": 11, "text.color": _INK}
    | {"font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"]}
    | dict.fromkeys(("xtick.color", "ytick.color", "axes.labelcolor", "axes.edgecolor"), _MUTED),
]


@dataclass(frozen=True)
class Curve:
    """A repository's lines: one for each source that has something to show. The two are never joined or added up."""

    name: str
    created: date
    lines: dict[str, Counts]  # by source

    @property
    def newest_source(self) -> str:
        return max(self.lines, key=lambda source: (max(self.lines[source]), source == OBSERVED))

    @property
    def last_day(self) -> date:
        return max(self.lines[self.newest_source])

    @property
    def last_count(self) -> int:
        return self.lines[self.newest_source][self.last_day]


def curve_of(found: RepositoryHistory) -> Curve:
    """Past stars show no star that was taken back, and end when they were read, so observed counts are drawn too."""
    lines = {OBSERVED: found.observed_by_day}
    if past_totals := found.past_totals:
        lines = {PAST_STARS: past_totals, **lines}
        total = past_totals[max(past_totals)]
        has_nothing_to_add = all(
            stars == total and day <= max(past_totals) + timedelta(days=1)
            for day, stars in found.observed_by_day.items()
        )
        if has_nothing_to_add:
            del lines[OBSERVED]
    return Curve(f"{found.owner}/{found.name}", found.created_at.date(), lines)


def star_chart(curves: Sequence[Curve], log: bool, align: bool, made_up: bool) -> Figure:
    last_day = max(curve.last_day for curve in curves)
    labels = _labels(curves, last_day)
    columns = 2 if len(curves) > 3 and max(map(len, labels)) <= _LONGEST_IN_TWO_COLUMNS else 1
    drawn = [source for source in SOURCES if any(source in curve.lines for curve in curves)]
    notes = [f"{_LINE_WORDS[source]}. {SOURCES[source]}" for source in drawn]
    all_counts = [counts for curve in curves for counts in curve.lines.values()]
    oldest = max((curve.last_day - curve.created).days for curve in curves)
    unit, unit_days = ("Years", 365.25) if oldest > 730 else ("Months", 30.4375) if oldest > 90 else ("Days", 1)
    with matplotlib.style.context(_STYLE):
        legend_rows = -(-len(curves) // columns)
        figure = Figure(figsize=(9.6, 5.2 + 0.24 * legend_rows))
        figure.set_layout_engine("constrained", w_pad=0.2, h_pad=0.12, hspace=0)
        axes, below = figure.subplots(2, height_ratios=[4.2, 0.24 * legend_rows + 0.2 * len(notes) + 0.1])
        handles = [
            _draw(axes, curve, colour, log, unit_days if align else None)
            for curve, colour in zip(curves, _COLOURS, strict=False)
        ]
        _scale_stars(
            axes, log, [stars for counts in all_counts for stars in counts.values() if stars or not log] or [1]
        )
        if align:
            axes.set_xlim(left=0)
            axes.set_xlabel(f"{unit} since creation")
            axes.xaxis.set_major_locator(ticker.MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
        else:
            _scale_dates(axes, [day for counts in all_counts for day in (min(counts), max(counts))])
        title = "GitHub stars" + ", on a logarithmic scale" * log + " (made-up data)" * made_up
        axes.set_title(title, loc="left", fontsize=15, fontweight="bold", pad=10)
        axes.set_title(f"to {last_day}", loc="right", fontsize=11, color=_MUTED, pad=10)
        below.set_axis_off()
        legend = below.legend(
            handles,
            labels,
            loc="upper left",
            ncols=columns,
            frameon=False,
            fontsize=10,
            borderaxespad=0,
            borderpad=0,
        )
        legend.set_in_layout(False)
        below.text(0, 0, "\n".join(notes), color=_MUTED, fontsize=9, va="bottom", linespacing=1.4)
    return figure


def _draw(axes: Axes, curve: Curve, colour: str, log: bool, unit_days: float | None) -> Line2D:
    """With `unit_days`, by the time since its creation. Returns the line that has its newest count."""
    drawn = {}
    for source, counts in curve.lines.items():
        points = {day: stars for day, stars in counts.items() if stars or not log}
        days: Any = [(day - curve.created).days / unit_days if unit_days else day for day in points]
        (drawn[source],) = axes.plot(
            days,
            list(points.values()),
            color=colour,
            linewidth=2,
            linestyle=_LINE_STYLES[source],
            marker="o",
            markersize=5,
            markevery=[-1] if days and source == curve.newest_source else [],
        )
    return drawn[curve.newest_source]


def image(figure: Figure, kind: str) -> bytes:
    """On white, so that it can be read on a dark page too. The same chart gives the same bytes."""
    file = io.BytesIO()
    with matplotlib.style.context(_STYLE):
        figure.savefig(file, format=kind, dpi=200, metadata={"Date": None} if kind == "svg" else None)
    return file.getvalue()


def _scale_stars(axes: Axes, log: bool, counts: Sequence[int]) -> None:
    least, most = min(counts), max(counts)
    if log:
        axes.set_ylim(10 ** (len(str(least)) - 1), max(most * 1.6, 10))
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(ticker.LogLocator(subs=(1,) if most > 300 * least else (1, 2, 5)))
        axes.minorticks_off()
    else:
        floor = least if least > most / 2 else 0  # a few weeks of observed counts would lie flat
        margin = max((most - floor) * 0.06, 1)
        axes.set_ylim(max(floor - margin, 0), most + margin)
        axes.yaxis.set_major_locator(ticker.MaxNLocator(6, integer=True, steps=[1, 2, 2.5, 5, 10]))
    axes.yaxis.set_major_formatter(ticker.StrMethodFormatter("{x:,.0f}"))
    axes.grid(axis="y", color=_GRID)
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)


def _scale_dates(axes: Axes, days: Sequence[date]) -> None:
    """Never so narrow that the ticks would be hours."""
    margin = timedelta(days=max((span := (max(days) - min(days)).days) // 50, 3 if span < 4 else 1))
    limits: Any = (min(days) - margin, max(days) + margin)
    axes.set_xlim(limits)
    locator = dates.AutoDateLocator(minticks=4, maxticks=9)  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(locator)
    formatter = dates.AutoDateFormatter(locator)  # type: ignore[no-untyped-call]
    formatter.scaled = {365: "%Y", 30: "%b %Y", 1: "%-d %b"}
    axes.xaxis.set_major_formatter(formatter)


def _labels(curves: Sequence[Curve], last_day: date) -> list[str]:
    """A count that is older than the chart's own date has its date. Names are shortened only if they stay apart."""
    names = [_shortened(curve.name) for curve in curves]
    labels = []
    for curve, name in zip(curves, names, strict=True):
        shown_name = name if names.count(name) == 1 else curve.name
        is_older = last_day - curve.last_day > timedelta(days=1)
        source = f"{curve.newest_source}, {curve.last_day}" if is_older else curve.newest_source
        labels.append(f"{shown_name}  {curve.last_count:,} ({source})")
    return labels


def _shortened(name: str) -> str:
    """It keeps both ends, since related repositories often differ only in a suffix."""
    if len(name) <= _LONGEST_NAME:
        return name
    half = _LONGEST_NAME // 2
    return f"{name[: half - 1]}…{name[-half:]}"
