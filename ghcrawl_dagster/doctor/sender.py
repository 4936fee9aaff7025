"""Sends the checks' asks to GitHub, one request at a time, within an allowance of points and time.

It takes the place of the `Dispatcher`, which waits out rate limits and outages and keeps quiet about what it retried.
The requests and the parsing of their responses are those of a crawl, since both use the same `Client`.
"""

import re
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ghcrawl_dagster.clock import Clock, iso
from ghcrawl_dagster.doctor.findings import REPORT_ADVICE, BlockingError, NotTriedError
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.github.transport.asks import Ask, GraphQLAsk, RestAsk
from ghcrawl_dagster.github.transport.client import Client
from ghcrawl_dagster.github.transport.responses import (
    RATE_LIMIT_FAULTS,
    REFUSAL_FAULTS,
    TOO_HEAVY_FAULTS,
    Fault,
    RateLimit,
    Response,
)
from ghcrawl_dagster.github.transport.sizing import TIMEOUT_S
from ghcrawl_dagster.github.transport.steps import Result, Steps
from ghcrawl_dagster.settings.github import GitHubSettings

MAX_POINTS = 25
MAX_SECONDS = 60  # No request starts after this time.

_MAX_ATTEMPTS = 3
_RETRY_PAUSE_S = 1
# GitHub ends a request well before this, so a server that took longer to fail is hanging, and is not asked again.
_HANGING_S = 2 * TIMEOUT_S
_FRAGMENT_NAME = re.compile(r"fragment (\w+) on")


@dataclass(frozen=True)
class SentRequest:
    """The measurements of one request."""

    check: str
    kinds: Sequence[str]
    seconds: float
    points: int
    fault: str | None
    error_types: Sequence[str]
    message: str | None  # These are GitHub's own words, if it reported an error.


