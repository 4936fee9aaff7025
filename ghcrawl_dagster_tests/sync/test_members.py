import pytest

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.simulator.api import Response
from ghcrawl_dagster_tests.rig import DAY, name_of


@pytest.fixture(autouse=True)
def without_past_stars(rig):
    rig.api.has_star_history = False


def watched(rig):
    members = "watched_repositories join repositories using (database_id)"
    return set(rig.sql(f"select database_id, owner, name, star_count from {members}"))


def rows(*repos):
    return {(repo.id, repo.owner, repo.name, repo.stars) for repo in repos}


def give(rig, login, count):
    for repo in (repos := rig.world.top(2_000)[-count:]):
        repo.owner = login
    return repos


def test_a_list_stands_for_its_names_and_its_owners_public_sources_and_the_rest_is_reported(rig):
    plain, fork, private, forbidden = rig.world.top(4)
    their_fork, their_private, *theirs = give(rig, "Acme", 250)
    fork.fork = their_fork.fork = private.private = their_private.private = forbidden.forbidden = True
    bad = ["nobody/nothing", "nobody", "two words", "https://gitlab.example/a/b"]
    rig.watch("# ours", plain, name_of(plain).upper(), fork, private, forbidden, "@acme", *bad)
    result = rig.cli("sync")
    assert result.exit_code == 0
    assert watched(rig) == rows(plain, fork, *theirs)
    assert "250, from 9 entries, of which 6 named nothing" in result.stdout
    for warning in (f"5: {name_of(private)} is private", "8: nobody/nothing was not found", "is on gitlab.example"):
        assert warning in result.stderr
    with_details = "repositories left join repository_details using (database_id)"
    assert rig.sql(f"select count(*), count(read_at) from {with_details}") == [(250, 250)]


def test_an_entry_keeps_to_its_id_through_a_rename_a_stranger_a_deletion_and_a_ban(rig):
    moved, stranger, deleted, heir, banned = rig.world.top(5)
    rig.watch(moved, deleted, banned)
    rig.sync()
    (stranger.owner, stranger.name), (heir.owner, heir.name) = (moved.owner, moved.name), (deleted.owner, deleted.name)
    moved.owner, moved.stars, banned.forbidden = "new-home", moved.stars + 1, True
    del rig.world.repos[deleted.id]
    for _ in range(2):
        notes = " ".join(rig.sync().notes)
        assert watched(rig) == rows(moved, banned)
        assert f"is now called {name_of(moved)}" in notes
        assert "was deleted" in notes
    assert rig.json("history", name_of(deleted))["gone"]
    assert [seen["star_count"] for seen in rig.json("history", name_of(moved))["observed"]] == [
        moved.stars - 1,
        moved.stars,
    ]


def test_an_owner_is_followed_by_id_with_its_new_repositories_and_without_those_that_left(rig):
    kept, deleted, given_away, banned = give(rig, "acme", 4)
    rig.watch("acme")
    rig.sync()
    born, rig.world.logins["O_acme"] = rig.world.add(0), "acme-inc"
    kept.owner = born.owner = banned.owner = "acme-inc"
    given_away.owner, banned.forbidden = "heirs", True
    del rig.world.repos[deleted.id]
    rig.sync()
    assert {row[0] for row in watched(rig)} == {kept.id, born.id, banned.id}
    assert rig.sql("select database_id from repositories where gone_at is not null") == [(deleted.id,)]


@pytest.mark.slow
def test_names_are_synced_once_and_leave_the_watched_set_and_the_top_alone(rig):
    listed, named = rig.world.top(2_000)[-2:]
    rig.watch(listed)
    rig.sync()
    rig.crawl(GHCRAWL_TARGET=10)
    assert f"`ghcrawl sync {name_of(named)}` fetches it" in rig.cli("history", name_of(named)).stderr
    rig.world.top(1)[0].stars += 5
    assert rig.cli("sync", name_of(named), name_of(rig.world.top(1)[0])).exit_code == 0
    assert watched(rig) == rows(listed)
    assert rig.json("history", name_of(named))["star_count"] == named.stars
    assert rig.cli("export", "--output", "-").stdout_bytes == rig.output.read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("export", ["top.csv", "top.csv.gz", "top.jsonl", "top.xlsx"])
def test_an_export_is_a_list_of_those_very_repositories(rig, export):
    first, second, third = rig.world.top(3)
    first.name = "007"
    rig.crawl(GHCRAWL_TARGET=2, GHCRAWL_OUTPUT=export)
    (third.owner, third.name), second.name = (second.owner, second.name), "renamed"
    rig.sync(GHCRAWL_WATCH=export)
    assert watched(rig) == rows(first, second)


def test_a_sync_fails_by_name_with_no_list_or_nothing_left(rig):
    assert "There is no watch list" in rig.cli("sync").stderr
    assert "No such file" in rig.cli("sync", "--watch", "typo.txt").stderr
    result = rig.cli("sync", "nobody/nothing")
    assert result.exit_code == 1
    assert "None of the 1 entries" in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize(("spared", "error"), [(None, "no good answer"), ({}, "that could be read")])
def test_an_outage_fails_and_leaves_the_watched_set_as_it_was_even_if_a_ping_gets_through(rig, spared, error):
    rig.watch(*(repos := rig.world.top(3)))
    rig.sync()
    rig.api.intercept = lambda variables: None if variables == spared else Response(502, b"")
    with pytest.raises(GhcrawlError, match=error):
        rig.sync()
    assert watched(rig) == rows(*repos)


@pytest.mark.slow
def test_everything_at_once_does_no_more_than_the_crawl_until_there_is_a_list_and_the_export_comes_first(rig):
    def made(result):
        return [event.asset_key.to_user_string() for event in result.get_asset_materialization_events()]

    top = ["star_ranges", "repositories", "export_csv"]
    result = rig.materialize()
    assert result.success
    assert made(result) == top
    assert rig.api.stats["lookups"] == 0
    rig.watch("nobody/nothing")
    rig.clock.advance(DAY)
    result = rig.materialize()
    assert not result.success
    assert made(result) == top
    rig.watch(rig.world.top(1)[0])
    result = rig.materialize(GHCRAWL_DETAILS=1, GHCRAWL_TARGET=9)
    assert made(result) == [*top, "watched_repositories", "star_arrivals", "repository_details"]
    shown = result.asset_materializations_for_node("repository_details")[0].metadata
    assert shown["dagster/row_count"].value == 9
    assert shown["dagster/column_schema"].schema.columns[1].name == "description"


@pytest.mark.slow
def test_a_repository_that_becomes_a_fork_leaves_its_owners_entry(rig):
    kept, forked = give(rig, "acme", 2)
    rig.watch("acme")
    rig.sync()
    forked.fork = True
    rig.sync()
    assert watched(rig) == rows(kept)
