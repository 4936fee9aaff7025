"""How much to put in one request, learnt from latency and timeouts."""

import math

from ghcrawl_dagster.github.transport.asks import Kind
from ghcrawl_dagster.github.transport.responses import Fault

TIMEOUT_S = 10  # GitHub's documented limit on one request
SAFE_S = 0.7 * TIMEOUT_S
_GROWTH = 1.25
_REGROWTH, _CREEP = 1.01, 1.0001  # about 30 good answers undo a cut, since each timeout costs points


class Sizer:
    """The room in one kind of request."""

    def __init__(self, kind: Kind) -> None:
        self._kind, self._size = kind, float(kind.start)
        self._ceiling = self._wall = math.inf
        self._seconds_each = self._last_s = 0.0

    @property
    def room(self) -> int:
        return max(self._kind.least, int(self._size))

    def expected_s(self, load: int) -> float:
        return self._seconds_each * load or self._last_s

    def answered(self, load: int, seconds: float) -> None:
        self._last_s = seconds
        if load < self.room / 2:  # mostly overhead, so no evidence about a full request
            return
        each = max(seconds, 1e-6) / load
        self._seconds_each = 0.8 * self._seconds_each + 0.2 * each if self._seconds_each else each
        self._ceiling, self._wall = self._ceiling * _REGROWTH, self._wall * _CREEP
        fits = min(self._kind.most, self._ceiling, self._wall, SAFE_S / self._seconds_each)
        self._size = min(max(self._size, load * _GROWTH + 1), fits)

    def failed(self, fault: Fault, load: int, room: int, seconds: float, again: bool) -> None:
        """`load` and `room` are from the time of sending, so simultaneous failures shrink it once."""
        # A gateway that fails sooner than an answer would have come did not run out of time.
        timed_out = fault is Fault.TIMEOUT and seconds >= min(0.8 * self.expected_s(load), TIMEOUT_S)
        half = min(load, room) / 2
        if again:  # perhaps one heavy ask, which says little about the rest
            if fault in (Fault.TIMEOUT, Fault.RESOURCE_LIMIT) and load > 1:
                self._size = min(self._size, half)
        elif (timed_out or fault is Fault.RESOURCE_LIMIT) and load >= room / 2:
            self._size = min(self._size, half)
            self._ceiling = max(self._kind.least, min(self._ceiling, 1.5 * half))
            if seconds < TIMEOUT_S:  # a limit that latency gives no warning of, so stay below where it was met
                self._wall = max(self._kind.least, min(self._wall, 1.5 * half))
