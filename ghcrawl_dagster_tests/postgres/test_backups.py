import pytest

from ghcrawl_dagster.postgres.admin.backups import backup
from ghcrawl_dagster.postgres.connection import Lock
from ghcrawl_dagster.postgres.schema import VERSION_TABLE


@pytest.mark.slow
def test_restore_overwrites_only_when_asked_and_never_a_running_crawl(rig):
    rig.database.execute("create table notes as select 'mine' as text")
    rig.crawl()
    rig.cli("backup")
    rig.next_day()
    assert "--force" in rig.cli("restore").stderr
    assert len(rig.json("status")) == 2

    assert rig.cli("restore", "--force").exit_code == 0
    assert (len(rig.json("status")), rig.sql("select * from notes")) == (1, [("mine",)])
    assert rig.next_day().id == 2

    rig.database.hold(Lock.CRAWL, 3)
    assert "is running" in rig.cli("restore", "--force").stderr


@pytest.mark.parametrize("damage", [lambda _: b"", lambda _: b"a,b\n1,2\n", lambda dump: dump[: len(dump) * 9 // 10]])
@pytest.mark.slow
def test_a_damaged_backup_changes_nothing(rig, damage):
    rig.crawl()
    rig.cli("backup")
    dump = rig.folder / "ghcrawl.dump"
    dump.write_bytes(damage(dump.read_bytes()))
    result = rig.cli("restore", "--force")
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert rig.sql("select count(*) from crawl_results") == [(1_200,)]


def test_a_backup_from_a_newer_program_is_refused(rig, new_database):
    rig.cli("setup-db")
    rig.database.execute(f"update {VERSION_TABLE} set version_num = '9999'")
    backup(rig.database, rig.folder / "ghcrawl.dump")
    rig.use(new_database())
    assert "newer than this program" in rig.cli("restore").stderr
    assert rig.cli("status").exit_code == 0
