"""Gives a benchmark a temporary PostgreSQL server and folder, and measures `ghcrawl` commands as users run them."""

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

from ghcrawl_dagster.postgres.access import open_database, sibling
from ghcrawl_dagster.postgres.admin.private_server import private_server
from ghcrawl_dagster.postgres.connection import url_of
from ghcrawl_dagster.settings.database import DatabaseAddress
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.simulator.api import TOKEN

GHCRAWL = Path(sys.executable).with_name("ghcrawl")
_MEMORY_SAMPLE_INTERVAL_S = 0.02
_LOG_TAIL_CHARACTERS = 2_000


@dataclass(frozen=True)
class Measurement:
    seconds: float
    cpu_s: float
    peak_mb: float


@dataclass(frozen=True)
class Stage:
    """The folder that a benchmark's commands run in, and the PostgreSQL server that they use."""

    folder: Path
    server: DatabaseAddress

    def settings(self, url: str) -> Settings:
        """Creates an empty database, and returns settings that use it and the simulator at `url`."""
        database = sibling(self.server, f"bench_{uuid.uuid4().hex}")
        return Settings(
            {
                "PATH": os.environ["PATH"],
                "GITHUB_GRAPHQL_URL": url,
                "GITHUB_TOKEN": TOKEN,
                "DATABASE_URL": url_of(database).render_as_string(hide_password=False),
            }
        )

    def start(self, settings: Settings, *command: str | Path) -> "subprocess.Popen[bytes]":
        """Starts a program in the background, with its output going to the log."""
        with self._log_file.open("a") as log:
            return subprocess.Popen(command, env=settings.variables, cwd=self.folder, stdout=log, stderr=log)

    def run(self, settings: Settings, *arguments: str) -> Measurement:
        """Runs `ghcrawl` with these arguments, and measures it. If it fails, the benchmark exits with the log's end."""
        started = time.perf_counter()
        cpu_s_before = _cpu_seconds_of_ended_children()
        process = self.start(settings, GHCRAWL, *arguments)
        peak_bytes = 0
        while process.poll() is None:
            with suppress(psutil.Error):  # The process may end at any moment.
                peak_bytes = max(peak_bytes, psutil.Process(process.pid).memory_info().rss)
            time.sleep(_MEMORY_SAMPLE_INTERVAL_S)
        if process.returncode != 0:
            sys.exit(self._log_file.read_text()[-_LOG_TAIL_CHARACTERS:])
        return Measurement(
            seconds=time.perf_counter() - started,
            cpu_s=_cpu_seconds_of_ended_children() - cpu_s_before,
            peak_mb=peak_bytes / 2**20,
        )

    @property
    def _log_file(self) -> Path:
        return self.folder / "log"


def _cpu_seconds_of_ended_children() -> float:
    times = os.times()
    return times.children_user + times.children_system


@contextmanager
def temporary_stage() -> Iterator[Stage]:
    with tempfile.TemporaryDirectory() as folder_name:
        folder = Path(folder_name)
        folder.chmod(0o755)  # Under root, PostgreSQL runs as another user, who must be able to enter the folder.
        with private_server(folder) as server:
            yield Stage(folder, server)


def database_mb(settings: Settings) -> float:
    """Returns the database's size on disk. It is not vacuumed first, since a user would not do that either."""
    with open_database(settings) as database:
        size_bytes = database.value("select pg_database_size(current_database())")
    return float(size_bytes) / 1e6
