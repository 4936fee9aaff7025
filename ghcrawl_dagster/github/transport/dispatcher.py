"""Keeps requests in flight. Its threads work from a backlog, so a caller that is busy writing stalls nothing."""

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
from ghcrawl_dagster.github.transport.asks import Ask, FieldAsk, Kind
from ghcrawl_dagster.github.transport.backlog import Backlog, Order, Request
from ghcrawl_dagster.github.transport.budget import Spell, faded
from ghcrawl_dagster.github.transport.client import Client
from ghcrawl_dagster.github.transport.pacing import Pacer
from ghcrawl_dagster.github.transport.responses import RateLimit, Response
from ghcrawl_dagster.github.transport.sizing import TIMEOUT_S, Sizer
from ghcrawl_dagster.github.transport.steps import Result, Steps
from ghcrawl_dagster.settings import GitHubSettings
from ghcrawl_dagster.values.usage import Pause, Usage

_NAP_S = 0.2
Pending = futures.Future[Sequence[Any]]


class SharedState(Protocol):
    """What other processes, and later runs, get to know."""

    def current(self, bucket: str) -> Sequence[Pause]: ...

    def announce(self, pause: Pause) -> None: ...

    def learnt_share(self) -> tuple[float, datetime] | None: ...

    def learn_share(self, share: float, at: datetime) -> None: ...

    def number_request(self) -> int: ...


