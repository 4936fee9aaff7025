from collections import Counter
from datetime import timedelta

import pytest

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.github.transport.client import rest_root
from ghcrawl_dagster.simulator.api import Response
from ghcrawl_dagster.values.stars.pacific_days import pacific_day
from ghcrawl_dagster_tests.rig import DAY, name_of, once


@pytest.fixture
def repos(rig):
    for repo in (repos := rig.world.top(1_000)[::250]):
        repo.created = int(rig.clock.now()) - 1_000 * DAY  # five pages
    rig.watch(*repos)
    return repos


def is_exact(rig, repos):
    today = pacific_day(rig.clock.utcnow())
    truth = {(repo.id, day, stars) for repo in repos for day, stars in rig.world.arrivals(repo, today).items()}
    return set(rig.sql("select database_id, day, stars from star_arrivals")) == truth


def gets(rig, **options):
    before = rig.api.stats["gets"]
    rig.sync(**options)
    return rig.api.stats["gets"] - before


@pytest.mark.parametrize(
    ("endpoint", "root"),
    [
        ("https://api.github.com/graphql", "https://api.github.com"),
        ("https://g.example/api/graphql/", "https://g.example/api/v3"),
    ],
)
def test_rests_address_follows_from_graphqls(endpoint, root):
    assert rest_root(endpoint) == root


def test_everything_is_read_once_then_the_newest_weeks_and_all_again_after_a_drift(rig, repos):
    assert gets(rig) == 20
    assert is_exact(rig, repos)
    old_rows = rig.sql(
        "select xmin::text from star_arrivals where day < now() - interval '9 days' order by database_id, day"
    )
    rig.clock.advance(3 * DAY)
    repos[0].stars += 9
    assert gets(rig) == 4
    assert is_exact(rig, repos)
    assert gets(rig, full=True) == 20
    assert is_exact(rig, repos)
    assert old_rows == rig.sql(
        "select xmin::text from star_arrivals where day < now() - interval '9 days' order by database_id, day"
    )

    repos[1].stars -= 2
    assert gets(rig) == 3 + 5
    assert is_exact(rig, repos)
    rig.clock.advance(250 * DAY)
    assert gets(rig) == 8
    assert is_exact(rig, repos)


@pytest.mark.slow
def test_a_star_that_arrives_during_the_sync_is_no_drift(rig, repos):
    rig.sync()
    rig.api.intercept = lambda request: setattr(repos[0], "stars", 2_001) if "path" in request else None
    assert gets(rig) == 4
    assert is_exact(rig, repos)


@pytest.mark.slow
def test_rests_own_limit_is_waited_for(rig, repos):
    rig.api.points = 12
    rig.sync()
    assert is_exact(rig, repos)
    assert rig.api.stats["refused"] == 0


def cut_short_after(rig, requests):
    rig.set(GHCRAWL_CONCURRENCY=1)
    allowed = rig.api.stats["gets"] + requests
    rig.api.intercept = lambda _: Response(503, b"") if rig.api.stats["gets"] >= allowed else None
    with pytest.raises(GhcrawlError):
        rig.sync()
    rig.calm()


def gains(rig, since):
    return {row["database_id"]: row for row in rig.json("trending", "--watched", "--since", since)}


def of_its_period(gain):
    return {key: value for key, value in gain.items() if key not in ("basis", "gained_before")}


def test_the_newest_pages_alone_answer_for_their_weeks_and_for_no_earlier_day(rig, repos):
    cut_short_after(rig, len(repos))
    early_gains = gains(rig, "6mo")
    assert len(early_gains) == len(repos)
    assert gains(rig, "1y") == {}
    early = rig.cli("history", name_of(repos[0]))
    assert "the older days have yet to be read" in early.stderr
    periods = [line.split() for line in early.stdout.partition("Observed")[0].splitlines() if " +" in line]
    assert len(periods) in (7, 8, 30)
    assert periods[-1][2] == "2,000"

    rig.sync()
    assert is_exact(rig, repos)
    assert len(gains(rig, "1y")) == len(repos)
    for database_id, gain in gains(rig, "6mo").items():
        assert of_its_period(gain) == of_its_period(early_gains[database_id])
        assert early_gains[database_id]["gained_before"] is None
        assert gain["gained_before"] is not None


@pytest.mark.slow
def test_syncs_that_read_only_the_newest_pages_answer_for_the_weeks_that_the_last_one_read(rig, repos):
    cut_short_after(rig, len(repos))
    rig.clock.advance(100 * DAY)
    repos[0].stars += 30
    cut_short_after(rig, len(repos))
    early_gain = gains(rig, "6mo")[repos[0].id]
    assert gains(rig, "9mo")[repos[0].id]["source"] == "observed"
    rig.sync()
    assert of_its_period(gains(rig, "6mo")[repos[0].id]) == of_its_period(early_gain)


def add_stars(rig, repo, days_ago, stars):
    today = pacific_day(rig.clock.utcnow())
    days = Counter(rig.world.arrivals(repo, today))
    days[today - timedelta(days=days_ago)] += stars
    rig.world.set_arrivals(repo, days)


