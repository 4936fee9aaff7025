"""Learns GitHub's secondary rate limit, and spaces requests so that they stay under it.

GitHub limits the total response time that a token uses in any minute. This module expresses that total as a *share*:
the seconds of response time divided by 60, which is the average number of requests in flight. GitHub documents a share
of one, and gives some tokens twenty times that, so the real limit has to be found by experience:

1. Requests run as fast as the `ramp` lets them, until GitHub refuses one.
2. The response time used in the minute before that refusal gives an estimate of the limit, the *learnt* share.
3. Each further refusal cuts the learnt share.

The `Pacer` in `pacing` owns the `Budget`, and holds each request back until `Budget.not_before`. Nothing here does I/O
or sleeps. Times are passed in, as seconds since the epoch.
"""

import math
from collections import deque
from dataclasses import dataclass

DOCUMENTED_SHARE = 1.0

_MINUTE_S = 60
_DOCUMENTED_LIMIT_S = DOCUMENTED_SHARE * _MINUTE_S
_HISTORY_S = 2 * _MINUTE_S  # Finished requests are remembered for this long.

# The pace stays a little under the limit, since response times vary and a minute holds a whole number of requests.
_SAFETY_FACTOR = 0.98
_SAFETY_MARGIN_S = 2.5

# A repeated refusal multiplies the share by a factor between these two.
_MILDEST_CUT = 0.93
_DEEPEST_CUT = 0.6
_MIN_SHARE = 0.1
# A first refusal at a lower usage than this is *unexplained*. GitHub promises more, so it may have had another cause.
_UNEXPLAINED_BELOW_S = _MILDEST_CUT * _DOCUMENTED_LIMIT_S
# So is one at less than this fraction of a usage that GitHub has accepted before.
_UNEXPLAINED_BELOW_ACCEPTED = 0.5
# After an unexplained refusal, the share doubles in this time, and then rises ever faster.
_RECOVERY_DOUBLING_S = 120

# For this long after the first request, requests are evenly spaced even though no limit is known.
_WARM_UP_S = 65
# They are then spaced a little closer than the slots could keep up with, so that the spacing itself costs no time.
_WARM_UP_SLACK = 1.1
# With no more slots than this multiple of the share, the slots alone keep the pace even, and spacing would idle them.
_SLOTS_THAT_NEED_NO_SPACING = 1.05
# Adding up the last minute takes time, so the highest accepted usage is sampled only this often.
_SAMPLE_EVERY_S = 1


@dataclass(eq=False)
class RequestInterval:
    """The time during which one request is in flight. `end` is infinite until its response arrives."""

    start: float
    expected_s: float
    end: float = math.inf

    def seconds_between(self, window_start: float, window_end: float) -> float:
        overlap_s = min(self.end, window_end) - max(self.start, window_start)
        return max(overlap_s, 0)


