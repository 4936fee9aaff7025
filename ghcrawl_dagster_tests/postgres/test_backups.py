import subprocess
from dataclasses import replace

import pytest

from ghcrawl_dagster.postgres.admin import programs
from ghcrawl_dagster.postgres.admin.backups import backup
from ghcrawl_dagster.postgres.connection import Lock
from ghcrawl_dagster.postgres.schema import VERSION_TABLE
from ghcrawl_dagster.postgres.tables import metadata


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


def dump_everything(rig, *options):
    address, found = rig.database.address, programs.installed("pg_dump")
    source = [f"--host={address.host}", f"--username={address.user}", address.name]
    subprocess.run([found[max(found)] / "pg_dump", "-Fc", "--file=ghcrawl.dump", *options, *source], check=True)


def test_a_dump_of_a_whole_database_changes_only_ghcrawls_own_tables(rig, new_database):
    rig.crawl(GHCRAWL_TARGET=5)
    rig.database.execute("""
        create table notes as select 'old' as text; create table extra (n int);
        create schema other; create table other.repositories as select 1 as theirs
    """)
    dump_everything(rig)
    rig.use(new_database())
    rig.database.execute("create table notes as select 'new' as text")
    assert rig.cli("restore").exit_code == 0
    assert rig.sql("select text, to_regclass('extra'), (select count(*) from crawl_results) from notes") == [
        ("new", None, 5)
    ]


def test_a_dump_that_lacks_a_table_is_refused(rig):
    rig.crawl(GHCRAWL_TARGET=5)
    dump_everything(rig, "--exclude-table-data=star_history")
    assert "lacks the table star_history" in rig.cli("restore", "--force").stderr
    assert rig.sql("select count(*) > 0 from star_history") == [(True,)]


def test_a_backup_lands_in_the_schema_that_the_connection_reads(rig, new_database):
    rig.crawl(GHCRAWL_TARGET=5)
    for schema in ("stars", "Other"):
        assert rig.cli("backup").exit_code == 0
        rig.use(replace(new_database(), options={"options": f'-c search_path="{schema}" -c work_mem=8MB'}))
        rig.database.execute(f'create schema "{schema}"')
        assert rig.cli("restore").exit_code == 0
        assert rig.sql(f"""select count(*), to_regclass('public.crawls') from "{schema}".crawl_results""") == [
            (5, None)
        ]


def test_a_table_that_only_the_backups_revision_has_is_loaded_for_the_migrations(rig, new_database, monkeypatch):
    rig.crawl(GHCRAWL_TARGET=5)
    rig.cli("backup")
    saved = rig.sql("select * from crawl_recounts")
    rig.use(new_database())
    rig.cli("setup-db")
    rig.database.execute("drop table crawl_recounts")
    declared = {name: table for name, table in metadata.tables.items() if name != "crawl_recounts"}
    monkeypatch.setattr(metadata, "tables", declared)

    assert rig.cli("restore").exit_code == 0
    assert saved
    assert rig.sql("select * from crawl_recounts") == saved
