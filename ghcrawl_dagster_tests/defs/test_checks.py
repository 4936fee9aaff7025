import dagster as dg
import pytest

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.simulator.world import World
from ghcrawl_dagster_tests.rig import once

pytestmark = pytest.mark.slow


def failed_checks(result):
    return {check.check_name: check.severity for check in result.get_asset_check_evaluations() if not check.passed}


def test_each_range_keeps_its_search_its_count_and_its_ids(rig):
    rig.crawl()
    ranges = rig.sql("""
        select search, counted, read_at is not null, array(
            select unnest(database_ids) from crawl_sightings s where s.range_number = r.number order by 1
        ) from crawl_ranges r
    """)
    assert len(ranges) > 1
    for search, counted, is_read, ids in ranges:
        assert counted == len(ids)
        assert is_read
        assert ids == sorted(repo.id for repo in rig.world.search(search))


def test_unreadable_repositories_are_counted_and_made_up_for_from_further_down(rig):
    rig.set(GHCRAWL_TARGET=(target := len(rig.world.search("stars:>=256"))))  # the plan ends exactly here
    for repo in rig.world.top(800)[::100]:
        repo.forbidden = True
    crawl = rig.crawl()
    assert rig.exported() == rig.truth(target)
    assert crawl.unreadable == 8
    assert crawl.verdict == "within limits"


def test_too_many_unreadable_fail_the_run_and_the_previous_export_stands(rig):
    rig.crawl()
    before = rig.output.read_bytes()
    for repo in rig.world.top(13):
        repo.forbidden = True
    assert failed_checks(rig.materialize()) == {"few_unreadable": dg.AssetCheckSeverity.ERROR}
    assert rig.output.read_bytes() == before
    assert rig.sql("select distinct crawl_id from crawl_results") == [(1,)]
    assert "is failed" in rig.cli("export", "--as-of", "2").stderr


def test_a_small_gap_warns_and_a_strict_run_fails_naming_it_and_is_not_resumed(rig):
    rig.world.top(400)[-1].phantom = True
    result = rig.materialize()
    assert result.success
    assert failed_checks(result) == {"no_gaps": dg.AssetCheckSeverity.WARN}
    assert len(rig.exported()) == 1_200

    with pytest.raises(GhcrawlError, match=r"failed its proof.*1 in `is:public stars:"):
        rig.crawl(GHCRAWL_GAP_PERCENT=0, GHCRAWL_TARGET=1_100)
    assert rig.crawl(GHCRAWL_TARGET=1_100).id == 3


def test_a_gap_that_has_closed_by_the_recount_is_no_gap(rig):
    late = rig.world.top(400)[-1]
    late.phantom = True

    def catch_up(variables):
        if rig.sql("select bool_and(read_at is not null) from crawl_ranges") == [(True,)]:
            late.phantom = False

    rig.after(1_200, catch_up)
    assert rig.crawl(GHCRAWL_GAP_PERCENT=0).recovered == 1
    assert rig.exported() == rig.truth()


def test_the_recount_finds_a_repository_that_crossed_into_a_finished_range(rig):
    rig.api.world = World(30_000, most_stars=40_000)
    riser = rig.world.top(25_000)[-1]

    def cross(_):
        riser.stars = 39_000
        rig.world.reindex()

    rig.after(15_000, once(cross))
    assert rig.crawl(GHCRAWL_TARGET=26_000, GHCRAWL_CONCURRENCY=1).recovered == 1
    assert rig.exported() == rig.truth(26_000)


def test_a_crawl_ends_and_misses_nobody_while_stars_keep_arriving(rig):
    rig.api.world = World(8_000, most_stars=3_000)
    safely_inside = {row[0] for row in rig.truth(5_000)}

    def churn(_):
        for repo in rig.world.random.sample(list(rig.world.repos.values()), 15):
            repo.stars += 1
        rig.world.reindex()

    rig.api.intercept = churn
    rig.crawl(GHCRAWL_TARGET=6_000)
    assert safely_inside <= {row[0] for row in rig.exported()}
    assert rig.api.stats["nodes"] < 1.2 * 6_000


def test_searches_that_wrongly_find_nothing_lose_nobody(rig):
    rig.api.false_empty = 0.2
    rig.crawl()
    assert rig.exported() == rig.truth()
