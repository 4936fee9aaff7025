"""Charts as inline SVG, which needs no script and scales to a phone."""

import io
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import matplotlib
from matplotlib.figure import Figure

_ACCENT, _INK = "#2f6fdd", "#3d4654"
_STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": "ghcrawl", "text.parse_math": False, "font.size": 10}


@matplotlib.rc_context(_STYLE)
def bars(counts: Mapping[str, int]) -> str:
    figure = Figure(figsize=(4.4, 0.27 * len(counts) + 0.15), layout="constrained")
    axes = figure.subplots()
    drawn = axes.barh(range(len(counts)), list(counts.values()), color=_ACCENT, height=0.7)
    axes.bar_label(drawn, [f"{count:,}" for count in counts.values()], padding=4, color=_INK)
    axes.set_yticks(range(len(counts)), list(counts), color=_INK)
    axes.set(xticks=[], xlim=(0, max(counts.values()) * 1.25), ylim=(len(counts) - 0.5, -0.5))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return _svg(figure)


@matplotlib.rc_context(_STYLE)
def curve(moments: Sequence[datetime], counts: Sequence[int | None]) -> str:
    """The line breaks where there is no count."""
    figure = Figure(figsize=(1.5, 0.42))
    axes = figure.add_axes((0.03, 0.08, 0.94, 0.84))
    heights = [float("nan") if count is None else count for count in counts]
    axes.plot(
        [moment.timestamp() for moment in moments],
        heights,
        color=_ACCENT,
        linewidth=1.6,
        marker="o",
        markersize=2.2,
        clip_on=False,
    )
    axes.set_axis_off()
    return _svg(figure)


def _svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(text, format="svg", transparent=True, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return text.getvalue()[text.getvalue().index("<svg") :]
