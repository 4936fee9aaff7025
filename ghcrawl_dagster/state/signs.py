"""Tells a lost history from a first run, by what the workflow's earlier runs did."""

from pydantic import BaseModel

from ghcrawl_dagster.settings.actions import ActionsRun
from ghcrawl_dagster.state.rest import RepositoryApi

STORING_STEP = "store-state"  # as the workflow names it
_MOST_RUNS_OPENED = 100  # Each costs a request.


class Repository(BaseModel):
    id: int
    default_branch: str


class WorkflowRun(BaseModel):
    id: int
    workflow_id: int
    run_number: int
    event: str
    head_branch: str | None
    conclusion: str | None


class _Step(BaseModel):
    name: str
    conclusion: str | None


class _Job(BaseModel):
    steps: list[_Step] = []


def sign_of_history(api: RepositoryApi, this_run: ActionsRun) -> str | None:
    """Why this cannot be taken for a first run, if there is a reason. Runs that failed and stored nothing are none."""
    runs = _listed_runs(api, this_run)
    default_branch = api.get(Repository, "").default_branch
    for run in runs:
        if run.conclusion == "success" and run.head_branch == default_branch:
            return f"run {run.run_number} succeeded"

    # Runs expire. A single missing one may be a first run that failed, which must not block the second.
    listed_numbers = {run.run_number for run in runs}
    missing_count = sum(1 for number in range(1, this_run.number) if number not in listed_numbers)
    if missing_count > 1:
        return f"the workflow had {missing_count:,} earlier runs that GitHub no longer lists"
    return _sign_in_steps(api, runs)


def sign_of_stored_state(api: RepositoryApi, this_run: ActionsRun) -> str | None:
    """Which run stored a state in the release, if one did."""
    return _sign_in_steps(api, _listed_runs(api, this_run))


def _listed_runs(api: RepositoryApi, this_run: ActionsRun) -> list[WorkflowRun]:
    """The newest first. This run is among them, as an earlier attempt of it may have stored a state."""
    workflow_id = api.get(WorkflowRun, f"/actions/runs/{this_run.id}").workflow_id
    runs = api.get_all(WorkflowRun, f"/actions/workflows/{workflow_id}/runs", "workflow_runs")
    return sorted(runs, key=lambda run: run.run_number, reverse=True)


def _sign_in_steps(api: RepositoryApi, runs: list[WorkflowRun]) -> str | None:
    for run in runs[:_MOST_RUNS_OPENED]:
        for job in api.get_all(_Job, f"/actions/runs/{run.id}/jobs", "jobs", filter="all"):
            if any(step.name == STORING_STEP and step.conclusion == "success" for step in job.steps):
                return f"run {run.run_number} stored one"
    return None
