"""The artifacts that carry the database from run to run.

`state.py find` and `state.py prune` are the workflow's. `state.py fetch` writes the newest state to ghcrawl.dump on any
machine. Only the standard library is used, so that the job which may delete artifacts installs nothing.
"""

import hashlib
import json
import os
import shutil
import sys
import tempfile
import urllib.request
import zipfile
from collections.abc import Iterator
from http.client import HTTPException
from itertools import count
from pathlib import Path
from typing import Any

ARTIFACT, DUMP, WORKFLOW = "ghcrawl-state", "ghcrawl.dump", "crawl.yml"
KEPT = 3
TRUSTED_EVENTS = ("schedule", "workflow_dispatch")
Artifact = dict[str, Any]


def fail(message: str) -> SystemExit:
    return SystemExit(f"::error::{message}" if "GITHUB_RUN_ID" in os.environ else message)


def variable(name: str) -> str:
    if not os.environ.get(name):
        raise fail(f"{name} is not set.")
    return os.environ[name].strip()


def send(path: str, method: str = "GET") -> Any:
    url = f"{os.environ.get('GITHUB_API_URL', 'https://api.github.com')}/repos/{variable('GITHUB_REPOSITORY')}{path}"
    request = urllib.request.Request(url, method=method, headers={"Accept": "application/vnd.github+json"})
    request.add_unredirected_header("Authorization", f"Bearer {variable('GITHUB_TOKEN')}")
    return urllib.request.urlopen(request, timeout=60)


def call(path: str, method: str = "GET") -> Any:
    with send(path, method) as response:
        return json.loads(response.read() or "null")


def candidates() -> Iterator[tuple[Artifact, str | None]]:
    """Newest first, each with what keeps it from being trusted. A pull request's or a fork's is not even listed."""
    repository = call("")
    branches = (repository["default_branch"], os.environ.get("GHCRAWL_FORMER_BRANCH"))
    if this_run := os.environ.get("GITHUB_RUN_ID"):
        workflow = call(f"/actions/runs/{this_run}")["workflow_id"]
    else:
        workflow = call(f"/actions/workflows/{WORKFLOW}")["id"]
    artifacts = []
    for page in count(1):
        if not (listed := call(f"/actions/artifacts?name={ARTIFACT}&per_page=100&page={page}")["artifacts"]):
            break
        artifacts += listed
    for artifact in sorted(artifacts, key=lambda artifact: artifact["created_at"], reverse=True):
        origin = artifact["workflow_run"]
        if origin["head_repository_id"] != repository["id"]:
            continue
        if (run := call(f"/actions/runs/{origin['id']}"))["event"] not in TRUSTED_EVENTS:
            continue
        if run["workflow_id"] != workflow:
            yield artifact, "another workflow. If this one's file was renamed, give it its old name back"
        elif (branch := origin["head_branch"]) not in branches:
            yield (
                artifact,
                f"the branch {branch}. If that was the default, set the variable GHCRAWL_FORMER_BRANCH to it",
            )
        else:
            yield artifact, None


def newest() -> Artifact | None:
    """None only for a first run: a history that is out of reach must not be taken for one."""
    doubts = []
    for artifact, doubt in candidates():
        if not doubt and artifact["expired"]:
            raise fail("The newest state has expired. Run the workflow with `start_over` to begin a new history.")
        if not doubt:
            return artifact
        doubts.append(doubt)
    if doubts:
        raise fail(f"The only states are from {doubts[0]}; or run the workflow with `start_over` for a new history.")
    return None


def download(artifact: Artifact) -> None:
    """By its id: after a re-run, one run can hold two of the same name."""
    with send(f"/actions/artifacts/{artifact['id']}/zip") as response, tempfile.TemporaryFile() as packed:
        shutil.copyfileobj(response, packed)
        packed.seek(0)
        digest = hashlib.sha256()
        while block := packed.read(2**20):
            digest.update(block)
        if artifact.get("digest") not in (None, f"sha256:{digest.hexdigest()}"):
            raise fail(f"The state of {artifact['created_at']} arrived damaged.")
        with zipfile.ZipFile(packed) as archive:
            archive.extract(DUMP)


def append(name: str, text: str) -> None:
    with Path(variable(name)).open("a", encoding="utf-8") as file:
        file.write(f"{text}\n")


def find() -> None:
    save = os.environ["GITHUB_REF"] == f"refs/heads/{call('')['default_branch']}"
    append("GITHUB_OUTPUT", f"save={json.dumps(save)}")
    if os.environ.get("START_OVER") == "true":
        append("GITHUB_STEP_SUMMARY", "Starting over, as asked: no state was restored.")
    elif not (state := newest()):
        append("GITHUB_STEP_SUMMARY", "No state yet: this is a first run.")
    else:
        download(state)
        append("GITHUB_OUTPUT", "fetched=true")
        append("GITHUB_STEP_SUMMARY", f"Continuing from the state of {state['created_at']}.")


def fetch() -> None:
    if not (state := newest()):
        raise fail("The workflow has saved no state yet.")
    download(state)
    print(f"Wrote the state of {state['created_at']} to {DUMP}.")


def prune() -> None:
    for artifact in [artifact for artifact, doubt in candidates() if not doubt][KEPT:]:
        call(f"/actions/artifacts/{artifact['id']}", "DELETE")
        print(f"Deleted the state of {artifact['created_at']}.")


if __name__ == "__main__":
    if not (command := {"find": find, "fetch": fetch, "prune": prune}.get(" ".join(sys.argv[1:]))):
        sys.exit("Usage: state.py find | fetch | prune")
    try:
        command()
    except (OSError, HTTPException, zipfile.BadZipFile, json.JSONDecodeError, KeyError) as error:
        raise fail(f"Cannot get at the saved states: {error}") from None
