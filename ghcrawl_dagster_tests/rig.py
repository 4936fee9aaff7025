"""A simulated GitHub over HTTP, a real database, and the ways to run ghcrawl against them."""

import csv
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import dagster as dg
import pytest
from click.testing import CliRunner

from ghcrawl_dagster.cli.job import run_crawl, run_sync
from ghcrawl_dagster.cli.main import ghcrawl
from ghcrawl_dagster.definitions import build_defs
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.connection import Database, url_of
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.simulator.api import TOKEN, Api, Response

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent
MATERIALIZE = ("dagster", "asset", "materialize", "-m", "ghcrawl_dagster.definitions", "--select", "*")
DAY = 86_400


def database_url(address):
    return url_of(address).render_as_string(hide_password=False)


def name_of(repo):
    return f"{repo.owner}/{repo.name}"


def until(holds, patience_s=120):
    """Wait for another process."""
    deadline = time.monotonic() + patience_s
    while not (result := holds()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


class Rig:
    def __init__(self, api, url, address, folder, monkeypatch):
        self.api, self.clock, self.folder, self._monkeypatch = api, api.clock, folder, monkeypatch
        self.output = folder / "top.csv"
        self.database = None
        self._processes = []
        self.use(address)
        self.set(
            GITHUB_GRAPHQL_URL=url,
            GITHUB_TOKEN=TOKEN,
            GHCRAWL_TARGET=1_200,
            GHCRAWL_OUTPUT=self.output,
            GHCRAWL_HOME=folder / "home",
        )
        monkeypatch.chdir(folder)

    @property
    def world(self):
        return self.api.world

    def set(self, **variables):
        for name, value in variables.items():
            self._monkeypatch.setenv(name, str(value))

    def use(self, address):
        if self.database:
            self.database.close()
        self.database = Database(address, self.clock)
        self.set(DATABASE_URL=database_url(address))

    def settings(self, **variables):
        return Settings().overridden(**variables)

    def defs(self, resources=None, **variables):
        return build_defs(
            {"ghcrawl_settings": self.settings(**variables), "ghcrawl_clock": self.clock, **(resources or {})}
        )

    def crawl(self, fresh=False, **variables):
        self.world.reindex()
        return run_crawl(self.settings(**variables), fresh, self.clock)

    def fail_a_crawl(self):
        """Leaves an unfinished crawl that has read nothing."""
        self.api.intercept = lambda _: Response(503, b"")
        with pytest.raises(GhcrawlError):
            self.crawl(GHCRAWL_OUTAGE_S=5)
        self.calm()

    def watch(self, *entries):
        """Each is a repository of the world, or a line."""
        lines = (entry if isinstance(entry, str) else name_of(entry) for entry in entries)
        (self.folder / "watchlist.txt").write_text("\n".join(lines))

    def sync(self, *names, full=False, **variables):
        return run_sync(self.settings(**variables), names, full, self.clock)

    def materialize(self, asset_selection=None, run_config=None, resources=None, **variables):
        self.world.reindex()
        job = self.defs(resources, **variables).resolve_job_def("crawl")
        selection = asset_selection and [dg.AssetKey(asset) for asset in asset_selection]
        return job.execute_in_process(run_config, asset_selection=selection, raise_on_error=False)

    def next_day(self, **variables):
        self.clock.advance(DAY)
        return self.crawl(**variables)

    def cli(self, *words):
        return CliRunner().invoke(ghcrawl, [str(word) for word in words], catch_exceptions=False, obj=self.clock)

    def json(self, *words):
        result = self.cli(*words, "--json")
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    def start(self, program, *words, **variables):
        """A real process, whose output is in `process.log`."""
        log = self.folder / f"process-{len(self._processes)}.log"
        with log.open("w") as file:
            process = subprocess.Popen(
                [BIN / program, *map(str, words)],
                env=os.environ | {name: str(value) for name, value in variables.items()},
                stdout=file,
                stderr=file,
                start_new_session=True,
            )
        process.log = log
        self._processes.append(process)
        return process

    def run(self, program, *words, **variables):
        process = self.start(program, *words, **variables)
        return process.wait(180), process.log.read_text()

    def sql(self, statement, **parameters):
        return [tuple(row) for row in self.database.rows(statement, **parameters)]

    def exported(self, path=None):
        with (path or self.output).open(newline="", encoding="utf-8") as file:
            return [(r["github_id"], r["owner"], r["name"], int(r["star_count"])) for r in csv.DictReader(file)]

    def truth(self, count=1_200, language=None):
        return [(r.node_id, r.owner, r.name, r.stars) for r in self.world.top(count, language)]

    def after(self, nodes, act):
        """From the moment that so many more repositories have been served, `act` sees each request first."""
        threshold = self.api.stats["nodes"] + nodes
        self.api.intercept = lambda variables: act(variables) if self.api.stats["nodes"] >= threshold else None

    def before_an_answer_with(self, repo, act):
        """Runs `act` once, after the next answer that holds this repository is made and before it is sent."""
        pending = [act]

        def answer_late(request, headers):
            response = Api.answer(self.api, request, headers)
            if f"'databaseId': {repo.id}," in str(response.body):
                with suppress(IndexError):
                    pending.pop()()
            return response

        self.api.answer = answer_late

    def fail_on(self, is_poison, response=None):
        """Fails each GraphQL request for which `is_poison(document, answer)` holds, until `calm`."""

        def poisoned(request, new_ids):
            answer = Api._execute(self.api, request, new_ids)
            if is_poison(request["query"], str(answer.body)):
                return response or Response(500, b"")
            return answer

        self.api._execute = poisoned

    def calm(self):
        self.api.intercept = lambda _: None
        vars(self.api).pop("_execute", None)

    def close(self):
        for process in self._processes:
            if process.poll() is None:
                process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(30)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        self.database.close()


def once(act):
    """`act` for the first request only."""
    pending = [act]
    return lambda variables: pending.pop()(variables) if pending else None
