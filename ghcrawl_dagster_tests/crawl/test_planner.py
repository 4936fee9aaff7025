import math
from bisect import bisect_left, bisect_right
from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ghcrawl_dagster.crawl import planner
from ghcrawl_dagster.crawl.estimate import Pace, estimate
from ghcrawl_dagster.query.model import Query
from ghcrawl_dagster.query.parsing import parse_query
from ghcrawl_dagster.search import spans
from ghcrawl_dagster.search.counting import CONTROL_SEARCHES, count_parts
from ghcrawl_dagster.values.costs import ACTIONS_LIMIT_S
from ghcrawl_dagster.values.crawl.ranges import END_OF_TIME, SEARCH_CAP, Range, Span
from ghcrawl_dagster_tests import offline
from ghcrawl_dagster_tests.offline import NOW


def run(steps, count):
    return offline.run(steps, lambda ask: 1 if ask.text in CONTROL_SEARCHES else count(parse_query(ask.text).span))


def assert_no_hole_or_overlap(ranges, population):
    assert ranges[0].span.max_stars == population.max_stars
    assert ranges[0].span.first_created == population.first_created
    for before, after in pairwise(part.span for part in ranges):
        following = spans.rest(population, before)[0]
        assert after.max_stars == following.max_stars
        assert after.first_created == following.first_created
    for span in (part.span for part in ranges if part.span.min_stars < part.span.max_stars):
        assert span.first_created == population.first_created
        assert span.last_created == population.last_created


clusters = st.tuples(
    st.integers(0, 40) | st.integers(0, 5_000_000),
    st.integers(1_200_000_000, NOW) | st.integers(0, END_OF_TIME),
    st.integers(1, 1_500),
)


@settings(max_examples=60)
@given(
    st.lists(clusters, min_size=1, max_size=25),
    st.integers(1, 20_000),
    st.sampled_from(["", "stars:3..900", "created:>=2015-01-01", "stars:7 created:<2020-01-01"]),
)
def test_any_population_is_covered_from_the_top_by_ranges_that_fit(population, need, text):
    def count(span):
        return sum(size for stars, created, size in population if span.holds(stars, created))

    query = parse_query(f"word {text}")
    ranges = run(planner.plan(query, [query.span], need, NOW), count)

    assert_no_hole_or_overlap(ranges, query.span)
    assert all(part.count == count(part.span) for part in ranges)
    assert all(part.count <= SEARCH_CAP or part.span.is_point for part in ranges)
    assert sum(part.count for part in ranges) >= need or not spans.rest(query.span, ranges[-1].span)


def test_the_plan_goes_on_inside_a_star_value_of_hundreds_of_millions():
    def count(span):
        seconds = range(1_200_000_000, NOW, 2)
        return bisect_right(seconds, span.last_created) - bisect_left(seconds, span.first_created)

    (unplanned,) = spans.rest(Span(), Span(0, 0, 0, 1_300_000_000))
    ranges = run(planner.plan(Query(("word",)), [unplanned], 50_000, NOW), count)

    assert_no_hole_or_overlap(ranges, unplanned)
    assert max(part.count for part in ranges) <= SEARCH_CAP
    assert 50_000 <= sum(part.count for part in ranges) <= 50_200


@pytest.mark.parametrize("lies", [1, 2, 3, 4, 8])
def test_a_part_that_wrongly_finds_nothing_is_asked_again(lies):
    low, high = Span(0, 9), Span(10)
    answers = {low: [1_000_000] * 9, high: [0] * lies + [3] * 9, Span(): [1_000_003] * 9}
    _, parts = run(
        count_parts(Query(("word",)), Range(Span(), 1_000_003), [high, low]), lambda span: answers[span].pop(0)
    )
    assert [part.count for part in parts] == [3, 1_000_000]


def test_counts_that_add_up_near_enough_are_asked_once():
    answers = {Span(0, 9): [5_001], Span(10): [5_000]}
    _, parts = run(
        count_parts(Query(("word",)), Range(Span(), 10_000), list(answers)), lambda span: answers[span].pop()
    )
    assert [part.count for part in parts] == [5_001, 5_000]


def test_only_neighbours_that_make_a_rectangle_are_merged():
    early = Span(5, 5, 0, 99)
    late = replace(early, first_created=100, last_created=END_OF_TIME)
    assert spans.join(Span(6, 9), early) is None
    assert spans.merge([Range(Span(6, 9), 1), Range(early, 2), Range(late, 3)], 6) == [(Range(Span(5, 9), 6), 3)]


def test_an_estimate_counts_the_hours_spent_waiting_for_points():
    limited, free = (estimate(2_500_000, Pace(2, 4), limit) for limit in (1_000, None))
    assert free.seconds < ACTIONS_LIMIT_S < limited.seconds
    assert math.floor(limited.seconds / 3600) == limited.points // 1_000
