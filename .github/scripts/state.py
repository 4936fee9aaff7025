"""Finds and prunes the artifacts that carry the database from run to run: `state.py find` or `state.py prune`.

Only the standard library is used, so that the job which may delete artifacts installs nothing.
"""

import json
import os
import sys
import urllib.request
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

ARTIFACT = "ghcrawl-state"
KEPT = 3
TRUSTED_EVENTS = ("schedule", "workflow_dispatch")


def call(path: str, method: str = "GET") -> Any:
    url = f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}{path}"
    request = urllib.request.Request(url, method=method, headers={"Accept": "application/vnd.github+json"})
    request.add_unredirected_header("Authorization", f"Bearer {os.environ['GITHUB_TOKEN']}")
    with urllib.request.urlopen(request, timeout=60) as response:
        return json.loads(response.read() or "null")


def states() -> Iterator[dict[str, Any]]:
    """Newest first. Only this workflow's, from this repository's default branch: a pull request can upload any name."""
    repository, this_run = call(""), call(f"/actions/runs/{os.environ['GITHUB_RUN_ID']}")
    artifacts = []
    for page in count(1):
        if not (listed := call(f"/actions/artifacts?name={ARTIFACT}&per_page=100&page={page}")["artifacts"]):
            break
        artifacts += listed
    for artifact in sorted(artifacts, key=lambda artifact: artifact["created_at"], reverse=True):
        origin = artifact["workflow_run"]
        if (origin["head_repository_id"], origin["head_branch"]) == (repository["id"], repository["default_branch"]):
            run = call(f"/actions/runs/{origin['id']}")
            if run["workflow_id"] == this_run["workflow_id"] and run["event"] in TRUSTED_EVENTS:
                yield artifact


def append(variable: str, text: str) -> None:
    with Path(os.environ[variable]).open("a", encoding="utf-8") as file:
        file.write(f"{text}\n")


def find() -> None:
    save = os.environ["GITHUB_REF"] == f"refs/heads/{call('')['default_branch']}"
    append("GITHUB_OUTPUT", f"save={json.dumps(save)}")
    if os.environ.get("START_OVER") == "true":
        append("GITHUB_STEP_SUMMARY", "Starting over, as asked: no state was restored.")
    elif not (newest := next(states(), None)):
        append("GITHUB_STEP_SUMMARY", "No state yet: this is a first run.")
    elif newest["expired"]:
        sys.exit("::error::The newest state has expired. Run the workflow with `start_over` to begin a new history.")
    else:
        append("GITHUB_OUTPUT", f"run-id={newest['workflow_run']['id']}")
        append("GITHUB_STEP_SUMMARY", f"Continuing from the state of {newest['created_at']}.")


def prune() -> None:
    for artifact in list(states())[KEPT:]:
        call(f"/actions/artifacts/{artifact['id']}", "DELETE")
        print(f"Deleted the state of {artifact['created_at']}.")


if __name__ == "__main__":
    try:
        {"find": find, "prune": prune}[sys.argv[1]]()
    except OSError as error:
        sys.exit(f"::error::Cannot ask GitHub about the saved states: {error}")
