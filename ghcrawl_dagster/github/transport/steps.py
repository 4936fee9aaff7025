"""Defines `Steps`, the form of every algorithm that needs data from GitHub.

**Steps** is a generator that does not call GitHub itself. Whenever it needs data, it yields a list of asks (see
`asks`), and it is resumed with the list of their answers, in the same order. What it finally returns is its result.
Read `yield from` as `await`:

    def count_stars(owner: str, name: str) -> Steps[int | None]:
        repository = yield from fetch(RepositoryByName(owner, name))
        return None if isinstance(repository, Unread) else repository.star_count

`Dispatcher.run` runs one such generator to its end, and `tasks` runs many at once. Because the generators only describe
what they need, many of them can share one request, and a test can answer them from memory.
"""

from collections.abc import Generator, Iterable, Sequence
from itertools import islice
from typing import Any, TypeAlias, TypeVar

from ghcrawl_dagster.github.transport.asks import Answer, Ask

Result = TypeVar("Result")
SecondResult = TypeVar("SecondResult")
Steps: TypeAlias = Generator[Sequence[Ask[Any]], Sequence[Any], Result]


def fetch(ask: Ask[Answer]) -> Steps[Answer]:
    answers = yield from fetch_all([ask])
    return answers[0]


def fetch_all(asks: Sequence[Ask[Answer]]) -> Steps[Sequence[Answer]]:
    answers = yield asks
    return answers


def together(tasks: Iterable[Steps[Result]]) -> Steps[list[Result]]:
    """Runs several `Steps` as one, like `asyncio.gather`, and returns their results in order.

    Each round collects the next asks of every unfinished task and yields them as one list, so that they share requests.
    """
    # All four dictionaries are keyed by the task's position in `tasks`.
    running = dict(enumerate(tasks))
    results: dict[int, Result] = {}
    answers_by_task: dict[int, Sequence[Any]] = {}
    while True:
        asks_by_task: dict[int, Sequence[Ask[Any]]] = {}
        for position, task in list(running.items()):
            has_started = position in answers_by_task
            try:
                asks_by_task[position] = task.send(answers_by_task[position]) if has_started else next(task)
            except StopIteration as finished:
                results[position] = finished.value
                del running[position]
        if not running:
            return [results[position] for position in sorted(results)]

        all_asks = [ask for asks in asks_by_task.values() for ask in asks]
        all_answers = yield all_asks
        answers_by_task = _split_answers(all_answers, asks_by_task)


def _split_answers(answers: Sequence[Any], asks_by_task: dict[int, Sequence[Ask[Any]]]) -> dict[int, Sequence[Any]]:
    """Gives each task, in order, as many of the answers as it had asks."""
    remaining = iter(answers)
    return {position: list(islice(remaining, len(asks))) for position, asks in asks_by_task.items()}


def both(first: Steps[Result], second: Steps[SecondResult]) -> Steps[tuple[Result, SecondResult]]:
    """Runs two `Steps` like `together`, but keeps the type of each result."""
    tasks: list[Steps[Any]] = [first, second]
    first_result, second_result = yield from together(tasks)
    return first_result, second_result
