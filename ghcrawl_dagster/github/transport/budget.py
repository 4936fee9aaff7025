"""Spaces requests so that GitHub's secondary limit is not met again. No I/O and no sleeping.

The limit is on response time, summed over a minute. A *share* is that sum divided by the minute: how many requests are
in flight on average. GitHub documents a share of one, and tolerates up to four.
"""

import math
from collections import deque
from dataclasses import dataclass
from datetime import timedelta

_MINUTE = 60
DOCUMENTED_SHARE = 1.0
_MARGIN, _MARGIN_S = 0.98, 2.5  # response times vary, and a minute holds a whole number of requests
_LEAST_CUT, _DEEPEST_CUT, _LEAST_SHARE = 0.93, 0.6, 0.1
_PROBE_PER_S = 1e-5  # 3.6% an hour
_DOUBT_S = 120
_FADE = timedelta(days=10)
_STAGGER_S = 65


@dataclass(eq=False)
class Spell:
    """The time that one request is in flight."""

    start: float
    expected_s: float
    end: float = math.inf


def faded(share: float, age: timedelta) -> float:
    """What was learnt is kept almost whole for three days, and has doubled after ten."""
    return share * (1 + abs(age / _FADE) ** 3)


class Budget:
    def __init__(self, slots: int, share: float | None = None) -> None:
        self._slots, self.learnt = slots, share
        self.next_start = 0.0
        self._spells: deque[Spell] = deque()
        self._began_at = self._cut_at = math.inf
        self._doubted_at: float | None = None

    def share(self, now: float) -> float:
        share = math.inf
        if self.learnt:
            share = self.learnt * (1 + _PROBE_PER_S * max(now - self._cut_at, 0))
        elif now < self._began_at + _STAGGER_S:
            share = self._slots  # even starts make the evidence of a first refusal sharp
        if self._doubted_at is not None:
            share = min(
                share, _under(DOCUMENTED_SHARE * _MINUTE) * (1 + (max(now - self._doubted_at, 0) / _DOUBT_S) ** 3)
            )
        return share

    def start(self, now: float, expected_s: float) -> Spell:
        if math.isinf(self._began_at):
            self._began_at = self._cut_at = now
        while self._spells and self._spells[0].end < now - 2 * _MINUTE:
            self._spells.popleft()
        self._spells.append(spell := Spell(now, expected_s))
        self.next_start = max(self.next_start, now - expected_s / 10) + expected_s / self.share(now)
        return spell

    def end(self, spell: Spell, seconds: float) -> None:
        spell.end = spell.start + seconds
        self.next_start += (seconds - spell.expected_s) / self.share(spell.end)

    def refused(self, at: float, until: float) -> None:
        """The limit lies between what had been spent when the request before was let in, and what was spent now."""
        if not self._spells:
            return  # another process met it, and has stored what it learnt
        before = max((spell.start for spell in self._spells if spell.start < at), default=at)
        low, high = self._spent(before), self._spent(at)
        share, is_first = self.share(at), self._doubted_at is None and self.learnt is None
        if is_first and high < _LEAST_CUT * DOCUMENTED_SHARE * _MINUTE:
            self._doubted_at = until  # less than GitHub promises, so it may have had another cause
        elif is_first:
            self.learnt = _under(max(low + (high - low) / 3, DOCUMENTED_SHARE * _MINUTE))
        else:  # the rule behind the limit is not known, so cut for as long as refusals go on
            share = min(share, self._slots)
            self.learnt = max(min(_under(low), share * _LEAST_CUT), share * _DEEPEST_CUT, _LEAST_SHARE)
        self._cut_at = until

    def _spent(self, at: float) -> float:
        return sum(max(min(spell.end, at) - max(spell.start, at - _MINUTE), 0) for spell in self._spells)


def _under(seconds_a_minute: float) -> float:
    return (seconds_a_minute * _MARGIN - _MARGIN_S) / _MINUTE
