"""Each folder under `releases` holds a backup that a released commit made, and what that commit printed from it."""

import json
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import pytest

from ghcrawl_dagster.postgres.admin import programs
from ghcrawl_dagster.simulator.world import World

FIRST, SECOND = RELEASES = [Path(__file__).with_name("releases") / commit for commit in ("2c861b9", "0a1249e")]


def keeps(old, new):
    """Later releases may add keys."""
    if isinstance(old, dict):
        return all(key in new and keeps(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(keeps, old, new))
    return old == new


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
        result = rig.cli(*case["command"])
        printed = json.loads(result.stdout) if "--json" in case["command"] else result.stdout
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


def test_a_table_of_the_users_that_has_a_name_we_now_need_is_named_and_nothing_is_lost(rig):
    leave_in_place(rig, FIRST / "ghcrawl.dump")
    rig.database.execute("create table comments as select 1 as theirs")
    assert "rename the other table" in rig.cli("status").stderr
    rig.database.execute("alter table comments rename to their_comments")
    assert len(rig.json("status", "--limit", "50")) == 13
