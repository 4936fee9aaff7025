"""The queue of asks that are waiting to be sent. It packs them into requests, and decides what to retry.

The dispatcher adds asks, takes a request whenever it may send one, and hands back the response. It holds its lock
meanwhile, so nothing here needs to be thread-safe.

An ask that gets no answer is retried. If it keeps failing, the backlog escalates:

1. If the failures suggest that the ask is too heavy, it is replaced by a lighter version, such as a shorter page.
2. The ask is *isolated*: it goes to the back of the queue and is sent alone, so that it cannot make others fail.
3. The ask is given up, if it allows that. This happens only while GitHub answers other asks, so that an outage never
   causes anything to be skipped.
"""

import math
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from ghcrawl_dagster.github.transport.asks import Ask, Ping, RequestKind
from ghcrawl_dagster.github.transport.responses import RATE_LIMIT_FAULTS, REFUSAL_FAULTS, TOO_HEAVY_FAULTS, Response
from ghcrawl_dagster.github.transport.unread import Unread

_FAILURES_TO_ISOLATE = 3
_CONFIRMED_FAILURES_TO_GIVE_UP = 3
_FAILED_REQUESTS_BEFORE_PING = 8


class Submission:
    """A list of asks that a caller submitted together. `future` resolves once all of them have an answer."""

    def __init__(self, ask_count: int) -> None:
        self.future: Future[Sequence[Any]] = Future()
        self._ask_count = ask_count
        self._answers: dict[int, Any] = {}
        if ask_count == 0:
            self.future.set_result([])

    def set_answer(self, position: int, answer: object) -> None:
        self._answers[position] = answer
        if len(self._answers) == self._ask_count:
            answers_in_order = [self._answers[index] for index in range(self._ask_count)]
            self.future.set_result(answers_in_order)


@dataclass(eq=False)
class QueueEntry:
    """One ask in the queue, with the place where its answer belongs and its record of failures."""

    ask: Ask[Any]
    submission: Submission
    position: int  # This is the ask's index in its submission.
    failures: int = 0
    # A failure is confirmed if the ask was sent alone and GitHub has answered another ask since the failure before.
    confirmed_failures: int = 0
    answer_count_at_last_failure: int = 0

    @property
    def is_isolated(self) -> bool:
        return self.failures >= _FAILURES_TO_ISOLATE


@dataclass(frozen=True)
class Request:
    """The asks that are sent in one HTTP request."""

    entries: Sequence[QueueEntry]
    # These are the entries' asks as they are sent. A page may have been shortened to fit.
    asks: Sequence[Ask[Any]]
    # This is the capacity that applied when the request was packed.
    capacity: int
    left_work_waiting: bool

    @property
    def is_under_pressure(self) -> bool:
        """Says whether another slot would have had work, which a thin request or an empty queue does not show."""
        return self.left_work_waiting and self.load >= self.capacity / 2

    @property
    def kind(self) -> RequestKind:
        return self.asks[0].kind

    @property
    def bucket(self) -> str:
        return self.asks[0].bucket

    @property
    def load(self) -> int:
        return sum(ask.load for ask in self.asks)

    @property
    def is_retry(self) -> bool:
        """Whether the first ask has failed before. Retries are queued first, so it stands for the whole request."""
        return self.entries[0].failures > 0


