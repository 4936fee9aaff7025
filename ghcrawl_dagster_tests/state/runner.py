"""Runs crawl.yml as Actions would: its jobs and steps, with their conditions, variables and permissions."""

import re
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from ghcrawl_dagster.simulator.api import TOKEN
from ghcrawl_dagster_tests.rig import DAY, ROOT
from ghcrawl_dagster_tests.state.github_model import REPOSITORY

WORKFLOW = yaml.safe_load((ROOT / ".github/workflows/crawl.yml").read_text())
STEPS = {step["name"]: step for job in WORKFLOW["jobs"].values() for step in job["steps"] if "name" in step}
_INSTALLING = ("install", "install-postgres-client")
_CONTEXT_VALUE = re.compile(r"\b(?:github|env|secrets|vars|inputs|steps|needs)(?:\.[\w-]+)+")


@dataclass
class Result:
    run: object
    outcomes: dict = field(default_factory=dict)
    environments: dict = field(default_factory=dict)
    log: str = ""
    summary: str = ""

    @property
    def failed_steps(self):
        return [name for name, outcome in self.outcomes.items() if outcome == "failure"]


class Runner:
    """`machine` carries out the commands; see machines.py."""

    def __init__(self, github, machine, folder):
        self.github = github
        self.machine = machine
        self.secrets = {}
        self.variables = {}
        self.withheld_permissions = {}
        self.before_step = {}  # what happens elsewhere just before a step, by that step's name
        self._folder = folder

    def run(self, branch=None, **inputs):
        """The next day's run. It is a scheduled one, unless it has a branch or inputs."""
        self.github.clock.advance(DAY)
        event = "workflow_dispatch" if branch or inputs else "schedule"
        return self._attempt(self.github.new_run(event, branch, inputs=inputs))

    def rerun(self, run):
        """As "Re-run all jobs" does, this hides the run's own artifacts."""
        self.github.clock.advance(3_600)
        self.github.artifacts = [artifact for artifact in self.github.artifacts if artifact.run is not run]
        return self._attempt(run)

    def _attempt(self, run):
        result = Result(run)
        run.conclusion = None
        run.attempts.append(result.outcomes)
        context = {
            "github.event_name": run.event,
            "github.ref": f"refs/heads/{run.branch}",
            "github.token": TOKEN,
            **{f"inputs.{name}": value for name, value in run.inputs.items()},
            **{f"secrets.{name}": value for name, value in self.secrets.items()},
            **{f"vars.{name}": value for name, value in self.variables.items()},
        }
        if run.event != "schedule":
            context["github.event.repository.default_branch"] = self.github.default_branch
        for name, job in WORKFLOW["jobs"].items():
            if _holds(job.get("if"), context, None, bool(result.failed_steps)):
                outputs = self._job(job, dict(context), result)
                context |= {f"needs.{name}.outputs.{key}": value for key, value in outputs.items()}
        run.conclusion = "failure" if result.failed_steps else "success"
        return result

    def _job(self, job, context, result):
        temporary = Path(tempfile.mkdtemp(dir=self._folder))
        workspace = temporary / "workspace"
        workspace.mkdir()
        summary = temporary / "summary"
        summary.touch()
        self.github.tokens[TOKEN] = job["permissions"] | self.withheld_permissions
        environment = {
            "GITHUB_API_URL": self.github.urls["api"],
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_RUN_ID": str(result.run.id),
            "GITHUB_RUN_NUMBER": str(result.run.number),
            "GITHUB_RUN_ATTEMPT": str(len(result.run.attempts)),
            "GITHUB_OUTPUT": str(temporary / "output"),
            "GITHUB_STEP_SUMMARY": str(summary),
            "RUNNER_TEMP": str(temporary),
            **_expanded(WORKFLOW["env"] | job.get("env", {}), context),
        }
        if "services" in job:
            environment |= self.machine.start_service()
        context |= {f"env.{name}": value for name, value in environment.items()}

        earlier_failures = result.failed_steps
        for step in job["steps"]:
            if "name" not in step or step["name"] in _INSTALLING:
                continue
            outcome = "skipped"
            if _holds(step.get("if"), context, workspace, result.failed_steps != earlier_failures):
                outcome = self._step(step, environment, context, workspace, result)
            result.outcomes[step["name"]] = outcome
            context[f"steps.{step.get('id')}.outcome"] = outcome
        result.summary += summary.read_text().replace("\\", "")
        return _expanded(job.get("outputs", {}), context)

    def _step(self, step, job_environment, context, workspace, result):
        self.before_step.pop(step["name"], lambda: None)()
        environment = job_environment | _expanded(step.get("env", {}), context)
        result.environments[step["name"]] = environment
        if "uses" in step:
            return self._upload_artifact(step["with"], workspace, result.run)
        output = Path(environment["GITHUB_OUTPUT"])
        output.write_text("")
        exit_code, printed = self.machine.execute(step, environment, workspace)
        result.log += printed
        for line in output.read_text().splitlines():
            key, _, value = line.partition("=")
            context[f"steps.{step.get('id')}.outputs.{key}"] = value
        return "failure" if exit_code else "success"

    def _upload_artifact(self, options, workspace, run):
        paths = [workspace / name for name in options["path"].split()]
        files = {path.name: path.read_bytes() for path in paths if path.exists()}
        if not files:
            return "failure"
        self.github.add_artifact(run, options["name"], files)
        return "success"


def _evaluate(expression, context, workspace=None):
    """The workflow's expressions differ from Python's only in these few spellings."""
    python = _CONTEXT_VALUE.sub(lambda match: f"value({match[0]!r})", expression)
    python = python.replace("&&", "and").replace("||", "or")
    functions = {
        "value": lambda name: context.get(name, ""),
        "always": lambda: True,
        "format": str.format,
        "hashFiles": lambda name: "a hash" if (workspace / name).exists() else "",
    }
    return eval(python.strip(), functions)


def _holds(condition, context, workspace, after_failure):
    if after_failure and "always()" not in (condition or ""):
        return False
    return condition is None or bool(_evaluate(condition, context, workspace))


def _expanded(values, context):
    def as_text(match):
        value = _evaluate(match[1], context)
        return str(value).lower() if isinstance(value, bool) else value

    return {name: re.sub(r"\$\{\{(.*?)\}\}", as_text, str(value)) for name, value in values.items()}
