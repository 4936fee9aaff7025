"""What a watch list gained. The clock starts at 05:00 UTC, when GitHub's day is still the one before."""

import json
from collections import Counter
from datetime import timedelta

import pytest

from ghcrawl_dagster.values.stars.pacific_days import pacific_day
from ghcrawl_dagster_tests.rig import DAY, name_of, once

HOUR = 3_600


@pytest.fixture
def repo(rig):
    (repo,) = rig.world.top(1)
    repo.created = int(rig.clock.now()) - 150 * DAY
    rig.watch(repo)
    return repo


def set_past(rig, repo, stars_by_days_ago):
    today = pacific_day(rig.clock.utcnow())
    rig.world.set_arrivals(repo, {today - timedelta(days=ago): stars for ago, stars in stars_by_days_ago.items()})


def trending_row(rig, since, *options):
    """Its row, or None if it is no gainer."""
    rows = rig.json("trending", "--watched", "--since", since, *options)
    return rows[0] if rows else None


def gain(rig, since):
    """Its row in `trending`, which `history` must agree with when it shows repositories side by side."""
    row = trending_row(rig, since)
    if row:
        name = f"{row['owner']}/{row['name']}"
        profile = rig.json("history", name, name, "--since", since)[0]
        for key in ("gained", "since", "until", "source"):
            assert profile[key] == row[key], key
    return row


def days_ago(rig, days):
    return str(rig.clock.utcnow().date() - timedelta(days=days))


@pytest.mark.parametrize("hours_later", [0, 12])
def test_past_stars_give_a_gain_on_the_first_day_over_days_that_have_ended(rig, repo, hours_later):
    rig.clock.advance(hours_later * HOUR)
    set_past(rig, repo, dict.fromkeys(range(1, 60), 240) | {0: 90})
    rig.sync()
    last_ended = pacific_day(rig.clock.utcnow()) - timedelta(days=1)
    assert gain(rig, "1d")["gained"] == 240
    week = rig.json("trending", "--watched")[0]
    assert week["gained"] == 1_680
    assert week["source"] == "past stars"
    assert week["since"] == str(last_ended - timedelta(days=7))
    assert week["until"] == str(last_ended)
    assert week["percent"] == round(100 * 7 / 52, 2)
    assert gain(rig, last_ended - timedelta(days=3))["gained"] == 720
    assert trending_row(rig, "1y", "--per", "owner")["gained"] == 59 * 240
    assert rig.json("history", name_of(repo))["arrivals"][-1]["stars"] == 90


def test_a_burst_in_past_stars_is_marked_and_the_source_is_explained(rig, repo):
    set_past(rig, repo, dict.fromkeys(range(1, 60), 3) | {2: 400})
    rig.sync()
    assert gain(rig, "1w")["burst"] == str(pacific_day(rig.clock.utcnow()) - timedelta(days=2))
    assert "not the counts that were shown then" in rig.cli("trending", "--watched").stderr
    assert "before the day of the latest sync" in rig.cli("trending", "--watched", "--since", "today").stderr


@pytest.mark.slow
def test_a_loss_is_no_gain_whatever_past_stars_say_and_the_chart_shows_it(rig, repo):
    set_past(rig, repo, {100: 6_000})
    rig.sync()
    rig.clock.advance(2 * DAY)
    set_past(rig, repo, {1: 10, 0: 10})
    rig.sync()
    assert [gain(rig, since) for since in ("1d", "2d", "1w", "1y")] == [None] * 4
    assert "-5,980" in rig.cli("report", "--watched", "--output", "-").stdout
    assert "6,000" in rig.cli("chart", name_of(repo), "--output", "-").stdout


@pytest.mark.slow
def test_a_few_lost_stars_do_not_cut_a_year_down_to_the_observed_days(rig, repo):
    set_past(rig, repo, dict.fromkeys(range(1, 101), 10))
    rig.sync()
    rig.clock.advance(DAY)
    repo.stars -= 4
    rig.sync()
    assert gain(rig, "1y")["gained"] == 996
    assert gain(rig, "1d") is None


@pytest.mark.slow
def test_past_stars_that_could_not_be_read_again_give_way_to_the_newer_count(rig, repo):
    rig.sync()
    rig.clock.advance(DAY)
    repo.stars += 5_000
    rig.api.has_star_history = False
    rig.sync()
    row = gain(rig, "1w")
    assert row["gained"] == 5_000
    assert row["source"] == "observed"
    assert row["since"] == days_ago(rig, 1)

    rig.clock.advance(30 * DAY)
    rig.sync()
    drawn = rig.cli("chart", name_of(repo), "--output", "-")
    assert f"{repo.stars:,} (observed)" in drawn.stdout
    assert "31 days ago" in drawn.stderr


@pytest.mark.slow
def test_a_gain_is_between_the_days_that_were_really_read(rig, repo):
    rig.api.has_star_history = False
    rig.watch(repo, rig.world.top(2)[-1])
    rig.sync()
    assert "No gain is known yet" in rig.cli("trending", "--watched").stderr
    assert "not known" in rig.cli("report", "--watched", "--output", "-").stdout
    for day in range(1, 13):
        rig.clock.advance(DAY)
        repo.stars += 12
        repo.forbidden = 7 <= day < 12
        rig.sync()
        if day == 11:
            assert gain(rig, "1d") is None
            assert gain(rig, "1mo")["gained"] == 72
            assert gain(rig, "1mo")["until"] == days_ago(rig, 5)
            assert "entries could not be read" in rig.cli("report", "--watched", "--output", "-").stdout
    assert gain(rig, "1d")["gained"] == 72
    assert gain(rig, "1d")["since"] == days_ago(rig, 6)
    assert gain(rig, "1mo")["gained"] == 144
    assert gain(rig, "1mo")["burst"] is None
    rig.clock.advance(9 * DAY)
    assert "9 days ago" in rig.cli("trending", "--watched").stderr


