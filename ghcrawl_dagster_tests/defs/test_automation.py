import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import dagster as dg
import psutil
import pytest
import requests

from ghcrawl_dagster.defs.automation import build_automation
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.connection import Lock
from ghcrawl_dagster.simulator.api import TOKEN, Response
from ghcrawl_dagster_tests.rig import BIN, DAY, until
from ghcrawl_dagster_tests.servers import free_port

pytestmark = pytest.mark.slow

HOUR = 3600


class Daemon:
    """Evaluates ticks, and records runs as Dagster's would."""

    def __init__(self, rig, instance):
        self.rig, self.instance = rig, instance

    def sense(self, **variables):
        sensor = build_automation(self.rig.settings(**variables), self.rig.clock)[1]
        with dg.build_sensor_context(self.instance) as context:
            return sensor(context)

    def tick(self, **variables):
        schedule = build_automation(self.rig.settings(**variables), self.rig.clock)[0]
        with dg.build_schedule_context(self.instance) as context:
            return schedule(context)

    def ended(self, request, status="FAILURE"):
        tags = {"dagster/run_key": request.run_key}
        self.instance.add_run(dg.DagsterRun("crawl", tags=tags, status=dg.DagsterRunStatus[status]))


@pytest.fixture
def daemon(rig, tmp_path):
    rig.set(GHCRAWL_TARGET=100)
    with dg.DagsterInstance.local_temp(str(tmp_path)) as instance:
        yield Daemon(rig, instance)


def fail(rig):
    rig.api.intercept = lambda _: Response(503, b"")
    with pytest.raises(GhcrawlError):
        rig.crawl(GHCRAWL_OUTAGE_S=5)
    rig.calm()


def test_both_are_off_until_asked_and_the_time_can_be_set(rig):
    assert [one.default_status.value for one in build_automation(rig.settings(), rig.clock)] == ["STOPPED"] * 2
    schedule, sensor = build_automation(rig.settings(GHCRAWL_DAILY="1", GHCRAWL_DAILY_AT="7:05"), rig.clock)
    assert (schedule.cron_schedule, schedule.execution_timezone) == ("5 7 * * *", "UTC")
    assert [schedule.default_status.value, sensor.default_status.value] == ["RUNNING"] * 2


def test_after_a_missed_tick_the_two_start_one_run_between_them(rig, daemon):
    assert "not overdue" in daemon.sense(GHCRAWL_DAILY_AT="04:55").skip_message
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda evaluate: evaluate(), [daemon.sense, daemon.tick]))
    assert [isinstance(answer, dg.RunRequest) for answer in answers].count(True) == 1
    assert "on its way" in daemon.sense().skip_message
    rig.crawl()
    assert "is over" in daemon.sense().skip_message
    rig.clock.advance(DAY)
    assert daemon.sense().run_key


def test_after_a_crawl_by_hand_the_list_is_still_synced_that_day(rig, daemon):
    rig.watch(rig.world.top(2_000)[-1])
    rig.crawl()
    request = daemon.tick()
    assert request.asset_selection[0] == dg.AssetKey("watched_repositories")
    rig.sync()
    daemon.ended(request, "SUCCESS")
    assert "is over" in daemon.sense().skip_message


def test_a_long_sync_does_not_keep_the_next_crawl_out(rig):
    rig.watch(rig.world.top(1)[0])
    seen = []
    rig.api.intercept = lambda request: (
        seen.append(rig.database.count_held(Lock.POPULATION)) if "path" in request else None
    )
    assert rig.materialize(GHCRAWL_TARGET=5).success
    assert set(seen) == {0}


def test_a_crawl_before_the_hour_is_the_days_crawl_for_both(rig, daemon):
    rig.set(GHCRAWL_DAILY_AT="06:00")
    rig.crawl()
    rig.clock.advance(2 * HOUR)
    assert daemon.tick().skip_message == daemon.sense().skip_message == "Today's crawl is over."


def test_a_late_schedule_crawls_every_day(rig, daemon):
    rig.set(GHCRAWL_DAILY_AT="23:55")
    rig.clock.advance(19 * HOUR - 90)
    daemon.ended(daemon.sense(), "SUCCESS")
    rig.api.intercept = lambda _: rig.clock.advance(100) or rig.calm()
    assert rig.crawl().finished_at.hour == 0
    assert "not overdue" in daemon.sense().skip_message
    rig.clock.advance(DAY - 300)
    assert daemon.tick().run_key


def test_the_sensor_resumes_at_any_hour_three_times_and_again_once_a_setting_is_mended(rig, daemon):
    rig.set(GHCRAWL_DAILY_AT="23:00")
    fail(rig)
    with pytest.raises(dg.Failure, match="GITHUB_TOKEN is not set"):
        daemon.sense(GITHUB_TOKEN="")
    for _ in range(3):
        daemon.ended(daemon.sense(GITHUB_TOKEN="wrong"))
    assert "tried 3 times" in daemon.sense(GITHUB_TOKEN="wrong").skip_message
    daemon.ended(daemon.sense())
    rig.database.hold(Lock.CRAWL, 1)
    assert "running" in daemon.sense().skip_message
    assert "running" in daemon.tick().skip_message


def test_a_terminated_run_stays_away_until_the_next_scheduled_time(rig, daemon):
    rig.clock.advance(time.time() - rig.clock.now())
    rig.set(GHCRAWL_DAILY_AT=f"{rig.clock.utcnow():%H:%M}")
    fail(rig)
    daemon.ended(daemon.sense(), "CANCELED")
    rig.clock.advance(HOUR)
    assert "terminated" in daemon.sense().skip_message
    rig.clock.advance(DAY)
    assert daemon.tick().run_key


def test_a_failed_proof_is_not_retried_that_day(rig, daemon):
    for repo in rig.world.top(50):
        repo.forbidden = True
    assert not rig.materialize().success
    assert "is over" in daemon.sense().skip_message


def test_a_bad_time_stops_the_ticks_and_nothing_else(rig, daemon):
    rig.set(GHCRAWL_DAILY_AT="noon")
    assert rig.crawl(GHCRAWL_TARGET=5).rows == 5
    for evaluate in (daemon.sense, daemon.tick):
        with pytest.raises(dg.Failure, match="GHCRAWL_DAILY_AT"):
            evaluate()


def living(processes):
    def lives(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return list(filter(lives, processes))


def test_a_ui_that_is_killed_in_mid_run_leaves_nothing_and_the_next_one_finishes_the_crawl(rig):
    rig.clock.advance(time.time() - rig.clock.now() - 60)
    (rig.folder / ".env").write_text("GHCRAWL_TARGET=7\nGHCRAWL_QUERY=language:rust\n")
    rig.set(GHCRAWL_OUTPUT=rig.output.name)
    fail(rig)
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