class Budget:
    """`slots` is the most requests that can be in flight at present. The two shares come from an earlier run."""

    def __init__(self, slots: int, learnt: float | None = None, accepted: float = 0, warms_up: bool = False) -> None:
        self.slots = slots
        self.learnt = learnt
        self.accepted = accepted  # This is the highest share at which GitHub has accepted a request.
        self._next_start = 0.0
        self._recent_requests: deque[RequestInterval] = deque()
        self._next_sample_at = 0.0
        self._warm_up_ends_at = math.inf if warms_up else 0  # The first request starts the warm-up.
        # This is when the wait after an unexplained refusal ended, if there was one.
        self._recovering_since: float | None = None

    def not_before(self, now: float) -> float:
        """Returns the earliest time at which the next request should be sent."""
        if not self.learnt:
            return self._next_start
        if self.slots <= self.share(now) * _SLOTS_THAT_NEED_NO_SPACING:
            self._next_start = min(self._next_start, now)
        if self._next_start > now:
            return self._next_start
        # Even spacing holds the average. This holds each minute, when a few answers in a row were slow.
        excess_s = self._usage_in_minute_before(now) - _limit_of(self.learnt)
        return now + excess_s / self.slots if excess_s > 0 else self._next_start

    def share(self, now: float) -> float:
        """Returns the share that requests may use at this time. It is infinite if there is no reason to slow down."""
        if self.learnt:
            share = self.learnt
        elif now < self._warm_up_ends_at:
            # If requests start at even intervals, a first refusal shows more precisely where the limit lies.
            share = self.slots * _WARM_UP_SLACK
        else:
            share = math.inf
        if self._recovering_since is None:
            return share
        # After an unexplained refusal, the pace restarts at the documented limit and is unrestricted within minutes.
        recovering_s = max(now - self._recovering_since, 0)
        recovery_share = _safe_share(_DOCUMENTED_LIMIT_S) * _cubic_growth(recovering_s / _RECOVERY_DOUBLING_S)
        return min(share, recovery_share)

    def start(self, now: float, expected_s: float) -> RequestInterval:
        """Records that a request is being sent, and moves the next start on to pay for its expected response time."""
        self._warm_up_ends_at = min(self._warm_up_ends_at, now + _WARM_UP_S)
        while self._recent_requests and self._recent_requests[0].end < now - _HISTORY_S:
            self._recent_requests.popleft()
        interval = RequestInterval(now, expected_s)
        self._recent_requests.append(interval)

        # A request that starts late lets the next one catch up only a little, so idle time is not saved up for a burst.
        max_catch_up_s = expected_s / 10
        scheduled_start = max(self._next_start, now - max_catch_up_s)
        self._next_start = scheduled_start + expected_s / self.share(now)
        return interval

    def end(self, interval: RequestInterval, seconds: float) -> None:
        """Records a request's actual response time, and corrects the next start for the error in the estimate."""
        interval.end = interval.start + seconds
        estimate_error_s = seconds - interval.expected_s
        is_limited = self.learnt or self._recovering_since is not None
        if is_limited:
            self._next_start += estimate_error_s / self.share(interval.end)

    def answered(self, sent_at: float) -> None:
        """Records that GitHub accepted a request that was sent at this time."""
        if sent_at >= self._next_sample_at:
            self._next_sample_at = sent_at + _SAMPLE_EVERY_S
            self.accepted = max(self.accepted, self._usage_in_minute_before(sent_at) / _MINUTE_S)

    def refused(self, sent_at: float, wait_until: float, risen_from: float | None = None) -> None:
        """Lowers the share, because a request that was sent at `sent_at` hit the secondary rate limit.

        If the ramp has risen above every pace that is known to work, `risen_from` is the highest of those.
        """
        if not self._recent_requests:
            # This process has sent nothing. Another one hit the limit, and has stored what it learnt.
            return

        # The limit lies between the usage when the previous request was accepted and the usage when this one was not.
        earlier_starts = [interval.start for interval in self._recent_requests if interval.start < sent_at]
        previous_sent_at = max(earlier_starts, default=sent_at)
        accepted_usage_s = self._usage_in_minute_before(previous_sent_at)
        refused_usage_s = self._usage_in_minute_before(sent_at)

        is_first_refusal = self._recovering_since is None and self.learnt is None
        accepted_before_s = self.accepted * _MINUTE_S
        is_unexplained = refused_usage_s < max(_UNEXPLAINED_BELOW_S, accepted_before_s * _UNEXPLAINED_BELOW_ACCEPTED)
        if not is_first_refusal:
            self.learnt = self._share_after_repeated_refusal(sent_at, accepted_usage_s)
        elif is_unexplained and risen_from:
            # The limit may be on the number of requests at once, which the ramp has just raised.
            self.learnt = risen_from
        elif is_unexplained:
            # No share is learnt from an unexplained refusal. It only slows the pace for a few minutes.
            self._recovering_since = wait_until
        else:
            # The estimate leans towards the usage that was accepted, since too high a guess costs another wait.
            estimated_limit_s = accepted_usage_s + (refused_usage_s - accepted_usage_s) / 3
            self.learnt = _safe_share(max(estimated_limit_s, _DOCUMENTED_LIMIT_S))

    def _share_after_repeated_refusal(self, sent_at: float, accepted_usage_s: float) -> float:
        """Returns a lower share, whatever the usage was, because GitHub's exact rule for the limit is not known."""
        current_share = min(self.share(sent_at), self.slots)
        highest = current_share * _MILDEST_CUT
        lowest = max(current_share * _DEEPEST_CUT, _MIN_SHARE)
        wanted = min(_safe_share(accepted_usage_s), highest)
        return max(wanted, lowest)

    def _usage_in_minute_before(self, moment: float) -> float:
        """Returns the seconds of response time, summed over all requests, that fall in that minute."""
        return sum(interval.seconds_between(moment - _MINUTE_S, moment) for interval in self._recent_requests)


def _safe_share(limit_s: float) -> float:
    """Returns the share that stays safely under a limit of `limit_s` seconds of response time in a minute."""
    return (limit_s * _SAFETY_FACTOR - _SAFETY_MARGIN_S) / _MINUTE_S


def _limit_of(safe_share: float) -> float:
    """Returns the usage in a minute, in seconds, at which no more requests are sent. It is still under the limit."""
    return safe_share * _MINUTE_S + _SAFETY_MARGIN_S


def _cubic_growth(progress: float) -> float:
    """Returns a factor that stays near 1 while `progress` is small, is 2 when it reaches 1, and then rises steeply."""
    return 1 + progress**3