def test_old_days_that_have_lost_stars_are_not_used_until_they_are_read_again(rig, repos):
    repo = repos[0]
    add_stars(rig, repo, days_ago=300, stars=5_000)
    rig.sync()
    rig.clock.advance(DAY)
    add_stars(rig, repo, days_ago=301, stars=-400)
    answer(rig, [repo], Response(500, b""), page="page=2")
    rig.sync()
    assert repo.id not in gains(rig, "1y")
    periods = rig.cli("history", name_of(repo)).stdout.partition("Observed")[0]
    assert f"{repo.stars:,}" in periods.strip().splitlines()[-1]
    oldest_shown = rig.json("history", name_of(repo))["arrivals"][0]["day"]
    assert oldest_shown > f"{rig.clock.utcnow() - timedelta(weeks=31):%Y-%m-%d}"

    rig.calm()
    rig.sync()
    assert is_exact(rig, repos)
    assert gains(rig, "1y")[repo.id]["source"] == "past stars"


@pytest.mark.slow
def test_a_burst_between_the_count_and_the_newest_page_lowers_no_earlier_total(rig, repos):
    repo = repos[0]
    rig.watch(repo)
    burst = once(lambda _: add_stars(rig, repo, days_ago=0, stars=300))

    def burst_and_lose_older_pages(request):
        if request.get("path", "").endswith("page=2"):
            return Response(503, b"")
        return burst(request) if "path" in request else None

    rig.api.intercept = burst_and_lose_older_pages
    with pytest.raises(GhcrawlError):
        rig.sync()
    early_gain = gains(rig, "6mo")[repo.id]
    rig.calm()
    rig.sync()
    assert gains(rig, "6mo")[repo.id]["percent"] == early_gain["percent"]


@pytest.mark.slow
def test_stars_that_come_and_go_between_the_two_passes_are_no_mismatch(rig, repos):
    today = pacific_day(rig.clock.utcnow())

    def change(_):
        days = rig.world.arrivals(repos[0], today)
        oldest = max((day for day in days if (today - day).days > 250), key=days.get)
        days[oldest] -= 5
        days[today] = days.get(today, 0) + 9
        rig.world.set_arrivals(repos[0], days)

    change_once = once(change)
    rig.api.intercept = lambda request: change_once(request) if request.get("path", "").endswith("page=2") else None
    assert rig.sync().notes == []
    assert is_exact(rig, repos)


@pytest.mark.slow
def test_a_sync_that_is_cut_short_has_the_most_starred_and_the_next_goes_on(rig, repos):
    cut_short_after(rig, 4 + 8)
    complete = rig.sql("select database_id from readings where part = 'past_stars' and is_complete")
    assert set(complete) == {(repo.id,) for repo in repos[:2]}
    assert rig.json("status", "--syncs")[0]["state"] == "stopped"
    assert "HTTP 503" in rig.cli("status", "--syncs", "--check").stderr
    rig.calm()
    assert gets(rig) == 10
    assert is_exact(rig, repos)
    assert rig.api.stats["details"] == 4
    assert rig.cli("status", "--syncs", "--check").exit_code == 0


@pytest.mark.slow
def test_a_sync_that_is_cut_short_day_after_day_still_keeps_details_and_past_stars_current(rig, repos):
    rig.set(GHCRAWL_ACTIVITY="true", GHCRAWL_STALE_HOURS=30, GHCRAWL_OUTAGE_S=1)
    rig.fail_on(lambda query, _: "hasIssuesEnabled" in query, Response(503, b""))
    for day in range(3):
        rig.clock.advance(DAY)
        repos[0].stars += 7
        repos[0].description = f"As on day {day}"
        with pytest.raises(GhcrawlError):
            rig.sync()
        assert is_exact(rig, repos)
        assert (repos[0].description,) in rig.sql("select description from repository_details")


@pytest.mark.slow
def test_the_ledger_keeps_the_last_good_reading_beside_a_failure(rig, repos):
    sql = (
        f"select read_at, is_complete, problem from readings where part = 'past_stars' and database_id = {repos[0].id}"
    )
    rig.sync()
    ((read_at, *_),) = rig.sql(sql)
    rig.clock.advance(DAY)
    answer(rig, repos[:1], Response(451, {"message": "No"}))
    rig.sync()
    assert rig.sql(sql) == [(read_at, False, "refused by GitHub (HTTP 451: No)")]


@pytest.mark.slow
@pytest.mark.parametrize("status", [403, 404, 422, 451, 500])
def test_one_history_that_cannot_be_read_is_named_and_the_rest_go_on(rig, repos, status):
    refusal = Response(status, {"message": "No"})
    rig.api.intercept = lambda request: refusal if f"/{repos[0].id}/" in request.get("path", "") else None
    (note,) = rig.sync().notes
    assert is_exact(rig, repos[1:])
    assert name_of(repos[0]) in note


def answer(rig, repos, response, page=""):
    paths = tuple(f"/repositories/{repo.id}/" for repo in repos)
    rig.api.intercept = lambda r: response if r.get("path", "").startswith(paths) and r["path"].endswith(page) else None


