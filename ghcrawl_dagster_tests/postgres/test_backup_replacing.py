"""Which files a backup may replace."""

import shutil

import pytest

from ghcrawl_dagster.postgres.writing import batches
from ghcrawl_dagster_tests.postgres.databases import FIRST_RELEASE, dump_everything, leave_in_place


def refusal(rig, name="ghcrawl.dump"):
    before = (rig.folder / name).read_bytes()
    result = rig.cli("backup", name)
    assert result.exit_code == 1
    assert (rig.folder / name).read_bytes() == before
    return result.stderr


def save(rig, name="ghcrawl.dump"):
    result = rig.cli("backup", name)
    assert result.exit_code == 0, result.stderr


def sync(rig):
    rig.clock.advance(3600)
    rig.watch(rig.world.top(2_000)[-1])
    rig.sync()


def crawl(rig):
    rig.next_day(GHCRAWL_TARGET=5)


def test_no_other_kind_of_file_is_replaced_unless_it_is_empty(rig):
    rig.cli("setup-db")
    (rig.folder / "notes.txt").write_text("mine")
    assert "replaces only an older backup" in refusal(rig, "notes.txt")
    (rig.folder / "empty").touch()
    save(rig, "empty")
    assert (rig.folder / "empty").read_bytes().startswith(b"PGDMP")


def test_a_file_with_data_of_the_users_that_the_new_backup_would_lack_stays(rig):
    rig.cli("setup-db")
    rig.database.execute("create table notes as select 'mine' as text; alter table repositories add team text")
    dump_everything(rig)
    assert "the table notes" in refusal(rig)

    save(rig, "own.dump")
    save(rig, "own.dump")
    rig.database.execute("alter table repositories drop team")
    assert "the column repositories.team" in refusal(rig, "own.dump")


@pytest.mark.slow
@pytest.mark.parametrize("commits_remembered", [10_000, 1])
def test_only_an_older_backup_of_the_same_history_is_replaced(rig, new_database, monkeypatch, commits_remembered):
    monkeypatch.setattr(batches, "_COMMITS_REMEMBERED", commits_remembered)
    first = rig.database.address
    sync(rig)
    save(rig)

    rig.use(new_database())
    rig.cli("setup-db")
    assert "the database is empty" in refusal(rig)
    rig.cli("restore")
    sync(rig)
    save(rig)

    rig.use(first)
    assert "is newer than the database" in refusal(rig)
    rig.clock.advance(3600)
    sync(rig)
    assert "diverged" in refusal(rig)


@pytest.mark.slow
def test_a_backup_of_the_first_release_is_replaced_only_by_its_own_future(rig, new_database):
    shutil.copy(FIRST_RELEASE, "ghcrawl.dump")
    crawl(rig)
    assert "another history" in refusal(rig)

    rig.use(new_database())
    rig.cli("restore")
    save(rig)

    # This one is migrated separately, which gives its only commit another token.
    rig.use(new_database())
    leave_in_place(rig, FIRST_RELEASE)
    crawl(rig)
    save(rig)

    rig.use(new_database())
    leave_in_place(rig, FIRST_RELEASE)
    assert "is newer than the database" in refusal(rig)


@pytest.mark.slow
@pytest.mark.parametrize("accident", ["truncate repositories cascade", "delete from star_history"])
def test_a_database_that_has_lost_rows_costs_neither_the_backup_nor_another_database(rig, new_database, accident):
    crawl(rig)
    save(rig)
    rig.database.execute(accident)
    assert "that the database has lost" in refusal(rig)

    save(rig, "damaged.dump")
    rig.use(new_database())
    rig.cli("restore")
    assert "it was first saved as" in rig.cli("restore", "--force", "damaged.dump").stderr
