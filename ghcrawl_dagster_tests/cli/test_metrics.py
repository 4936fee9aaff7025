"""Gains and filters in counts other than stars, and the gain of the period before."""

from datetime import timedelta

import pytest

from ghcrawl_dagster.values.stars.pacific_days import pacific_day
from ghcrawl_dagster_tests.rig import DAY, name_of


@pytest.fixture
def repos(rig):
    repos = rig.world.top(3)
    rig.watch(*repos)
    rig.set(GHCRAWL_PAST_STARS="false", GHCRAWL_TARGET=10)
    return repos


def gains(rig, *options):
    return [(row["database_id"], row["gained"], row["gained_before"]) for row in rig.json("trending", *options)]


def grow(rig, repo, amount):
    """Adds this much to every metric. The simulator has a fork for every nine stars."""
    repo.stars += 9 * amount
    repo.commits += amount
    repo.contributors += amount
    repo.pushed = int(rig.clock.now()) - DAY
    for _ in range(amount):
        rig.world.releases(repo.id).publish(int(rig.clock.now())).assets[0].downloads = 1


def test_every_metric_has_its_gain_and_that_of_the_period_before(rig, repos):
    rig.set(GHCRAWL_RELEASES="true", GHCRAWL_CONTRIBUTORS="true")
    growing = repos[1]
    rig.sync()
    for amount in (2, 5):
        rig.clock.advance(7 * DAY)
        grow(rig, growing, amount)
        rig.sync()
    assert gains(rig, "--watched") == [(growing.id, 45, 18)]
    for metric in ("forks", "commits", "contributors", "downloads", "releases"):
        assert gains(rig, "--watched", "--metric", metric) == [(growing.id, 5, 2)], metric
        assert gains(rig, "--watched", "--metric", metric, "--since", "2w") == [(growing.id, 7, None)], metric
    (owner,) = rig.json("trending", "--watched", "--metric", "commits", "--per", "owner")
    assert [owner["gained"], owner["gained_before"], owner["total"]] == [5, 2, growing.commits]
    assert "Downloads" in rig.cli("trending", "--watched", "--metric", "downloads").stdout


def test_a_metric_that_is_not_read_any_more_has_no_gain_and_says_so(rig, repos):
    rig.sync(GHCRAWL_RELEASES="true")
    rig.clock.advance(DAY)
    grow(rig, repos[0], 3)
    rig.sync(GHCRAWL_RELEASES="true")
    rig.clock.advance(30 * DAY)
    rig.sync()
    result = rig.cli("trending", "--watched", "--metric", "downloads")
    assert result.stdout == ""
    assert "No gain is known yet for 3 of 3" in result.stderr
    assert "sync --releases" in result.stderr


@pytest.mark.parametrize(
    ("words", "flag"),
    [
        (["trending", "--watched", "--metric", "downloads"], "sync --releases"),
        (["trending", "--watched", "--metric", "contributors"], "sync --contributors"),
        (["trending", "--metric", "forks", "--filter", "stars:<1950"], "crawl --details"),
        (["export", "--watched", "--filter", "releases:>0"], "sync --releases"),
        (["export", "--filter", "contributors:>0"], "add --watched"),
    ],
)
def test_what_was_never_read_is_refused_with_the_flag_that_reads_it(rig, repos, words, flag):
    rig.crawl()
    rig.sync()
    result = rig.cli(*words)
    assert result.exit_code == 1
    assert flag in result.stderr


def test_a_count_that_github_cannot_give_matches_no_filter_and_is_reported(rig, repos):
    few, many, huge = repos
    few.contributors = 2
    many.contributors = 90
    huge.contributors = None
    rig.world.releases(many.id).publish(1_700_000_000)
    rig.sync(GHCRAWL_RELEASES="true", GHCRAWL_CONTRIBUTORS="true")

    def chosen(typed):
        result = rig.cli("export", "--watched", "--filter", typed, "--output", "-")
        return [repo for repo in repos if repo.name in result.stdout], result.stderr

    assert chosen("contributors:>10 releases:1")[0] == [many]
    assert chosen("releases:0")[0] == [few, huge]
    matching, notices = chosen("-contributors:>10")
    assert matching == [few]
    assert "could not judge 1 of the rows" in notices


@pytest.mark.slow
def test_crawls_give_the_period_before_only_if_one_lies_exactly_that_far_back(rig, repos):
    rig.set(GHCRAWL_DETAILS="true", GHCRAWL_DETAILS_DAYS=0)
    growing = repos[0]
    rig.crawl()
    for amount in (1, 2, 4):
        grow(rig, growing, amount)
        rig.next_day()
    assert gains(rig) == [(growing.id, 36, 18)]
    assert gains(rig, "--since", "2d") == [(growing.id, 54, None)]
    assert gains(rig, "--metric", "forks", "--since", "1d") == [(growing.id, 4, 2)]
    assert rig.json("trending", "--per", "owner")[0]["gained_before"] == 18


def test_past_stars_give_the_period_before_on_the_first_day(rig, repos):
    repo = repos[0]
    rig.watch(repo)
    today = pacific_day(rig.clock.utcnow())
    stars_by_days_ago = {0: 1, 1: 10, 7: 20, 8: 100, 14: 200, 15: 1_000}
    rig.world.set_arrivals(repo, {today - timedelta(days=ago): stars for ago, stars in stars_by_days_ago.items()})
    rig.sync(GHCRAWL_PAST_STARS="true")
    assert gains(rig, "--watched") == [(repo.id, 30, 300)]


def test_a_span_in_a_filter_counts_back_from_the_day_of_the_crawl(rig, repos):
    young = repos[0]
    young.created = int(rig.clock.now()) - 89 * DAY
    rig.crawl()
    rig.clock.advance(30 * DAY)
    exported = rig.cli("export", "--filter", "created:>=90d", "--output", "-").stdout
    assert [line.split(",")[0] for line in exported.splitlines()[1:]] == [young.node_id]


def test_a_sync_that_is_a_day_early_gives_six_days_and_not_thirteen(rig, repos):
    for days in (0, 7, 6):
        rig.clock.advance(days * DAY)
        repos[0].commits += 100 * days
        repos[0].stars += 100 * days
        rig.sync()
    for metric in ("commits", "stars"):
        assert rig.json("trending", "--watched", "--metric", metric)[0]["gained"] == 600
    assert rig.json("history", *map(name_of, repos), "--since", "1w")[0]["gained"] == 600


def test_a_filter_says_when_its_counts_are_older_than_the_sync(rig, repos):
    rig.sync(GHCRAWL_CONTRIBUTORS="true")
    read_on = rig.clock.utcnow().date()
    words = ("export", "--watched", "--filter", "contributors:>0 commits:>0", "--output", "-")
    assert "as early as" not in rig.cli(*words).stderr
    rig.clock.advance(20 * DAY)
    rig.sync()
    said = rig.cli(*words).stderr
    assert f"contributors that were read as early as {read_on}" in said
    assert "details that" not in said
