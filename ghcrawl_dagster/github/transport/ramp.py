"""Raises the number of requests in flight step by step, for as long as GitHub answers no slower.

The ramp works in rounds. A round ends when each slot has had about one answer. If the answers of a round came as fast
as those at the start, the ramp adds a slot. If they came much slower, more requests only queue up at GitHub, and it
takes a slot away. A refusal ends the ramp for good; `budget` sets the pace from then on.

Nothing here does I/O or sleeps. Times are passed in, as seconds since the epoch.
"""

from collections import Counter
from dataclasses import dataclass, field

# GitHub's limit is on a whole minute, so even a fast server gets some time to object to each step.
_SHORTEST_ROUND_S = 5
# These compare a round's response times with those at the start. The first allows for their usual noise.
_SLOWDOWN_TO_STAY = 1.2
_SLOWDOWN_TO_FALL = 1.5


@dataclass
class _Round:
    """The answers so far, added up for each kind of request."""

    began_at: float
    answer_count: int = 0
    seconds: dict[str, float] = field(default_factory=dict)
    loads: Counter[str] = field(default_factory=Counter)


class Ramp:
    def __init__(self, slots: int, lowest: int, highest: int) -> None:
        self.slots = slots
        self._lowest = lowest
        self._highest = highest
        self._round: _Round | None = None
        self._usual_seconds_per_load: dict[str, float] = {}

    def observe(self, kind: str, load: int, seconds: float, now: float) -> None:
        """Takes note of a good answer to a full request, which was sent while more work was waiting."""
        self._round = self._round or _Round(began_at=now - seconds)
        self._round.answer_count += 1
        self._round.seconds[kind] = self._round.seconds.get(kind, 0) + seconds
        self._round.loads[kind] += load
        if self._round.answer_count >= self.slots and now - self._round.began_at >= _SHORTEST_ROUND_S:
            self._step(self._slowdown(self._round))
            self._round = _Round(began_at=now)

    def restart_round(self) -> None:
        """A round in which a request has failed is no reason to rise."""
        self._round = None

    def stop_at(self, slots: int) -> None:
        self.slots = min(max(slots, self._lowest), self.slots)
        self._lowest = self.slots
        self._highest = self.slots

    def _slowdown(self, ended: _Round) -> float:
        """Returns the round's response time, divided by what the same requests took at the start."""
        usual_s = 0.0
        for kind, load in ended.loads.items():
            # At the lowest level, slow answers are not our doing, so they become the usual ones.
            if kind not in self._usual_seconds_per_load or self.slots == self._lowest:
                self._usual_seconds_per_load[kind] = ended.seconds[kind] / load
            usual_s += self._usual_seconds_per_load[kind] * load
        return sum(ended.seconds.values()) / usual_s if usual_s else 1

    def _step(self, slowdown: float) -> None:
        if slowdown < _SLOWDOWN_TO_STAY:
            self.slots = min(self.slots + 1, self._highest)
        elif slowdown > _SLOWDOWN_TO_FALL:
            self.slots = max(self.slots - 1, self._lowest)
