"""A throw-away server and folder, and commands that are measured as users run them."""

import os
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from ghcrawl_dagster.postgres.access import sibling
from ghcrawl_dagster.postgres.admin.private_server import private_server
from ghcrawl_dagster.postgres.connection import url_of
from ghcrawl_dagster.settings import DatabaseAddress, Settings
from ghcrawl_dagster.simulator.api import TOKEN

GHCRAWL = Path(sys.executable).with_name("ghcrawl")


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_s: float
    peak_mb: float


@dataclass(frozen=True)
class Stage:
    folder: Path
    server: DatabaseAddress

    def settings(self, url: str) -> Settings:
        """With an empty database."""
        database = url_of(sibling(self.server, f"bench_{uuid.uuid4().hex}")).render_as_string(hide_password=False)
        variables = {"GITHUB_GRAPHQL_URL": url, "GITHUB_TOKEN": TOKEN, "DATABASE_URL": database}
        return Settings({"PATH": os.environ["PATH"], **variables})

    def start(self, settings: Settings, *command: str | Path) -> "subprocess.Popen[bytes]":
        with (self.folder / "log").open("a") as log:
            return subprocess.Popen(command, env=settings.variables, cwd=self.folder, stdout=log, stderr=log)

    def run(self, settings: Settings, *words: str) -> Run:
        started, before, peak = time.perf_counter(), os.times(), 0
        process = self.start(settings, GHCRAWL, *words)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, psutil.Process(process.pid).memory_info().rss)
            time.sleep(0.02)
        if process.returncode:
            sys.exit((self.folder / "log").read_text()[-2000:])
        after = os.times()
        cpu_s = after.children_user + after.children_system - before.children_user - before.children_system
        return Run(time.perf_counter() - started, cpu_s, peak / 2**20)


@contextmanager
def stage() -> Iterator[Stage]:
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        with private_server(Path(name)) as server:
            yield Stage(Path(name), server)
