import signal
import threading

import pytest

from ghcrawl_dagster.crawl.seams import OVERLAP_ROWS
from ghcrawl_dagster.definitions import GitHubResource
from ghcrawl_dagster.defs.reporting import failure_message
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.server import claim_for
from ghcrawl_dagster.simulator.api import Response
from ghcrawl_dagster.simulator.server import serving
from ghcrawl_dagster.simulator.world import World
from ghcrawl_dagster_tests.rig import DAY, once, until

pytestmark = pytest.mark.slow

OUTAGE = Response(503, {"message": "No server"})


def interrupt(rig, after=600):
    rig.after(after, lambda _: OUTAGE)
    with pytest.raises(GhcrawlError, match="HTTP 503"):
        rig.crawl()
    rig.calm()


def test_after_an_outage_the_next_run_resumes_and_reads_only_the_seams_twice(rig):
    rig.api.shuffle = 0
    interrupt(rig)
    (status,) = rig.json("status")
    assert status["state"] == "interrupted"
    assert status["counters"]["faults"]["server_error"] > 5
    assert "HTTP 503" in status["error"]
    assert " interrupted " in rig.cli("status").stdout
    assert not rig.output.exists()

    crawl = rig.crawl()
    assert crawl.id == 1
    assert crawl.error is None
    assert crawl.read == crawl.counted
    assert 0 < rig.api.stats["nodes"] - crawl.counted <= OVERLAP_ROWS * crawl.ranges
    assert rig.exported() == rig.truth()


@pytest.mark.parametrize(
    ("hours", "options", "states"),
    [
        (11, {}, ["finished"]),
        (13, {}, ["abandoned", "finished"]),
        (13, {"GHCRAWL_STALE_HOURS": 14}, ["finished"]),
        (0, {"fresh": True}, ["abandoned", "finished"]),
        (0, {"GHCRAWL_TARGET": 5}, ["unfinished", "finished"]),
    ],
)
def test_only_a_recent_crawl_of_the_same_target_is_resumed(rig, hours, options, states):
    interrupt(rig)
    rig.clock.advance(hours * 3600)
    rig.crawl(**options)
    assert [state for (state,) in rig.sql("select state from crawls order by id")] == states


@pytest.mark.parametrize("fault", [OUTAGE, Response(401, {"message": "Bad credentials"})])
def test_retries_that_store_nothing_do_not_keep_a_crawl_alive(rig, fault):
    interrupt(rig)
    rig.api.intercept = lambda _: fault
    rig.clock.advance(7 * 3600)
    with pytest.raises(GhcrawlError):
        rig.crawl()
    rig.calm()
    rig.clock.advance(7 * 3600)
    rig.world.next_day()
    assert rig.crawl().id == 2
    assert rig.exported() == rig.truth()


def test_a_crawl_that_makes_progress_finishes_however_long_it_spans(rig):
    rig.set(GHCRAWL_CONCURRENCY=1)
    for _ in range(3):
        interrupt(rig, after=100)
        rig.clock.advance(11 * 3600)
    assert rig.crawl().id == 1
    assert rig.exported() == rig.truth()


def test_a_process_that_slept_through_the_night_does_not_mix_two_days(rig):
    rig.after(300, once(lambda _: rig.clock.advance(20 * 3600)))
    with pytest.raises(GhcrawlError, match="GHCRAWL_STALE_HOURS"):
        rig.crawl()
    assert rig.crawl().id == 2


def test_a_failed_export_is_all_that_the_next_run_repeats(rig):
    rig.after(300, once(lambda _: rig.output.mkdir()))
    with pytest.raises(GhcrawlError, match="GHCRAWL_OUTPUT"):
        rig.crawl()
    rig.output.rmdir()
    requests = rig.api.stats["requests"]
    assert rig.crawl().id == 1
    assert rig.api.stats["requests"] == requests
    assert rig.exported() == rig.truth()


def test_a_lost_connection_is_replaced_with_its_locks(rig):
    rig.api.world, rig.api.shuffle = World(6_000), 0
    others = "from pg_stat_activity where datname = current_database() and pid <> pg_backend_pid()"
    rig.after(2_500, once(lambda _: rig.database.execute(f"select pg_terminate_backend(pid) {others}")))
    crawl = rig.crawl(GHCRAWL_TARGET=5_000)
    assert rig.exported() == rig.truth(5_000)
    assert rig.api.stats["nodes"] == crawl.counted


def test_a_database_that_stays_away_is_named(rig, server):
    database = Database(rig.database.address, reconnect_s=0)
    pid = database.value("select pg_backend_pid()")
    admin = Database(server)
    admin.execute(f"alter database {database.address.name} allow_connections false")
    admin.execute("select pg_terminate_backend(:pid, 5000)", pid=pid)
    with pytest.raises(GhcrawlError, match="connection was lost"):
        database.value("select 1")
    admin.close()


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_killed_process_is_resumed_by_the_same_command(rig, how):
    rig.api.world = World(22_000)
    rig.set(GHCRAWL_TARGET=20_000)
    process = rig.start("ghcrawl", "crawl")
    rig.after(12_000, once(lambda _: process.send_signal(how)))
    assert process.wait(120) == (-how if how == signal.SIGKILL else 130)
    assert "Traceback" not in process.log.read_text()
    assert not rig.output.exists()

    code, output = rig.run("ghcrawl", "crawl")
    assert code == 0
    assert "Resuming crawl 1" in output
    assert rig.exported() == rig.truth(20_000)
    assert rig.api.stats["nodes"] <= 25_000


