"""Tells a lost history from a first run, by what the workflow's earlier runs did."""

from pydantic import BaseModel

from ghcrawl_dagster.settings.actions import ActionsRun
from ghcrawl_dagster.state.rest import RepositoryApi

STORING_STEP = "store-state"  # This must match the step's name in the workflow file.
_MAX_RUNS_INSPECTED = 100  # Reading the steps of a run costs one request.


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
    """Returns the evidence that a history should exist, as words for a message, or None if this may be a first run.

    An earlier run that failed and stored nothing is not evidence.
    """
    runs = _listed_runs(api, this_run)
    default_branch = api.get(Repository, "").default_branch
    for run in runs:
        if run.conclusion == "success" and run.head_branch == default_branch:
            return f"run {run.run_number} succeeded"

    # GitHub deletes old runs. A single missing one may be a first run that failed, which must not block the second.
    earlier_numbers = set(range(1, this_run.number))
    listed_numbers = {run.run_number for run in runs}
    missing_count = len(earlier_numbers - listed_numbers)
    if missing_count > 1:
        return f"the workflow had {missing_count:,} earlier runs that GitHub no longer lists"
    return _sign_in_steps(api, runs)


def sign_of_stored_state(api: RepositoryApi, this_run: ActionsRun) -> str | None:
    """Returns words for a message that name a run which stored a state in the release, or None if none did."""
    return _sign_in_steps(api, _listed_runs(api, this_run))


def _listed_runs(api: RepositoryApi, this_run: ActionsRun) -> list[WorkflowRun]:
    """Returns the workflow's runs, the newest first.

    The current run is among them, because an earlier attempt of it may have stored a state.
    """
    workflow_id = api.get(WorkflowRun, f"/actions/runs/{this_run.id}").workflow_id
    runs = api.get_all(WorkflowRun, f"/actions/workflows/{workflow_id}/runs", "workflow_runs")
    return sorted(runs, key=lambda run: run.run_number, reverse=True)


def _sign_in_steps(api: RepositoryApi, runs: list[WorkflowRun]) -> str | None:
    """Looks for a run whose storing step succeeded, in any of its attempts."""
    for run in runs[:_MAX_RUNS_INSPECTED]:
        for job in api.get_all(_Job, f"/actions/runs/{run.id}/jobs", "jobs", filter="all"):
            if any(step.name == STORING_STEP and step.conclusion == "success" for step in job.steps):
                return f"run {run.run_number} stored one"
    return None
