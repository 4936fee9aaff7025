import re

import pytest

from ghcrawl_dagster.sync import estimate
from ghcrawl_dagster_tests.rig import DAY, name_of
from ghcrawl_dagster_tests.sync.activity.truth import watch_trackers


def planned(rig, *words):
    result = rig.cli("plan", *words)
    assert result.exit_code == 0, result.output
    return {label: text.strip() for label, _, text in (line.partition(":") for line in result.stdout.splitlines())}


def points(line):
    """Returns the least and the most."""
    found = re.search(r"(?:([\d,]+) to )?([\d,]+) point", line)
    least, most = (int(number.replace(",", "")) for number in (found[1] or found[2], found[2]))
    return least, most


def rest_requests(line):
    return int(re.search(r"(\d+) REST", line)[1])


@pytest.mark.slow
@pytest.mark.parametrize("sizes", [[4] * 100, [600, 200]], ids=["many small", "few large"])
def test_the_estimate_of_the_activity_holds_what_a_first_sync_spends(rig, sizes):
    watch_trackers(rig, *sizes)
    least, most = points(planned(rig, "--no-past-stars")["Total"])
    before = rig.api.stats["points"]
    rig.sync(GHCRAWL_PAST_STARS="false")
    assert least <= rig.api.stats["points"] - before <= most <= 4 * least


def test_past_stars_are_estimated_by_age_and_then_from_the_last_reading_up_to_all_pages(rig):
    repos = rig.world.top(4)
    for repo in repos:
        repo.created = int(rig.clock.now()) - 1_000 * DAY
    rig.watch(*repos)
    first = planned(rig, "--sync")
    assert list(first) == ["Sync", "Repositories", "Details", "Past stars", "Total"]
    assert rig.json("status", "--syncs") == []
    rig.sync()
    assert rest_requests(first["Past stars"]) == rig.api.stats["gets"] == 20
    assert "0 to 4 points and 4 to 20 REST" in planned(rig, "--sync")["Past stars"]
    rig.clock.advance(430 * DAY)
    assert "12 to 28 REST" in planned(rig, "--sync")["Past stars"]
    assert rest_requests(planned(rig, "--full")["Past stars"]) == 28
    assert "Past stars" not in planned(rig, name_of(repos[0]), "--no-past-stars")


def test_a_long_list_is_estimated_from_a_sample(rig, monkeypatch):
    monkeypatch.setattr(estimate, "_LARGEST_SAMPLE", 50)
    repos = rig.world.top(400)
    for repo in repos:
        repo.created = int(rig.clock.now()) - 300 * DAY
    rig.watch(*repos)
    lines = planned(rig, "--sync")
    assert lines["Sync"] == "about 400 repositories, estimated from a sample"
    assert rest_requests(lines["Past stars"]) == 800
    assert rig.api.stats["requests"] == 1


def test_the_warning_about_six_hours_counts_the_details_and_the_rest_requests(rig):
    rig.api.points = 12
    assert "six hours" not in rig.cli("plan", "--target", 2_000).stderr
    rig.clock.advance(DAY)
    assert "with its details needs" in rig.cli("plan", "--target", 2_000, "--details").stderr
    rig.clock.advance(DAY)
    rig.watch(*rig.world.top(20))
    assert "six hours" in rig.cli("plan", "--sync").stderr
    assert "six hours" not in rig.cli("plan", "--no-past-stars").stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--sync"], "There is no watch list"),
        (["--sync", "--target", "5"], "are for a crawl"),
        (["--since", "2026-01-01"], "--since goes with --activity"),
        (["--activity", "--since", "soon"], "must be a date"),
    ],
)
def test_what_cannot_be_planned_is_refused_before_any_request(rig, words, message):
    result = rig.cli("plan", *words)
    assert result.exit_code
    assert message in result.stderr
    assert rig.api.stats["requests"] == 0
