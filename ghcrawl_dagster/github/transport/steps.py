"""Work that needs GitHub but does no I/O: a generator that yields asks, and is sent their answers in that order."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeAlias, TypeVar

from ghcrawl_dagster.github.transport.asks import Answer, Ask

Result = TypeVar("Result")
Other = TypeVar("Other")
Item = TypeVar("Item")
Steps: TypeAlias = Generator[Sequence[Ask[Any]], Sequence[Any], Result]


def fetch(ask: Ask[Answer]) -> Steps[Answer]:
    return (yield from fetch_all([ask]))[0]


def fetch_all(asks: Sequence[Ask[Answer]]) -> Steps[Sequence[Answer]]:
    return (yield asks)


def together(tasks: Iterable[Steps[Result]]) -> Steps[list[Result]]:
    """Advance all tasks in step, so that their asks share requests, and return their results in order."""
    running = dict(enumerate(tasks))
    results: dict[int, Result] = {}
    answers: dict[int, Sequence[Any]] = {}
    while True:
        asked: dict[int, Sequence[Ask[Any]]] = {}
        for n, task in list(running.items()):
            try:
                asked[n] = task.send(answers[n]) if n in answers else next(task)
            except StopIteration as stop:
                results[n] = stop.value
                del running[n]
        if not running:
            return [results[n] for n in sorted(results)]
        arrived = iter((yield [ask for asks in asked.values() for ask in asks]))
        answers = {n: list(islice(arrived, len(asks))) for n, asks in asked.items()}


def both(first: Steps[Result], second: Steps[Other]) -> Steps[tuple[Result, Other]]:
    tasks: list[Steps[Any]] = [first, second]
    results = yield from together(tasks)
    return results[0], results[1]


def chunks(items: Iterable[Item], size: int) -> Iterator[Sequence[Item]]:
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk
