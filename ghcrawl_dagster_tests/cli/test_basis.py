"""Every answer says what it rests on, and the monitor judges the configured crawl."""

import json
from datetime import datetime

import pytest

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.simulator.api import Response
from ghcrawl_dagster_tests.rig import DAY, name_of

pytestmark = pytest.mark.slow


def manifest(rig):
    return json.loads((rig.folder / "top.csv.manifest.json").read_text())


def test_a_verdict_within_limits_and_who_is_missing_are_told_everywhere(rig):
    rig.crawl()
    missing, gainer = rig.world.top(2)
    missing.forbidden = True
    gainer.stars += 1
    rig.next_day()
    daily_basis = manifest(rig)["basis"]
    assert daily_basis["verdict"] == "within limits"
    assert daily_basis["missing"] == [
        "Up to 1 may be missing from the ranking (1 closed to the token that read them).",
        f"Known from earlier crawls, and missing here: {name_of(missing)}.",
    ]
    for words in (["export"], ["export", "--as-of", 2], ["trending"], ["status", "--check"], ["report"]):
        told = rig.cli(*words).output
        assert "within limits" in told, words
        assert name_of(missing) in told, words
    assert name_of(missing) in (rig.folder / "report.html").read_text()
    assert rig.json("status", "--check")["basis"] == daily_basis
    assert rig.json("trending")[0]["basis"]["missing"] == daily_basis["missing"]


def test_a_crawl_that_spanned_days_says_so(rig):
    rig.after(300, lambda _: Response(503, b""))
    with pytest.raises(GhcrawlError):
        rig.crawl()
    rig.calm()
    first_day = rig.clock.utcnow().date()
    rig.clock.advance(DAY)
    crawl = rig.crawl(GHCRAWL_STALE_HOURS=30)
    assert f"read from {first_day} to {crawl.day} in 24" in rig.cli("export").stderr
    assert manifest(rig)["basis"]["span_seconds"] > DAY


def test_a_sample_names_its_population_and_a_crawls_number_must_fit_the_query(rig):
    rig.crawl(GHCRAWL_QUERY="language:rust", GHCRAWL_TARGET=30)
    assert (
        "Drew 4 of the 30 rows of the top 30 of `language:rust`"
        in rig.cli("export", "--as-of", 1, "--sample", 4).stderr
    )
    assert rig.cli("export", "--as-of", 1, "--query", "Language:Rust").exit_code == 0
    refused = rig.cli("export", "--as-of", 1, "--query", "language:go")
    assert refused.exit_code == 1
    assert "crawl 1 is of `language:rust`" in refused.stderr


def test_a_quick_crawl_neither_satisfies_the_monitor_nor_alarms_it(rig):
    def passes(*options):
        return rig.cli("status", "--check", *options).exit_code == 0

    rig.set(GHCRAWL_TARGET=100)
    rig.crawl()
    rig.clock.advance(3 * DAY)
    rig.crawl(GHCRAWL_TARGET=10)
    rig.crawl(GHCRAWL_QUERY="language:go")
    assert not passes()
    assert passes("--target", 10)
    assert passes("--query", "language:go")
    answer = json.loads(rig.cli("status", "--check", "--json").stdout)
    assert not answer["ok"]
    assert "over 36 h" in answer["message"]

    rig.crawl()
    assert rig.cli("crawl", "--query", "language:pyhton").exit_code == 1
    assert passes()


def test_the_monitor_judges_the_configured_list(rig):
    rig.api.has_star_history = False
    rig.watch(*rig.world.top(1))
    rig.sync()
    rig.clock.advance(3 * DAY)
    (rig.folder / "other.txt").write_text(name_of(rig.world.top(2)[-1]))
    rig.sync(GHCRAWL_WATCH="other.txt")
    assert "over 36 h" in rig.cli("status", "--check", "--syncs").stderr
    rig.sync()
    assert rig.cli("status", "--check", "--syncs").exit_code == 0


def test_no_other_list_hides_from_the_monitor_that_the_default_one_has_never_worked(rig):
    rig.api.has_star_history = False
    (rig.folder / "other.txt").write_text(name_of(rig.world.top(1)[0]))
    rig.sync(GHCRAWL_WATCH="other.txt")
    rig.watch("nobody/nothing")
    rig.cli("sync")
    assert "Sync 2 stopped unfinished" in rig.cli("status", "--check", "--syncs").stderr


def test_a_filter_is_refused_when_over_a_twentieth_of_the_rows_lack_current_details(rig):
    def filtered():
        return rig.cli("export", "--filter", "-license:gpl")

    rig.crawl(GHCRAWL_TARGET=95, GHCRAWL_DETAILS=True)
    rig.next_day(GHCRAWL_TARGET=100)
    assert "could not judge 5 of the rows" in filtered().stderr
    assert manifest(rig)["unjudged"] == 5
    assert "The details of 5 of the 100" in rig.cli("export", "--details").stderr

    rig.next_day(GHCRAWL_TARGET=101)
    assert filtered().exit_code == 1
    assert "6 of 101 rows" in filtered().stderr

    rig.next_day(GHCRAWL_TARGET=95)
    rig.clock.advance(40 * DAY)
    assert filtered().exit_code == 0, "they are as old as the crawl"
    rig.crawl(GHCRAWL_TARGET=95)
    assert "crawl --details" in filtered().stderr
    rig.crawl(GHCRAWL_TARGET=95, GHCRAWL_DETAILS=True, GHCRAWL_DETAILS_DAYS=365)
    assert filtered().exit_code == 0


def test_history_knows_of_readings_that_changed_nothing_and_of_a_crawl_that_could_not_read_it(rig):
    def days_since_read(repo):
        last_read_at = datetime.fromisoformat(rig.json("history", name_of(repo))["last_read_at"])
        return (rig.clock.utcnow() - last_read_at).days

    rig.api.has_star_history = False
    (ranked,) = rig.world.top(1, "Go")
    named, other = rig.world.top(2_000)[-2:]
    rig.crawl()
    rig.sync(name_of(named))
    rig.clock.advance(10 * DAY)
    rig.sync(name_of(named))
    rig.sync(name_of(other))
    assert days_since_read(named) == 0
    assert days_since_read(ranked) == 10
    rig.crawl(GHCRAWL_QUERY="language:go", GHCRAWL_TARGET=5)
    assert days_since_read(ranked) == 0

    ranked.forbidden = True
    rig.crawl()
    assert rig.cli("history", name_of(ranked)).stdout.endswith("could not be read\n")
