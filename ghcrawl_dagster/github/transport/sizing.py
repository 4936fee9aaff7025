"""Learns how much to put in one request, from response times and failures.

Large requests use fewer rate limit points and less overhead, but GitHub aborts any request that takes ten seconds. A
`Sizer` looks for the largest safe *capacity*, which is the total load of the asks in one request. The capacity grows
while responses are fast, and halves after a timeout.

The dispatcher keeps one `Sizer` for each kind of request, and the backlog fills each request up to its capacity.
"""

import math

from ghcrawl_dagster.github.transport.asks import RequestKind
from ghcrawl_dagster.github.transport.responses import TOO_HEAVY_FAULTS, Fault

TIMEOUT_S = 10  # This is GitHub's documented limit on the time of one request.
TARGET_RESPONSE_S = 0.7 * TIMEOUT_S  # Requests are sized to take no longer than this.

# After a success, the capacity may grow to this multiple of the load that succeeded.
_GROWTH = 1.25
# After a request was too heavy, the capacity is capped at this fraction of its load.
_CAP_FRACTION = 0.75
# Each success multiplies the caps by these. Growth is slow because each timeout costs points: the short-term cap takes
# about 30 successes to get back to the load that failed, and the long-term cap about 3,000.
_SHORT_TERM_CAP_GROWTH = 1.01
_LONG_TERM_CAP_GROWTH = 1.0001
# These are the weights in the moving average of the response time.
_OLD_AVERAGE_WEIGHT = 0.8
_NEW_SAMPLE_WEIGHT = 0.2
# A measured time is raised to this, so that nothing is divided by zero.
_MIN_RESPONSE_S = 1e-6
# A reported timeout is believed only if the request ran for at least this fraction of its expected time.
_REAL_TIMEOUT_FRACTION = 0.8


class Sizer:
    """Adapts the capacity of one kind of request."""

    def __init__(self, kind: RequestKind) -> None:
        self._kind = kind
        self._capacity = float(kind.initial_capacity)
        self._short_term_cap = math.inf
        self._long_term_cap = math.inf
        self._seconds_per_load = 0.0  # This moving average is zero until the first measurement.
        self._last_response_s = 0.0

    @property
    def capacity(self) -> int:
        return max(self._kind.min_capacity, int(self._capacity))

    def expected_s(self, load: int) -> float:
        """Estimates the response time of a request. While there is no average, it uses the last response time."""
        estimate_s = self._seconds_per_load * load
        return estimate_s or self._last_response_s

    def record_success(self, load: int, seconds: float) -> None:
        self._last_response_s = seconds
        if load < self.capacity / 2:
            # The time of a small request is mostly overhead, so it says nothing about a full one.
            return

        self._update_average(load, seconds)
        self._short_term_cap *= _SHORT_TERM_CAP_GROWTH
        self._long_term_cap *= _LONG_TERM_CAP_GROWTH

        load_in_safe_time = TARGET_RESPONSE_S / self._seconds_per_load
        upper_bound = min(self._kind.max_capacity, self._short_term_cap, self._long_term_cap, load_in_safe_time)
        # Adding one lets even a capacity of one reach the next whole number.
        grown_capacity = max(self._capacity, load * _GROWTH + 1)
        self._capacity = min(grown_capacity, upper_bound)

    def record_failure(self, fault: Fault, load: int, capacity: int, seconds: float, is_retry: bool) -> None:
        """Lowers the capacity if the request failed because it was too heavy.

        `load` and `capacity` are the values from when the request was sent. Several requests that fail at the same
        time therefore halve the capacity once, and not once each.
        """
        failed_load = min(load, capacity)
        if is_retry:
            # The cause may be one heavy ask, which says little about other requests, so no cap is set.
            if fault in TOO_HEAVY_FAULTS and load > 1:
                self._capacity = min(self._capacity, failed_load / 2)
            return

        was_too_heavy = fault is Fault.RESOURCE_LIMIT or self._is_real_timeout(fault, load, seconds)
        was_at_least_half_full = load >= capacity / 2
        if not was_too_heavy or not was_at_least_half_full:
            return

        self._capacity = min(self._capacity, failed_load / 2)
        cap = max(self._kind.min_capacity, _CAP_FRACTION * failed_load)
        self._short_term_cap = min(self._short_term_cap, cap)
        if seconds < TIMEOUT_S:
            # Response times give no warning of a limit that applies before the timeout, so stay below it for long.
            self._long_term_cap = min(self._long_term_cap, cap)

    def _update_average(self, load: int, seconds: float) -> None:
        sample = max(seconds, _MIN_RESPONSE_S) / load
        if self._seconds_per_load:
            self._seconds_per_load = _OLD_AVERAGE_WEIGHT * self._seconds_per_load + _NEW_SAMPLE_WEIGHT * sample
        else:
            self._seconds_per_load = sample

    def _is_real_timeout(self, fault: Fault, load: int, seconds: float) -> bool:
        """Tells a timeout from a gateway error, which looks the same but comes sooner than an answer would have."""
        earliest_timeout_s = min(_REAL_TIMEOUT_FRACTION * self.expected_s(load), TIMEOUT_S)
        return fault is Fault.TIMEOUT and seconds >= earliest_timeout_s
