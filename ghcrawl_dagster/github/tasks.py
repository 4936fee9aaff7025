"""Many pieces of work in hand at once, each going at its own speed, so that a slow one holds up no other."""

from collections.abc import Hashable, Sequence
from typing import Any, Generic, TypeVar

from ghcrawl_dagster.github.dispatcher import Dispatcher, Pending
from ghcrawl_dagster.github.steps import Steps

Key = TypeVar("Key", bound=Hashable)


class Tasks(Generic[Key]):
    def __init__(self, github: Dispatcher) -> None:
        self._github = github
        self._waiting: dict[Pending, tuple[Key, Steps[None]]] = {}

    def __len__(self) -> int:
        return len(self._waiting)

    def start(self, key: Key, steps: Steps[None]) -> None:
        self._waiting[self._github.submit(next(steps))] = key, steps

    def advance(self) -> tuple[Key, bool]:
        """Wait, give one task its answers, and say which it was and whether it has ended."""
        arrived = self._github.wait(self._waiting)
        pending = next(pending for pending in self._waiting if pending in arrived)
        answers: Sequence[Any] = pending.result()
        key, steps = self._waiting.pop(pending)
        try:
            self._waiting[self._github.submit(steps.send(answers))] = key, steps
        except StopIteration:
            return key, True
        return key, False
