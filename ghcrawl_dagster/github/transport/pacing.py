"""Decides when the next request may be sent, how many may be in flight, and when to give up on GitHub.

The dispatcher consults the `Pacer` before each request, and shows it each response. These things delay a request:

- The *primary* rate limit is an hourly allowance, with one *bucket* for GraphQL and one for REST. When a bucket is
  used up, its requests pause until it resets.
- The *secondary* rate limit is on short bursts. When it is hit, all requests pause. Afterwards `budget` spaces them so
  that it is not hit again.
- REST also has a fixed limit on the number of requests in a minute.
- After a failure, requests back off exponentially.

Unless the user has set the concurrency, `ramp` raises the number of requests in flight until the first refusal.

The pacer only computes times, in seconds since the epoch. It does no I/O, and the dispatcher does the sleeping.
"""

import logging
import math
import random
from collections import defaultdict, deque
from dataclasses import dataclass
from datetime import UTC, datetime

from ghcrawl_dagster.clock import iso
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.github.transport.asks import RestAsk
from ghcrawl_dagster.github.transport.budget import Budget, RequestInterval
from ghcrawl_dagster.github.transport.ramp import Ramp
from ghcrawl_dagster.github.transport.responses import RATE_LIMIT_FAULTS, REFUSAL_FAULTS, Fault, RateLimit, Response
from ghcrawl_dagster.settings.github import GitHubSettings
from ghcrawl_dagster.values.pace import FIRST_IN_FLIGHT, MOST_IN_FLIGHT, LearntPace
from ghcrawl_dagster.values.usage import Pause

log = logging.getLogger(__name__)

_MINUTE_S = 60
_MAX_REST_REQUESTS_PER_MINUTE = 900  # This is GitHub's documented limit.

_DEFAULT_PAUSE_S = 60  # GitHub's docs say to wait at least this long when a response names no time.
_MAX_PAUSE_S = 3_900  # No rate limit lasts longer than an hour. The rest is a margin.
_MAX_BELIEVABLE_PAUSE_S = _MAX_PAUSE_S + _MINUTE_S
_MAX_PAUSES_IN_A_ROW = 6
# A request that was sent up to this long after its bucket's reset may still be refused under the old allowance.
_RESET_TOLERANCE_S = 2

_BACKOFF_BASE_S = 0.125
_MAX_BACKOFF_S = 60
_MAX_BACKOFF_DOUBLINGS = 20  # This only keeps the power of two from overflowing.
# This many failures in a row suggest an outage, so only one request is sent at a time until one succeeds.
_FAILURES_TO_SUSPECT_OUTAGE = 4

# Refusals end the run once there are this many in a row and they have lasted for one of the two times below.
_REFUSALS_TO_GIVE_UP = 5
_REFUSAL_PATIENCE_S = 60
_UNPROVEN_TOKEN_PATIENCE_S = 5  # This applies to a token that has not had a single answer yet.


@dataclass(frozen=True)
class Portion:
    """This process is number `index` of `count` workers, which divide the token's requests in flight between them."""

    index: int = 0
    count: int = 1

    def of(self, slots: int) -> int:
        return max(len(range(self.index, slots, self.count)), 1)


ALONE = Portion()


