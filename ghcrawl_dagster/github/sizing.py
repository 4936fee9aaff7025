"""How much to put in one request, learnt from latency and timeouts."""

from dataclasses import dataclass

from ghcrawl_dagster.github.documents import Kind
from ghcrawl_dagster.values.ranges import PAGE_SIZE

TIMEOUT_S = 10  # GitHub's documented limit on one request
_SAFE_S = 0.7 * TIMEOUT_S
_GROWTH = 1.25
_CEILING_GROWTH = 1.01  # about 70 good answers undo one timeout, since each costs points


@dataclass
class Sizer:
    """The room in one kind of request: searches for counts, repositories for pages and lookups."""

    size: float
    least: int
    most: int
    ceiling: float = float("inf")
    seconds_each: float | None = None

    @property
    def room(self) -> int:
        return max(self.least, int(self.size))

    def answered(self, load: int, seconds: float) -> None:
        if load < self.room / 2:  # mostly overhead, so no evidence about a full request
            return
        each = max(seconds, 1e-6) / load
        self.seconds_each = each if self.seconds_each is None else 0.8 * self.seconds_each + 0.2 * each
        self.ceiling *= _CEILING_GROWTH
        self.size = min(self.room * _GROWTH + 1, self.most, self.ceiling, _SAFE_S / self.seconds_each)

    def was_too_big(self, room: int) -> None:
        """Halve, and grow back slowly. `room` is from the time of sending, so simultaneous failures halve once."""
        self.may_be_too_big(room)
        self.ceiling = max(self.least, min(self.ceiling, room / 2))

    def may_be_too_big(self, room: int) -> None:
        self.size = min(self.size, room / 2)


def starting_sizers() -> dict[Kind, Sizer]:
    return {
        "count": Sizer(size=10, least=1, most=20),
        "page": Sizer(size=2 * PAGE_SIZE, least=5, most=3 * PAGE_SIZE),
        "lookup": Sizer(size=PAGE_SIZE, least=1, most=PAGE_SIZE),
    }
