"""The colours and fonts of a chart."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

FONT = "DejaVu Sans"  # This comes with matplotlib.


@dataclass(frozen=True)
class Theme:
    background: str
    text: str
    muted: str
    grid: str
    curves: Sequence[str]

    @property
    def style(self) -> Any:
        """The style starts from matplotlib's defaults, so that a user's own matplotlibrc changes nothing."""
        settings = {
            "svg.hashsalt": "ghcrawl",  # Without this, the ids in an SVG file are random.
            "svg.fonttype": "none",  # Text is written as text, and not as outlines.
            "text.parse_math": False,  # A `$` in a name starts no formula.
            "font.size": 11,
            "font.sans-serif": [FONT, "Helvetica", "Arial"],
            # The background is not transparent, so that the chart can be read on a page of any colour.
            "figure.facecolor": self.background,
            "axes.facecolor": self.background,
            "text.color": self.text,
            "grid.color": self.grid,
            "xtick.color": self.muted,
            "ytick.color": self.muted,
            "axes.labelcolor": self.muted,
            "axes.edgecolor": self.muted,
            "axes.titlecolor": self.muted,
            "axes.titlesize": 11,
            "axes.titlelocation": "left",
        }
        return ["default", settings]


THEMES = {
    "light": Theme(
        background="#ffffff",
        text="#1c2330",
        muted="#5b6575",
        grid="#e3e7ee",
        curves=[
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
        ],
    ),
    "dark": Theme(
        background="#0d1117",
        text="#e6edf3",
        muted="#9aa5b4",
        grid="#272e38",
        curves=[
            "#4a9eff",
            "#ff7b47",
            "#3fcf9a",
            "#f08fc8",
            "#f2c14e",
            "#9fe3f5",
            "#b392f0",
            "#c49a8a",
            "#d0d7de",
            "#b5cc2e",
        ],
    ),
}
