"""Keeps requests in flight. Its threads work from a backlog, so a caller that is busy writing stalls nothing."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent import futures
from contextlib import closing
from typing import Any, Protocol

from ghcrawl_dagster.clock import Clock
from ghcrawl_dagster.github.asks import Ask, Kind
from ghcrawl_dagster.github.backlog import Backlog, Order, Request
from ghcrawl_dagster.github.client import Client
from ghcrawl_dagster.github.pacing import Pacer
from ghcrawl_dagster.github.responses import Fault, RateLimit, Response
from ghcrawl_dagster.github.sizing import TIMEOUT_S, Sizer
from ghcrawl_dagster.github.steps import Result, Steps
from ghcrawl_dagster.settings import GitHubSettings
from ghcrawl_dagster.values.usage import Pause, Usage

Pending = futures.Future[Sequence[Any]]


class SharedPauses(Protocol):
    def latest(self) -> Pause | None: ...

    def announce(self, pause: Pause) -> None: ...


class Dispatcher:
    def __init__(self, settings: GitHubSettings, clock: Clock, slots: int, pauses: SharedPauses | None = None) -> None:
        self.slots = slots
        self.clock, self._pauses = clock, pauses
        self._pacer = Pacer(slots, settings.concurrency, settings.outage_s, settings.token_setting)
        self._sizers: dict[Kind, Sizer] = {}
        self._backlog = Backlog()
        self._in_flight = 0
        self._last_good_s = 0.0
        self._counters: defaultdict[str, float] = defaultdict(int)
        self._changed = threading.Condition()  # guards all of the above
        self._closed = threading.Event()
        self._failure: Pending = futures.Future()
        for client in [Client(settings.endpoint, settings.token, clock) for _ in range(slots)]:
            # Daemons, so that Ctrl-C does not wait for an answer.
            threading.Thread(target=self._serve, args=[client], daemon=True).start()

    @property
    def rate_limit(self) -> RateLimit | None:
        return self._pacer.rate_limit

    @property
    def is_closed(self) -> bool:
        return self._closed.is_set()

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
                while request := self._next_request():
                    sent_at, started = self.clock.now(), time.perf_counter()
                    response = client.send(request.asks)
                    self._settle(request, response, sent_at, time.perf_counter() - started)
        except Exception as error:
            with self._changed:
                if not self._failure.done():
                    self._failure.set_exception(error)
            self.close()

    def _next_request(self) -> Request | None:
        while True:
            self.clock.sleep_until(self._pacer.not_before, self._closed)
            with self._changed:
                self._changed.wait_for(lambda: self._closed.is_set() or self._may_send())
            if self._closed.is_set():
                return None
            pause = self._pauses.latest() if self._pauses else None
            with self._changed:
                if pause:
                    self._pacer.obey(pause, self.clock.now())
                if self._may_send() and self._pacer.not_before <= self.clock.now():
                    kind = self._backlog.oldest.kind
                    room = self._sizers.setdefault(kind, Sizer(kind)).room
                    request = self._backlog.take(room, self._pacer.slots - self._in_flight)
                    self._in_flight += 1
                    return request

    def _may_send(self) -> bool:
        return bool(self._backlog) and self._in_flight < self._pacer.slots

    def _settle(self, request: Request, response: Response, sent_at: float, seconds: float) -> None:
        with self._changed:
            if self._closed.is_set():
                return
            self._in_flight -= 1
            self._count(request, response, seconds)
            self._resize(request, response, seconds)
            again = []
            for item, answer in zip(request.items, response.answers, strict=True):
                if answer is not None:
                    item.order.fill(item.place, answer)
                else:
                    item.failures += response.fault not in (Fault.PRIMARY_LIMIT, Fault.SECONDARY_LIMIT)
                    again.append(item)
            self._backlog.put_back(again)
            before = self._pacer.pause
            self._pacer.observe(response, sent_at, self.clock.now())
            pause = self._pacer.pause
            self._changed.notify_all()
        if self._pauses and pause and pause != before:
            self._pauses.announce(pause)

    def _resize(self, request: Request, response: Response, seconds: float) -> None:
        sizer = self._sizers[request.kind]
        usual_s = sizer.seconds_each * request.load if sizer.seconds_each else self._last_good_s
        if response.fault is None:
            sizer.answered(request.load, seconds)
            self._last_good_s = seconds
        elif response.fault is Fault.RESOURCE_LIMIT or seconds >= TIMEOUT_S:
            sizer.was_too_big(request.room)
        elif response.fault is Fault.TIMEOUT:
            # A gateway that fails sooner than an answer would have come did not run out of time.
            if seconds >= usual_s:
                sizer.was_too_big(request.room)
            elif request.items[0].failures:
                sizer.may_be_too_big(request.room)

    def _count(self, request: Request, response: Response, seconds: float) -> None:
        kind, answered = request.kind.name, zip(request.asks, response.answers, strict=True)
        self._counters[f"requests.{kind}"] += 1
        self._counters[f"seconds.{kind}"] += seconds
        self._counters[f"points.{kind}"] += response.points
        self._counters[f"nodes.{kind}"] += sum(ask.nodes_in(answer) for ask, answer in answered if answer is not None)
        if response.fault:
            self._counters[f"faults.{response.fault.value}"] += 1
        for error_type in response.error_types:
            self._counters[f"errors.{error_type}"] += 1
