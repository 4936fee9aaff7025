import os
import shutil
import signal
import threading

import pytest
import redis

from ghcrawl_dagster.simulator.world import World
from ghcrawl_dagster_tests.rig import once, until
from ghcrawl_dagster_tests.servers import certificate, free_port

pytestmark = pytest.mark.slow


@pytest.fixture
def workers(rig):
    port, (pem, key) = free_port(), certificate(rig.folder)
    tls = ["--tls-port", port, "--tls-cert-file", pem, "--tls-key-file", key, "--tls-auth-clients", "no"]
    server = rig.start(shutil.which("redis-server"), "--bind", "127.0.0.1", "--port", 0, *tls, "--save", "")
    until(lambda: "Ready to accept" in server.log.read_text())
    rig.set(GHCRAWL_BROKER_URL=f"rediss://127.0.0.1:{port}", GHCRAWL_TARGET=40_000)
    assert "certificate verify failed" in rig.cli("worker").stderr
    rig.set(SSL_CERT_FILE=pem)
    rig.api.world, rig.api.pace = World(42_000), 0.03
    started = [rig.start("ghcrawl", "worker") for _ in range(2)]
    with redis.Redis("127.0.0.1", port, ssl=True) as client:
        until(lambda: sum(each["cmd"] == "brpop" for each in client.client_list()) == 2)
    yield started
    for worker in started:
        if worker.poll() is None:
            os.killpg(worker.pid, signal.SIGKILL)


def test_two_workers_share_the_queue_and_the_export_is_exact_when_one_is_killed(rig, workers):
    both_came = threading.Event()

    def kill_one_once_both_read(_):
        if rig.sql("select count(distinct worker) from crawl_ranges") == [(2,)]:
            both_came.set()
            rig.after(8_000, once(lambda _: os.killpg(workers[0].pid, signal.SIGKILL)))

    rig.api.intercept = kill_one_once_both_read
    code, output = rig.run("ghcrawl", "crawl")

    assert code == 0, output + workers[0].log.read_text()
    assert both_came.is_set(), output + workers[0].log.read_text()
    assert "Warning" not in output
    assert "CERT_NONE" not in output + workers[1].log.read_text()
    assert workers[0].wait(10) == -signal.SIGKILL
    assert rig.exported() == rig.truth(40_000)
    assert rig.sql("select count(distinct worker) from crawl_ranges")[0][0] <= 2, "the survivor read the rest"
    assert rig.api.stats["nodes"] < 45_000
