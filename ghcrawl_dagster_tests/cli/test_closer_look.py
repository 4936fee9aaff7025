"""`ghcrawl history` by day, side by side, and around a burst."""

import csv
import io
from datetime import timedelta

import pytest

from ghcrawl_dagster.values.stars.pacific_days import pacific_day
from ghcrawl_dagster_tests.cli.test_watched_gains import set_past
from ghcrawl_dagster_tests.rig import DAY, name_of

HOUR = 3_600
EVERY_PART = {"GHCRAWL_ACTIVITY": "true", "GHCRAWL_RELEASES": "true", "GHCRAWL_CONTRIBUTORS": "true"}


@pytest.fixture
def repos(rig):
    """Two that are 100 days old, and have gained 2 stars on each of the last 60 days."""
    repos = rig.world.top(2)
    for repo in repos:
        repo.created = int(rig.clock.now()) - 100 * DAY
        set_past(rig, repo, dict.fromkeys(range(60), 2))
    rig.watch(*repos)
    return repos


def table_rows(text, first_cell):
    return [line.split() for line in text.splitlines() if line.startswith(first_cell)]


def test_since_shows_each_day_even_if_the_count_stood_still(rig, repos):
    repo = repos[0]
    for gain in (0, 0, 0, 5):
        rig.clock.advance(DAY)
        repo.stars += gain
        rig.sync(GHCRAWL_PAST_STARS="false")
    today = rig.clock.utcnow().date()
    days = [str(today - timedelta(days=ago)) for ago in (2, 1, 0)]
    shown = table_rows(rig.cli("history", name_of(repo), "--since", "2d").stdout, "20")
    assert shown == [[days[0], "120", "+0"], [days[1], "120", "+0"], [days[2], "125", "+5"]]
    assert [row["star_count"] for row in rig.json("history", name_of(repo), "--since", "2d")["observed"]] == [125]
    assert "must lie before" in rig.cli("history", name_of(repo), "--since", "2999-01-01").stderr


def test_several_names_stand_side_by_side_and_what_was_not_read_is_no_zero(rig, repos):
    mine, rival = repos
    now = int(rig.clock.now())
    tracker = rig.world.tracker(mine.id)
    for days_ago, reply_hours in [(40, 100), (9, 2), (8, 4), (7, None)]:
        issue = tracker.add("Issue", None, now - days_ago * DAY)
        issue.author = "asker"
        if reply_hours:
            tracker.add("IssueComment", issue, issue.created + reply_hours * HOUR).author = "keeper"
    rig.world.releases(mine.id).publish(now - 3 * DAY).assets[0].downloads = 42
    rig.world.releases(mine.id).publish(now - DAY).is_prerelease = True
    rig.sync()
    rig.sync(name_of(mine), **EVERY_PART)

    read, unread = rig.json("history", name_of(mine), name_of(rival))
    expected = {
        **{"star_count": 120, "gained": 60, "source": "past stars", "forks": 13, "contributors": mine.contributors},
        **{"issues_opened": 3, "answered": 2, "median_reply_hours": 3},
        **{"releases": 2, "latest_release": "v1.0.0", "downloads": 42},
    }
    assert {key: read[key] for key in expected} == expected
    assert [unread[key] for key in ("issues_opened", "releases", "downloads", "contributors")] == [None] * 4
    result = rig.cli("history", f"{name_of(mine)},{name_of(rival)}", "--since", "1w")
    assert table_rows(result.stdout, "Gained") == [["Gained", "+14", "+14"]]
    assert table_rows(result.stdout, "Downloads") == [["Downloads", "42", "-"]]
    assert f"--contributors {name_of(rival)}` reads" in result.stderr


def test_side_by_side_does_not_show_a_loss_as_a_gain(rig, repos):
    loser = repos[0]
    rig.sync()
    rig.clock.advance(10 * DAY)
    loser.stars -= 50
    rig.sync()
    profile, _ = rig.json("history", *map(name_of, repos))
    assert [profile["gained"], profile["source"]] == [-50, "observed"]


def test_a_burst_comes_with_what_else_moved_or_with_what_was_not_read(rig, repos):
    repo = repos[0]
    rig.sync()
    rig.clock.advance(2 * DAY)
    burst_day = pacific_day(rig.clock.utcnow())
    rig.world.burst(repo, 900, burst_day)
    now = int(rig.clock.now())
    for days_ago in (0, 1, 20):
        rig.world.tracker(repo.id).add("Issue", None, now - days_ago * DAY)
    for days_ago in (9, 1):
        rig.world.releases(repo.id).publish(now - days_ago * DAY)
    rig.sync()
    (burst,) = rig.json("history", name_of(repo))["bursts"]
    expected = {"day": str(burst_day), "stars": 900, "forks": 100, "issues_opened": None, "releases": None}
    assert {key: burst[key] for key in expected} == expected

    rig.sync(**EVERY_PART)
    (burst,) = rig.json("history", name_of(repo))["bursts"]
    assert [burst["issues_opened"], burst["usual_issues_opened"], burst["releases"]] == [2, 0.1, ["v1.1.0"]]
    assert "+900 (usually 2)" in rig.cli("history", name_of(repo)).stdout

    rig.clock.advance(5 * DAY)
    rig.sync()
    assert rig.json("history", name_of(repo), "--since", "2d")["bursts"] == []


def pass_days(rig, repo, days, extra_stars=0):
    """It goes on gaining 2 stars a day. The extra stars are never among its past stars, as if removed since."""
    rig.clock.advance(days * DAY)
    age_days = (int(rig.clock.now()) - repo.created) // DAY
    set_past(rig, repo, dict.fromkeys(range(age_days - 40), 2))
    repo.stars += extra_stars
    rig.sync()


def test_the_second_weekly_sync_still_has_the_week_before(rig, repos):
    rig.sync()
    pass_days(rig, repos[0], 7)
    (row,) = rig.json("trending", "--watched")
    assert [row["gained"], row["source"], row["gained_before"]] == [14, "observed", 14]


def test_a_spike_that_was_removed_again_is_told_wherever_past_stars_hide_it(rig, repos):
    repo = repos[0]
    rig.sync()
    pass_days(rig, repo, 7, extra_stars=2_000)
    pass_days(rig, repo, 8)
    assert "were removed later" in rig.cli("history", name_of(repo)).stderr
    assert "were removed later" not in rig.cli("history", name_of(repos[1])).stderr
    chart = rig.cli("chart", "--watched", "--gains", "week", "--output", "-")
    assert "were removed later" in chart.stderr
    assert "Many stars were removed" in chart.stdout
    for since in ("1w", "2w", "1mo"):
        in_file = rig.cli("trending", "--watched", "--since", since, "--output", "-").stdout
        row = next(row for row in csv.DictReader(io.StringIO(in_file)) if row["name"] == repo.name)
        profile, _ = rig.json("history", *map(name_of, repos), "--since", since)
        assert profile["gained"] == int(row["gained"]), since
