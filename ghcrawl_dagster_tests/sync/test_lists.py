"""Several lists in one database, and syncs that fail."""

from pathlib import Path

import pytest

from ghcrawl_dagster.simulator.api import Response
from ghcrawl_dagster.values.lists import list_name
from ghcrawl_dagster_tests.rig import DAY, name_of


@pytest.fixture(autouse=True)
def without_past_stars(rig):
    rig.api.has_star_history = False


def write_list(path, *repos):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(f"{name_of(repo)}\n" for repo in repos))
    return path


def watched(rig):
    return {each for (each,) in rig.sql("select database_id from watched_repositories")}


def hand_name_over(moved, stranger):
    stranger.owner, stranger.name = moved.owner, moved.name
    moved.owner = "new-home"


@pytest.mark.parametrize(
    ("path", "name"),
    [("a/tools.txt", "tools"), ("tools.CSV.GZ", "tools"), ("tools", "tools"), ("tools.2026.xlsx", "tools.2026")],
)
def test_a_list_is_known_by_its_files_name(path, name):
    assert list_name(Path(path)) == name


@pytest.mark.slow
def test_a_list_keeps_its_ids_through_another_list_a_move_and_a_new_format(rig):
    moved, other, stranger = rig.world.top(3)
    old_name = name_of(moved)
    rig.watch(moved)
    rig.sync()
    rig.sync(GHCRAWL_WATCH=write_list(rig.folder / "other.txt", other))
    assert watched(rig) == {other.id}

    hand_name_over(moved, stranger)
    (rig.folder / "lists").mkdir()
    (rig.folder / "lists" / "watchlist.csv").write_text(f"repository\n{old_name}\n")
    sync = rig.sync(GHCRAWL_WATCH=rig.folder / "lists" / "watchlist.csv")
    assert watched(rig) == {moved.id}
    assert "0 joined the list and 0 left it" in sync.results["Repositories"]


@pytest.mark.slow
def test_a_sync_says_how_many_joined_and_left(rig):
    first, second, third, fourth = rig.world.top(4)
    rig.watch(first, second)
    rig.sync()
    rig.watch(second, third, fourth)
    assert "2 joined the list and 1 left it" in rig.sync().results["Repositories"]


@pytest.mark.slow
@pytest.mark.parametrize("failure", ["spoilt list", "outage"])
def test_a_sync_that_fails_changes_nothing_of_its_list(rig, failure):
    moved, stranger, *others = rig.world.top(1_300)
    rig.watch(moved)
    rig.sync()
    listed = (rig.folder / "watchlist.txt").read_text()
    tables = ["watch_lists", "watch_entries", "list_members", "list_observations", "watched_repositories"]
    before = [rig.sql(f"select * from {table}") for table in tables]

    rig.clock.advance(DAY)
    if failure == "outage":
        rig.watch(*others)
        rig.after(1_100, lambda _: Response(503, b""))
    else:
        rig.watch("nobody/nothing")
    assert rig.cli("sync", "--concurrency", 1).exit_code == 1
    assert [rig.sql(f"select * from {table}") for table in tables] == before

    rig.calm()
    hand_name_over(moved, stranger)
    (rig.folder / "watchlist.txt").write_text(listed)
    rig.sync()
    assert watched(rig) == {moved.id}


@pytest.mark.slow
@pytest.mark.parametrize("sync_after_the_rename", [True, False])
def test_a_renamed_owner_whose_listing_is_forbidden_keeps_its_repositories(rig, sync_after_the_rename):
    plain, *theirs = rig.world.top(3)
    for repo in theirs:
        repo.owner = "acme"
    rig.watch(plain, "acme")
    rig.sync()
    rig.world.logins["O_acme"] = "acme-inc"
    for repo in theirs:
        repo.owner = "acme-inc"
    if sync_after_the_rename:
        rig.sync()

    forbidden = {"data": {"a0": None}, "errors": [{"type": "FORBIDDEN", "path": ["a0"], "message": "No"}]}
    rig.fail_on(lambda query, _: "ownerAffiliations" in query, Response(200, forbidden))
    assert "acme is forbidden" in " ".join(rig.sync().notes)
    assert watched(rig) == {plain.id, *(repo.id for repo in theirs)}


@pytest.mark.slow
def test_days_with_one_count_share_a_row_and_a_days_last_sync_stands_for_it(rig):
    (repo,) = rig.world.top(1)
    first_day, first_count = rig.clock.utcnow().date(), repo.stars
    rig.watch(repo)
    for days_later, gain in ((0, 0), (1, 0), (1, 0), (0, 5), (2, 0), (1, 9), (0, -9)):
        rig.clock.advance(days_later * DAY)
        repo.stars += gain
        rig.sync()
    sql = "select first_day - :day, last_day - :day, star_count - :count from list_observations order by 1"
    assert rig.sql(sql, day=first_day, count=first_count) == [(0, 1, 0), (2, 2, 5), (4, 5, 5)]


@pytest.mark.slow
def test_a_name_that_is_no_longer_found_marks_the_stored_repository_as_gone(rig):
    (repo,) = rig.world.top(1)
    rig.sync(name_of(repo))
    del rig.world.repos[repo.id]
    assert rig.cli("sync", name_of(repo)).exit_code == 1
    assert rig.json("history", name_of(repo))["gone"]


@pytest.mark.slow
def test_a_repository_that_has_left_its_owner_leaves_the_list_even_if_it_is_now_forbidden(rig):
    kept, moved = rig.world.top(2)
    kept.owner = moved.owner = "acme"
    rig.watch("acme")
    rig.sync()
    moved.owner, moved.forbidden = "walled", True
    assert "1 left it" in rig.sync().results["Repositories"]
    assert watched(rig) == {kept.id}


@pytest.mark.slow
def test_a_list_can_be_chosen_by_a_name_that_holds_a_dot(rig):
    first, second = rig.world.top(2)
    rig.sync(GHCRAWL_WATCH=write_list(rig.folder / "rivals.eu.txt", first))
    rig.sync(GHCRAWL_WATCH=write_list(rig.folder / "rivals.txt", second))
    rig.cli("export", "--watch", "rivals.eu")
    assert rig.exported() == rig.truth(1)
