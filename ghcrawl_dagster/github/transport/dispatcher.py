"""The entry point to the transport: callers submit asks to the `Dispatcher`, and get their answers back.

The dispatcher runs one sender thread for each *slot*, and a slot has one request in flight at a time. Each thread
repeats these steps:

1. It waits until the `Backlog` holds asks and the `Pacer` allows a request.
2. It takes a request from the backlog, as large as the `Sizer` for that kind of request allows.
3. It sends the request through its own `Client`.
4. It reports the response to the sizer, the backlog and the pacer. The backlog delivers the answers.

The threads keep working through the backlog while the caller is busy, for example with writing to the database.
"""

import math
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent import futures
from contextlib import closing
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, Protocol

from ghcrawl_dagster.clock import Clock
from ghcrawl_dagster.github.transport.asks import Ask, GraphQLAsk, RequestKind
from ghcrawl_dagster.github.transport.backlog import Backlog, Request
from ghcrawl_dagster.github.transport.budget import RequestInterval
from ghcrawl_dagster.github.transport.client import Client
from ghcrawl_dagster.github.transport.pacing import ALONE, Pacer, Portion
from ghcrawl_dagster.github.transport.responses import RateLimit, Response
from ghcrawl_dagster.github.transport.sizing import TIMEOUT_S, Sizer
from ghcrawl_dagster.github.transport.steps import Result, Steps
from ghcrawl_dagster.settings.github import GitHubSettings
from ghcrawl_dagster.values.pace import LearntPace
from ghcrawl_dagster.values.usage import Pause, Usage

# A thread that is about to send asks the pacer again this often.
_PACER_POLL_S = 0.2
# A caller that waits for answers wakes this often, so that it notices a signal that another thread caught.
_SIGNAL_POLL_S = 1

# This is the future for the answers to one list of submitted asks.
Pending = futures.Future[Sequence[Any]]


class SharedState(Protocol):
    """Stores what the dispatcher shares with other processes that use the same token, and with later runs."""

    def current_pauses(self, bucket: str) -> Sequence[Pause]:
        """Returns the announced pauses that apply to this bucket."""

    def announce_pause(self, pause: Pause) -> None:
        """Tells the other processes that a rate limit was hit, so that they pause too."""

    def learnt_pace(self) -> LearntPace | None:
        """Returns what earlier runs have learnt about this kind of token."""

    def save_pace(self, pace: LearntPace) -> None:
        """Stores what this run has learnt, for later runs to start from."""

    def next_request_number(self) -> int:
        """Returns the next number of a sequence that orders the requests of all processes."""


