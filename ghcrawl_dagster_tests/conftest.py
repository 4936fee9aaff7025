import logging
import os
import shutil
import signal
import tempfile
import uuid
from contextlib import closing
from pathlib import Path

import hypothesis
import pytest

from ghcrawl_dagster.postgres.access import sibling
from ghcrawl_dagster.postgres.admin.private_server import private_server
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.simulator.api import Api
from ghcrawl_dagster.simulator.server import SimulatedClock, serving
from ghcrawl_dagster.simulator.world import World
from ghcrawl_dagster_tests.inbox import open_inbox
from ghcrawl_dagster_tests.rig import Rig

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(hypothesis.HealthCheck)
)
hypothesis.settings.load_profile("seeded")

# No test may reach the developer's own token, database or home, or the real GitHub.
for name in list(os.environ):
    if name.startswith(("GITHUB_", "GH_", "GHCRAWL_", "DB_", "DATABASE_", "DAGSTER_", "PG")):
        del os.environ[name]
os.environ.update(DAGSTER_DISABLE_TELEMETRY="1", GITHUB_GRAPHQL_URL="http://127.0.0.1:9/graphql")
# A shell's background job ignores SIGINT, and so would every program that a test starts and then stops.
signal.signal(signal.SIGINT, signal.default_int_handler)
# As every run does. caplog follows it only if it is so from a test's start.
logging.getLogger("ghcrawl_dagster").propagate = False


def reachable_folder():
    """Pytest's own folders are closed to the user that root runs PostgreSQL as."""
    folder = Path(tempfile.mkdtemp(prefix="ghcrawl-test-"))
    folder.chmod(0o755)
    return folder


@pytest.fixture(scope="session")
def server():
    home = reachable_folder()
    with private_server(home) as address:
        # Nothing here need survive a power cut.
        with closing(Database(address)) as database:
            database.execute("alter role postgres set synchronous_commit = off")
        yield address
    shutil.rmtree(home)


@pytest.fixture
def folder():
    folder = reachable_folder()
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def new_database(server):
    return lambda: sibling(server, f"test_{uuid.uuid4().hex}")


@pytest.fixture
def clock():
    """At 05:00 UTC today, so that no test straddles midnight."""
    clock = SimulatedClock()
    clock.advance(5 * 3600 - clock.now() % 86_400)
    return clock


@pytest.fixture
def rig(new_database, folder, clock, monkeypatch):
    api = Api(World(2_000, most_stars=2_000), clock)
    with serving(api) as url:
        rig = Rig(api, url, new_database(), folder, monkeypatch)
        yield rig
        rig.close()


@pytest.fixture
def inbox():
    with open_inbox() as inbox:
        yield inbox
