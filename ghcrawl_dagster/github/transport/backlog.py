"""Asks that wait for a request, and how they are packed into one."""

import math
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from ghcrawl_dagster.github.transport.asks import Ask, Kind, Ping
from ghcrawl_dagster.github.transport.responses import LIMITS, REFUSALS, Fault, Response
from ghcrawl_dagster.github.transport.unread import Unread

_SUSPECT = 3  # failures after which an ask goes alone and last, so that it cannot sink the others
_STRIKES = 3  # failures alone, with GitHub answering others in between, after which it is given up
_TOO_HEAVY = (Fault.TIMEOUT, Fault.RESOURCE_LIMIT)


class Order:
    """Asks that were submitted together, and are answered together."""

    def __init__(self, size: int) -> None:
        self.future: Future[Sequence[Any]] = Future()
        self._size = size
        self._answers: dict[int, Any] = {}
        if not size:
            self.future.set_result([])

    def fill(self, place: int, answer: object) -> None:
        self._answers[place] = answer
        if len(self._answers) == self._size:
            self.future.set_result([self._answers[n] for n in range(self._size)])


@dataclass(eq=False)
class Waiting:
    ask: Ask[Any]
    order: Order
    place: int
    failures: int = 0
    strikes: int = 0
    answers_by_then: int = 0  # the backlog's count at its last failure


@dataclass(frozen=True)
class Request:
    items: Sequence[Waiting]
    asks: Sequence[Ask[Any]]  # as sent: a page may be shorter than was asked for
    room: int

    @property
    def kind(self) -> Kind:
        return self.asks[0].kind

    @property
    def load(self) -> int:
        return sum(ask.load for ask in self.asks)


class Backlog:
    def __init__(self) -> None:
        self._items: list[Waiting] = []
        self._answers = 0

    def __bool__(self) -> bool:
        return bool(self._items)

    @property
    def oldest(self) -> Ask[Any]:
        return self._items[0].ask

    def add(self, order: Order, asks: Sequence[Ask[Any]]) -> None:
        self._items += [Waiting(ask, order, place) for place, ask in enumerate(asks)]

    def settle(self, request: Request, response: Response) -> None:
        """Hand the answers over, and take back the asks that got none."""
        again = []
        for item, sent, answer in zip(request.items, request.asks, response.answers, strict=True):
            self._answers += answer is not None
            if answer is None and response.fault not in LIMITS:
                answer = self._blame(item, sent, response)
            if answer is None:
                again.append(item)
            else:
                item.order.fill(item.place, answer)
        sound = [item for item in again if item.failures < _SUSPECT]
        self._items = [*sound, *self._items, *(item for item in again if item.failures >= _SUSPECT)]

    def _blame(self, item: Waiting, sent: Ask[Any], response: Response) -> Any:
        """Returns what stands for its answer, once it is given up."""
        item.failures += 1
        instead = sent.given_up(_why_unread(response)) if item.failures > _SUSPECT else None
        may_be_heavy = instead is not None or (item.failures > 1 and response.fault in _TOO_HEAVY)
        if may_be_heavy and (lighter := sent.lighter_version()) != sent:
            item.ask = lighter
        elif instead is not None:
            item.strikes += self._answers > item.answers_by_then
            if item.strikes == _STRIKES:
                return instead
            if not any(isinstance(other.ask, Ping) for other in self._items):
                self.add(Order(1), [Ping()])
        item.answers_by_then = self._answers
        return None

    def take(self, room: int, free_slots: int) -> Request:
        """Fill a request, oldest asks first, but leave the other free slots their share."""
        oldest, kind = self._items[0], self.oldest.kind
        alike = [item for item in self._items if item.ask.kind is kind and item.failures < _SUSPECT]
        share = max(math.ceil(len(alike) / free_slots), kind.fewest_asks)
        taken: dict[Waiting, Ask[Any]] = {}
        left = room
        for item in [oldest] if oldest.failures >= _SUSPECT else alike:
            ask = item.ask.shrink_to_fit(left, room)
            if ask.load <= left or not taken:
                taken[item] = ask
                left -= ask.load
            if left <= 0 or len(taken) == share:
                break
        self._items = [item for item in self._items if item not in taken]
        return Request(list(taken), list(taken.values()), room)


def _why_unread(response: Response) -> Unread:
    """It keeps GitHub's own words, which name the missing scope or whatever else must be put right."""
    if response.fault in REFUSALS:
        return Unread.refused(response.status)
    return Unread.failing(response.status)
