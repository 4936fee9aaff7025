"""What the workflow's file promises by itself. The tests in state/ run it."""

import os
import signal

import psutil

from ghcrawl_dagster.state.signs import STORING_STEP
from ghcrawl_dagster_tests.rig import until
from ghcrawl_dagster_tests.state.runner import STEPS, WORKFLOW

JOBS = WORKFLOW["jobs"]


def test_the_signal_of_a_timeout_reaches_the_crawl(rig):
    (rig.folder / "dagster").write_text("#!/bin/sh\ntouch begun\nexec sleep 60\n")
    (rig.folder / "dagster").chmod(0o755)
    (rig.folder / "step.sh").write_text(STEPS["crawl-stars"]["run"])
    step = rig.start("/bin/bash", "-e", "step.sh", PATH=f"{rig.folder}:{os.environ['PATH']}")
    until((rig.folder / "begun").exists)
    until(lambda: psutil.Process(step.pid).name() == "sleep", 10)
    step.send_signal(signal.SIGTERM)
    assert step.wait(10) == -signal.SIGTERM


def test_no_expression_is_pasted_into_a_command():
    assert not [name for name, step in STEPS.items() if "${{" in step.get("run", "")]


def test_each_job_has_only_the_permissions_that_it_needs():
    assert WORKFLOW["permissions"] == {}
    assert JOBS["crawl"]["permissions"] == {"contents": "write", "actions": "read"}
    assert JOBS["delete-old-artifacts"]["permissions"] == {"actions": "write"}
    assert [step["name"] for step in JOBS["delete-old-artifacts"]["steps"]] == ["delete-artifacts"]


def test_only_the_steps_that_call_github_get_the_token():
    given = [name for name, step in STEPS.items() if "GITHUB_TOKEN" in step.get("env", {})]
    assert given == ["restore-state", "crawl-stars", "store-state", "retire-artifacts", "delete-artifacts"]
    assert "GITHUB_TOKEN" not in WORKFLOW["env"] | JOBS["crawl"]["env"]


def test_the_step_that_later_runs_look_for_is_the_one_that_stores():
    assert STEPS[STORING_STEP]["run"] == "ghcrawl state store"


def test_the_variables_of_a_sync_come_from_the_repository():
    for name in ("GHCRAWL_WATCH", "GHCRAWL_ACTIVITY", "GHCRAWL_BOTS", "GHCRAWL_ACTIVITY_SINCE", "GHCRAWL_FULL_DAYS"):
        assert JOBS["crawl"]["env"][name] == "${{ vars." + name + " }}"
