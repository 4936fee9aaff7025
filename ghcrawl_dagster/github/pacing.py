"""When the next request may go, how many may be in flight, and when to give up. No I/O and no sleeping."""

import logging
import random
from datetime import UTC, datetime

from ghcrawl_dagster.clock import iso
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.github.responses import Fault, RateLimit, Response
from ghcrawl_dagster.values.usage import Pause

log = logging.getLogger(__name__)

_LIMIT_WAIT_S = 60  # GitHub's documented least wait when it names none
_LONGEST_WAIT_S = 3_900  # no window is longer than an hour
_LIMITS_IN_A_ROW = 6
_LONGEST_BACKOFF_S = 60
_TROUBLE = 4  # failures in a row from which only one request probes
_REFUSALS_IN_A_ROW = 5
_CALM_ANSWERS = 20  # doubled by each secondary limit: the good answers that earn one more request in flight
_REFUSALS = (Fault.UNAUTHORIZED, Fault.FORBIDDEN, Fault.REFUSED)


class Pacer:
    def __init__(self, concurrency: int, reserve: int, outage_s: float, token_setting: str) -> None:
        """`reserve` is the balance at which to wait: the requests that all users of the token have in flight."""
        self._concurrency, self._reserve = concurrency, reserve
        self._outage_s, self._token_setting = outage_s, token_setting
        self.not_before = 0.0
        self.pause: Pause | None = None
        self.rate_limit: RateLimit | None = None
        self._resets_at = self._limited_at = self._failing_since = self._refused_since = 0.0
        self._load = float(concurrency)  # below 1, the share of the time that the one request is in flight
        self._calm, self._calm_needed = 0, _CALM_ANSWERS
        self._failures = self._refusals = self._limits = 0
        self._ever_answered = False

    @property
    def slots(self) -> int:
        return 1 if self._failures >= _TROUBLE else max(1, int(self._load))

    def observe(self, response: Response, sent_at: float, now: float) -> None:
        """Learn from a response. Raises when it is time to give up."""
        if response.rate_limit:
            self.rate_limit, self._resets_at = response.rate_limit, now + response.rate_limit.reset_in_s
        # Once the token has worked, a bare 403 is one of the limits that GitHub does not disclose.
        fault = Fault.SECONDARY_LIMIT if response.fault is Fault.FORBIDDEN and self._ever_answered else response.fault
        if fault in (Fault.PRIMARY_LIMIT, Fault.SECONDARY_LIMIT):
            self._limited(response, fault is Fault.SECONDARY_LIMIT, sent_at, now)
            return
        if any(answer is not None for answer in response.answers):
            self._answered(now - sent_at, now)
        else:
            self._failed(response, now)
        if response.rate_limit and response.rate_limit.remaining <= self._reserve and self._resets_at > now:
            self._hold(self._resets_at - now, False, now)

    def delay(self, until: float) -> None:
        self.not_before = max(self.not_before, until)

    def obey(self, pause: Pause, now: float) -> None:
        """Wait out a limit, met here or by another user of the token."""
        until = pause.until.timestamp()
        if until <= now or (self.pause and pause.until <= self.pause.until):
            return
        if not self.pause or self.pause.until.timestamp() <= now:
            self._limited_at = now
            if pause.secondary:
                self._load, self._calm, self._calm_needed = max(self._load / 2, 0.25), 0, self._calm_needed * 2
            limit = "secondary rate limit" if pause.secondary else "rate limit"
            log.warning("GitHub's %s: waiting until %s (%.0f s).", limit, iso(until), until - now)
        self.pause, self.not_before = pause, max(self.not_before, until)
        self._failures = 0  # a wait is no outage

    def _hold(self, seconds: float, secondary: bool, now: float) -> None:
        until = now + min(seconds, _LONGEST_WAIT_S) + 1  # GitHub's times are cut to the second
        self.obey(Pause(datetime.fromtimestamp(until, UTC), secondary), now)

    def _answered(self, seconds: float, now: float) -> None:
        self._failures = self._refusals = self._limits = 0
        self._ever_answered = True
        self._calm += 1
        if self._calm >= self._calm_needed:
            self._load, self._calm = min(self._load + min(self._load, 1), self._concurrency), 0
        if self._load < 1:
            self.not_before = max(self.not_before, now + seconds * (1 / self._load - 1))

    def _limited(self, response: Response, secondary: bool, sent_at: float, now: float) -> None:
        if sent_at >= self._limited_at:  # the others were already on their way
            self._limits += 1
        if self._limits > _LIMITS_IN_A_ROW:
            raise GhcrawlError(f"GitHub still limits this token after {_LIMITS_IN_A_ROW} waits ({response.status}).")
        spent = not secondary or (response.rate_limit is not None and response.rate_limit.remaining == 0)
        backoff = _LIMIT_WAIT_S * 2 ** max(self._limits - 1, 0)
        if response.retry_after_s is not None:
            self._hold(response.retry_after_s, secondary, now)
        elif spent and self._resets_at > now:
            self._hold(self._resets_at - now, secondary, now)
        elif spent and self._resets_at > sent_at - 2 and self._limits <= 1:  # the window has only just turned
            self._hold(1, secondary, now)
        else:
            self._hold(backoff, secondary, now)

    def _failed(self, response: Response, now: float) -> None:
        if not self._failures:
            self._failing_since = now
        if not self._refusals:
            self._refused_since = now
        self._failures += 1
        self._refusals = self._refusals + 1 if response.fault in _REFUSALS else 0
        give_up_at = self._failing_since + self._outage_s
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
        self.not_before = max(self.not_before, min(now + wait, give_up_at))
        if self._failures > _TROUBLE and not self._refusals:
            log.warning("GitHub is failing (%s); trying again in %.0f s.", response.status, self.not_before - now)

    def _refusal(self, response: Response) -> GhcrawlError:
        if response.fault is Fault.UNAUTHORIZED:
            named = "GITHUB_TOKEN" if self._token_setting == "GITHUB_TOKEN" else "GH_TOKEN, in place of GITHUB_TOKEN"
            return GhcrawlError(f"GitHub rejects {named} ({response.status}). Check that it is whole and not expired.")
        return GhcrawlError(
            f"GitHub refuses the request ({response.status}). Check GITHUB_GRAPHQL_URL and {self._token_setting}."
        )
