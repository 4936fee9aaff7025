"""How many repositories a sync may skip before it fails."""

import pytest

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.simulator.api import Response
from ghcrawl_dagster_tests.rig import DAY

EMPTY_HISTORY = Response(200, [])  # This is a failure, since every repository here has stars.
LASTING_REFUSAL = Response(451, {"message": "No"})


def answer_star_histories(rig, repos, response):
    paths = tuple(f"/repositories/{repo.id}/" for repo in repos)
    rig.api.intercept = lambda request: response if request.get("path", "").startswith(paths) else None


def watch_new_repositories(rig, count):
    """Their star histories take one request each."""
    repos = rig.world.top(2_000)[-count:]
    for repo in repos:
        repo.created = int(rig.clock.now()) - 2 * DAY
    rig.watch(*repos)
    return repos


@pytest.mark.parametrize(("watched", "allowed"), [(30, 10), pytest.param(300, 15, marks=pytest.mark.slow)])
def test_ten_failures_or_five_percent_are_skipped_and_one_more_fails_the_sync(rig, watched, allowed):
    every_other = watch_new_repositories(rig, watched)[::2]
    answer_star_histories(rig, every_other[:allowed], EMPTY_HISTORY)
    assert len(rig.sync().notes) == allowed

    answer_star_histories(rig, every_other[: allowed + 1], EMPTY_HISTORY)
    with pytest.raises(GhcrawlError, match=f"past stars of {allowed + 1} of {watched} repositories"):
        rig.sync(full=True)


@pytest.mark.slow
def test_a_list_that_is_all_refused_for_good_fails_only_if_it_has_more_than_ten(rig):
    answer_star_histories(rig, watch_new_repositories(rig, 10), LASTING_REFUSAL)
    assert len(rig.sync().notes) == 10

    answer_star_histories(rig, watch_new_repositories(rig, 11), LASTING_REFUSAL)
    with pytest.raises(GhcrawlError, match="past stars of 11 of 11 repositories"):
        rig.sync()
