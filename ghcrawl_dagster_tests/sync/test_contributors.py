import pytest

from ghcrawl_dagster.github.objects.contributors import ContributorCount, Contributors
from ghcrawl_dagster.simulator.api import Response
from ghcrawl_dagster_tests.rig import DAY, once


@pytest.fixture
def repos(rig):
    rig.set(GHCRAWL_CONTRIBUTORS="true", GHCRAWL_PAST_STARS="false")
    repos = rig.world.top(4)
    rig.watch(*repos)
    return repos


def stored(rig, repos):
    count_by_id = dict(rig.sql("select database_id, contributor_count from contributor_counts"))
    return [count_by_id[repo.id] for repo in repos]


def requests_of_sync(rig, **options):
    before = rig.api.stats["gets"]
    rig.sync(**options)
    return rig.api.stats["gets"] - before


def test_each_takes_one_request_even_if_it_is_empty_or_too_large(rig, repos):
    many, one, empty, huge = repos
    many.contributors = 12_345
    one.contributors = 1
    empty.commits = 0
    huge.contributors = None
    assert requests_of_sync(rig) == 4
    assert stored(rig, repos) == [12_345, 1, 0, None]
    rig.clock.advance(DAY)
    assert requests_of_sync(rig) == 0
    assert requests_of_sync(rig, full=True) == 4


def test_it_is_asked_again_after_a_push_and_once_more_when_githubs_cache_has_caught_up(rig, repos):
    pushed = repos[0]
    rig.sync()
    rig.clock.advance(DAY)
    pushed.pushed = int(rig.clock.now()) - 60
    assert requests_of_sync(rig) == 1
    assert requests_of_sync(rig) == 0

    pushed.contributors = 77
    rig.clock.advance(DAY)
    assert requests_of_sync(rig) == 1
    assert stored(rig, [pushed]) == [77]
    rig.clock.advance(DAY)
    assert requests_of_sync(rig) == 0


def test_old_details_do_not_vouch_for_a_count(rig, repos):
    rig.sync()
    rig.clock.advance(3 * DAY)
    repos[0].contributors = 77
    assert rig.materialize(["contributor_counts"]).success
    assert stored(rig, repos[:1]) == [77]


def test_a_rate_limit_is_waited_out_and_not_taken_for_too_large(rig, repos):
    limit = once(lambda _: Response(403, {"message": "You have exceeded a secondary rate limit."}))
    rig.api.intercept = lambda request: limit(request) if "path" in request else None
    rig.sync()
    assert stored(rig, repos) == [repo.contributors for repo in repos]


@pytest.mark.parametrize(
    ("links", "answer"),
    [
        ({"next": "/c?page=2", "last": "/c?page=57&per_page=1"}, Contributors(57)),
        ({"next": "/c?page=2", "last": "/c?per_page=1&anon=1&page=57"}, Contributors(57)),
        ({"next": "/c?per_page=1&page=2"}, None),
    ],
)
def test_the_count_is_the_number_of_the_last_page_and_never_a_guess(links, answer):
    assert ContributorCount(1).read(200, [{}], links) == answer
