from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ghcrawl_dagster.crawl.reader import Reader
from ghcrawl_dagster.github.transport.connections import Page
from ghcrawl_dagster.github.transport.unread import Unread
from ghcrawl_dagster.query.model import Query
from ghcrawl_dagster.simulator.api import Api
from ghcrawl_dagster.simulator.world import World
from ghcrawl_dagster.values.crawl.ranges import Range, Span
from ghcrawl_dagster_tests.offline import NOW, drive

SPAN = Span(10, 19)


def tied(size, values=5, seed=1, **knobs):
    world = World(0, seed)
    for n in range(size):
        world.add(10 + n % values)
    return Api(world, **knobs), list(world.repos.values())


def read(api, count=None, span=SPAN, **options):
    api.world.reindex()
    reader = Reader(Query(), Range(span, len(api.world.repos) if count is None else count), [], NOW)
    drive(reader.read(), api, **options)
    return reader, {repository.database_id for repository in reader.take_fresh()}


@settings(max_examples=40)
@given(
    st.integers(1, 1_300),
    st.integers(1, 9),
    st.sampled_from([(0.1, 4), (1, 4), (1, 40), (1, 5_000)]),
    st.integers(0, 12),
    st.integers(0, 99),
)
def test_every_readable_repository_is_found_and_every_null_counted_once(size, values, disorder, nulls, seed):
    api, repos = tied(size, values, seed, shuffle=disorder[0], shuffle_by=disorder[1], false_empty=0.05)
    for repo in api.world.random.sample(repos, min(nulls, size)):
        repo.forbidden = True
    reader, ids = read(api)
    assert ids == {repo.id for repo in repos if not repo.forbidden}
    assert reader.unreadable == min(nulls, size)
    assert reader.gaps == []


def test_ordinary_reordering_costs_under_a_tenth():
    api, _ = tied(950, shuffle=0.5)
    assert len(read(api)[1]) == 950
    assert 950 < api.stats["nodes"] < 1.1 * 950


def test_a_null_seen_on_two_pages_does_not_stand_in_for_the_row_it_hid():
    api, repos = tied(150, values=1, shuffle=0)
    repos[99].forbidden = True

    def null_again(ask, page):
        return replace(page, nodes=[Unread.DENIED, *page.nodes[1:]]) if ask.after == "100" else page

    reader, ids = read(api, alter=null_again)
    assert len(ids) == 149
    assert reader.unreadable == 1


def test_a_row_that_leaves_does_not_make_the_next_page_skip_one():
    api, repos = tied(250, values=1, shuffle=0)

    def leave(ask, page):
        repos[0].stars = 500
        api.world.reindex()
        return page

    assert read(api, alter=leave)[1] == {repo.id for repo in repos}


def test_nodes_that_are_broken_for_a_while_are_read_again_and_not_written_off():
    api, _ = tied(300)
    spoiled = iter(range(4))

    def spoil(ask, page):
        return replace(page, nodes=[Unread.BROKEN, *page.nodes[1:]]) if page.nodes and next(spoiled, None) else page

    reader, ids = read(api, alter=spoil)
    assert len(ids) == 300
    assert reader.unreadable == 0


def test_an_index_that_trails_costs_nothing():
    api, repos = tied(800, shuffle=0)
    for repo in repos[::3]:
        repo.stars, repo.lag = repo.stars + 30, 30
    assert len(read(api)[1]) == api.stats["nodes"] == 800


def test_what_is_counted_and_never_returned_is_a_gap_with_a_search_that_holds_it():
    api, repos = tied(600)
    repos[77].phantom = True
    reader, ids = read(api)
    (gap,) = reader.gaps
    assert len(ids) == 599
    assert gap.size == 1
    assert repos[77] in api.world.search(gap.search)


@pytest.mark.parametrize(("size", "missing"), [(700, 0), (1_040, 40)])
def test_one_star_count_in_one_second_is_read_up_to_the_cap(size, missing):
    api, repos = tied(size, values=1, shuffle=0 if missing else 1, shuffle_by=5_000)
    for repo in repos:
        repo.created = 1_500_000_000
    reader, ids = read(api, span=Span(10, 10, 1_500_000_000, 1_500_000_000))
    assert len(ids) == size - missing
    assert sum(gap.size for gap in reader.gaps) == missing


@pytest.mark.parametrize("planned", [0, 900])
def test_a_range_that_has_outgrown_the_cap_is_split_while_it_is_read(planned):
    api, _ = tied(1_900)
    reader, ids = read(api, count=planned)
    assert len(ids) == 1_900
    assert reader.count == 1_900
    assert reader.gaps == []


def test_a_range_that_keeps_finding_nothing_is_a_gap_and_not_an_empty_result():
    api, _ = tied(300)
    reader, _ = read(api, alter=lambda ask, page: Page(0))
    assert sum(gap.size for gap in reader.gaps) == 300
