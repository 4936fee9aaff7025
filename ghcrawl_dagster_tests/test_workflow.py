"""The workflow's own shell steps, run against a local server, with a mock of the artifacts API."""

import hashlib
import io
import json
import os
import signal
import subprocess
import sys
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import psutil
import pytest
import yaml

from ghcrawl_dagster_tests.rig import BIN, ROOT, until

JOBS = yaml.safe_load((ROOT / ".github/workflows/crawl.yml").read_text())["jobs"]
COMMANDS = {step["name"]: step["run"] for job in JOBS.values() for step in job["steps"] if "run" in step}


class Actions(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.removeprefix("/repos/me/stars")
        if path.endswith("/zip"):
            self.send_response(302)
            self.send_header("Location", f"/blobs/{path.split('/')[-2]}")
            self.end_headers()
            return
        if path.startswith("/blobs/"):
            self.send_response(400 if "Authorization" in self.headers else 200)
            self.end_headers()
            self.wfile.write(self.server.blobs[int(path.split("/")[-1])])
            return
        if path == "/actions/workflows/crawl.yml":
            body = {"id": 1}
        elif "/artifacts" in path:
            body = {"artifacts": self.server.artifacts if path.endswith("page=1") else []}
        else:
            body = self.server.runs[int(path.split("/")[-1])] if path else {"id": 1, "default_branch": "main"}
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_DELETE(self):
        self.server.artifacts = [a for a in self.server.artifacts if not self.path.endswith(f"/{a['id']}")]
        self.send_response(204)
        self.end_headers()


class Runner(HTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Actions)
        self.folder, self.status, self.artifacts, self.runs = folder, 200, [], {0: {"workflow_id": 1}}
        self.blobs = {}
        (folder / ".github").symlink_to(ROOT / ".github")

    def upload(self, event="schedule", workflow=1, repository=1, branch="main", expired=False, run=None, dump=None):
        """Returns its id, which is also its dump unless one is given. Ids are in no order of time."""
        age = len(self.blobs) + 1
        number, run, packed = 1000 - age, run or age, io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            archive.writestr("ghcrawl.dump", dump or str(number))
        self.blobs[number], self.runs[run] = packed.getvalue(), {"workflow_id": workflow, "event": event}
        self.artifacts.append(
            {
                "id": number,
                "created_at": f"{age:04}",
                "expired": expired,
                "digest": f"sha256:{hashlib.sha256(packed.getvalue()).hexdigest()}",
                "workflow_run": {"id": run, "head_repository_id": repository, "head_branch": branch},
            }
        )
        return number

    def fetched(self):
        return int((self.folder / "ghcrawl.dump").read_text())

    def step(self, name, **variables):
        """Returns the exit status, the step's outputs and its summary."""
        output, summary = self.folder / "output", self.folder / "summary"
        for file in (output, summary):
            file.write_text("")
        environment = os.environ | {
            "PATH": f"{BIN}:{os.environ['PATH']}",
            "GITHUB_API_URL": f"http://127.0.0.1:{self.server_port}",
            "GITHUB_REPOSITORY": "me/stars",
            "GITHUB_RUN_ID": "0",
            "GITHUB_REF": "refs/heads/main",
            "GITHUB_OUTPUT": str(output),
            "GITHUB_STEP_SUMMARY": str(summary),
        }
        code = subprocess.run(["bash", "-ec", COMMANDS[name]], env=environment | variables).returncode
        return code, dict(line.split("=") for line in output.read_text().split()), summary.read_text()


@pytest.fixture
def runner(rig):
    with Runner(rig.folder) as runner:
        threading.Thread(target=runner.serve_forever, args=[0.02], daemon=True).start()
        yield runner
        runner.shutdown()


def test_only_this_workflows_states_from_the_default_branch_are_restored_or_pruned(runner):
    ours = [runner.upload() for _ in range(5)]
    foreign = [
        runner.upload(**o) for o in ({"event": "pull_request"}, {"repository": 2}, {"branch": "x"}, {"workflow": 2})
    ]
    assert runner.step("find-state")[:2] == (0, {"save": "true", "fetched": "true"})
    assert runner.fetched() == ours[-1]
    assert runner.step("find-state", GITHUB_REF="refs/heads/x")[1]["save"] == "false"
    assert runner.step("prune-states")[0] == 0
    assert [artifact["id"] for artifact in runner.artifacts] == ours[-3:] + foreign


def test_a_state_that_cannot_be_fetched_is_never_taken_for_a_first_run(runner):
    runner.upload(expired=True)
    assert runner.step("find-state")[0] == 1
    assert runner.step("find-state", START_OVER="true")[:2] == (0, {"save": "true"})
    runner.artifacts, runner.status = [], 500
    assert runner.step("find-state")[0] == 1


def test_of_two_states_in_one_run_the_newer_is_fetched_and_only_whole(runner):
    runner.upload(run=7)
    newer = runner.upload(run=7)
    assert runner.step("find-state")[0] == 0
    assert runner.fetched() == newer
    runner.blobs[newer] = runner.blobs[newer + 1]
    assert runner.step("find-state")[0] == 1


def test_a_renamed_default_branch_stops_the_run_until_its_old_name_is_given(runner, capfd):
    runner.upload(event="pull_request")
    assert "first run" in runner.step("find-state")[2]
    old = runner.upload(branch="master")
    assert runner.step("find-state")[0] == 1
    assert "GHCRAWL_FORMER_BRANCH" in capfd.readouterr().err
    assert runner.step("find-state", GHCRAWL_FORMER_BRANCH="master")[0] == 0
    assert runner.fetched() == old


def test_a_laptop_fetches_through_the_same_filter(runner):
    ours = runner.upload()
    runner.upload(event="pull_request")
    variables = {"GITHUB_API_URL": f"http://127.0.0.1:{runner.server_port}", "GITHUB_REPOSITORY": "me/stars"}
    subprocess.run([sys.executable, ".github/scripts/state.py", "fetch"], env=os.environ | variables, check=True)
    assert runner.fetched() == ours


def test_the_signal_of_a_timeout_reaches_the_crawl(rig):
    (rig.folder / "dagster").write_text("#!/bin/sh\ntouch begun\nexec sleep 60\n")
    (rig.folder / "dagster").chmod(0o755)
    (rig.folder / "step.sh").write_text(COMMANDS["crawl-stars"])
    step = rig.start("/bin/bash", "-e", "step.sh", PATH=f"{rig.folder}:{os.environ['PATH']}")
    until((rig.folder / "begun").exists)
    until(lambda: psutil.Process(step.pid).name() == "sleep", 10)
    step.send_signal(signal.SIGTERM)
    assert step.wait(10) == -signal.SIGTERM


def test_no_expression_is_pasted_into_a_command_and_only_pruning_may_write():
    assert not [command for command in COMMANDS.values() if "${{" in command]
    assert [name for name, job in JOBS.items() if "write" in job["permissions"].values()] == ["prune"]


@pytest.mark.slow
def test_a_second_run_in_an_empty_database_finds_the_first_ones_history(rig, runner, new_database):
    summaries = []
    rig.watch(rig.world.top(2_000)[-1])
    for _ in range(2):
        rig.use(new_database())
        rig.world.next_day()
        assert runner.step("setup-postgres")[0] == 0
        _, found, summary = runner.step("find-state")
        for name in ["restore-state"] * ("fetched" in found) + ["crawl-stars", "write-report", "save-state"]:
            code, _, written = runner.step(name)
            assert code == 0, name
            summary += written
        runner.upload(dump=(rig.folder / "ghcrawl.dump").read_bytes())
        (rig.folder / "ghcrawl.dump").unlink()
        summaries.append(summary)
        assert rig.exported() == rig.truth()
    assert "this is a first run" in summaries[0]
    assert "1 renamed" in summaries[1]
    assert ("1 read whole" in summaries[0], "1 brought up to date" in summaries[1]) == (True, True)
    assert "Top gainers" in (rig.folder / "report.html").read_text()