@pytest.mark.slow
@pytest.mark.parametrize("status", [404, 451])
def test_many_that_are_refused_for_good_starve_no_other(rig, status):
    rig.watch(*(repos := rig.world.top(2_000)[-14:]))
    answer(rig, repos[2:], Response(status, {"message": "No"}))
    rig.sync()
    assert rig.sync().results["Past stars"] == "0 read in full, 2 brought up to date, 12 skipped."


@pytest.mark.slow
def test_histories_that_all_fail_end_the_sync_and_a_run_of_that_asset_mends_it(rig, repos):
    answer(rig, repos, Response(500, b""))
    with pytest.raises(GhcrawlError, match="past stars of 4 of 4"):
        rig.sync()
    rig.calm()
    rig.sync(name_of(other := rig.world.top(2_000)[-1]))
    assert rig.materialize(["star_arrivals"]).success
    assert is_exact(rig, [*repos, other])
    assert rig.cli("status", "--syncs", "--check").exit_code == 0


@pytest.mark.slow
def test_an_empty_page_in_the_middle_loses_nothing(rig, repos):
    rig.sync()
    answer(rig, repos[:1], Response(200, []), page="page=3")
    assert len(rig.sync(full=True).notes) == 1
    assert is_exact(rig, repos)


@pytest.mark.slow
def test_a_server_without_the_endpoint_gets_one_warning_and_few_requests(rig):
    rig.api.has_star_history = False
    rig.watch(*rig.world.top(60))
    sync = rig.sync()
    assert sync.state == "finished"
    assert len(sync.notes) == 1
    assert rig.api.stats["gets"] <= 15


def test_history_shows_the_past_from_the_creation_apart_from_what_was_observed(rig, repos):
    rig.sync()
    told, printed = rig.json("history", name_of(repos[0])), rig.cli("history", name_of(repos[0])).stdout
    assert sum(day["stars"] for day in told["arrivals"]) == 2_000
    assert len(told["observed"]) == 1
    assert told["is_watched"] is True
    past, observed = printed.split("Observed")
    assert "not the counts that were shown" in past
    assert past.count(" Q") in (11, 12)
    assert "2,000" in observed
    assert "Past stars: 4 read in full" in " ".join(rig.cli("status").stdout.split())


@pytest.mark.slow
@pytest.mark.parametrize("watched", [1, 40])
def test_a_422_is_reported_in_githubs_own_words_and_does_not_blame_the_token(rig, watched):
    rig.watch(*rig.world.top(watched))
    rig.api.intercept = lambda request: Response(422, {"message": "Validation Failed"}) if "path" in request else None
    result = rig.cli("sync")
    assert result.exit_code == 1
    assert "HTTP 422: Validation Failed" in result.stderr.splitlines()[-1]
    assert "TOKEN" not in result.stderr


def miscount(rig, repo, extra_stars):
    """Gives the repository 100 stars, and a history that adds up to `extra_stars` more than that."""
    old_day = pacific_day(rig.clock.utcnow()) - timedelta(days=900)
    rig.world.set_arrivals(repo, {old_day: 100})
    rig.world.arrivals = lambda _repo, _today: Counter({old_day: 100 + extra_stars})
    rig.watch(repo)


def ledger_of_past_stars(rig):
    return rig.sql("select is_complete, problem from readings where part = 'past_stars'")


@pytest.mark.slow
@pytest.mark.parametrize("extra_stars", [3, -3])
def test_past_stars_that_do_not_add_up_get_a_warning_and_a_full_read_at_every_sync(rig, repos, extra_stars):
    miscount(rig, repos[0], extra_stars)
    problem = f"add up to {100 + extra_stars}, and it has 100"
    for _ in range(2):
        sync = rig.sync()
        assert list(sync.notes) == [f"The past stars of {name_of(repos[0])} {problem}."]
        assert ledger_of_past_stars(rig) == [(False, f"they {problem}")]
        rig.clock.advance(DAY)


@pytest.mark.slow
@pytest.mark.parametrize("extra_stars", [2, -2])
def test_past_stars_that_are_off_by_two_get_no_warning_and_no_second_full_read(rig, repos, extra_stars):
    miscount(rig, repos[0], extra_stars)
    assert not rig.sync().notes
    assert ledger_of_past_stars(rig) == [(True, None)]
    rig.clock.advance(DAY)
    assert gets(rig) == 1


@pytest.mark.slow
def test_one_star_that_an_old_day_loses_turns_an_incremental_read_into_a_full_one(rig, repos):
    repo = repos[0]
    rig.watch(repo)
    rig.sync()
    rig.clock.advance(DAY)
    repo.stars -= 1
    assert gets(rig) == 5
    assert is_exact(rig, [repo])


@pytest.mark.slow
def test_ten_histories_that_always_fail_are_no_outage_on_any_day(rig):
    repos = rig.world.top(2_000)[-30:]
    for repo in repos:
        repo.created = int(rig.clock.now()) - 100 * DAY
    rig.watch(*repos)
    answer(rig, repos[::3], Response(500, b""))
    for _ in range(2):
        assert rig.sync().results["Past stars"].endswith("10 skipped.")
        rig.clock.advance(DAY)