class Pacer:
    """`learnt` is what an earlier run found out. Its numbers, like the ramp's, are those of the whole token."""

    def __init__(
        self, settings: GitHubSettings, learnt: LearntPace | None, now: float, portion: Portion = ALONE
    ) -> None:
        self._settings = settings
        self._has_token_worked = False
        self._portion = portion
        self._first_slots = learnt.in_flight if learnt else FIRST_IN_FLIGHT
        self._ramp = _new_ramp(settings.concurrency, self._first_slots)
        self._token_fraction = portion.of(self._ramp.slots) / self._ramp.slots
        self.budget = self._new_budget(learnt, now)

        # These hold the latest value for each bucket. The pause under None is a secondary limit's, and stops them all.
        self.pauses: dict[str | None, Pause] = {}
        self.rate_limits: dict[str, RateLimit] = {}
        self._resets_at: defaultdict[str, float] = defaultdict(float)

        self._recent_rest_starts: deque[float] = deque(maxlen=_MAX_REST_REQUESTS_PER_MINUTE)
        self._delayed_until = 0.0

        self._pauses_in_a_row = 0
        self._last_pause_began_at = 0.0
        self._failures_in_a_row = 0
        self._failing_since = 0.0
        # A refusal is a failure in which GitHub rejects the token or the request. It counts as a failure too.
        self._refusals_in_a_row = 0
        self._refused_since = 0.0

    def _new_budget(self, learnt: LearntPace | None, now: float) -> Budget:
        slots = self._portion.of(self._ramp.slots)
        if not learnt:
            # The warm-up leaves slots idle, and a number that the user chose is to be used from the start.
            return Budget(slots, warms_up=not self._settings.concurrency)
        share = learnt.share_in_force(datetime.fromtimestamp(now, UTC))
        if share is None:
            return Budget(slots, accepted=(learnt.safe_share or learnt.in_flight) * self._token_fraction)
        self._ramp.stop_at(self._ramp.slots)
        return Budget(slots, learnt=share * self._token_fraction)

    @property
    def slots(self) -> int:
        """How many requests this process may have in flight while GitHub is answering."""
        return self._portion.of(self._ramp.slots)

    @property
    def open_slots(self) -> int:
        """How many it may have in flight at present."""
        return 1 if self._failures_in_a_row >= _FAILURES_TO_SUSPECT_OUTAGE else self.slots

    @property
    def lesson(self) -> tuple[int, float | None]:
        """What the next run should start from: its requests in flight and, after a refusal, its share."""
        if self.budget.learnt:
            share = self.budget.learnt / self._token_fraction
            return min(max(math.ceil(share), FIRST_IN_FLIGHT), MOST_IN_FLIGHT), share
        if self._settings.concurrency:  # A number that the user chose says nothing of what a ramp would reach.
            return self._first_slots, None
        # A step counts only once GitHub has accepted a whole minute at that pace.
        accepted_slots = math.ceil(self.budget.accepted / self._token_fraction)
        return max(min(accepted_slots, self._ramp.slots), FIRST_IN_FLIGHT), None

    def observe_full_request(self, kind: str, load: int, seconds: float, now: float) -> None:
        """Shows the ramp a good answer to a full request, which was sent while more work was waiting."""
        if self.budget.share(now) >= self.slots:
            self._ramp.observe(kind, load, seconds, now)
            self.budget.slots = self.slots

    def not_before(self, bucket: str, now: float) -> float:
        """Returns the earliest time at which a request that counts against this bucket may be sent."""
        times = [self._delayed_until, self.budget.not_before(now)]
        for pause in self.pauses.values():
            if pause.bucket in (bucket, None):
                times.append(pause.until.timestamp())
        if bucket == RestAsk.bucket and len(self._recent_rest_starts) == _MAX_REST_REQUESTS_PER_MINUTE:
            oldest_start = self._recent_rest_starts[0]
            times.append(oldest_start + _MINUTE_S)
        return max(times)

    def delay(self, until: float) -> None:
        """Holds back all requests of this process until the given time."""
        self._delayed_until = max(self._delayed_until, until)

    def start(self, bucket: str, now: float, expected_s: float) -> RequestInterval:
        """Records that a request is being sent. Pass the result to `budget.end` when its response arrives."""
        if bucket == RestAsk.bucket:
            self._recent_rest_starts.append(now)
        return self.budget.start(now, expected_s)

    def observe(self, response: Response, bucket: str, sent_at: float, now: float) -> None:
        """Updates the pauses and the backoff from a response. Raises `GhcrawlError` when it is time to give up."""
        rate_limit = response.rate_limit
        if rate_limit:
            self.rate_limits[bucket] = rate_limit
            self._resets_at[bucket] = now + rate_limit.reset_in_s

        fault = response.fault
        if fault is Fault.FORBIDDEN and self._has_token_worked:
            # If the token has worked, a 403 with no known reason is one of the limits that GitHub does not disclose.
            fault = Fault.SECONDARY_LIMIT
        if fault:
            self._ramp.restart_round()
        if fault in RATE_LIMIT_FAULTS:
            self._handle_rate_limit(response, bucket, sent_at, now, is_secondary=fault is Fault.SECONDARY_LIMIT)
            return

        if any(answer is not None for answer in response.answers):
            self._handle_success()
            self.budget.answered(sent_at)
        else:
            self._handle_failure(response, now)

        # Pause just before the bucket is empty. The last points are left for the requests that are already in flight,
        # here or in another process with the same token.
        if rate_limit and rate_limit.remaining <= self._ramp.slots and rate_limit.reset_in_s > 0:
            self._pause_for(rate_limit.reset_in_s, bucket, sent_at=now, now=now)

    def apply_pause(self, pause: Pause, sent_at: float, now: float) -> None:
        """Starts or extends a pause, whether this process hit the rate limit or another one with the same token did.

        `sent_at` is when the request that hit the limit was sent, or the present time if that is not known.
        """
        until = pause.until.timestamp()
        if until <= now:
            return
        if until >= now + _MAX_BELIEVABLE_PAUSE_S:
            # A pause that is longer than any rate limit came from a machine with a wrong clock.
            return
        previous_pause = self.pauses.get(pause.bucket)
        if previous_pause and pause.until <= previous_pause.until:
            return

        is_already_paused = previous_pause is not None and previous_pause.until.timestamp() > now
        if not is_already_paused:
            self._last_pause_began_at = now
            if pause.bucket is None:
                self._slow_down(sent_at, until)
            limit_name = "rate limit" if pause.bucket else "secondary rate limit"
            log.warning("GitHub's %s: waiting until %s (%.0f s).", limit_name, iso(until), until - now)
        self.pauses[pause.bucket] = pause
        # Time spent in a pause must not count towards an outage.
        self._failures_in_a_row = 0

    def _slow_down(self, sent_at: float, wait_until: float) -> None:
        known_to_work = max(self.budget.accepted, FIRST_IN_FLIGHT * self._token_fraction)
        has_risen = not self._settings.concurrency and self.slots > math.ceil(known_to_work)
        self.budget.refused(sent_at, wait_until, risen_from=known_to_work if has_risen else None)
        if self.budget.learnt:
            self._ramp.stop_at(math.ceil(self.budget.learnt / self._token_fraction))
            self.budget.slots = self.slots

    def _pause_for(self, seconds: float, bucket: str | None, sent_at: float, now: float) -> None:
        # One second is added because GitHub rounds its times down to the second.
        until = now + min(seconds, _MAX_PAUSE_S) + 1
        pause = Pause(datetime.fromtimestamp(until, UTC), bucket)
        self.apply_pause(pause, sent_at, now)

    def _handle_success(self) -> None:
        self._has_token_worked = True
        self._pauses_in_a_row = 0
        self._failures_in_a_row = 0
        self._refusals_in_a_row = 0

    def _handle_rate_limit(
        self, response: Response, bucket: str, sent_at: float, now: float, is_secondary: bool
    ) -> None:
        # A request that was already in flight when the last pause began hit the same limit, so it is not counted again.
        if sent_at >= self._last_pause_began_at:
            self._pauses_in_a_row += 1
        if self._pauses_in_a_row > _MAX_PAUSES_IN_A_ROW:
            raise GhcrawlError(
                f"GitHub still limits this token after {_MAX_PAUSES_IN_A_ROW} waits ({response.status})."
            )
        seconds = self._pause_length_s(response, bucket, sent_at, now, is_secondary)
        paused_bucket = None if is_secondary else bucket
        self._pause_for(seconds, paused_bucket, sent_at, now)

    def _pause_length_s(self, response: Response, bucket: str, sent_at: float, now: float, is_secondary: bool) -> float:
        """Chooses the wait in GitHub's documented order: Retry-After, the bucket's reset, or a minute that doubles."""
        if response.retry_after_s is not None:
            return response.retry_after_s

        reports_no_points = response.rate_limit is not None and response.rate_limit.remaining == 0
        is_bucket_empty = not is_secondary or reports_no_points
        if is_bucket_empty:
            resets_at = self._resets_at[bucket]
            if resets_at > now:
                return resets_at - now
            has_just_reset = resets_at > sent_at - _RESET_TOLERANCE_S
            if has_just_reset and self._pauses_in_a_row <= 1:
                # The new allowance is about to apply, so one quick retry is worth trying.
                return 1

        doublings = max(self._pauses_in_a_row - 1, 0)
        seconds: int = _DEFAULT_PAUSE_S * 2**doublings
        return seconds

    def _handle_failure(self, response: Response, now: float) -> None:
        """Backs off after a response that answered no ask, or raises if that has gone on for too long."""
        self._count_failure(response, now)
        outage_deadline = self._failing_since + self._settings.outage_s
        self._raise_if_time_to_give_up(response, now, outage_deadline)

        wait_s = max(self._backoff_s(), response.retry_after_s or 0)
        self.delay(min(now + wait_s, outage_deadline))
        if self._failures_in_a_row > _FAILURES_TO_SUSPECT_OUTAGE and self._refusals_in_a_row == 0:
            log.warning("GitHub is failing (%s); trying again in %.0f s.", response.status, self._delayed_until - now)

    def _count_failure(self, response: Response, now: float) -> None:
        if self._failures_in_a_row == 0:
            self._failing_since = now
        self._failures_in_a_row += 1

        if self._refusals_in_a_row == 0:
            self._refused_since = now
        if response.fault in REFUSAL_FAULTS:
            self._refusals_in_a_row += 1
        else:
            self._refusals_in_a_row = 0

    def _raise_if_time_to_give_up(self, response: Response, now: float, outage_deadline: float) -> None:
        patience_s = _REFUSAL_PATIENCE_S if self._has_token_worked else _UNPROVEN_TOKEN_PATIENCE_S
        if self._refusals_in_a_row >= _REFUSALS_TO_GIVE_UP and now >= self._refused_since + patience_s:
            raise self._refusal_error(response)

        # A first failure is always retried, however short the allowed outage is.
        if now >= outage_deadline and self._failures_in_a_row > 1:
            if self._refusals_in_a_row > 0:
                raise self._refusal_error(response)
            raise GhcrawlError(
                f"GitHub gave no good answer for {now - self._failing_since:.0f} s (GHCRAWL_OUTAGE_S); the last was "
                f"{response.status.rstrip('.')}. Run again to resume."
            )

    def _backoff_s(self) -> float:
        """Returns an exponential backoff with jitter."""
        doublings = min(self._failures_in_a_row, _MAX_BACKOFF_DOUBLINGS)
        full_backoff_s: float = min(_BACKOFF_BASE_S * 2**doublings, _MAX_BACKOFF_S)
        jitter = random.uniform(0.5, 1)
        return full_backoff_s * jitter

    def _refusal_error(self, response: Response) -> GhcrawlError:
        token_setting = self._settings.token_setting
        if response.fault is Fault.UNAUTHORIZED:
            token_name = "GITHUB_TOKEN" if token_setting == "GITHUB_TOKEN" else "GH_TOKEN, in place of GITHUB_TOKEN"
            return GhcrawlError(
                f"GitHub rejects {token_name} ({response.status}). Check that it is whole and not expired."
            )
        message = f"GitHub refuses the request ({response.status})."
        if self._has_token_worked:
            # The address and the token have both worked, so neither is the cause.
            return GhcrawlError(message)
        return GhcrawlError(f"{message} Check GITHUB_GRAPHQL_URL and {token_setting}.")


def _new_ramp(concurrency: int | None, first_slots: int) -> Ramp:
    """A concurrency that the user has set is used from the start, and is never exceeded."""
    if concurrency:
        return Ramp(concurrency, lowest=concurrency, highest=concurrency)
    return Ramp(first_slots, lowest=FIRST_IN_FLIGHT, highest=MOST_IN_FLIGHT)
