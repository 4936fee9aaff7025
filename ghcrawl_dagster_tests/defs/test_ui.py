import os
import signal
import time
from contextlib import suppress

import psutil
import pytest
import requests

from ghcrawl_dagster.simulator.api import TOKEN, Response
from ghcrawl_dagster_tests.rig import BIN, until
from ghcrawl_dagster_tests.servers import free_port

pytestmark = pytest.mark.slow


def living(processes):
    def lives(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return list(filter(lives, processes))


def test_a_ui_that_is_killed_in_mid_run_leaves_nothing_and_the_next_one_finishes_the_crawl(rig):
    rig.clock.advance(time.time() - rig.clock.now() - 60)
    (rig.folder / ".env").write_text("GHCRAWL_TARGET=7\nGHCRAWL_QUERY=language:rust\n")
    rig.set(GHCRAWL_OUTPUT=rig.output.name)
    rig.fail_a_crawl()
    port, heard = free_port(), []

    def start():
        """As a script's `&` does, with SIGINT ignored."""
        command = 'trap "" INT; exec "$0" ui --daily --port "$1"'
        return rig.start("/bin/sh", "-c", command, BIN / "ghcrawl", port)

    def ask(query):
        with suppress(requests.ConnectionError):
            return requests.post(f"http://127.0.0.1:{port}/graphql", json={"query": query}, timeout=60).text
        return ""

    def runs():
        return ask("{ runsOrError { ... on Runs { results { status tags { value } } } } instance { info } }")

    rig.api.intercept = lambda variables: heard.append(variables) or Response(503, b"")
    ui = start()
    until(lambda: heard and "STARTED" in runs(), 240)
    family = psutil.Process(ui.pid).children(recursive=True)
    ui.kill()
    until(lambda: not living(family), 30)

    rig.calm()
    ui = start()
    shown = until(lambda: "SUCCESS" in (answer := runs()) and answer, 240)
    assert rig.exported() == rig.truth()
    assert (shown.count("FAILURE"), shown.count("SUCCESS"), "STARTED" in shown) == (1, 1, False)
    assert "overdue_crawl" in shown
    assert "PostgresRunStorage" in shown or "dagster_postgres" in shown
    assert TOKEN not in shown + ui.log.read_text()
    family = psutil.Process(ui.pid).children(recursive=True)
    os.kill(ui.pid, signal.SIGTERM)
    assert ui.wait(120) == 0
    until(lambda: not living(family), 30)
