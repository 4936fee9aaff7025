"""Syncs of releases against the simulator."""

import pytest

from ghcrawl_dagster.simulator.api import Response
from ghcrawl_dagster_tests.rig import DAY

LONG_AGO = 1_700_000_000


@pytest.fixture
def listed(rig):
    """The releases of the first of two watched repositories. It has three, and the other has none."""
    rig.set(GHCRAWL_RELEASES="true", GHCRAWL_PAST_STARS="false")
    repos = rig.world.top(2)
    rig.watch(*repos)
    listed = rig.world.releases(repos[0].id)
    publish(listed, 3)
    return listed


def publish(listed, count, asset_count=2):
    for number in range(count):
        listed.publish(LONG_AGO + number, asset_count)


def stored(rig):
    releases = rig.sql("select github_id, tag, is_prerelease from releases where gone_at is null")
    assets = rig.sql("select github_id, release_id, name, download_count from release_assets where gone_at is null")
    return {*releases, *assets}


def truth(listed):
    rows = set()
    for release in listed.releases:
        if not release.is_draft:
            rows.add((release.node_id, release.tag, release.is_prerelease))
            rows |= {(asset.node_id, release.node_id, asset.name, asset.downloads) for asset in release.assets}
    return rows


def problems(rig):
    return [problem for (problem,) in rig.sql("select problem from readings where not is_complete")]


def totals(rig, metric):
    sql = "select count from observed_counts where metric = :metric and count > 0 order by first_day"
    return [count for (count,) in rig.sql(sql, metric=metric)]


def test_long_lists_are_copied_exactly_and_a_draft_is_never_stored(rig, listed):
    publish(listed, 130)
    listed.publish(LONG_AGO, asset_count=230)
    listed.publish(LONG_AGO).is_draft = True
    listed.releases[0].is_prerelease = True
    listed.download(50)
    sync = rig.sync()
    assert stored(rig) == truth(listed)
    assert sync.results["Releases"] == "134 with 496 files, of 2 repositories."
    assert rig.sql("select count(*) from releases") == [(134,)]


@pytest.mark.parametrize("reach", [None, 1_000])
def test_there_can_be_more_releases_than_the_count_admits_and_than_paging_reaches(rig, listed, reach):
    publish(listed, 1_100, asset_count=0)
    listed.reach = reach
    rig.sync()
    assert stored(rig) == truth(listed)
    assert totals(rig, "releases") == [1_103]


def test_a_list_whose_two_ends_do_not_meet_is_not_complete(rig, listed):
    publish(listed, 1_100, asset_count=0)
    listed.reach = 500
    rig.sync()
    assert problems(rig) == ["GitHub lists only 1,000 of them, from both ends"]
    assert totals(rig, "releases") == []


def test_downloads_have_a_history_and_outlast_a_replaced_file_and_a_deleted_release(rig, listed):
    first, second, third = listed.releases
    replaced, steady = first.assets
    replaced.downloads = 100
    steady.downloads = 7
    second.assets[0].downloads = 20
    rig.sync()

    rig.clock.advance(DAY)
    first.assets.remove(replaced)
    listed.upload(first, replaced.name).downloads = 5
    listed.releases.remove(second)
    third.is_draft = True
    steady.name = "renamed"
    rig.sync()
    assert stored(rig) == truth(listed)
    assert totals(rig, "downloads") == [127, 132]

    rig.clock.advance(DAY)
    steady.downloads = 9
    third.is_draft = False
    rig.sync()
    assert stored(rig) == truth(listed)
    history = "select download_count from download_history where asset_id = :id order by observed_in"
    assert rig.sql(history, id=steady.node_id) == [(7,), (9,)]
    assert totals(rig, "releases") == [3, 1, 2]


def test_what_a_list_silently_leaves_out_is_looked_up_and_not_taken_for_gone(rig, listed):
    rig.sync()
    listed.releases[0].is_unlisted = True
    listed.releases[1].assets[0].is_unlisted = True
    listed.download(50)
    rig.sync()
    assert stored(rig) == truth(listed)
    assert problems(rig) == []


def test_a_list_that_falls_short_of_its_count_is_not_complete(rig, listed):
    listed.releases[1].is_phantom = True
    sync = rig.sync()
    assert problems(rig) == ["GitHub counts 3 releases but lists 2"]
    assert "1 skipped" in sync.results["Releases"]


def test_nothing_is_marked_as_gone_while_its_lookup_fails(rig, listed):
    rig.sync()
    before = stored(rig)
    vanished = listed.releases.pop()
    rig.api.intercept = lambda variables: Response(500, b"") if vanished.node_id in variables.values() else None
    rig.sync()
    assert stored(rig) == before
    assert "HTTP 500" in problems(rig)[0]


def test_a_release_that_is_published_between_two_pages_fails_nothing(rig, listed):
    publish(listed, 100)

    def publish_before_a_later_page(variables):
        if variables.get("after0"):
            publish(listed, 1)

    rig.api.intercept = publish_before_a_later_page
    rig.sync()
    assert problems(rig) == []
    rig.calm()
    rig.sync()
    assert stored(rig) == truth(listed)
