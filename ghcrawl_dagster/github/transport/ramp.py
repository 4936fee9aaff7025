"""Raises the number of requests in flight step by step, for as long as GitHub answers no slower.

The ramp works in rounds. A round ends when each slot has had about one answer. If the answers of a round came as fast
as those at the start, the ramp adds a slot. If they came much slower, more requests only queue up at GitHub, and it
takes a slot away. A refusal ends the ramp for good; `budget` sets the pace from then on.

Nothing here does I/O or sleeps. Times are passed in, as seconds since the epoch.
"""

from collections import defaultdict
from dataclasses import dataclass

# GitHub's limit is on a whole minute, so even a fast server gets some time to object to each step.
_SHORTEST_ROUND_S = 5
# These compare a round's response times with those at the start. The first allows for their usual noise.
_SLOWDOWN_TO_STAY = 1.2
_SLOWDOWN_TO_FALL = 1.5
# Single response times vary a lot, so the usual time of a kind of request is the mean of at least so many.
_ANSWERS_FOR_USUAL_TIME = 12


@dataclass
class _Answers:
    """The sums over some answers to one kind of request."""

    count: int = 0
    load: int = 0
    seconds: float = 0

    def add(self, other: "_Answers") -> None:
        self.count += other.count
        self.load += other.load
        self.seconds += other.seconds


class Ramp:
    def __init__(self, slots: int, lowest: int, highest: int) -> None:
        self.slots = slots
        self._lowest = lowest
        self._highest = highest
        self._round_began_at: float | None = None
        # These two are by the kind of request.
        self._in_round: defaultdict[str, _Answers] = defaultdict(_Answers)
        self._usual: defaultdict[str, _Answers] = defaultdict(_Answers)

    def observe(self, kind: str, load: int, seconds: float, now: float) -> None:
        """Takes note of a good answer to a full request, which was sent while more work was waiting."""
        if self._round_began_at is None:
            self._round_began_at = now - seconds
        self._in_round[kind].add(_Answers(1, load, seconds))
        answer_count = sum(answers.count for answers in self._in_round.values())
        if answer_count >= self.slots and now - self._round_began_at >= _SHORTEST_ROUND_S:
            self._step(self._slowdown())
            self._in_round.clear()
            self._round_began_at = now

    def restart_round(self) -> None:
        """A round in which a request has failed is no reason to rise."""
        self._in_round.clear()
        self._round_began_at = None

    def stop_at(self, slots: int) -> None:
        self.slots = min(max(slots, self._lowest), self.slots)
        self._lowest = self.slots
        self._highest = self.slots

    def _slowdown(self) -> float:
        """Returns the round's response time, divided by what the same requests took at the start."""
        actual_s = 0.0
        usual_s = 0.0
        for kind, answers in self._in_round.items():
            usual = self._usual[kind]
            if usual.count < _ANSWERS_FOR_USUAL_TIME:
                usual.add(answers)
            actual_s += answers.seconds
            usual_s += usual.seconds / usual.load * answers.load
        return actual_s / usual_s if usual_s else 1

    def _step(self, slowdown: float) -> None:
        if slowdown < _SLOWDOWN_TO_STAY:
            self.slots = min(self.slots + 1, self._highest)
        elif self.slots == self._lowest:
            # Slow answers at the lowest level are not our doing, so the usual times are measured anew.
            self._usual.clear()
        elif slowdown > _SLOWDOWN_TO_FALL:
            self.slots -= 1
