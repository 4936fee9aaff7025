"""Which crawl stands for a day, which one it is compared with, and what is said about it."""

import pytest

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster_tests.rig import DAY

pytestmark = pytest.mark.slow


def report(rig, *options):
    said = rig.cli("report", *options).stderr
    return said, (rig.folder / "report.html").read_text()


@pytest.mark.parametrize("days_later", [0, 1])
def test_a_quick_try_between_two_days_displaces_nothing(rig, days_later):
    first = rig.crawl()
    rig.clock.advance(days_later * DAY)
    rig.crawl(GHCRAWL_TARGET=10)
    said = rig.cli("export").stderr
    assert "covers only the top 10" in said
    assert len(rig.exported()) == (10 if days_later else 1_200)

    omitted, leader = rig.world.top(900)[-1], rig.world.top(1_000)[-1]
    omitted.unindexed, leader.stars = True, leader.stars + 70
    rig.clock.advance((1 - days_later) * DAY)
    crawl = rig.crawl()
    assert rig.exported() == rig.truth()
    assert crawl.changes.since_crawl == 1
    assert crawl.changes.new == 0
    for since in ([], ["--since", "1d"]):
        assert [(mover["name"], mover["gained"]) for mover in rig.json("trending", *since)] == [(leader.name, 70)]
    assert rig.sql("select crawl_id from daily_crawls order by day") == [(1,), (3,)]
    assert "of crawl 1 " in rig.cli("export", "--as-of", first.day).stderr


def test_what_only_the_quick_try_knew_is_covered_too(rig):
    rig.crawl()
    born = rig.world.add(5_000)
    rig.crawl(GHCRAWL_TARGET=10)
    born.unindexed = True
    rig.next_day()
    assert rig.exported() == rig.truth()


def test_a_raised_target_makes_newcomers_only_within_the_ranks_that_were_covered(rig):
    rig.crawl(GHCRAWL_TARGET=100)
    born = rig.world.add(5_000)
    changes = rig.next_day().changes
    assert changes.new == 1
    assert changes.dropped == 0
    assert [mover["name"] for mover in rig.json("trending")] == [born.name]
    assert "covers only the top 100" in rig.cli("trending").stderr


def test_a_past_report_stays_the_same_whatever_happens_later(rig):
    rig.set(GHCRAWL_TARGET=50)
    rig.crawl()
    gainer, faller, deleted = rig.world.top(3)
    gainer.stars, faller.stars, born = gainer.stars + 9, 0, rig.world.add(5_000)
    del rig.world.repos[deleted.id]
    rig.next_day()
    _, then = report(rig, "--as-of", "2")
    assert then.count("(gone)") == 1

    rig.world.repos[deleted.id], faller.stars = deleted, 3_000
    for repo in (gainer, faller, born, deleted):
        repo.name, repo.language = f"{repo.name}-later", "Zig"
    rig.next_day(GHCRAWL_DETAILS=True)
    rig.watch(gainer)
    rig.sync()
    del rig.world.repos[faller.id]
    rig.next_day()
    assert report(rig, "--as-of", "2")[1] == then


def test_an_old_result_says_how_old_it_is_and_what_has_happened_since(rig):
    rig.crawl()
    assert " old" not in report(rig)[0]
    rig.clock.advance(30 * DAY)
    assert "30 days old" in rig.cli("export").stderr
    for repo in rig.world.top(50):
        repo.forbidden = True
    with pytest.raises(GhcrawlError):
        rig.crawl()
    for told in (*report(rig), rig.cli("export", "--output", "-").stderr, rig.cli("trending").stderr):
        assert "30 days old" in told
        assert "crawl 2 (" in told
        assert "failed its proof" in told


def test_a_narrow_population_is_named_and_its_unreadable_are_counted_in(rig):
    python = rig.world.top(2_000, "Python")
    python[5].forbidden = True
    crawl = rig.crawl(GHCRAWL_QUERY="language:python")
    assert f"{len(python) - 1} of its {len(python)} are ranked" in crawl.describe_rows()
    assert "repositories matching <code>language:python</code></h1>" in report(rig, "--query", "language:Python")[1]
    assert "--query 'language:python'" in rig.cli("history", f"{python[0].owner}/{python[0].name}").stderr


def test_trending_takes_aliases_and_suggests_languages(rig):
    rig.crawl()
    repo = rig.world.top(1, "C++")[0]
    repo.stars += 5
    rig.next_day()
    assert [mover["name"] for mover in rig.json("trending", "--language", "CPP")] == [repo.name]
    assert "No Go repository is known to have gained" in rig.cli("trending", "--language", "golang").stderr
    refused = rig.cli("trending", "--language", "pyhton")
    assert refused.exit_code == 1
    assert "Did you mean Python?" in refused.stderr
