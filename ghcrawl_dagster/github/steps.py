"""Running several pieces of work side by side, so that their asks share requests."""

from collections.abc import Iterable, Sequence
from itertools import islice

from ghcrawl_dagster.values.ranges import Ask, Page, Result, Steps


def together(tasks: Iterable[Steps[Result]]) -> Steps[list[Result]]:
    """Advance all tasks in step, and return their results in order."""
    running = dict(enumerate(tasks))
    results: dict[int, Result] = {}
    answers: dict[int, Sequence[Page]] = {}
    while True:
        asked: dict[int, Sequence[Ask]] = {}
        for n, task in list(running.items()):
            try:
                asked[n] = task.send(answers[n]) if n in answers else next(task)
            except StopIteration as stop:
                results[n] = stop.value
                del running[n]
        if not running:
            return [results[n] for n in sorted(results)]
        pages = iter((yield [ask for asks in asked.values() for ask in asks]))
        answers = {n: list(islice(pages, len(asks))) for n, asks in asked.items()}
