"""No sequence of runs, re-runs, start-overs and faults ends with less history than before."""

import json
import random

import pytest

from ghcrawl_dagster_tests.rig import DAY
from ghcrawl_dagster_tests.state.machines import old_run

FAULTS = [
    ("list_releases", "502"),
    ("list_assets", "hang up"),
    ("create_release", "lost answer"),
    ("upload", "502"),
    ("upload", "starter"),
    ("upload", "lost answer"),
    ("upload", "damaged request"),
    ("download", "damaged answer"),
    ("delete_asset", "502"),
    ("delete_asset", "lost answer"),
    ("list_artifacts", "502"),
]


def break_something(chance, runner):
    """Faults begin before the run or after its crawl, and either pass or last to its end."""

    def begin_faults():
        for operation, effect in chance.sample(FAULTS, chance.choice([0, 1, 2, 3])):
            runner.github.fail(operation, effect, times=chance.choice([1, 2, 99]))

    runner.github.faults.clear()
    runner.before_step = {chance.choice(["restore-state", "store-state"]): begin_faults}
    runner.machine.crawl_fails = chance.choice([None, None, None, "at once", "half way"])
    runner.withheld_permissions = {"contents": "read"} if chance.random() < 0.05 else {}


def stored_histories(github):
    whole = [asset for asset in github.assets if asset.name.endswith(".dump") and asset.content.endswith(b"]")]
    return [json.loads(asset.content) for asset in whole]


def continues(history, earlier):
    return history[: len(earlier)] == earlier


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_no_sequence_loses_history(runner, github, machine, seed):
    chance = random.Random(seed)
    github.largest_page = chance.choice([10, 100])
    history = []  # the crawls that the next run must go on from
    if seed % 2:
        old_run(github, 5)
        runner.run()
        history = machine.service.crawls
    given_up = []  # the histories that a start-over ended
    own_runs = []

    for _ in range(35):
        break_something(chance, runner)
        action = chance.choices(["run", "rerun", "start over", "branch", "pause"], [10, 4, 2, 1, 1])[0]
        if action == "pause":
            if history:
                github.clock.advance(100 * DAY)
                github.expire()
                own_runs.clear()
            continue
        if action == "rerun" and own_runs:
            result = runner.rerun(chance.choice(own_runs))
        else:
            branch = "experiment" if action == "branch" else None
            result = runner.run(branch, start_over=action == "start over")
            own_runs.append(result.run)

        crawls = machine.service.crawls
        if result.outcomes["crawl-stars"] == "success":
            assert result.outcomes["upload-csv"] == "success"
        if result.run.branch == "main" and result.outcomes["restore-state"] == "success":
            could_not_see = runner.withheld_permissions and result.outcomes["store-state"] == "failure"
            assert action == "start over" or continues(crawls, history) or could_not_see

        # A step that failed may have stored its state all the same, with only the answer lost.
        is_stored = crawls in stored_histories(github)
        assert is_stored or result.outcomes["store-state"] != "success"
        if is_stored and action == "start over":
            given_up.append(history)
            history = crawls
        elif is_stored:
            assert continues(crawls, history)
            history = crawls
        for wanted in filter(None, [history, *given_up]):
            assert any(continues(stored, wanted) for stored in stored_histories(github))

    github.faults.clear()
    runner.before_step = {}
    runner.withheld_permissions = {}
    machine.crawl_fails = None
    assert not runner.run().failed_steps
    assert machine.service.crawls[:-1] == history
