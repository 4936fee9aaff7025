import gzip
import os
import re
import shutil
import signal
import socket
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import requests
from playwright.sync_api import expect, sync_playwright

from ghcrawl_dagster.simulator.api import TOKEN, Response
from ghcrawl_dagster_tests.rig import BIN, until
from ghcrawl_dagster_tests.servers import free_port

pytestmark = pytest.mark.slow


def living(processes):
    def lives(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return list(filter(lives, processes))


def secret_of(ui):
    return until(lambda: re.search(r"http://127\.0\.0\.1:\d+/\?token=(\w+)\n", ui.log.read_text()))[1]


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
        url = f"http://127.0.0.1:{port}/graphql?token={secret_of(ui)}"
        return requests.post(url, json={"query": query}, timeout=240).text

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
    assert shown.count("FAILURE") == 1
    assert shown.count("SUCCESS") == 1
    assert "STARTED" not in shown
    assert "overdue_crawl" in shown
    assert "PostgresRunStorage" in shown or "dagster_postgres" in shown
    assert TOKEN not in shown + ui.log.read_text()
    family = psutil.Process(ui.pid).children(recursive=True)
    os.kill(ui.pid, signal.SIGTERM)
    assert ui.wait(120) == 0
    until(lambda: not living(family), 30)


def test_only_who_has_the_printed_address_can_launch_a_run(rig):
    rig.set(GHCRAWL_TARGET=20)
    port = free_port()
    ui = rig.start("ghcrawl", "ui", "--port", port)
    secret = secret_of(ui)
    # To the browser the UI is on another port, as it is through an SSH tunnel.
    tunnel = f"localhost:{free_port()}"
    rules = f"--host-resolver-rules=MAP {tunnel} 127.0.0.1:{port}, MAP * ~NOTFOUND"
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[rules]).new_page()
        page.set_default_timeout(120_000)
        frames = []
        page.on("websocket", lambda websocket: websocket.on("framereceived", lambda frame: frames.append(frame)))
        assert page.goto(f"http://{tunnel}/").status == 403

        page.goto(f"http://{tunnel}/locations/ghcrawl_dagster.definitions/jobs/crawl?token={secret}")
        assert secret not in page.url
        page.get_by_role("button", name="Materialize all").click()
        until(rig.output.exists)
        page.goto(f"http://{tunnel}/runs")
        page.locator("a[href^='/runs/']").filter(has_text=re.compile(r"^[0-9a-f]{8}$")).click()
        expect(page.get_by_text("Success", exact=True)).to_be_visible(timeout=120_000)
        expect(page.get_by_text("RUN_SUCCESS")).to_be_visible(timeout=120_000)
        assert any("RunSuccessEvent" in frame for frame in frames)
        stored_run = page.url.replace(f"{tunnel}/runs", f"127.0.0.1:{port}/download_debug").partition("?")[0]
    assert rig.exported() == rig.truth(20)

    assert requests.get(stored_run).status_code == 403
    with requests.Session() as session:
        assert secret.encode() not in gzip.decompress(session.get(stored_run, params={"token": secret}).content)
    assert ui.log.read_text().count(secret) == 1

    family = [psutil.Process(ui.pid), *psutil.Process(ui.pid).children(recursive=True)]
    ports, folders = set(), set()
    for process in family:
        with suppress(psutil.NoSuchProcess):
            assert secret not in str([process.cmdline(), process.environ()])
            for connection in process.net_connections("all"):
                if connection.status == psutil.CONN_LISTEN:
                    ports.add(connection.laddr)
                elif connection.family == socket.AF_UNIX and connection.laddr:
                    folders.add(Path(connection.laddr).parent)
    assert ports == {("127.0.0.1", port)}
    assert [folder.stat().st_mode & 0o777 for folder in folders] == [0o700]

    ui.send_signal(signal.SIGINT)
    assert ui.wait(120) == 0
    assert "Traceback" not in ui.log.read_text()
    assert not any(folder.exists() for folder in folders)
