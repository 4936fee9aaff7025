"""Runs the commands of live.yml against the simulator."""

import os

import pytest
import yaml

from ghcrawl_dagster.simulator.api import TOKEN
from ghcrawl_dagster_tests.rig import BIN, DAY, ROOT

TEXT = (ROOT / ".github/workflows/live.yml").read_text()
JOB = yaml.safe_load(TEXT)["jobs"]["live"]
STEPS = {step["name"]: step for step in JOB["steps"] if "run" in step and step["name"] != "install"}


@pytest.fixture
def run_step(rig, monkeypatch):
    """As in the job, there is no database but the private server."""
    monkeypatch.delenv("DATABASE_URL")
    now = int(rig.clock.now())
    for repo in rig.world.top(200):
        rig.world.tracker(repo.id).fill(4, now - 30 * DAY, now - 2 * DAY)

    def run(name):
        step = STEPS[name]
        token = step["env"]["GITHUB_TOKEN"].replace("${{ github.token }}", TOKEN)
        return rig.run("/bin/bash", "-ec", step["run"], GITHUB_TOKEN=token, PATH=f"{BIN}:{os.environ['PATH']}")

    return run


@pytest.mark.slow
def test_every_step_passes(rig, run_step):
    for name in STEPS:
        status, log = run_step(name)
        assert status == 0, log
    assert len(rig.exported()) == 1_500
    synced = rig.cli("sql", "select count(*) from readings where part = 'activity' and is_complete")
    assert synced.stdout.split()[-1] == "5"


@pytest.mark.slow
def test_the_loss_of_an_optional_part_fails_the_job(rig, run_step):
    rig.api.has_star_history = False
    status, log = run_step("doctor")
    assert status == 1
    assert "Past stars: No star history" in log


def test_it_cannot_reach_the_daily_state():
    assert JOB["permissions"] == {"contents": "read"}
    assert "secrets." not in TEXT
    assert "ghcrawl state" not in TEXT
