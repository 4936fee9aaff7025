"""Runs crawl.yml as Actions would: its jobs and steps, with their conditions, variables and permissions."""

import re
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from ghcrawl_dagster.simulator.api import TOKEN
from ghcrawl_dagster_tests.rig import DAY, ROOT
from ghcrawl_dagster_tests.state.github_model import REPOSITORY

WORKFLOWS = {path.name: yaml.safe_load(path.read_text()) for path in (ROOT / ".github/workflows").glob("*.yml")}
WORKFLOW = WORKFLOWS["crawl.yml"]
STEPS = {step["name"]: step for step in WORKFLOW["jobs"]["crawl"]["steps"] if "name" in step}
_INSTALLING = ("install", "install-postgres-client")
_CONTEXT_VALUE = re.compile(r"\b(?:github|env|secrets|vars|inputs|steps|runner|job)(?:\.[\w-]+)+")


@dataclass
class Result:
    run: object
    outcomes: dict = field(default_factory=dict)
    environments: dict = field(default_factory=dict)
    log: str = ""
    summary: str = ""
    outputs: dict = field(default_factory=dict)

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
        self.caller_inputs = None  # the `with` of a workflow that calls ours
        self.files = {}  # what is committed to the repository, by name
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
        inputs = run.inputs if self.caller_inputs is None else self.caller_inputs
        context = {
            "github.event_name": run.event,
            "github.ref": f"refs/heads/{run.branch}",
            "github.token": TOKEN,
            "job.workflow_repository": REPOSITORY if self.caller_inputs is None else "them/ghcrawl",
            **{f"github.event.inputs.{name}": _as_text(value) for name, value in run.inputs.items()},
            **{f"inputs.{name}": value for name, value in inputs.items()},
            **{f"secrets.{name}": value for name, value in self.secrets.items()},
            **{f"vars.{name}": value for name, value in self.variables.items()},
        }
        if run.event != "schedule":
            context["github.event.repository.default_branch"] = self.github.default_branch
        self.github.dispatches.clear()
        result.outputs = self._job(WORKFLOW, context, result)
        run.conclusion = "failure" if result.failed_steps else "success"
        for dispatch in self.github.dispatches:
            started = WORKFLOWS["delete-artifacts.yml"]
            if dispatch["event_type"] in started[True]["repository_dispatch"]["types"]:  # YAML reads `on` as True.
                payload = {"github.event.client_payload.ids": dispatch["client_payload"]["ids"]}
                self._job(started, {"github.token": TOKEN, **payload}, result)
        return result

    def _job(self, workflow, context, result):
        (job,) = workflow["jobs"].values()
        temporary = Path(tempfile.mkdtemp(dir=self._folder))
        workspace = temporary / "workspace"
        workspace.mkdir()
        (workspace / ".ghcrawl").symlink_to(ROOT)
        for name, text in self.files.items():
            (workspace / name).write_text(text)
        context["runner.temp"] = str(temporary)
        summary = temporary / "summary"
        summary.touch()
        self.github.tokens[TOKEN] = job["permissions"] | self.withheld_permissions
        environment = {
            "GITHUB_API_URL": self.github.urls["api"],
            "GITHUB_SERVER_URL": (self._folder / "git").as_uri(),
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_RUN_ID": str(result.run.id),
            "GITHUB_RUN_NUMBER": str(result.run.number),
            "GITHUB_RUN_ATTEMPT": str(len(result.run.attempts)),
            "GITHUB_OUTPUT": str(temporary / "output"),
            "GITHUB_STEP_SUMMARY": str(summary),
            "RUNNER_TEMP": str(temporary),
            **_expanded(workflow.get("env", {}) | job.get("env", {}), context),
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
            context[f"steps.{step.get('id')}.outcome"] = outcome
            may_fail = _expanded({"may_fail": step.get("continue-on-error", "false")}, context)["may_fail"] == "true"
            result.outcomes[step["name"]] = "success" if may_fail and outcome == "failure" else outcome
        result.summary += summary.read_text().replace("\\", "")
        return _expanded(job.get("outputs", {}), context)

    def _step(self, step, job_environment, context, workspace, result):
        self.before_step.pop(step["name"], lambda: None)()
        environment = job_environment | _expanded(step.get("env", {}), context)
        result.environments[step["name"]] = environment
        if "uses" in step:
            return self._upload_artifact(_expanded(step["with"], context), workspace, result.run)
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
        files = {path.name: path.read_bytes() for path in paths if path.is_file()}
        for folder in filter(Path.is_dir, paths):
            files |= {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
        if not files:
            return "failure"
        self.github.add_artifact(run, options["name"], files)
        return "success"


def _evaluate(expression, context, workspace=None, after_failure=False):
    """The workflow's expressions differ from Python's only in these few spellings."""
    python = _CONTEXT_VALUE.sub(lambda match: f"value({match[0]!r})", expression)
    python = python.replace("&&", "and").replace("||", "or").replace("!cancelled()", "True")
    functions = {
        "value": lambda name: context.get(name, ""),
        "always": lambda: True,
        "failure": lambda: after_failure,
        "format": str.format,
        "hashFiles": lambda name: "a hash" if (workspace / name).exists() else "",
    }
    return eval(python.strip(), functions)


def _holds(condition, context, workspace, after_failure):
    """A condition that asks for no status holds only if no step has failed."""
    expression = (condition or "True").removeprefix("${{").removesuffix("}}")
    if after_failure and not re.search(r"(always|cancelled|failure)\(\)", expression):
        return False
    return bool(_evaluate(expression, context, workspace, after_failure))


def _as_text(value):
    return str(value).lower() if isinstance(value, bool) else value


def _expanded(values, context):
    def expand(match):
        return _as_text(_evaluate(match[1], context))

    return {name: re.sub(r"\$\{\{(.*?)\}\}", expand, str(value)) for name, value in values.items()}
