"""Turns a repository's counts into the `points` of a small SVG polyline, which fills its box."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ghcrawl_dagster.values.stars.growth import Counts, Mover

_MAX_POINTS = 60
_SIZE = 100  # This is the width and the height of the viewBox in parts.html.jinja.


class _Point(NamedTuple):
    position: float  # This runs from 0 at the start of the period to 1 at its end.
    stars: int


def between_crawls(gainer: Mover, counts: Counts) -> str:
    """The two ends are the two crawls' own counts, because other crawls on the same days may have seen others."""
    period = gainer.until - gainer.since
    stars_at_start = gainer.star_count - (gainer.gained or 0)
    points = [_Point(0, stars_at_start)]
    for day, stars in counts.items():
        if gainer.since < day < gainer.until:
            points.append(_Point((day - gainer.since) / period, stars))
    points.append(_Point(1, gainer.star_count))
    return _polyline(points)


def over_days(counts: Counts) -> str:
    if len(counts) < 2:
        return ""
    first_day = min(counts)
    span = max(counts) - first_day
    return _polyline([_Point((day - first_day) / span, stars) for day, stars in counts.items()])


def _polyline(points: Sequence[_Point]) -> str:
    lowest = min(point.stars for point in points)
    highest = max(point.stars for point in points)
    # A long series is thinned out, but its last point is always kept.
    step = math.ceil(len(points) / _MAX_POINTS)
    kept_points = [*points[:-1:step], points[-1]]

    coordinates = []
    for point in kept_points:
        x = _SIZE * point.position
        # In SVG, y grows downwards. A flat line runs through the middle.
        y = _SIZE / 2
        if highest > lowest:
            y = _SIZE * (highest - point.stars) / (highest - lowest)
        coordinates.append(f"{x:.1f},{y:.0f}")
    return " ".join(coordinates)
