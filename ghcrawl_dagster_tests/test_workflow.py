"""What the workflow's file promises by itself. The tests in state/ run it."""

import os
import signal

import psutil

from ghcrawl_dagster.state.signs import STORING_STEP
from ghcrawl_dagster_tests.rig import until
from ghcrawl_dagster_tests.state.runner import STEPS, WORKFLOW, WORKFLOWS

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
    steps = [step for workflow in WORKFLOWS.values() for job in workflow["jobs"].values() for step in job["steps"]]
    assert not [step for step in steps if "${{" in step.get("run", "")]


def test_a_caller_must_grant_only_the_permissions_that_the_crawl_needs():
    assert WORKFLOW["permissions"] == {}
    assert [job["permissions"] for job in JOBS.values()] == [{"contents": "write", "actions": "read"}]


def steps_that_get(variable):
    assert variable not in WORKFLOW["env"] | JOBS["crawl"]["env"]
    return {name for name, step in STEPS.items() if variable in step.get("env", {})}


def test_only_the_steps_that_need_a_secret_get_it():
    state_steps = {"restore-state", "store-state", "retire-artifacts", "request-deletion"}
    assert steps_that_get("GITHUB_TOKEN") == {"crawl-stars", "sync-list-only", "publish-site", *state_steps}
    assert steps_that_get("GHCRAWL_NOTIFY") == {"write-digest", "notify-failure"}


def test_it_installs_the_ghcrawl_of_its_own_commit():
    (own_checkout,) = [step["with"] for step in JOBS["crawl"]["steps"] if "repository" in step.get("with", {})]
    assert own_checkout["repository"] == "${{ job.workflow_repository }}"
    assert own_checkout["ref"] == "${{ job.workflow_sha }}"
    assert own_checkout["path"] == STEPS["install"]["working-directory"]


def test_the_step_that_later_runs_look_for_is_the_one_that_stores():
    assert STEPS[STORING_STEP]["run"] == "ghcrawl state store"


def test_the_variables_of_a_sync_come_from_the_repository():
    for name in ("GHCRAWL_WATCH", "GHCRAWL_ACTIVITY", "GHCRAWL_BOTS", "GHCRAWL_ACTIVITY_SINCE", "GHCRAWL_FULL_DAYS"):
        assert JOBS["crawl"]["env"][name].endswith(f" vars.{name} }}}}")
