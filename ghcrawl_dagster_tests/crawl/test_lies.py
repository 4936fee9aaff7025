"""Counts that lie, and queries that select something else."""

import pytest

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.simulator.world import World

pytestmark = pytest.mark.slow


def alter_searches(rig, alter):
    """`alter` gets each search's text and its true matches."""
    search = rig.world.search
    rig.world.search = lambda text: alter(text, search(text))


@pytest.mark.parametrize(("start", "spell"), [(0, 5), (0, 15), (3, 20), (9, 15), (16, 9)])
def test_a_spell_of_false_zeros_changes_nothing(rig, start, spell):
    rig.set(GHCRAWL_TARGET=200, GHCRAWL_QUERY="language:python")
    searches = iter(range(10_000))
    alter_searches(rig, lambda _, found: [] if start <= next(searches) < start + spell else found)
    assert rig.crawl().verdict == "complete"
    assert rig.exported() == rig.truth(200, "Python")


def test_a_search_that_finds_nothing_for_minutes_fails_by_name_and_the_export_stands(rig):
    rig.crawl()
    before, rig.api.false_empty = rig.output.read_bytes(), 1
    with pytest.raises(GhcrawlError, match="finds nothing, even where it must"):
        rig.next_day()
    assert rig.output.read_bytes() == before


def test_a_population_that_has_collapsed_fails_until_that_is_accepted(rig):
    rig.set(GHCRAWL_QUERY="language:rust")
    rig.crawl()
    for repo in rig.world.top(2_000, "Rust")[3:]:
        repo.language = "Go"
    with pytest.raises(GhcrawlError, match=r"collapsed.*--accept-losses"):
        rig.next_day()
    assert len(rig.exported()) > 100
    assert rig.next_day(GHCRAWL_ACCEPT_LOSSES="true").rows == rig.next_day().rows == 3


def test_a_range_that_was_counted_far_too_low_is_planned_again_and_not_read(rig):
    rig.api.world, reading = World(12_000, most_stars=9_000), []
    alter_searches(
        rig, lambda text, found: found if reading or ("sort:" in text and not reading.append(1)) else found[:7]
    )
    rig.crawl(GHCRAWL_TARGET=300)
    assert rig.exported() == rig.truth(300)
    assert rig.api.stats["nodes"] < 700


def test_a_top_is_planned_without_counting_what_lies_far_below_it(rig):
    rig.api.world, counted = World(20_000, most_stars=30_000), []
    alter_searches(rig, lambda _, found: counted.append(len(found)) or found)
    rig.crawl(GHCRAWL_TARGET=1_000)
    assert max(counted) < 3_000


@pytest.mark.parametrize(
    ("query", "ignored", "named"),
    [
        ("language:pyhton", False, "no language pyhton"),
        ("language:pyhton", True, "no language pyhton"),
        ("language:go -language:pyhton", True, "no language pyhton"),
        ("license:mti", False, "no license mti"),
        ("topic:clii", False, "no topic clii"),
        ("org:nobody", False, "no user or organization 'nobody'"),
        ("repo:nobody/nothing", False, "no repository"),
    ],
)
def test_a_value_that_github_does_not_know_is_refused(rig, query, ignored, named):
    rig.world.ignores_unknown = ignored
    for command in ("crawl", "plan"):
        result = rig.cli(command, "--query", query)
        assert result.exit_code == 1
        assert named in result.stderr
        assert not rig.output.exists()


def test_a_language_that_every_repository_has_is_not_taken_for_an_ignored_one(rig):
    for repo in rig.world.repos.values():
        repo.language = "Go"
    assert rig.crawl(GHCRAWL_QUERY="language:go", GHCRAWL_TARGET=5).rows == 5


def test_a_population_goes_on_when_what_it_leaves_out_is_deleted(rig):
    repo = rig.world.top(2_000)[-1]
    rig.crawl(GHCRAWL_QUERY=(query := f"-repo:{repo.owner}/{repo.name}"), GHCRAWL_TARGET=5)
    del rig.world.repos[repo.id]
    assert rig.next_day(GHCRAWL_QUERY=query, GHCRAWL_TARGET=5).verdict == "complete"