class Dispatcher:
    def __init__(
        self, settings: GitHubSettings, clock: Clock, shared: SharedState | None = None, portion: Portion = ALONE
    ) -> None:
        self.clock = clock
        self._settings = settings
        self._shared = shared
        learnt = shared.learnt_pace() if shared else None

        # This is the lock for everything below it. It is notified whenever a waiting thread may have something to do.
        self._state_lock = threading.Condition()
        self._pacer = Pacer(settings, learnt, clock.now(), portion)
        self._sizers: dict[RequestKind, Sizer] = {}
        self._backlog = Backlog()
        self._in_flight = 0
        self._clock_offset_s = 0.0
        self._counters: defaultdict[str, float] = defaultdict(int)
        self._closed = threading.Event()
        # This future never gets a result. It gets the exception that stopped a sender thread, for `wait` to raise.
        self._failure: Pending = futures.Future()

        self._sender_count = 0
        self._start_senders()

    @property
    def slots(self) -> int:
        """How many requests may be in flight. It can change during a run, so a caller should ask again and again."""
        return self._pacer.slots

    @property
    def rate_limit(self) -> RateLimit | None:
        """The state of the hourly GraphQL limit, as GitHub last reported it."""
        return self._pacer.rate_limits.get(GraphQLAsk.bucket)

    @property
    def is_closed(self) -> bool:
        return self._closed.is_set()

    def utcnow(self) -> datetime:
        """Returns the present time by GitHub's clock, going by the Date header of the last successful response."""
        return self.clock.utcnow() + timedelta(seconds=self._clock_offset_s)

    def submit(self, asks: Sequence[Ask[Any]]) -> Pending:
        """Queues the asks, and returns at once. Pass the returned future to `wait`."""
        delay_s = max((ask.delay_s for ask in asks), default=0)
        with self._state_lock:
            pending = self._backlog.add(asks)
            self._pacer.delay(self.clock.now() + delay_s)
            self._state_lock.notify_all()
        return pending

    def wait(self, pending: Iterable[Pending]) -> set[Pending]:
        """Blocks until at least one of the futures has its answers, and returns all that do.

        If the dispatcher has given up on GitHub, this raises the reason.
        """
        watched = [*pending, self._failure]
        done: set[Pending] = set()
        while not done:
            done = futures.wait(watched, timeout=_SIGNAL_POLL_S, return_when=futures.FIRST_COMPLETED).done
        answered = done - {self._failure}
        if not answered:
            # This raises the failure. Answers that did arrive are returned first, so that none is lost.
            self._failure.result()
        return answered

    def run(self, steps: Steps[Result]) -> Result:
        """Runs one `Steps` generator to its end, and returns its result."""
        try:
            asks = next(steps)
            while True:
                pending = self.submit(asks)
                self.wait([pending])
                asks = steps.send(pending.result())
        except StopIteration as finished:
            result: Result = finished.value
            return result

    def take_usage(self) -> Usage:
        """Returns the usage counters, and resets them to zero."""
        with self._state_lock:
            counters = self._counters
            self._counters = defaultdict(int)
        rate_limit = self.rate_limit
        if rate_limit is None:
            return Usage(counters, None, None)
        return Usage(counters, rate_limit.limit, rate_limit.remaining)

    def close(self) -> None:
        with self._state_lock:
            self._closed.set()
            self._state_lock.notify_all()

    def _start_senders(self) -> None:
        """Starts a thread for each slot that has none yet."""
        while self._sender_count < self.slots:
            # A wrong network setting makes the first `Client` raise, before any thread has started.
            client = Client(self._settings.endpoint, self._settings.token, self.clock)
            # The threads are daemons, so that Ctrl-C does not wait for a response.
            threading.Thread(target=self._send_until_closed, args=[client], daemon=True).start()
            self._sender_count += 1

    def _send_until_closed(self, client: Client) -> None:
        """Runs one sender thread. Any exception closes the dispatcher, and is passed on to the caller by `wait`."""
        try:
            with closing(client):
                while started := self._wait_for_next_request():
                    request, interval = started
                    self._send(client, request, interval)
        except Exception as error:
            with self._state_lock:
                if not self._failure.done():
                    self._failure.set_exception(error)
            self.close()

    def _wait_for_next_request(self) -> tuple[Request, RequestInterval] | None:
        """Blocks until a request may be sent, and returns it. Returns None once the dispatcher is closed."""
        while True:
            with self._state_lock:
                self._state_lock.wait_for(lambda: self.is_closed or self._has_asks_and_free_slot())
                if self.is_closed:
                    return None
                bucket = self._backlog.next_ask.bucket
                send_at = self._pacer.not_before(bucket, self.clock.now())

            if send_at > self.clock.now():
                self._sleep_towards(send_at)
                continue
            started = self._try_to_start_request(bucket)
            if started:
                return started

    def _sleep_towards(self, send_at: float) -> None:
        """Sleeps for part of the time until `send_at`, after which the pacer should be asked again.

        A response that comes sooner than expected brings the time forward. So this sleeps in one piece only until a
        request's timeout before it, and in short pieces from there on.
        """
        start_polling_at = send_at - TIMEOUT_S
        next_poll_at = max(self.clock.now() + _PACER_POLL_S, start_polling_at)
        self.clock.sleep_until(min(send_at, next_poll_at), self._closed)

    def _try_to_start_request(self, bucket: str) -> tuple[Request, RequestInterval] | None:
        """Takes the next request from the backlog and counts it as in flight, unless it has to wait after all."""
        # This queries the database, so it is done without the lock.
        shared_pauses = self._shared.current_pauses(bucket) if self._shared else ()
        with self._state_lock:
            now = self.clock.now()
            for pause in shared_pauses:
                self._pacer.apply_pause(pause, sent_at=now, now=now)

            # Other threads ran while the lock was released, so each condition is checked again.
            if not self._has_asks_and_free_slot():
                return None
            next_ask = self._backlog.next_ask
            if next_ask.bucket != bucket or self._pacer.not_before(bucket, now) > now:
                return None

            sizer = self._sizers.setdefault(next_ask.kind, Sizer(next_ask.kind))
            request = self._backlog.take_request(sizer.capacity, self._free_slots(now))
            self._in_flight += 1
            interval = self._pacer.start(bucket, now, sizer.expected_s(request.load))
            return request, interval

    def _has_asks_and_free_slot(self) -> bool:
        return not self._backlog.is_empty and self._in_flight < self._pacer.open_slots

    def _free_slots(self, now: float) -> int:
        """Returns how many requests the waiting asks should be spread over.

        Slots that the budget cannot keep busy do not count. Each request has a fixed overhead, so under a limit on
        response time it is cheaper to send fewer and fuller ones.
        """
        usable_slots = math.ceil(min(self._pacer.open_slots, self._pacer.budget.share(now)))
        return max(usable_slots - self._in_flight, 1)

    def _send(self, client: Client, request: Request, interval: RequestInterval) -> None:
        request_number = self._shared.next_request_number() if self._shared else 0
        timer_start = time.perf_counter()
        response = client.send(request.asks)
        seconds = time.perf_counter() - timer_start
        response = _add_request_number(request, response, request_number)
        self._handle_response(request, interval, response, seconds)

    def _handle_response(self, request: Request, interval: RequestInterval, response: Response, seconds: float) -> None:
        with self._state_lock:
            if self.is_closed:
                return
            self._in_flight -= 1
            self._update_counters(request, response, seconds)
            self._update_sizer(request, response, seconds)
            if not response.fault:
                self._clock_offset_s = response.clock_offset_s or 0
            self._backlog.handle_response(request, response)

            # The pacer's state is compared before and after, to find what the other processes should be told.
            old_pauses = set(self._pacer.pauses.values())
            old_lesson = self._pacer.lesson
            self._pacer.budget.end(interval, seconds)
            now = self.clock.now()
            self._pacer.observe(response, request.bucket, sent_at=interval.start, now=now)
            if request.is_under_pressure and not response.fault:
                self._pacer.observe_full_request(request.kind.name, request.load, seconds, now)
            new_pauses = set(self._pacer.pauses.values()) - old_pauses
            lesson = self._pacer.lesson
            self._start_senders()
            self._state_lock.notify_all()

        # This writes to the database, so it is done without the lock.
        if self._shared:
            for pause in new_pauses:
                self._shared.announce_pause(pause)
            if lesson != old_lesson:
                in_flight, share = lesson
                self._shared.save_pace(LearntPace(self._settings.token_kind, in_flight, share, self.clock.utcnow()))

    def _update_sizer(self, request: Request, response: Response, seconds: float) -> None:
        sizer = self._sizers[request.kind]
        if response.fault:
            sizer.record_failure(response.fault, request.load, request.capacity, seconds, request.is_retry)
        else:
            sizer.record_success(request.load, seconds)

    def _update_counters(self, request: Request, response: Response, seconds: float) -> None:
        node_count = 0
        for ask, answer in zip(request.asks, response.answers, strict=True):
            if answer is not None:
                node_count += ask.count_nodes(answer)

        kind_name = request.kind.name
        self._counters[f"requests.{kind_name}"] += 1
        self._counters[f"seconds.{kind_name}"] += seconds
        self._counters[f"points.{kind_name}"] += response.points
        self._counters[f"nodes.{kind_name}"] += node_count
        if response.fault:
            self._counters[f"faults.{response.fault.value}"] += 1
        for error_type in response.error_types:
            self._counters[f"errors.{error_type}"] += 1


def _add_request_number(request: Request, response: Response, request_number: int) -> Response:
    """Returns a copy of the response whose nodes carry the request's number. `NumberedNode` explains why."""
    answers = [
        None if answer is None else ask.add_request_number(answer, request_number)
        for ask, answer in zip(request.asks, response.answers, strict=True)
    ]
    return replace(response, answers=answers)
