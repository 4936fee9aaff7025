"""What GitHub Actions and the workflow tell a step about its run."""

import re
from dataclasses import dataclass
from pathlib import Path

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.settings.variables import Variables


@dataclass(frozen=True)
class ActionsRun:
    repository: str
    id: int
    number: int  # counts the runs of this workflow, and stays the same in a re-run
    is_rerun: bool
    is_on_default_branch: bool
    asks_to_start_over: bool
    has_hosted_database: bool
    former_branch: str
    temporary_folder: Path  # lasts for the whole job
    output_file: Path


def read_actions_run(variables: Variables) -> ActionsRun:
    def required(name: str) -> str:
        if not variables.given(name):
            raise GhcrawlError(
                f"{name} is not set. This command is a step of the workflow; elsewhere, use `ghcrawl state pull` or "
                "`ghcrawl state push`."
            )
        return variables.given(name)

    def number(name: str) -> int:
        if not re.fullmatch(r"[0-9]+", required(name)):
            raise variables.refusal(name, "a whole number")
        return int(required(name))

    return ActionsRun(
        repository=required("GITHUB_REPOSITORY"),
        id=number("GITHUB_RUN_ID"),
        number=number("GITHUB_RUN_NUMBER"),
        is_rerun=number("GITHUB_RUN_ATTEMPT") > 1,
        is_on_default_branch=variables.switch("ON_DEFAULT_BRANCH"),
        asks_to_start_over=variables.switch("START_OVER"),
        has_hosted_database=bool(variables.given("DATABASE_URL")),
        former_branch=variables.given("GHCRAWL_FORMER_BRANCH"),
        temporary_folder=Path(required("RUNNER_TEMP")),
        output_file=Path(required("GITHUB_OUTPUT")),
    )