class Backlog:
    def __init__(self) -> None:
        self._queue: list[QueueEntry] = []
        self._answer_count = 0  # This counts every ask that GitHub has answered so far.
        self._failed_requests_in_a_row = 0

    @property
    def is_empty(self) -> bool:
        return not self._queue

    @property
    def next_ask(self) -> Ask[Any]:
        """The ask at the front of the queue, which decides the kind of the next request."""
        return self._queue[0].ask

    def add(self, asks: Sequence[Ask[Any]]) -> Future[Sequence[Any]]:
        """Queues the asks, and returns a future for their answers."""
        submission = Submission(len(asks))
        for position, ask in enumerate(asks):
            self._queue.append(QueueEntry(ask, submission, position))
        return submission.future

    def take_request(self, capacity: int, free_slots: int) -> Request:
        """Removes asks of one kind from the queue, front first, and packs them into a request.

        `free_slots` is how many requests could be sent right now. This one takes only its part of the waiting asks,
        so that the others can be sent in parallel.
        """
        candidates = self._candidates()
        even_split = math.ceil(len(candidates) / free_slots)
        max_asks = max(even_split, self.next_ask.kind.min_asks)

        packed: dict[QueueEntry, Ask[Any]] = {}
        free_capacity = capacity
        for entry in candidates:
            ask = entry.ask.shrink_to_fit(free_capacity, capacity)
            # The first ask is packed even if it is too large, or it would never be sent.
            if ask.load <= free_capacity or not packed:
                packed[entry] = ask
                free_capacity -= ask.load
            if free_capacity <= 0 or len(packed) == max_asks:
                break

        self._queue = [entry for entry in self._queue if entry not in packed]
        return Request(
            entries=list(packed), asks=list(packed.values()), capacity=capacity, left_work_waiting=bool(self._queue)
        )

    def _candidates(self) -> list[QueueEntry]:
        """Returns the entry at the front of the queue, and those that may share a request with it."""
        front = self._queue[0]
        if front.is_isolated:
            return [front]
        kind = front.ask.kind
        return [entry for entry in self._queue if entry.ask.kind is kind and not entry.is_isolated]

    def handle_response(self, request: Request, response: Response) -> None:
        """Delivers the response's answers to their callers, and queues the unanswered asks again."""
        retries = []
        for entry, sent_ask, answer in zip(request.entries, request.asks, response.answers, strict=True):
            if answer is not None:
                self._answer_count += 1
            elif response.fault not in RATE_LIMIT_FAULTS:  # A rate limit does not count against the ask.
                answer = self._record_failure(entry, sent_ask, response)

            if answer is None:
                retries.append(entry)
            else:
                entry.submission.set_answer(entry.position, answer)

        ordinary_retries = [entry for entry in retries if not entry.is_isolated]
        isolated_retries = [entry for entry in retries if entry.is_isolated]
        self._queue = [*ordinary_retries, *self._queue, *isolated_retries]
        self._tell_outage_from_bad_asks(request, response)

    def _tell_outage_from_bad_asks(self, request: Request, response: Response) -> None:
        """Sends a ping next if many requests in a row have failed for asks that may be given up.

        A dozen asks that always fail can fill every slot. With nothing else being answered, that would pass for an
        outage and end the run, where those asks should only be skipped.
        """
        if any(answer is not None for answer in response.answers):
            self._failed_requests_in_a_row = 0
            return
        may_be_given_up = request.asks[0].fallback_answer(_why_unread(response)) is not None
        if response.fault in RATE_LIMIT_FAULTS or not may_be_given_up:
            return
        self._failed_requests_in_a_row += 1
        if self._failed_requests_in_a_row >= _FAILED_REQUESTS_BEFORE_PING:
            self._failed_requests_in_a_row = 0
            other_entries = [entry for entry in self._queue if not isinstance(entry.ask, Ping)]
            self._queue = [QueueEntry(Ping(), Submission(1), position=0), *other_entries]

    def _record_failure(self, entry: QueueEntry, sent_ask: Ask[Any], response: Response) -> Any:
        """Returns the ask's fallback answer if it is time to give it up, or None if it should be retried."""
        was_isolated = entry.is_isolated
        entry.failures += 1
        github_answered_others = self._answer_count > entry.answer_count_at_last_failure
        entry.answer_count_at_last_failure = self._answer_count

        fallback_answer = sent_ask.fallback_answer(_why_unread(response)) if was_isolated else None
        may_give_up = fallback_answer is not None
        seems_too_heavy = entry.failures > 1 and response.fault in TOO_HEAVY_FAULTS

        # Whatever the fault, every lighter version is tried before the ask is given up.
        if seems_too_heavy or may_give_up:
            lighter_ask = sent_ask.lighter_version()
            if lighter_ask != sent_ask:
                entry.ask = lighter_ask
                return None
        if not may_give_up:
            return None

        if github_answered_others:
            entry.confirmed_failures += 1
        if entry.confirmed_failures == _CONFIRMED_FAILURES_TO_GIVE_UP:
            return fallback_answer
        self._queue_ping()
        return None

    def _queue_ping(self) -> None:
        """Makes sure that GitHub has another ask to answer, without which no failure could be confirmed."""
        if not any(isinstance(entry.ask, Ping) for entry in self._queue):
            self.add([Ping()])


def _why_unread(response: Response) -> Unread:
    """Returns the reason for giving up. It quotes GitHub's message, which may name the cause, like a missing scope."""
    if response.fault in REFUSAL_FAULTS:
        return Unread.refused(response.status)
    return Unread.failing(response.status)
