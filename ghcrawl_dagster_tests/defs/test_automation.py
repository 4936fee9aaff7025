import time

import dagster as dg
import pytest

from ghcrawl_dagster.defs.automation.triggers import build_automation
from ghcrawl_dagster.defs.jobs import CRAWL_ASSETS, PUBLISHING_ASSETS
from ghcrawl_dagster.postgres.connection import Lock
from ghcrawl_dagster_tests.rig import DAY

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
        self.record(status, tags=request.tags)

    def record(self, status, job="crawl", **fields):
        self.instance.add_run(dg.DagsterRun(job, status=dg.DagsterRunStatus[status], **fields))

    def run(self, request):
        job = self.rig.defs().resolve_job_def("crawl")
        return job.execute_in_process(instance=self.instance, tags=request.tags)


@pytest.fixture
def daemon(rig, tmp_path):
    rig.set(GHCRAWL_TARGET=100)
    with dg.DagsterInstance.local_temp(str(tmp_path)) as instance:
        yield Daemon(rig, instance)


def test_both_are_off_until_asked_and_the_time_can_be_set(rig):
    assert [one.default_status.value for one in build_automation(rig.settings(), rig.clock)] == ["STOPPED"] * 2
    schedule, sensor = build_automation(rig.settings(GHCRAWL_DAILY="1", GHCRAWL_DAILY_AT="7:05"), rig.clock)
    assert schedule.cron_schedule == "5 7 * * *"
    assert schedule.execution_timezone == "UTC"
    assert schedule.default_status.value == "RUNNING"
    assert sensor.default_status.value == "RUNNING"


def test_after_a_missed_tick_only_one_of_the_two_runs_does_the_work(rig, daemon):
    rig.watch(*rig.world.top(1))
    assert "not overdue" in daemon.sense(GHCRAWL_DAILY_AT="04:55").skip_message
    requests = [daemon.sense(), daemon.tick()]
    assert all(daemon.run(request).success for request in requests)
    assert rig.sql("select (select count(*) from crawls), (select count(*) from syncs)") == [(1, 1)]
    assert "is over" in daemon.sense().skip_message
    rig.clock.advance(DAY)
    assert daemon.sense().run_key


def test_a_preview_is_no_attempt_and_a_run_that_is_starting_is_waited_for(rig, daemon):
    previews = [daemon.sense() for _ in range(5)]
    assert len({request.run_key for request in previews}) == 1
    daemon.ended(previews[0], "STARTING")
    assert "on its way" in daemon.sense().skip_message
    rig.clock.advance(HOUR)
    assert daemon.sense().run_key != previews[0].run_key


def test_a_crawl_to_another_output_is_not_the_days(rig, daemon):
    rig.crawl(GHCRAWL_OUTPUT="elsewhere.csv")
    daemon.run(daemon.sense())
    assert rig.exported() == rig.truth(100)
    assert "is over" in daemon.sense().skip_message


@pytest.mark.parametrize("config", [{"query": "language:go"}, {"target": 10}, {"output": "elsewhere.csv"}])
def test_terminating_another_crawl_cancels_nothing_of_the_days(rig, daemon, config):
    rig.clock.advance(time.time() - rig.clock.now())
    daemon.record("CANCELED", run_config={"ops": {"star_ranges": {"config": config}}})
    assert daemon.tick(GHCRAWL_DAILY_AT="00:00").asset_selection is None


def test_a_terminated_sync_is_not_started_again_and_cancels_no_crawl(rig, daemon):
    rig.clock.advance(time.time() - rig.clock.now())
    rig.set(GHCRAWL_DAILY_AT="00:00")
    rig.watch(*rig.world.top(1))
    daemon.record("CANCELED", job="sync")
    assert daemon.tick().asset_selection == [dg.AssetKey(asset) for asset in CRAWL_ASSETS + PUBLISHING_ASSETS]
    rig.crawl()
    assert "terminated" in daemon.tick().skip_message


def test_a_sync_of_another_list_is_not_the_days(rig, daemon):
    rig.watch(*rig.world.top(1))
    (rig.folder / "other.txt").write_text((rig.folder / "watchlist.txt").read_text())
    rig.crawl()
    rig.sync(GHCRAWL_WATCH="other.txt")
    assert daemon.tick().asset_selection[0] == dg.AssetKey("watched_repositories")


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
    rig.fail_a_crawl()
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
    rig.fail_a_crawl()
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
