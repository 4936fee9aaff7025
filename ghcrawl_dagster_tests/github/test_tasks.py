from concurrent.futures import Future

import pytest

from ghcrawl_dagster.github.transport.tasks import TaskPool, side_by_side


class InstantGitHub:
    slots = 1

    """Answers each ask at once, with the ask itself."""

    def submit(self, asks):
        answer = Future()
        answer.set_result(asks)
        return answer

    def wait(self, pending):
        return set(pending)


def task(name, events):
    events.append(f"start {name}")
    yield [name]
    events.append(f"end {name}")


def test_waiting_work_starts_only_when_there_is_room_and_after_the_commit():
    events = []
    work = ((2, task(name, events)) for name in "abc")
    for _ in side_by_side(InstantGitHub(), work, 3, lambda: events[-1] == "end a"):
        events.append("commit")
    assert events == ["start a", "start b", "end a", "commit", "start c", "end b", "end c", "commit"]


def test_a_task_that_is_started_after_a_step_begins_before_the_commit():
    events = []
    pool = TaskPool(InstantGitHub())
    pool.start(task("a", events), after_step=lambda has_ended: pool.start(task("b", events)))
    for _ in pool.run(lambda: "commit" not in events):
        events.append("commit")
    assert events == ["start a", "end a", "start b", "commit", "end b", "commit"]


def test_results_are_committed_before_an_error_is_raised():
    def failing():
        yield ["ask"]
        raise ValueError("broken")

    events = []
    commits = side_by_side(InstantGitHub(), [(1, task("a", events)), (1, failing())], 2, lambda: False)
    next(commits)
    assert events == ["start a", "end a"]
    with pytest.raises(ValueError, match="broken"):
        next(commits)
