"""A token may be able to read private repositories, but nothing that is private may be stored."""

import pytest

from ghcrawl_dagster_tests.sync.activity.truth import watch_trackers


def ids_in(rig, table):
    return {database_id for (database_id,) in rig.sql(f"select database_id from {table}")}


def test_a_private_repository_that_its_owners_listing_shows_is_never_stored(rig):
    public, private = rig.world.top(2)
    public.owner = "acme"
    private.owner = "acme"
    private.private = True
    private.listed_as_public = True
    rig.watch("acme")
    sync = rig.sync()
    assert ids_in(rig, "repositories") == {public.id}
    assert not sync.notes


@pytest.mark.slow
def test_an_owners_repository_that_turns_private_is_marked_gone_and_keeps_its_last_public_values(rig):
    public, hidden = rig.world.top(2)
    public.owner = "acme"
    hidden.owner = "acme"
    public_name = hidden.name
    rig.watch("acme")
    rig.sync()
    hidden.private = True
    hidden.name = "secret-plans"
    rig.sync()
    assert ids_in(rig, "watched_repositories") == {public.id}
    assert rig.sql("select name from repositories where gone_at is not null") == [(public_name,)]


def test_a_repository_that_turns_private_during_a_sync_gets_no_details_and_no_activity(rig):
    watch_trackers(rig, 5, 5)
    public, hidden = rig.world.top(2)
    rig.before_an_answer_with(hidden, lambda: setattr(hidden, "private", True))
    rig.sync()
    assert ids_in(rig, "repositories") == {public.id, hidden.id}
    assert ids_in(rig, "repository_details") == {public.id}
    with_activity = rig.sql("select repository_id from issues union select repository_id from pull_requests")
    assert with_activity == [(public.node_id,)]
