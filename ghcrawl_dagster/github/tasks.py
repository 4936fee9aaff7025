"""Many pieces of work in hand at once, each going at its own speed, so that a slow one holds up no other."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar

from ghcrawl_dagster.github.dispatcher import Dispatcher, Pending
from ghcrawl_dagster.github.steps import Steps

Key = TypeVar("Key", bound=Hashable)


class Tasks(Generic[Key]):
    def __init__(self, github: Dispatcher) -> None:
        self._github = github
        self._waiting: dict[Pending, tuple[Key, Steps[None]]] = {}
        self._arrived: deque[Pending] = deque()

    def __len__(self) -> int:
        return len(self._waiting)

    def start(self, key: Key, steps: Steps[None]) -> None:
        self._waiting[self._github.submit(next(steps, ()))] = key, steps

    def advance(self) -> tuple[Key, bool]:
        """Wait, give one task its answers, and say which it was and whether it has ended."""
        if not self._arrived:
            arrived = self._github.wait(self._waiting)
            self._arrived.extend(pending for pending in self._waiting if pending in arrived)
        pending = self._arrived.popleft()
        answers: Sequence[Any] = pending.result()
        key, steps = self._waiting.pop(pending)
        try:
            self._waiting[self._github.submit(steps.send(answers))] = key, steps
        except StopIteration:
            return key, True
        return key, False


def side_by_side(
    github: Dispatcher, work: Iterable[tuple[int, Steps[None]]], width: int, is_due: Callable[[], object]
) -> Iterator[None]:
    """Runs pieces of work, whose weights in hand add up to about `width`.

    It yields whenever their results should be committed: when `is_due` says so, at the end, and before it raises.
    """
    tasks: Tasks[int] = Tasks(github)
    waiting, in_hand = iter(work), 0
    while True:
        while in_hand < width and (piece := next(waiting, None)):
            tasks.start(*piece)
            in_hand += piece[0]
        if not tasks:
            break
        try:
            weight, done = tasks.advance()
        except Exception:
            yield
            raise
        in_hand -= weight * done
        if is_due():
            yield
    yield
