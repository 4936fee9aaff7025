import socket
import time

import dagster as dg
import pytest
import requests

from ghcrawl_dagster.defs.automation import build_automation
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.connection import Lock
from ghcrawl_dagster.simulator.api import TOKEN, Response
from ghcrawl_dagster_tests.rig import DAY, until


def sense(rig, **variables):
    return build_automation(rig.settings(**variables), rig.clock)[1](dg.build_sensor_context())


def tick(rig, **variables):
    return build_automation(rig.settings(**variables), rig.clock)[0](dg.build_schedule_context())


def fail(rig):
    rig.api.intercept = lambda _: Response(503, b"")
    with pytest.raises(GhcrawlError):
        rig.crawl(GHCRAWL_OUTAGE_S=5)


def test_both_are_off_until_asked_and_the_time_can_be_set(rig):
    assert [one.default_status.value for one in build_automation(rig.settings(), rig.clock)] == ["STOPPED"] * 2
    schedule, sensor = build_automation(rig.settings(GHCRAWL_DAILY="1", GHCRAWL_DAILY_AT="7:05"), rig.clock)
    assert (schedule.cron_schedule, schedule.execution_timezone) == ("5 7 * * *", "UTC")
    assert [schedule.default_status.value, sensor.default_status.value] == ["RUNNING"] * 2


def test_the_sensor_makes_up_for_a_missed_day_once(rig):
    assert "not overdue" in sense(rig, GHCRAWL_DAILY_AT="04:55").skip_message
    today = sense(rig).run_key
    assert sense(rig).run_key == today
    assert isinstance(tick(rig), dg.RunRequest)
    rig.crawl()
    assert "is over" in sense(rig).skip_message
    assert "already" in tick(rig).skip_message
    rig.clock.advance(DAY)
    assert sense(rig).run_key != today


def test_the_sensor_resumes_at_any_hour_but_not_without_end_or_beside_a_running_crawl(rig):
    keys = set()
    for _ in range(2):
        fail(rig)
        keys.add(sense(rig, GHCRAWL_DAILY_AT="23:00").run_key)
    assert len(keys) == 2
    fail(rig)
    assert "tried 3 times" in sense(rig).skip_message
    rig.database.hold(Lock.CRAWL, 1)
    assert "running" in sense(rig).skip_message
    assert "running" in tick(rig).skip_message


def test_a_failed_proof_is_not_retried_that_day(rig):
    for repo in rig.world.top(50):
        repo.forbidden = True
    assert not rig.materialize().success
    assert "is over" in sense(rig).skip_message


@pytest.mark.slow
def test_the_ui_runs_a_daemon_whose_sensor_resumes_an_interrupted_crawl(rig):
    rig.clock.advance(time.time() - rig.clock.now() - 60)
    fail(rig)
    rig.calm()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    ui = rig.start("ghcrawl", "ui", "--daily", "--port", port)
    until(rig.output.exists, 240)
    assert rig.exported() == rig.truth()

    def runs():
        query = "{ runsOrError { ... on Runs { results { status tags { value } } } } instance { info } }"
        answer = requests.post(f"http://127.0.0.1:{port}/graphql", json={"query": query}, timeout=60).text
        return "SUCCESS" in answer and answer

    shown = until(runs)
    assert "overdue_crawl" in shown
    assert "PostgresRunStorage" in shown or "dagster_postgres" in shown
    assert TOKEN not in shown + ui.log.read_text()
    ui.terminate()
    assert ui.wait(120) == 0


def test_a_bad_time_stops_the_ticks_and_nothing_else(rig):
    rig.set(GHCRAWL_DAILY_AT="noon")
    assert rig.crawl(GHCRAWL_TARGET=5).rows == 5
    for evaluate in (sense, tick):
        with pytest.raises(dg.Failure, match="GHCRAWL_DAILY_AT"):
            evaluate(rig)