def test_a_wait_is_shown_obeyed_by_the_next_process_and_ended_by_ctrl_c(rig):
    rig.after(300, lambda _: Response(403, {"message": "secondary rate limit"}, {"retry-after": 3000}))
    requests = []
    for _ in range(2):
        process = rig.start("ghcrawl", "crawl")
        until(lambda log=process.log: "waiting until" in log.read_text() and rig.sql("select from pauses"))
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
        requests.append(rig.api.stats["requests"])
    assert requests[0] == requests[1]


def test_a_second_crawl_of_the_population_says_so_and_leaves(rig):
    held, release = threading.Event(), threading.Event()
    rig.after(300, once(lambda _: held.set() or (release.wait(120) and None)))
    first = rig.start("ghcrawl", "crawl")
    assert held.wait(120)
    assert rig.json("status")[0]["state"] == "running"
    with pytest.raises(GhcrawlError, match="already running"):
        rig.crawl(fresh=True, GHCRAWL_QUERY="is:public", GHCRAWL_TARGET=5)
    release.set()
    assert first.wait(120) == 0
    assert rig.exported() == rig.truth()


@pytest.mark.parametrize("deleted", [1, 3, 40])
@pytest.mark.parametrize("replaced", [False, True])
def test_rows_deleted_from_a_half_read_range_make_the_resumed_crawl_skip_none(rig, deleted, replaced):
    rig.api.shuffle = 0
    interrupt(rig)
    half_read = "select unnest(database_ids) from crawl_sightings join crawl_ranges on range_number = number"
    read = [each for (each,) in rig.sql(f"{half_read} where read_at is null order by number desc, id")]
    ((fewest,),) = rig.sql("select min(min_stars) from crawl_ranges where cursor is not null")
    for database_id in read[:deleted]:
        del rig.world.repos[database_id]
        if replaced:  # so that the range's count stays the same
            rig.world.add(fewest)
    assert rig.crawl().id == 1
    assert set(rig.truth(1_200 - deleted)) <= set(rig.exported())


@pytest.mark.parametrize("days", [9, -365])
def test_a_stale_crawl_is_not_resumed_by_repositories_alone(rig, days):
    interrupt(rig)
    rig.clock.advance(days * DAY)
    (failure,) = rig.materialize(["repositories", "export_csv"]).get_step_failure_events()
    assert "GHCRAWL_STALE_HOURS" in failure_message(failure)
    assert rig.sql("select state from crawls") == [("abandoned",)]
    assert not rig.output.exists()


def test_two_servers_never_share_a_database(rig):
    rig.cli("setup-db")
    claim_for(rig.database, "https://typo.example/graphql")
    interrupt(rig)
    with pytest.raises(GhcrawlError, match=r"names git\.example, but this database holds repositories of loopback"):
        claim_for(rig.database, "https://git.example/api/graphql")
    with serving(rig.api) as another_port:
        assert rig.crawl(GITHUB_GRAPHQL_URL=another_port.replace("127.0.0.1", "localhost")).id == 1

    rig.database.execute("update ghcrawl_server set endpoint = 'https://api.github.com/graphql'")
    requests = rig.api.stats["requests"]
    assert "holds repositories of github.com" in rig.cli("crawl").stderr
    assert rig.api.stats["requests"] == requests


def test_a_wait_from_a_clock_that_was_far_ahead_is_not_obeyed(rig):
    rig.clock.advance(365 * DAY)
    rig.after(300, once(lambda _: Response(403, {"message": "secondary rate limit"}, {"retry-after": 60})))
    rig.crawl()
    rig.clock.advance(-365 * DAY)
    today = rig.clock.utcnow().date()
    assert rig.crawl().day == today


def test_the_pace_that_one_run_learns_is_kept_for_weeks_for_its_kind_of_token(rig):
    def share(token):
        with GitHubResource().process_config_and_initialize_cm() as github:
            return github.connect(rig.settings(GITHUB_TOKEN=token), rig.database)._pacer.budget.learnt

    refusals = [Response(403, {"message": "secondary rate limit"}, {"retry-after": 60})] * 2
    rig.after(300, lambda _: refusals.pop() if refusals else None)
    assert "GitHub refused" in rig.cli("crawl", "--concurrency", 1).stdout
    rig.clock.advance(20 * DAY)
    assert 0.5 < share("a-new-token-of-the-same-kind") < 0.6
    assert share("ghp_personal") is None
    assert "Runs stay under that until" in rig.cli("status").stdout
    assert "Runs stay under that until" in rig.cli("plan").stdout
    rig.clock.advance(2 * DAY)
    assert share("a-new-token-of-the-same-kind") is None
    assert "The next run may try more" in rig.cli("status").stdout