class Dispatcher:
    def __init__(self, settings: GitHubSettings, clock: Clock, slots: int, shared: SharedState | None = None) -> None:
        self.slots = slots
        self.clock, self._shared = clock, shared
        self._part = slots / settings.concurrency  # of the token's requests; workers have the rest
        learnt = shared.learnt_share() if shared else None
        share = learnt and faded(learnt[0], clock.utcnow() - learnt[1]) * self._part
        self._pacer = Pacer(slots, settings, share if share and share < slots else None)
        self._sizers: dict[Kind, Sizer] = {}
        self._backlog = Backlog()
        self._in_flight = 0
        self._clock_offset_s = 0.0
        self._counters: defaultdict[str, float] = defaultdict(int)
        self._changed = threading.Condition()  # guards all of the above
        self._closed = threading.Event()
        self._failure: Pending = futures.Future()
        for client in [Client(settings.endpoint, settings.token, clock) for _ in range(slots)]:
            # Daemons, so that Ctrl-C does not wait for an answer.
            threading.Thread(target=self._serve, args=[client], daemon=True).start()

    @property
    def rate_limit(self) -> RateLimit | None:
        return self._pacer.rate_limits.get(FieldAsk.bucket)

    @property
    def is_closed(self) -> bool:
        return self._closed.is_set()

    def utcnow(self) -> datetime:
        """By GitHub's clock, as its last good answer gave it."""
        return self.clock.utcnow() + timedelta(seconds=self._clock_offset_s)

    def submit(self, asks: Sequence[Ask[Any]]) -> Pending:
        order = Order(len(asks))
        with self._changed:
            self._backlog.add(order, asks)
            self._pacer.delay(self.clock.now() + max((ask.delay_s for ask in asks), default=0))
            self._changed.notify_all()
        return order.future

    def wait(self, pending: Iterable[Pending]) -> set[Pending]:
        """Those that have arrived, once one has. Raises if GitHub has been given up on."""
        watched = [*pending, self._failure]
        while not (arrived := futures.wait(watched, 1, futures.FIRST_COMPLETED).done):
            pass  # waking up lets this thread notice a signal that another one caught
        if arrived == {self._failure}:  # only then, so that no good answer is lost
            self._failure.result()
        return arrived - {self._failure}

    def run(self, steps: Steps[Result]) -> Result:
        try:
            asks = next(steps)
            while True:
                asks = steps.send(self.wait([self.submit(asks)]).pop().result())
        except StopIteration as stop:
            result: Result = stop.value
            return result

    def take_usage(self) -> Usage:
        """What was counted since the last call."""
        with self._changed:
            taken, self._counters = self._counters, defaultdict(int)
        limit = self.rate_limit
        return Usage(taken, limit.limit if limit else None, limit.remaining if limit else None)

    def close(self) -> None:
        with self._changed:
            self._closed.set()
            self._changed.notify_all()

    def _serve(self, client: Client) -> None:
        try:
            with closing(client):
                while taken := self._next_request():
                    request, spell = taken
                    number = self._shared.number_request() if self._shared else 0
                    started = time.perf_counter()
                    response = client.send(request.asks)
                    seconds = time.perf_counter() - started
                    self._settle(request, spell, _numbered(request, response, number), seconds)
        except Exception as error:
            with self._changed:
                if not self._failure.done():
                    self._failure.set_exception(error)
            self.close()

    def _next_request(self) -> tuple[Request, Spell] | None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._closed.is_set() or self._may_send())
                if self._closed.is_set():
                    return None
                bucket = self._backlog.oldest.bucket
                moment = self._pacer.not_before(bucket)
            if moment > self.clock.now():
                # In short naps, since an answer that comes early brings the next start forward.
                self.clock.sleep_until(min(moment, max(self.clock.now() + _NAP_S, moment - TIMEOUT_S)), self._closed)
                continue
            pauses = self._shared.current(bucket) if self._shared else ()
            with self._changed:
                now = self.clock.now()
                for pause in pauses:
                    self._pacer.obey(pause, now, now)
                if self._may_send() and self._backlog.oldest.bucket == bucket and self._pacer.not_before(bucket) <= now:
                    kind = self._backlog.oldest.kind
                    sizer = self._sizers.setdefault(kind, Sizer(kind))
                    request = self._backlog.take(sizer.room, self._free_slots(now))
                    self._in_flight += 1
                    return request, self._pacer.start(bucket, now, sizer.expected_s(request.load))

    def _free_slots(self, now: float) -> int:
        """Under a limit, fewer and fuller requests lose the least to their fixed cost."""
        usable = math.ceil(min(self._pacer.slots, self._pacer.budget.share(now)))
        return max(usable - self._in_flight, 1)

    def _may_send(self) -> bool:
        return bool(self._backlog) and self._in_flight < self._pacer.slots

    def _settle(self, request: Request, spell: Spell, response: Response, seconds: float) -> None:
        with self._changed:
            if self._closed.is_set():
                return
            self._in_flight -= 1
            self._count(request, response, seconds)
            if response.fault:
                again = bool(request.items[0].failures)
                self._sizers[request.kind].failed(response.fault, request.load, request.room, seconds, again)
            else:
                self._sizers[request.kind].answered(request.load, seconds)
                self._clock_offset_s = response.clock_offset_s or 0
            self._backlog.settle(request, response)
            pacer, known, share = self._pacer, set(self._pacer.pauses.values()), self._pacer.budget.learnt
            pacer.budget.end(spell, seconds)
            pacer.observe(response, request.asks[0].bucket, spell.start, self.clock.now())
            pauses, learnt = set(pacer.pauses.values()) - known, pacer.budget.learnt
            self._changed.notify_all()
        if self._shared:
            for pause in pauses:
                self._shared.announce(pause)
            if learnt and learnt != share:
                self._shared.learn_share(learnt / self._part, self.clock.utcnow())

    def _count(self, request: Request, response: Response, seconds: float) -> None:
        kind, answered = request.kind.name, zip(request.asks, response.answers, strict=True)
        self._counters[f"requests.{kind}"] += 1
        self._counters[f"seconds.{kind}"] += seconds
        self._counters[f"points.{kind}"] += response.points
        self._counters[f"nodes.{kind}"] += sum(
            ask.count_nodes(answer) for ask, answer in answered if answer is not None
        )
        if response.fault:
            self._counters[f"faults.{response.fault.value}"] += 1
        for error_type in response.error_types:
            self._counters[f"errors.{error_type}"] += 1


def _numbered(request: Request, response: Response, number: int) -> Response:
    answered = zip(request.asks, response.answers, strict=True)
    answers = [None if answer is None else ask.add_request_number(answer, number) for ask, answer in answered]
    return replace(response, answers=answers)
