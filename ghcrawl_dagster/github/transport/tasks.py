"""Runs many tasks side by side, each at its own speed, so that a slow one holds up no other.

A task is a `Steps` generator that collects its results somewhere of its own. The loop here passes answers to the
tasks, and pauses whenever its caller should commit what they have collected.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from ghcrawl_dagster.github.transport.dispatcher import Dispatcher, Pending
from ghcrawl_dagster.github.transport.steps import Steps


@dataclass
class _Task:
    steps: Steps[None]
    weight: int
    after_step: Callable[[bool], None] | None
    has_ended: bool = False


class TaskPool:
    """The tasks that are running. `load` is the sum of their weights."""

    def __init__(self, github: Dispatcher) -> None:
        self._github = github
        self._running: dict[Pending, _Task] = {}
        self._answered: deque[Pending] = deque()
        self.load = 0

    def start(self, steps: Steps[None], weight: int = 1, after_step: Callable[[bool], None] | None = None) -> None:
        """Send a task's first asks.

        `after_step` is called each time that the task has handled its answers, and is told whether the task has
        ended. It runs before the next commit, and may start more tasks.
        """
        first_asks = next(steps, ())
        self._running[self._github.submit(first_asks)] = _Task(steps, weight, after_step)
        self.load += weight

    def run(self, is_due: Callable[[], object], refill: Callable[[], None] | None = None) -> Iterator[None]:
        """Run until no task is left, and yield whenever the tasks' results should be committed.

        That is when `is_due` says so, at the end, and before an error is raised. `refill` may start more tasks. It is
        called before each step, so it sees everything that was due as committed.
        """
        while True:
            if refill:
                refill()
            if not self._running:
                break
            try:
                task = self._advance_one_task()
            except Exception:
                # What GitHub sent before the failure is good, so the caller gets to commit it first.
                yield
                raise
            if task.after_step:
                task.after_step(task.has_ended)
            if is_due():
                yield
        yield

    def _advance_one_task(self) -> _Task:
        """Wait until some task's answers have arrived, pass them to it, and send its next asks."""
        if not self._answered:
            arrived = self._github.wait(self._running)
            # Tasks that were answered together take their turns in the order in which they asked.
            self._answered.extend(pending for pending in self._running if pending in arrived)
        pending = self._answered.popleft()
        answers = pending.result()
        task = self._running.pop(pending)
        try:
            next_asks = task.steps.send(answers)
        except StopIteration:
            task.has_ended = True
            self.load -= task.weight
        else:
            self._running[self._github.submit(next_asks)] = task
        return task


def side_by_side(
    github: Dispatcher, work: Iterable[tuple[int, Steps[None]]], weight_per_slot: float, is_due: Callable[[], object]
) -> Iterator[None]:
    """Run the `(weight, steps)` pairs of `work` in a pool, and yield whenever their results should be committed.

    The next pair is taken from `work` only when the weights of the running tasks add up to less than
    `weight_per_slot` for each slot that the dispatcher has by then.
    """
    pool = TaskPool(github)
    waiting = iter(work)

    def refill() -> None:
        while pool.load < weight_per_slot * github.slots:
            next_task = next(waiting, None)
            if next_task is None:
                return
            weight, steps = next_task
            pool.start(steps, weight)

    return pool.run(is_due, refill)