class Sender:
    def __init__(self, settings: GitHubSettings, clock: Clock) -> None:
        self.requests: list[SentRequest] = []
        self.rate_limits: dict[str, RateLimit] = {}  # This holds the latest state of each bucket.
        self.clock_offset_s: float | None = None
        self._settings = settings
        self._clock = clock
        self._client = Client(settings.endpoint, settings.token, clock)
        self._deadline = clock.now() + MAX_SECONDS
        self._limited_buckets: set[str] = set()

    @property
    def points(self) -> int:
        return sum(request.points for request in self.requests)

    def run(self, check: str, steps: Steps[Result]) -> Result:
        """Runs the steps to their end, and records their requests under the check's name."""
        try:
            asks = next(steps)
            while True:
                asks = steps.send(self._answer_all(check, asks))
        except StopIteration as finished:
            result: Result = finished.value
            return result

    def close(self) -> None:
        self._client.close()

    def _answer_all(self, check: str, asks: Sequence[Ask[Any]]) -> list[Any]:
        answer_by_position: dict[int, Any] = {}
        for positions in _pack(asks):
            answers = self._send_until_answered(check, [asks[position] for position in positions])
            answer_by_position.update(zip(positions, answers, strict=True))
        return [answer_by_position[position] for position in range(len(asks))]

    def _send_until_answered(self, check: str, asks: Sequence[Ask[Any]]) -> Sequence[Any]:
        """Sends one request, and repeats it a few times if it fails in a way that may pass."""
        bucket = asks[0].bucket
        for attempt in range(1, _MAX_ATTEMPTS + 1):
            if reason := self._why_nothing_may_be_sent(bucket):
                raise NotTriedError(reason)
            response = self._send(check, asks)
            if not response.fault:
                return response.answers
            if response.fault in RATE_LIMIT_FAULTS:
                raise self._stop_for_rate_limit(response, bucket)

            # GitHub now and then answers 401 to a good token, so that is the one refusal that is retried.
            is_final = response.fault in (Fault.FORBIDDEN, Fault.REFUSED)
            is_hanging = self.requests[-1].seconds > _HANGING_S
            retry_at = self._clock.now() + attempt * _RETRY_PAUSE_S
            # A check that has only ever failed must not pass for one that was not tried.
            is_last_chance = retry_at >= self._deadline and not self._has_had_answer(check)
            if is_final or is_hanging or is_last_chance or attempt == _MAX_ATTEMPTS:
                break
            # A crawl makes a request smaller if it keeps timing out, so that alone must not fail a check.
            seems_too_heavy = attempt > 1 and response.fault in TOO_HEAVY_FAULTS
            if seems_too_heavy and len(asks) > 1:
                return self._send_in_halves(check, asks)
            if seems_too_heavy:
                asks = [asks[0].lighter_version()]
            self._clock.sleep_until(retry_at, threading.Event())
        raise self._failure(response)

    def _has_had_answer(self, check: str) -> bool:
        return any(request.check == check and not request.fault for request in self.requests)

    def _send_in_halves(self, check: str, asks: Sequence[Ask[Any]]) -> list[Any]:
        middle = len(asks) // 2
        first_answers = self._send_until_answered(check, asks[:middle])
        second_answers = self._send_until_answered(check, asks[middle:])
        return [*first_answers, *second_answers]

    def _why_nothing_may_be_sent(self, bucket: str) -> str | None:
        if bucket in self._limited_buckets:
            return "It must wait for the end of the rate limit."
        if bucket == GraphQLAsk.bucket and self.points >= MAX_POINTS:
            return f"The {MAX_POINTS} points that the checks may spend ran out. Run them again."
        if self._clock.now() >= self._deadline:
            return f"The {MAX_SECONDS} s that the checks may take ran out. Run them again."
        return None

    def _send(self, check: str, asks: Sequence[Ask[Any]]) -> Response:
        started_at = time.perf_counter()
        response = self._client.send(asks)
        seconds = time.perf_counter() - started_at

        bucket = asks[0].bucket
        if response.rate_limit:
            self.rate_limits[bucket] = response.rate_limit
        if response.clock_offset_s is not None:
            self.clock_offset_s = response.clock_offset_s
        # A request that failed does not say what it cost, so it is taken to cost the least that a query can.
        points = max(response.points, 1) if bucket == GraphQLAsk.bucket else 0
        request = SentRequest(
            check=check,
            kinds=sorted({ask.kind.name for ask in asks}),
            seconds=round(seconds, 3),
            points=points,
            fault=response.fault.value if response.fault else None,
            error_types=sorted(set(response.error_types)),
            message=response.status if response.fault or response.error_types else None,
        )
        self.requests.append(request)
        return response

    def _stop_for_rate_limit(self, response: Response, bucket: str) -> GhcrawlError:
        """Stops the requests that the limit covers, since GitHub may ban a token that goes on. Returns the error."""
        if response.fault is Fault.SECONDARY_LIMIT:
            self._limited_buckets.update([GraphQLAsk.bucket, RestAsk.bucket])
            return BlockingError(
                f"GitHub's secondary rate limit refuses this token ({response.status}). "
                "Stop whatever else uses it, and try again in a few minutes."
            )

        self._limited_buckets.add(bucket)
        when = "within an hour"
        if response.rate_limit:
            when = f"at {iso(self._clock.now() + response.rate_limit.reset_in_s)}"
        if bucket == RestAsk.bucket:
            return GhcrawlError(f"The token's hourly REST limit is used up. Try again when it resets, {when}.")
        return BlockingError(f"The token's hourly GraphQL limit is used up. Try again when it resets, {when}.")

    def _failure(self, response: Response) -> GhcrawlError:
        token_setting = self._settings.token_setting
        if response.fault is Fault.UNAUTHORIZED:
            return GhcrawlError(
                f"GitHub rejects {token_setting} ({response.status}). Check that it is whole and not expired."
            )
        if response.fault in REFUSAL_FAULTS:
            return GhcrawlError(
                f"GitHub refuses the request ({response.status}). Check GITHUB_GRAPHQL_URL, and that {token_setting} "
                f"may read public repositories. {REPORT_ADVICE}"
            )
        return GhcrawlError(
            f"GitHub gave no good answer ({response.status}). Check GITHUB_GRAPHQL_URL and the network, or try later."
        )


def _pack(asks: Sequence[Ask[Any]]) -> list[list[int]]:
    """Returns the positions of the asks for each request. Unlike the dispatcher it mixes kinds, to save points."""
    requests: list[list[int]] = []
    for position, ask in enumerate(asks):
        for request in requests:
            if all(_may_share_request(ask, asks[packed]) for packed in request):
                request.append(position)
                break
        else:
            requests.append([position])
    return requests


def _may_share_request(first: Ask[Any], second: Ask[Any]) -> bool:
    """Two GraphQL asks may share a request, unless they define different fragments of one name."""
    if not isinstance(first, GraphQLAsk) or not isinstance(second, GraphQLAsk):
        return False
    if first.fragments == second.fragments:
        return True
    first_names = set(_FRAGMENT_NAME.findall(first.fragments))
    return first_names.isdisjoint(_FRAGMENT_NAME.findall(second.fragments))
