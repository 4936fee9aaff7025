"""Star histories side by side, as a picture for a README or a slide."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import accumulate
from typing import Any

import matplotlib.style
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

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
# On top of the defaults, so that a user's own matplotlibrc changes nothing.
_STYLE: Any = [
    "default",
    {"svg.hashsalt": "ghcrawl", "svg.fonttype": "none", "text.parse_math": False, "font.size": 11, "text.color": _INK}
    | {"font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"]}
    | dict.fromkeys(("xtick.color", "ytick.color", "axes.labelcolor", "axes.edgecolor"), _MUTED),
]


@dataclass(frozen=True)
class Curve:
    name: str
    created: date
    source: str
    counts: Counts


def curve_of(found: RepositoryHistory) -> Curve:
    """From past stars if they were fetched, and otherwise from observed counts: never from both."""
    name, created = f"{found.owner}/{found.name}", found.created_at.date()
    if found.arrivals_read_on:
        arrived = {each.day: each.stars for each in found.arrivals}
        first, last = min([created, *arrived]), max([found.arrivals_read_on, *arrived])
        days = [first + timedelta(days=n) for n in range((last - first).days + 1)]
        totals = accumulate(arrived.get(day, 0) for day in days)
        return Curve(name, created, PAST_STARS, dict(zip(days, totals, strict=True)))
    seen = [(each.observed_at, each.star_count) for each in found.observed]
    seen += [(each.finished_at, stars) for each in found.history if (stars := each.observed_star_count) is not None]
    return Curve(name, created, OBSERVED, {moment.date(): stars for moment, stars in sorted(seen)})


def star_chart(curves: Sequence[Curve], log: bool, align: bool, made_up: bool) -> Figure:
    labels = [f"{_shortened(c.name)}  {[*c.counts.values()][-1]:,} ({c.source})" for c in curves]
    columns = 2 if len(curves) > 3 and max(map(len, labels)) <= _LONGEST_IN_TWO_COLUMNS else 1
    notes = [meaning for source, meaning in SOURCES.items() if any(curve.source == source for curve in curves)]
    oldest = max((max(curve.counts) - curve.created).days for curve in curves)
    unit, unit_days = ("Years", 365.25) if oldest > 730 else ("Months", 30.4375) if oldest > 90 else ("Days", 1)
    with matplotlib.style.context(_STYLE):
        legend_rows = -(-len(curves) // columns)
        figure = Figure(figsize=(9.6, 5.2 + 0.24 * legend_rows))
        figure.set_layout_engine("constrained", w_pad=0.2, h_pad=0.12, hspace=0)
        axes, below = figure.subplots(2, height_ratios=[4.2, 0.24 * legend_rows + 0.2 * len(notes) + 0.1])
        for curve, colour in zip(curves, _COLOURS, strict=False):
            points = {day: stars for day, stars in curve.counts.items() if stars or not log}
            days: Any = [(day - curve.created).days / unit_days if align else day for day in points]
            line: Any = {
                "linestyle": "-" if curve.source == PAST_STARS else (0, (2, 1)),
                "linewidth": 2,
                "color": colour,
            }
            axes.plot(days, list(points.values()), marker="o", markersize=5, markevery=[-1] if days else [], **line)
        _scale_stars(axes, log, [stars for curve in curves for stars in curve.counts.values() if stars] or [1])
        if align:
            axes.set_xlim(left=0)
            axes.set_xlabel(f"{unit} since creation")
            axes.xaxis.set_major_locator(ticker.MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
        else:
            _scale_dates(axes, [day for curve in curves for day in (min(curve.counts), max(curve.counts))])
        title = "GitHub stars" + ", on a logarithmic scale" * log + " (made-up data)" * made_up
        axes.set_title(title, loc="left", fontsize=15, fontweight="bold", pad=10)
        axes.set_title(
            f"to {max(max(curve.counts) for curve in curves)}", loc="right", fontsize=11, color=_MUTED, pad=10
        )
        below.set_axis_off()
        legend = below.legend(
            axes.lines,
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


def _shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"
