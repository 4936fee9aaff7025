"""When the next request may go, how many may be in flight, and when to give up. No I/O and no sleeping."""

import logging
import random
from collections import defaultdict, deque
from datetime import UTC, datetime

from ghcrawl_dagster.clock import iso
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.github.transport.asks import RestAsk
from ghcrawl_dagster.github.transport.budget import Budget, Spell
from ghcrawl_dagster.github.transport.responses import LIMITS, REFUSALS, Fault, RateLimit, Response
from ghcrawl_dagster.settings import GitHubSettings
from ghcrawl_dagster.values.usage import Pause

log = logging.getLogger(__name__)

_LIMIT_WAIT_S = 60  # GitHub's documented least wait when it names none
_LONGEST_WAIT_S = 3_900  # no window is longer than an hour
_LIMITS_IN_A_ROW = 6
_LONGEST_BACKOFF_S = 60
_TROUBLE = 4  # failures in a row from which only one request probes
_REFUSALS_IN_A_ROW = 5
_REST_A_MINUTE = 900  # GitHub's documented most


class Pacer:
    def __init__(self, slots: int, settings: GitHubSettings, share: float | None = None) -> None:
        self._slots, self._settings = slots, settings
        self.budget = Budget(slots, share)
        self.pauses: dict[str | None, Pause] = {}
        self.rate_limits: dict[str, RateLimit] = {}
        self._resets_at: defaultdict[str, float] = defaultdict(float)
        self._rest_starts: deque[float] = deque(maxlen=_REST_A_MINUTE)
        self._not_before = self._limited_at = self._failing_since = self._refused_since = 0.0
        self._failures = self._refusals = self._limits = 0
        self._ever_answered = False

    @property
    def slots(self) -> int:
        return 1 if self._failures >= _TROUBLE else self._slots

    def not_before(self, bucket: str) -> float:
        moments = [pause.until.timestamp() for pause in self.pauses.values() if pause.bucket in (bucket, None)]
        if bucket == RestAsk.bucket and len(self._rest_starts) == _REST_A_MINUTE:
            moments.append(self._rest_starts[0] + 60)
        return max(self._not_before, self.budget.next_start, *moments)

    def delay(self, until: float) -> None:
        self._not_before = max(self._not_before, until)

    def start(self, bucket: str, now: float, expected_s: float) -> Spell:
        if bucket == RestAsk.bucket:
            self._rest_starts.append(now)
        return self.budget.start(now, expected_s)

    def observe(self, response: Response, bucket: str, sent_at: float, now: float) -> None:
        """Learn from a response. Raises when it is time to give up."""
        if limit := response.rate_limit:
            self.rate_limits[bucket], self._resets_at[bucket] = limit, now + limit.reset_in_s
        # Once the token has worked, a bare 403 is one of the limits that GitHub does not disclose.
        fault = Fault.SECONDARY_LIMIT if response.fault is Fault.FORBIDDEN and self._ever_answered else response.fault
        if fault in LIMITS:
            self._limited(response, bucket, fault is Fault.SECONDARY_LIMIT, sent_at, now)
            return
        if any(answer is not None for answer in response.answers):
            self._failures = self._refusals = self._limits = 0
            self._ever_answered = True
        else:
            self._failed(response, now)
        # What is left is kept for the requests that all users of the token have in flight.
        if limit and limit.remaining <= self._settings.concurrency and limit.reset_in_s > 0:
            self._hold(limit.reset_in_s, bucket, now, now)

    def obey(self, pause: Pause, now: float, met_at: float) -> None:
        """Wait out a limit, met here or by another user of the token. One longer than any limit is a wrong clock's."""
        until, known = pause.until.timestamp(), self.pauses.get(pause.bucket)
        if not now < until < now + _LONGEST_WAIT_S + 60 or (known and pause.until <= known.until):
            return
        if not known or known.until.timestamp() <= now:
            self._limited_at = now
            if pause.bucket is None:
                self.budget.refused(met_at, until)
            limit = "rate limit" if pause.bucket else "secondary rate limit"
            log.warning("GitHub's %s: waiting until %s (%.0f s).", limit, iso(until), until - now)
        self.pauses[pause.bucket] = pause
        self._failures = 0  # a wait is no outage

    def _hold(self, seconds: float, bucket: str | None, sent_at: float, now: float) -> None:
        until = now + min(seconds, _LONGEST_WAIT_S) + 1  # GitHub's times are cut to the second
        self.obey(Pause(datetime.fromtimestamp(until, UTC), bucket), now, sent_at)

    def _limited(self, response: Response, bucket: str, secondary: bool, sent_at: float, now: float) -> None:
        if sent_at >= self._limited_at:  # the others were already on their way
            self._limits += 1
        if self._limits > _LIMITS_IN_A_ROW:
            raise GhcrawlError(f"GitHub still limits this token after {_LIMITS_IN_A_ROW} waits ({response.status}).")
        spent = not secondary or (response.rate_limit is not None and response.rate_limit.remaining == 0)
        if response.retry_after_s is not None:
            seconds = response.retry_after_s
        elif spent and self._resets_at[bucket] > now:
            seconds = self._resets_at[bucket] - now
        elif spent and self._resets_at[bucket] > sent_at - 2 and self._limits <= 1:  # the window has only just turned
            seconds = 1
        else:
            seconds = _LIMIT_WAIT_S * 2 ** max(self._limits - 1, 0)
        self._hold(seconds, None if secondary else bucket, sent_at, now)

    def _failed(self, response: Response, now: float) -> None:
        if not self._failures:
            self._failing_since = now
        if not self._refusals:
            self._refused_since = now
        self._failures += 1
        self._refusals = self._refusals + 1 if response.fault in REFUSALS else 0
        give_up_at = self._failing_since + self._settings.outage_s
        patience_s = 60 if self._ever_answered else 5
        if self._refusals >= _REFUSALS_IN_A_ROW and now >= self._refused_since + patience_s:
            raise self._refusal(response)
        if now >= give_up_at and self._failures > 1:
            if self._refusals:
                raise self._refusal(response)
            raise GhcrawlError(
                f"GitHub gave no good answer for {now - self._failing_since:.0f} s (GHCRAWL_OUTAGE_S); the last was "
                f"{response.status.rstrip('.')}. Run again to resume."
            )
        backoff = min(0.125 * 2 ** min(self._failures, 20), _LONGEST_BACKOFF_S) * random.uniform(0.5, 1)
        wait = max(backoff, response.retry_after_s or 0)
        self.delay(min(now + wait, give_up_at))
        if self._failures > _TROUBLE and not self._refusals:
            log.warning("GitHub is failing (%s); trying again in %.0f s.", response.status, self._not_before - now)

    def _refusal(self, response: Response) -> GhcrawlError:
        if response.fault is Fault.UNAUTHORIZED:
            named = (
                "GITHUB_TOKEN"
                if self._settings.token_setting == "GITHUB_TOKEN"
                else "GH_TOKEN, in place of GITHUB_TOKEN"
            )
            return GhcrawlError(f"GitHub rejects {named} ({response.status}). Check that it is whole and not expired.")
        if self._ever_answered:  # The address and the token have worked, so neither is the cause.
            return GhcrawlError(f"GitHub refuses the request ({response.status}).")
        return GhcrawlError(
            f"GitHub refuses the request ({response.status}). "
            f"Check GITHUB_GRAPHQL_URL and {self._settings.token_setting}."
        )
