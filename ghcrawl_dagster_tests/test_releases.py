"""Each folder under `releases` holds a backup that a released commit made, and what that commit printed from it."""

import csv
import io
import itertools
import json
import re
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import pytest

from ghcrawl_dagster.postgres.admin import programs
from ghcrawl_dagster.postgres.tables import metadata
from ghcrawl_dagster.simulator.world import World
from ghcrawl_dagster_tests.rig import DAY, name_of
from ghcrawl_dagster_tests.sync.activity import truth as activity

FIRST, SECOND = RELEASES = [Path(__file__).with_name("releases") / commit for commit in ("2c861b9", "0a1249e")]
LATER_COLUMNS = ["author_association", "changed_in", "repository_database_id"]


def keeps(old, new):
    """Later releases may add keys."""
    if isinstance(old, dict):
        return all(key in new and keeps(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(keeps, old, new))
    return old == new


def without_later_columns(argument):
    """A statement that hashes whole rows, as in `from issues t`, sees only the columns that the release had."""

    def of_the_release(match):
        names = [name for name in metadata.tables[match[1]].c.keys() if name not in LATER_COLUMNS]  # noqa: SIM118
        return f"from (select {', '.join(names)} from {match[1]}) t"

    return re.sub(r"from (\w+) t$", of_the_release, argument)


def with_only_the_columns_of(old_csv, new_csv):
    """Later releases may add columns at the end of a table, and of a watch list's export."""
    width = len(next(csv.reader(io.StringIO(old_csv))))
    narrowed = io.StringIO()
    csv.writer(narrowed, lineterminator="\n").writerows(row[:width] for row in csv.reader(io.StringIO(new_csv)))
    return narrowed.getvalue()


def restore(rig, dump):
    assert rig.cli("restore", dump).exit_code == 0


def leave_in_place(rig, dump):
    address, found = rig.database.address, programs.installed("pg_restore")
    target = [f"--host={address.host}", f"--username={address.user}", f"--dbname={address.name}"]
    subprocess.run([found[min(found)] / "pg_restore", "--no-owner", *target, dump], check=True)


@pytest.fixture(autouse=True)
def after_the_releases_last_day(rig):
    rig.clock.advance(datetime(2026, 12, 20, 12, tzinfo=UTC).timestamp() - rig.clock.now())


@pytest.mark.parametrize("arrive", [restore, leave_in_place])
@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_a_releases_data_gives_the_answers_that_it_gave(rig, release, arrive):
    arrive(rig, release / "ghcrawl.dump")
    for case in json.loads((release / "printed.json").read_text()):
        result = rig.cli(*map(without_later_columns, case["command"]))
        printed = json.loads(result.stdout) if "--json" in case["command"] else result.stdout
        is_list_export = case["command"][0] == "export" and "--watched" in case["command"]
        is_whole_table = case["command"][1].startswith("select * from")
        if is_list_export or is_whole_table:
            printed = with_only_the_columns_of(case["stdout"], printed)
        assert keeps(case["stdout"], printed), (case["command"], result.output)


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_crawling_goes_on_from_a_releases_data_and_leaves_its_past_alone(rig, release):
    restore(rig, release / "ghcrawl.dump")
    past = rig.sql("select * from crawl_results order by crawl_id, rank")
    last_id = rig.database.value("select max(id) from crawls")
    rig.api.world = World(300, most_stars=2_000)
    crawl = rig.crawl(GHCRAWL_TARGET=12)
    assert rig.exported() == rig.truth(12)
    assert crawl.id == last_id + 1
    assert crawl.changes.since_crawl == 3
    assert rig.sql("select * from crawl_results order by crawl_id, rank")[: len(past)] == past


def test_the_ledger_claims_no_more_than_a_releases_tables_show(rig):
    restore(rig, SECOND / "ghcrawl.dump")
    activity = "select database_id, read_at::date::text, is_complete from readings where part = 'activity' order by 1"
    # The last sync stopped in the first copy of 11, so its look at the others vouches for nothing.
    assert rig.sql(activity)[:3] == [(3, "2026-12-10", False), (10, "2026-12-10", False), (11, None, False)]
    sizes = rig.sql("select part, count(*) from readings where is_complete group by 1 order by 1")
    assert sizes == [("details", 14), ("past_stars", 6)]
    days_read = "select extract(day from first_day), extract(day from last_day) from list_observations"
    assert rig.sql(f"{days_read} where database_id = 10 order by 1") == [(10, 10), (13, 14)]
    gains = {
        row["database_id"]: (row["gained"], row["source"]) for row in rig.json("trending", "--watched", "--since", "4d")
    }
    assert gains[3] == (30, "observed")
    assert gains[10] == (21, "observed")
    assert len(rig.json("status")[0]["proof"]["known_and_missing"]) == 1


@pytest.mark.slow
@pytest.mark.parametrize("arrive", [restore, leave_in_place])
def test_a_releases_interrupted_copy_of_activity_resumes_from_its_cursors(rig, monkeypatch, arrive):
    arrive(rig, SECOND / "ghcrawl.dump")
    # This rebuilds the issues and pull requests of the release's `story.py`, with the same ids.
    monkeypatch.setattr("ghcrawl_dagster.simulator.tracker._serials", itertools.count(1))
    rig.api.world = World(300, most_stars=2_000)
    first_day = int(datetime(2026, 12, 10, 12, tzinfo=UTC).timestamp())
    steady, banned, interrupted = rig.world.top(3)
    for repo, item_count in ((steady, 12), (banned, 4), (interrupted, 260)):
        rig.world.tracker(repo.id).fill(item_count, first_day - 90 * DAY, first_day - 2 * DAY)
    rig.watch(steady, banned, interrupted)

    sync = rig.sync(GHCRAWL_ACTIVITY="true")

    # The release had stored 75 of the 260 items. A copy that started again would read them all.
    issues_read, pull_requests_read = re.match(r"(\d+) issues and (\d+) pull", sync.results["Activity"]).groups()
    assert int(issues_read) + int(pull_requests_read) == 260 - 75
    assert activity.stored(rig).keys() == activity.truth(rig).keys()
    rig.sync(full=True, GHCRAWL_ACTIVITY="true")  # This adds the associations, which the release did not store.
    assert activity.stored(rig) == activity.truth(rig)


@pytest.mark.slow
def test_the_first_list_that_is_synced_takes_over_a_releases_list(rig):
    restore(rig, SECOND / "ghcrawl.dump")
    rig.api.world = World(300, most_stars=2_000)
    moved, stranger = rig.world.repos[3], rig.world.top(50)[-1]
    (rig.folder / "mine.txt").write_text(name_of(moved))
    stranger.owner, stranger.name = moved.owner, moved.name
    moved.owner = "new-home"
    moved.stars += 100
    sync = rig.sync(GHCRAWL_WATCH="mine.txt")
    assert "0 joined the list and 4 left it" in sync.results["Repositories"]
    assert rig.sql("select name from watch_lists") == [("mine",)]
    (row,) = rig.json("trending", "--watched", "--since", "2026-12-10")
    assert row["owner"] == "new-home"
    assert row["gained"] == 90


@pytest.mark.parametrize(
    ("other_work", "resumes"), [("select", True), ("update crawls set active_at = '2026-12-19' where id = 12", False)]
)
def test_an_unfinished_crawl_resumes_after_the_upgrade_only_if_its_readings_are_its_own(rig, other_work, resumes):
    leave_in_place(rig, FIRST / "ghcrawl.dump")
    rig.database.execute(other_work)
    rig.api.world = World(300, most_stars=2_000)
    assert (rig.crawl(GHCRAWL_TARGET=250, GHCRAWL_STALE_HOURS=100).id == 13) == resumes


def test_a_table_of_the_users_that_has_a_name_we_now_need_is_named_and_nothing_is_lost(rig):
    leave_in_place(rig, FIRST / "ghcrawl.dump")
    rig.database.execute("create table comments as select 1 as theirs")
    assert "rename the other table" in rig.cli("status").stderr
    rig.database.execute("alter table comments rename to their_comments")
    assert len(rig.json("status", "--limit", "50")) == 13
