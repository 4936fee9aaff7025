"""What work that has not begun will cost, and how to say so.

An estimate is a span, because GitHub's latency varies and the number of requests that a token may have in flight is
not known in advance.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

from ghcrawl_dagster.values.wording import duration

_HOUR_S = 3_600
ACTIONS_LIMIT_S = 6 * _HOUR_S


@dataclass(frozen=True)
class Between:
    low: float = 0
    high: float = 0

    def __add__(self, other: "Between") -> "Between":
        return Between(self.low + other.low, self.high + other.high)

    def __mul__(self, factor: float) -> "Between":
        return Between(self.low * factor, self.high * factor)


@dataclass(frozen=True)
class Allowance:
    """What GitHub lets a token do."""

    in_flight: Between
    hourly_limit: int | None  # This many points, and as many REST requests. It is None if the server sets no limit.


@dataclass(frozen=True)
class Cost:
    points: Between = Between()
    rest_requests: Between = Between()
    response_s: Between = Between()  # This is the sum of the response times of all requests.

    def __add__(self, other: "Cost") -> "Cost":
        rest_requests = self.rest_requests + other.rest_requests
        return Cost(self.points + other.points, rest_requests, self.response_s + other.response_s)

    def __mul__(self, factor: float) -> "Cost":
        return Cost(self.points * factor, self.rest_requests * factor, self.response_s * factor)

    def seconds(self, allowance: Allowance) -> Between:
        def with_limits(seconds: float, points: float, rest_requests: float) -> float:
            return with_waits(seconds, max(points, rest_requests), allowance.hourly_limit)

        return Between(
            with_limits(self.response_s.low / allowance.in_flight.high, self.points.low, self.rest_requests.low),
            with_limits(self.response_s.high / allowance.in_flight.low, self.points.high, self.rest_requests.high),
        )

    def describe(self, allowance: Allowance) -> str:
        amounts = []
        if self.points.high or not self.rest_requests.high:
            unit = "points" if self.points.high > 1 else "point"
            amounts.append(f"{describe_count(self.points)} {unit}")
        if self.rest_requests.high:
            amounts.append(f"{describe_count(self.rest_requests)} REST requests")
        return f"{' and '.join(amounts)}, in {describe_time(self.seconds(allowance))}"


def with_waits(seconds: float, units: float, hourly_limit: int | None) -> int:
    """How long work takes that needs `seconds` without a limit, and spends so many units of an hourly limit."""
    if hourly_limit and units:
        full_hours, units_in_last_hour = divmod(units, hourly_limit)
        seconds = max(seconds, full_hours * _HOUR_S + seconds * units_in_last_hour / units)
    return round(seconds)


def describe_count(span: Between) -> str:
    return _describe(span, lambda count: f"{math.ceil(count):,}")


def describe_time(span: Between) -> str:
    return _describe(span, _rough_duration)


def _describe(span: Between, show: Callable[[float], str]) -> str:
    low = show(span.low)
    high = show(span.high)
    return f"about {low}" if low == high else f"{low} to {high}"


def _rough_duration(seconds: float) -> str:
    """Keeps two digits of a number that has a fraction."""
    return re.sub(r"\d+\.\d+", lambda number: f"{float(number[0]):.2g}", duration(max(seconds, 1)))


def too_long_for_actions(work: str, seconds: Between) -> str | None:
    """Returns a warning if the work, such as "This crawl", may not fit into one job of GitHub Actions."""
    if seconds.high <= ACTIONS_LIMIT_S:
        return None
    verb = "is" if seconds.low > ACTIONS_LIMIT_S else "may be"
    return (
        f"{work} needs {describe_time(seconds)}, which {verb} more than the six hours of a GitHub Actions job. A run "
        "that is cut short is resumed only by one that starts within GHCRAWL_STALE_HOURS."
    )
