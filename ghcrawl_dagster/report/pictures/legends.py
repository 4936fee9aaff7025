"""Words the legend of a chart."""

from collections.abc import Sequence
from datetime import date, timedelta

from ghcrawl_dagster.report.pictures.curves import Curve

_MAX_NAME_LENGTH = 64


def legend_labels(curves: Sequence[Curve], last_day: date, as_gains: bool = False) -> list[str]:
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
        count = f"{curve.last_count:+,}" if as_gains else f"{curve.last_count:,}"
        labels.append(f"{name}  {count} ({source})")
    return labels


def _shorten(name: str) -> str:
    """Cut the middle out of a long name. The end is kept, because related repositories often differ only there."""
    if len(name) <= _MAX_NAME_LENGTH:
        return name
    half = _MAX_NAME_LENGTH // 2
    return f"{name[: half - 1]}…{name[-half:]}"
