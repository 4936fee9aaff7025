"""Reads the variables that describe the current run of the workflow in GitHub Actions."""

import re
from dataclasses import dataclass
from pathlib import Path

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.settings.variables import Variables

_WHOLE_NUMBER = re.compile(r"[0-9]+")


@dataclass(frozen=True)
class ActionsRun:
    repository: str
    id: int
    number: int  # This counts the runs of the workflow, and stays the same in a re-run.
    is_rerun: bool
    is_on_default_branch: bool
    asks_to_start_over: bool
    has_hosted_database: bool
    former_branch: str  # This is the old name of the default branch, if that was renamed.
    temporary_folder: Path  # The folder lasts for the whole job, so one step can leave a file for the next.
    output_file: Path  # A step appends its outputs to this file, as name=value.


def read_actions_run(variables: Variables) -> ActionsRun:
    return ActionsRun(
        repository=_required_text(variables, "GITHUB_REPOSITORY"),
        id=_required_number(variables, "GITHUB_RUN_ID"),
        number=_required_number(variables, "GITHUB_RUN_NUMBER"),
        is_rerun=_required_number(variables, "GITHUB_RUN_ATTEMPT") > 1,
        is_on_default_branch=variables.switch("ON_DEFAULT_BRANCH"),
        asks_to_start_over=variables.switch("START_OVER"),
        has_hosted_database=bool(variables.given("DATABASE_URL")),
        former_branch=variables.given("GHCRAWL_FORMER_BRANCH"),
        temporary_folder=Path(_required_text(variables, "RUNNER_TEMP")),
        output_file=Path(_required_text(variables, "GITHUB_OUTPUT")),
    )


def _required_text(variables: Variables, name: str) -> str:
    text = variables.given(name)
    if not text:
        raise GhcrawlError(
            f"{name} is not set. This command is a step of the workflow; elsewhere, use `ghcrawl state pull` or "
            "`ghcrawl state push`."
        )
    return text


def _required_number(variables: Variables, name: str) -> int:
    text = _required_text(variables, name)
    if not _WHOLE_NUMBER.fullmatch(text):
        raise variables.refusal(name, "a whole number")
    return int(text)
