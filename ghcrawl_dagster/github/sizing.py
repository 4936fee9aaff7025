"""How much to put in one request, learnt from latency and timeouts."""

from ghcrawl_dagster.github.asks import Kind

TIMEOUT_S = 10  # GitHub's documented limit on one request
_SAFE_S = 0.7 * TIMEOUT_S
_GROWTH = 1.25
_CEILING_GROWTH = 1.01  # about 70 good answers undo one timeout, since each costs points


class Sizer:
    """The room in one kind of request."""

    def __init__(self, kind: Kind) -> None:
        self._kind, self.size, self.ceiling = kind, float(kind.start), float("inf")
        self.seconds_each: float | None = None

    @property
    def room(self) -> int:
        return max(self._kind.least, int(self.size))

    def answered(self, load: int, seconds: float) -> None:
        if load < self.room / 2:  # mostly overhead, so no evidence about a full request
            return
        each = max(seconds, 1e-6) / load
        self.seconds_each = each if self.seconds_each is None else 0.8 * self.seconds_each + 0.2 * each
        self.ceiling *= _CEILING_GROWTH
        self.size = min(self.room * _GROWTH + 1, self._kind.most, self.ceiling, _SAFE_S / self.seconds_each)

    def was_too_big(self, room: int) -> None:
        """Halve, and grow back slowly. `room` is from the time of sending, so simultaneous failures halve once."""
        self.may_be_too_big(room)
        self.ceiling = max(self._kind.least, min(self.ceiling, room / 2))

    def may_be_too_big(self, room: int) -> None:
        self.size = min(self.size, room / 2)
