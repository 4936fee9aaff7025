import pytest

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.simulator.api import Response
from ghcrawl_dagster_tests.rig import DAY, name_of

TEXT = "\U0001f468\u200d\U0001f4bb a\r\nb :now %s \\u0000 " + "x" * 2_000


@pytest.fixture(autouse=True)
def with_details(rig):
    rig.set(GHCRAWL_TARGET=300, GHCRAWL_DETAILS="true")


def stored(rig):
    return {each for (each,) in rig.sql("select database_id from repository_details")}


def ids(repos):
    return {repo.id for repo in repos}


def test_details_hold_any_text_and_leave_the_top_and_its_export_alone(rig):
    odd, empty = rig.world.top(2)
    odd.description, odd.homepage, odd.topics, odd.license = f"{TEXT}\x00\ud800", "", ("b", "a"), "MIT"
    empty.commits, empty.description, empty.license, empty.topics = 0, None, None, ()
    rig.crawl(GHCRAWL_DETAILS="false")
    exported, writers = rig.output.read_bytes(), rig.sql("select xmin::text from repositories")
    assert stored(rig) == set()
    assert "Details: 300 read." in rig.cli("crawl", "--details").stdout
    assert rig.output.read_bytes() == exported
    assert rig.sql("select xmin::text from repositories") == writers

    sql = "select description, homepage, license, topics, fork_count, commit_count, pushed_at is null"
    assert [rig.sql(f"{sql} from repository_details where database_id = {repo.id}")[0] for repo in (odd, empty)] == [
        (f"{TEXT}\ufffd\ufffd", None, "MIT", ["a", "b"], odd.stars // 9, odd.commits, False),
        (None, None, None, [], empty.stars // 9, 0, True),
    ]


@pytest.mark.slow
def test_only_what_is_due_is_read_the_oldest_first_and_an_outage_loses_nothing(rig):
    rig.set(GHCRAWL_CONCURRENCY=1)
    rig.crawl(GHCRAWL_TARGET=100)
    rig.next_day(GHCRAWL_TARGET=200)
    assert rig.api.stats["details"] == 200

    rig.clock.advance(8 * DAY)
    rig.api.intercept = lambda _: Response(503, b"") if rig.api.stats["details"] >= 360 else None
    with pytest.raises(GhcrawlError, match=r"HTTP 503.*The export was written"):
        rig.crawl()
    fresh = {
        each
        for (each,) in rig.sql(
            "select database_id from readings where read_at::date = :day", day=rig.clock.utcnow().date()
        )
    }
    assert ids(rig.world.top(300)[200:]) < fresh < ids(rig.world.top(300)[200:] + rig.world.top(100))
    rig.calm()
    rig.crawl()
    assert stored(rig) == ids(rig.world.top(300))
    assert rig.api.stats["details"] <= 500 + 40


def test_one_that_always_times_out_or_is_forbidden_is_named_and_skipped(rig):
    rig.crawl(GHCRAWL_DETAILS="false")
    slow, forbidden = rig.world.top(50)[-2:]
    forbidden.forbidden = True
    rig.api.intercept = lambda variables: Response(502, b"") if slow.node_id in variables.values() else None
    assert rig.materialize(["repository_details"], GHCRAWL_DETAILS="false").success
    forbidden.forbidden = False
    assert stored(rig) == ids(rig.world.top(300)) - {slow.id, forbidden.id}
    assert sorted(rig.json("status", "--syncs")[0]["warnings"], key=len) == sorted(
        [
            f"The details of {name_of(slow)} are skipped: timing out or failing (HTTP 502: no usable answer).",
            f"The details of {name_of(forbidden)} are skipped: forbidden to this token.",
        ],
        key=len,
    )


@pytest.mark.slow
def test_those_that_are_forbidden_for_good_fail_no_run_unless_they_are_all(rig):
    rig.crawl(GHCRAWL_DETAILS="false")
    top = rig.world.top(300)
    for count, passes in ((300, False), (40, True), (40, True)):
        for rank, repo in enumerate(top):
            repo.forbidden = rank < count
        assert rig.materialize(["repository_details"]).success is passes


@pytest.mark.slow
def test_what_lies_downstream_of_the_export_does_not_ask_for_details(rig):
    rig.crawl(GHCRAWL_DETAILS="false")
    assert rig.materialize(["export_csv", "repository_details"], GHCRAWL_DETAILS="false").success
    assert stored(rig) == set()


def test_plan_says_what_details_will_cost(rig):
    assert "8 to 13 more points" in rig.cli("plan", "--details").stdout


def test_a_commit_count_that_times_out_is_null_and_costs_no_other_detail(rig):
    rig.set(GHCRAWL_TARGET=30)
    huge = rig.world.top(5)[-1]
    rig.fail_on(lambda query, answer: "history" in query and f"'databaseId': {huge.id}," in answer, Response(502, b""))
    rig.crawl()
    assert stored(rig) == ids(rig.world.top(30))
    uncounted = rig.sql("select database_id, fork_count from repository_details where commit_count is null")
    assert uncounted == [(huge.id, huge.stars // 9)]


@pytest.mark.slow
def test_a_lasting_refusal_is_reported_in_githubs_own_words(rig):
    rig.set(GHCRAWL_TARGET=2)
    error = {"type": "INSUFFICIENT_SCOPES", "message": "This needs the scope 'public_repo'."}
    rig.fail_on(lambda query, _: "forkCount" in query, Response(200, {"errors": [error]}))
    result = rig.cli("crawl")
    assert result.exit_code == 1
    assert "needs the scope 'public_repo'" in result.stderr.splitlines()[-1]
    assert "timing out" not in result.stderr


def test_only_a_change_of_the_details_is_written_and_a_past_day_keeps_its_own(rig):
    rig.set(GHCRAWL_TARGET=20, GHCRAWL_DETAILS_DAYS=0)
    changing = rig.world.top(1)[0]
    changing.license = "MIT"
    rig.crawl(GHCRAWL_DETAILS="false")
    rig.next_day()
    writers = rig.sql("select xmin::text from repository_details order by database_id")
    rig.next_day()
    assert rig.sql("select xmin::text from repository_details order by database_id") == writers
    past_export = ("export", "--as-of", "3", "--details", "--filter", "license:mit", "--output", "-")
    then = rig.cli(*past_export).stdout
    assert changing.name in then

    for license_id in ("GPL-3.0", "Apache-2.0"):
        changing.license = license_id
        rig.next_day()
    assert rig.sql("select license from past_details order by replaced_in") == [("MIT",), ("GPL-3.0",)]
    assert rig.cli(*past_export).stdout == then
    assert changing.name in rig.cli("export", "--as-of", "4", "--filter", "license:gpl", "--output", "-").stdout
    assert changing.name not in rig.cli("export", "--filter", "license:mit", "--output", "-").stdout
    assert "were not read" in rig.cli("export", "--as-of", "1", "--details", "--output", "-").stderr


def test_details_that_were_stale_on_a_past_day_count_as_unread_for_it(rig):
    rig.set(GHCRAWL_TARGET=20)
    rig.crawl()
    rig.clock.advance(60 * DAY)
    rig.crawl(GHCRAWL_DETAILS="false")
    for repo in rig.world.top(20):
        repo.description = "Changed at some time"
    rig.next_day()
    assert rig.cli("export", "--as-of", "1", "--filter", "license:mit", "--output", "-").exit_code == 0
    assert "too old" in rig.cli("export", "--as-of", "2", "--filter", "license:mit", "--output", "-").stderr


def test_the_ledger_keeps_a_run_for_each_count_and_the_last_reading_of_a_day_wins(rig):
    repo = rig.world.top(1)[0]
    rig.watch(repo)
    first_day = rig.clock.utcnow().date()
    for days_later, commits in [(0, 5), (0, 6), (1, 6), (3, 6), (0, 7), (1, 6), (-3, 9)]:
        rig.clock.advance(days_later * DAY)
        repo.commits = commits
        rig.sync(GHCRAWL_PAST_STARS="false")
    sql = "select first_day - :day, last_day - :day, count from observed_counts where metric = 'commits' order by 1"
    assert rig.sql(sql, day=first_day) == [(0, 3, 6), (4, 4, 7), (5, 5, 6)]
