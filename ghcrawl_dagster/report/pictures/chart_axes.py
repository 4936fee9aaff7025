"""Chooses the ranges and the ticks of a chart's axes."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from matplotlib import dates, ticker
from matplotlib.axes import Axes


@dataclass(frozen=True)
class AgeUnit:
    """The unit of the x axis in a chart that plots each repository by its age."""

    name: str
    days: float


def set_up_count_axis(axes: Axes, counts: Collection[int], log: bool) -> None:
    lowest = min(counts, default=1)
    highest = max(counts, default=1)
    if log:
        _use_logarithmic_scale(axes, lowest, highest)
    else:
        _use_linear_scale(axes, lowest, highest)
    axes.yaxis.set_major_formatter(ticker.StrMethodFormatter("{x:,.0f}"))
    axes.grid(axis="y")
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
    axes.set_ylim(linear_limits(lowest, highest))
    axes.yaxis.set_major_locator(count_locator())


def linear_limits(lowest: int, highest: int) -> tuple[float, float]:
    # The axis includes zero unless the counts are close together. A few weeks of them would look flat otherwise.
    are_close_together = lowest > highest / 2
    bottom = lowest if are_close_together else min(lowest, 0)
    margin = max((highest - bottom) * 0.06, 1)
    lower_limit = bottom - margin if lowest < 0 else max(bottom - margin, 0)
    return lower_limit, highest + margin


def count_locator() -> ticker.Locator:
    return ticker.MaxNLocator(nbins=6, integer=True, steps=[1, 2, 2.5, 5, 10])


def choose_age_unit(oldest_age_days: int) -> AgeUnit:
    if oldest_age_days > 2 * 365:
        return AgeUnit("Years", 365.25)
    if oldest_age_days > 3 * 30:
        return AgeUnit("Months", 365.25 / 12)
    return AgeUnit("Days", 1)


def set_up_age_axis(axes: Axes, unit: AgeUnit) -> None:
    axes.set_xlim(left=0)
    axes.set_xlabel(f"{unit.name} since creation")
    axes.xaxis.set_major_locator(ticker.MaxNLocator(integer=True, steps=[1, 2, 5, 10]))


def set_up_date_axis(axes: Axes, first_day: date, last_day: date, is_half_width: bool) -> None:
    left, right = date_limits(first_day, last_day)
    limits: Any = (left, right)
    axes.set_xlim(limits)
    label_by_day = date_ticks(left, right, is_half_width)
    days: Any = list(label_by_day)
    axes.set_xticks(days, list(label_by_day.values()))


def date_limits(first_day: date, last_day: date) -> tuple[date, date]:
    # The margin is 2% of the span. A span of a few days gets more, or matplotlib would put ticks at hours.
    span_days = (last_day - first_day).days
    min_margin_days = 3 if span_days < 4 else 1
    margin = timedelta(days=max(span_days // 50, min_margin_days))
    return first_day - margin, last_day + margin


def date_ticks(first_day: date, last_day: date, is_half_width: bool = False) -> dict[date, str]:
    """Returns round dates between the two days, each with its label."""
    fewest_ticks, most_ticks = (2, 5) if is_half_width else (4, 9)
    matplotlib_dates: Any = dates  # The module has no type annotations.
    locator = matplotlib_dates.AutoDateLocator(minticks=fewest_ticks, maxticks=most_ticks)
    numbers = locator.tick_values(datetime.combine(first_day, time(), UTC), datetime.combine(last_day, time(), UTC))
    days = [moment.date() for moment in matplotlib_dates.num2date(numbers)]

    label_format = "%-d %b"
    if all(day.day == 1 for day in days):
        label_format = "%Y" if all(day.month == 1 for day in days) else "%b %Y"
    return {day: f"{day:{label_format}}" for day in days if first_day <= day <= last_day}