@pytest.mark.slow
def test_a_later_crawl_or_another_list_changes_nothing_of_a_lists_answers(rig, repo):
    def answers():
        return trending_row(rig, "1d"), rig.cli("export", "--watched", "--output", "-").stdout

    rig.sync()
    rig.clock.advance(DAY)
    repo.stars += 40
    rig.sync()
    before = answers()
    assert before[0]["gained"] == 40

    repo.stars += 900
    repo.name = "renamed"
    rig.crawl(GHCRAWL_TARGET=5)
    (rig.folder / "other.txt").write_text(name_of(repo))
    rig.sync(GHCRAWL_WATCH="other.txt")
    assert answers() == before


@pytest.mark.slow
def test_watched_means_the_configured_list_or_else_the_last_and_names_it(rig, repo):
    other = rig.world.top(2)[-1]
    (rig.folder / "other.txt").write_text(name_of(other))
    rig.sync()
    rig.sync(GHCRAWL_WATCH="other.txt")

    def exported_list(*options):
        said = rig.cli("export", "--output", "list.csv", *options).stderr
        manifest = json.loads((rig.folder / "list.csv.manifest.json").read_text())
        assert f"the list `{manifest['basis']['list']}`" in said
        assert manifest["source"].startswith("http://127.0.0.1")
        return manifest["basis"]["list"], rig.exported(rig.folder / "list.csv")[0][2]

    assert exported_list("--watched") == ("watchlist", repo.name)
    assert exported_list("--watch", "other") == ("other", other.name)
    (rig.folder / "watchlist.txt").unlink()
    assert exported_list("--watched") == ("other", other.name)
    assert "never synced" in rig.cli("export", "--watch", "typo.txt").stderr
    assert rig.cli("export", "--watched", "--query", "language:go").exit_code == 2


@pytest.mark.slow
def test_a_sync_that_crosses_midnight_keeps_its_reading(rig, repo):
    rig.api.has_star_history = False
    rig.clock.advance(19 * HOUR - 300)
    rig.sync()
    rig.clock.advance(DAY)
    repo.stars += 25
    rig.api.intercept = once(lambda _: rig.clock.advance(600))
    rig.sync()
    assert trending_row(rig, "1d")["gained"] == 25


@pytest.mark.slow
def test_a_failed_sync_is_told_beside_the_last_good_one(rig, repo):
    rig.sync()
    rig.watch("nobody/nothing")
    rig.cli("sync")
    for words in (["trending"], ["export", "--output", "-"]):
        assert "A later sync, 2, failed: None of the 1 entries" in rig.cli(*words, "--watched").stderr
    # A report is passed on, and an error may quote the list's private entries.
    assert "A later sync, 2, failed." in rig.cli("report", "--watched", "--output", "-").stdout
    assert "No repository matches" in rig.cli("report", "--watched", "--filter", "stars:0", "--output", "-").stdout


@pytest.mark.slow
def test_past_stars_that_trail_the_count_give_way_to_it(rig, repo):
    set_past(rig, repo, {100: 1_000, 3: 37})
    rig.sync()
    rig.clock.advance(2 * DAY)
    rig.world.arrivals = lambda *_: Counter({pacific_day(rig.clock.utcnow()) - timedelta(days=5): 37})
    repo.stars += 5_000
    rig.sync()
    assert gain(rig, "1w")["gained"] == 5_000
    assert gain(rig, "1w")["source"] == "observed"


@pytest.mark.slow
def test_a_burst_does_not_hide_a_larger_loss(rig, repo):
    set_past(rig, repo, {100: 1_000})
    rig.sync()
    rig.clock.advance(2 * DAY)
    set_past(rig, repo, {100: 30, 1: 900})
    rig.sync()
    assert gain(rig, "1w") is None


@pytest.mark.slow
def test_a_loss_between_two_syncs_of_one_day_is_not_taken_for_a_gain(rig, repo):
    set_past(rig, repo, {100: 6_000})
    rig.sync()
    rig.clock.advance(6 * HOUR)
    set_past(rig, repo, {3: 20})
    rig.sync()
    assert gain(rig, "1w") is None


@pytest.mark.slow
def test_past_stars_that_another_list_read_after_a_loss_are_not_set_beside_this_lists_count(rig, repo):
    set_past(rig, repo, {100: 1_000, 3: 600})
    rig.sync()
    rig.clock.advance(DAY)
    set_past(rig, repo, {101: 1_000, 4: 20})
    rig.sync(name_of(repo))
    assert gain(rig, "1w") is None
    assert "No gain is known" in rig.cli("trending", "--watched").stderr


@pytest.mark.slow
def test_the_report_dates_an_owners_gain_that_spans_more_than_its_heading(rig, repo):
    other = rig.world.top(2)[-1]
    other.owner = repo.owner
    rig.watch(repo, other)
    rig.set(GHCRAWL_PAST_STARS="false")
    rig.sync()
    rig.clock.advance(20 * DAY)
    repo.stars += 60
    rig.sync()
    page = rig.cli("report", "--watched", "--output", "-").stdout
    owners = page.partition('class="owners"')[2].partition("</section>")[0]
    assert "+60" in owners
    assert days_ago(rig, 20) in owners
