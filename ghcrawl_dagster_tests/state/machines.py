"""Two ways to carry out the workflow's commands: all for real, or fast enough for hundreds of runs."""

import json
import os
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from click.testing import CliRunner

from ghcrawl_dagster.cli.main import ghcrawl
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres import access
from ghcrawl_dagster.postgres.admin import backups
from ghcrawl_dagster.postgres.questions.extent import Extent
from ghcrawl_dagster.state import steps, transfer
from ghcrawl_dagster_tests.rig import BIN, DAY

# A step has these only if the workflow gives them to it.
_NOT_INHERITED = ("DATABASE_URL", "GITHUB_TOKEN", "GHCRAWL_OUTPUT")
_RUN_FOR_REAL = ("publish-site", "request-deletion", "delete-artifacts", "notify-failure")


def _run_in_bash(step, environment, workspace):
    inherited = {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}
    local = {"PATH": f"{BIN}:{os.environ['PATH']}", "no_proxy": "127.0.0.1"}
    done = subprocess.run(
        ["bash", "-ec", step["run"]],
        env=inherited | local | environment,
        cwd=workspace,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    return done.returncode, done.stdout


class RealMachine:
    """Every command runs in bash, and each job gets a new database of a real PostgreSQL."""

    def __init__(self, new_database):
        self._new_database = new_database
        self.service = None

    def start_service(self):
        self.service = self._new_database()
        return {
            "DB_HOST": self.service.host,
            "DB_PORT": str(self.service.port or 5432),
            "DB_NAME": self.service.name,
            "DB_USER": self.service.user,
        }

    def execute(self, step, environment, workspace):
        return _run_in_bash(step, environment, workspace)


@dataclass
class ListDatabase:
    """Holds only the time of each crawl."""

    clock: object
    crawls: list = field(default_factory=list)

    def require_own_session(self):
        pass

    def extent(self):
        return Extent(len(self.crawls), datetime.fromtimestamp(self.crawls[-1], UTC)) if self.crawls else None

    def backup(self, path):
        assert not path.exists()
        path.write_text(json.dumps(self.crawls))

    def holds(self, path):
        return set(json.loads(path.read_text())) <= set(self.crawls)

    def restore(self, path, overwrite):
        assert not self.crawls
        try:
            self.crawls = json.loads(path.read_text())
        except ValueError:
            raise GhcrawlError("Nothing was changed, as the backup is damaged.") from None


def old_run(github, crawl_count, run=None, **origin):
    """A run of the earlier workflow, whose artifact holds so many crawls."""
    github.clock.advance(DAY)
    run = run or github.new_run(conclusion="success", **origin)
    dump = json.dumps([github.clock.now()] * crawl_count)
    return github.add_artifact(run, "ghcrawl-state", {"ghcrawl.dump": dump})


class QuickMachine:
    """The `ghcrawl state` commands run in this process, with a list in place of PostgreSQL and of the crawl."""

    def __init__(self, clock, monkeypatch):
        self.clock = clock
        self.service = ListDatabase(clock)
        self.hosted = ListDatabase(clock)
        self.crawl_fails = None  # or "at once", or "half way"
        monkeypatch.setattr(access, "open_database", self._open_database)
        monkeypatch.setattr(backups, "backup", ListDatabase.backup)
        monkeypatch.setattr(backups, "restore", ListDatabase.restore)
        monkeypatch.setattr(backups, "is_held_by", ListDatabase.holds)
        for module in (steps, transfer):
            monkeypatch.setattr(module, "read_extent", ListDatabase.extent)

    def start_service(self):
        self.service = ListDatabase(self.clock)
        return {}

    def execute(self, step, environment, workspace):
        if step["run"].startswith("ghcrawl state "):
            words = step["run"].split()[1:]
            result = CliRunner().invoke(ghcrawl, words, env=environment, obj=self.clock, catch_exceptions=False)
            return result.exit_code, result.output
        if step["name"] == "crawl-stars":
            return self._crawl(self._database_of(environment), workspace)
        if step["name"] == "write-report":
            (workspace / "report.html").touch()
        if step["name"] == "write-site":
            site = Path(environment["RUNNER_TEMP"], "site")
            site.mkdir()
            (site / "index.html").write_text(f"{len(self.service.crawls)} crawls")
        if step["name"] in _RUN_FOR_REAL:
            return _run_in_bash(step, environment, workspace)
        return 0, ""

    def _crawl(self, database, workspace):
        if self.crawl_fails != "at once":
            database.crawls.append(self.clock.now())
        if self.crawl_fails:
            return 1, "The crawl failed."
        (workspace / "repositories.csv").touch()
        (workspace / "repositories.csv.manifest.json").touch()
        return 0, ""

    def _database_of(self, environment):
        return self.hosted if environment.get("DATABASE_URL") else self.service

    @contextmanager
    def _open_database(self, settings, clock=None):
        yield self._database_of(settings.variables)
