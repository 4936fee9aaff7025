"""Asks that wait for a request, and how they are packed into one."""

import math
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace

from ghcrawl_dagster.github.documents import Kind, kind_of
from ghcrawl_dagster.values.ranges import PAGE_SIZE, Ask, Page, Search

_SUSPECT = 3  # failures after which an ask goes alone and last, so that it cannot sink the others
_LEAST_PAGE_LOAD = 20  # a search takes time however little it returns
_WORTH_A_REQUEST: dict[Kind, int] = {"count": 5, "page": 1, "lookup": PAGE_SIZE}


class Order:
    """Asks that were submitted together, and are answered together."""

    def __init__(self, size: int) -> None:
        self.future: Future[Sequence[Page]] = Future()
        self._size = size
        self._pages: dict[int, Page] = {}

    def fill(self, place: int, page: Page) -> None:
        self._pages[place] = page
        if len(self._pages) == self._size:
            self.future.set_result([self._pages[n] for n in range(self._size)])


@dataclass(eq=False)
class Waiting:
    ask: Ask
    order: Order
    place: int
    failures: int = 0


@dataclass(frozen=True)
class Request:
    kind: Kind
    items: Sequence[Waiting]
    asks: Sequence[Ask]  # as sent: a page may be shorter than was asked for
    room: int

    @property
    def load(self) -> int:
        return sum(map(_load, self.asks))


class Backlog:
    def __init__(self) -> None:
        self._items: list[Waiting] = []

    def __bool__(self) -> bool:
        return bool(self._items)

    @property
    def next_kind(self) -> Kind:
        return kind_of(self._items[0].ask)

    def add(self, order: Order, asks: Sequence[Ask]) -> None:
        self._items += [Waiting(ask, order, place) for place, ask in enumerate(asks)]

    def put_back(self, items: Sequence[Waiting]) -> None:
        sound = [item for item in items if item.failures < _SUSPECT]
        self._items = [*sound, *self._items, *(item for item in items if item.failures >= _SUSPECT)]

    def take(self, room: int, free_slots: int) -> Request:
        """Fill a request, oldest asks first, but leave the other free slots their share."""
        kind, oldest = self.next_kind, self._items[0]
        alike = [item for item in self._items if kind_of(item.ask) == kind and item.failures < _SUSPECT]
        share = max(math.ceil(len(alike) / free_slots), _WORTH_A_REQUEST[kind])
        taken: dict[Waiting, Ask] = {}
        left = room
        for item in [oldest] if oldest.failures >= _SUSPECT else alike:
            ask = item.ask
            # A full page is cut to fill the request; a short one is probably meant to be read without a seam.
            fills = isinstance(ask, Search) and ask.first == PAGE_SIZE and left >= PAGE_SIZE / 2
            if isinstance(ask, Search) and ask.first > left and (fills or not taken):
                ask = replace(ask, first=left)
            if _load(ask) <= left or not taken:
                taken[item] = ask
                left -= _load(ask)
            if left <= 0 or len(taken) == share:
                break
        self._items = [item for item in self._items if item not in taken]
        return Request(kind, list(taken), list(taken.values()), room)


def _load(ask: Ask) -> int:
    return max(ask.first, _LEAST_PAGE_LOAD) if isinstance(ask, Search) and ask.first else 1
