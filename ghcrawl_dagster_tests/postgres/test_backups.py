"""What a backup holds, and what can be restored."""

import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner
from sqlalchemy import Column, MetaData, Text

from ghcrawl_dagster.cli.main import ghcrawl
from ghcrawl_dagster.postgres import schema
from ghcrawl_dagster.postgres.connection import Lock
from ghcrawl_dagster.postgres.schema import VERSION_TABLE
from ghcrawl_dagster.postgres.tables import metadata
from ghcrawl_dagster_tests.postgres.databases import FIRST_RELEASE, dump_everything, leave_in_place, use_encoding
from ghcrawl_dagster_tests.rig import BIN


@pytest.mark.slow
def test_restore_overwrites_only_when_asked_and_never_a_running_crawl(rig):
    rig.database.execute("create table notes as select 'mine' as text")
    rig.crawl()
    rig.cli("backup")
    rig.next_day()
    assert "--force" in rig.cli("restore").stderr
    assert len(rig.json("status")) == 2

    assert rig.cli("restore", "--force").exit_code == 0
    assert len(rig.json("status")) == 1
    assert rig.sql("select * from notes") == [("mine",)]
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
    assert result.exit_code == 1
    assert result.stderr.count("\n") == 1
    assert rig.sql("select count(*) from crawl_results") == [(1_200,)]


def test_a_backup_from_a_newer_program_is_refused(rig, new_database):
    rig.cli("setup-db")
    rig.database.execute(f"update {VERSION_TABLE} set version_num = '9999'")
    dump_everything(rig)
    rig.use(new_database())
    assert "newer than this program" in rig.cli("restore").stderr
    assert rig.cli("setup-db").exit_code == 0
    assert "newer than this program" in rig.cli("backup").stderr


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
    for name in ("stars", "Other"):
        assert rig.cli("backup").exit_code == 0
        rig.use(replace(new_database(), options={"options": f'-c search_path="{name}" -c work_mem=8MB'}))
        rig.database.execute(f'create schema "{name}"')
        assert rig.cli("restore").exit_code == 0
        assert rig.sql(f"""select count(*), to_regclass('public.crawls') from "{name}".crawl_results""") == [(5, None)]


@pytest.fixture
def next_release(tmp_path, monkeypatch):
    """Call it to add a revision that drops `crawl_recounts`, after copying from it, and adds `pauses.note`."""

    def install():
        newest = schema.newest_revision()
        migrations = shutil.copytree(Path(schema.__file__).with_name("migrations"), tmp_path / "migrations")
        sql = """
            alter table pauses add note text;
            insert into pauses (token_digest, until, note)
            select 'recounts', now(), count(*) from crawl_recounts;
            drop table crawl_recounts
        """
        (migrations / "versions/9000_next.py").write_text(
            f"from alembic import op\nrevision = '9000'\ndown_revision = '{newest}'\ndef upgrade(): op.execute({sql!r})"
        )
        declared = {name: table for name, table in metadata.tables.items() if name != "crawl_recounts"}
        declared["pauses"] = metadata.tables["pauses"].to_metadata(MetaData())
        declared["pauses"].append_column(Column("note", Text))
        monkeypatch.setattr(schema, "_MIGRATIONS", migrations)
        monkeypatch.setattr(metadata, "tables", declared)

    return install


def test_a_table_that_only_an_older_revision_has_is_saved_and_loaded_for_the_migrations(
    rig, new_database, next_release
):
    rig.crawl(GHCRAWL_TARGET=5)
    rig.database.execute("""
        alter table crawl_recounts add checked_by text;
        alter table pauses add note text;
        insert into pauses values ('mine', now(), 'my note')
    """)
    ((recounts,),) = rig.sql("select count(*) from crawl_recounts")
    next_release()
    assert rig.cli("backup").exit_code == 0
    assert "rename the other table or column" in rig.cli("setup-db").stderr

    rig.use(new_database())
    result = rig.cli("restore")
    assert "crawl_recounts.checked_by stays only in ghcrawl.dump" in result.stderr
    assert recounts > 0
    assert rig.sql("select token_digest, note, own_note from pauses order by 1") == [
        ("mine", None, "my note"),
        ("recounts", str(recounts), None),
    ]


def test_a_backup_leaves_an_older_database_as_it_is(rig, new_database):
    leave_in_place(rig, FIRST_RELEASE)
    rig.database.execute("create table comments as select 'a name that a later release takes' as mine")
    relations = rig.sql("select relname from pg_class order by 1")
    assert rig.cli("backup").exit_code == 0
    assert rig.cli("backup").exit_code == 0
    assert rig.sql("select relname from pg_class order by 1") == relations
    assert (rig.folder / "ghcrawl.dump").stat().st_mode & 0o777 == 0o600

    crawls = rig.sql("select id, finished_at from crawls order by 1")
    rig.use(new_database())
    assert rig.cli("restore").exit_code == 0
    assert rig.sql("select id, finished_at from crawls order by 1") == crawls
    assert rig.sql("select * from comments") == []


def test_there_is_nothing_to_back_up_without_tables_and_nothing_is_created(rig):
    assert "none of ghcrawl's tables" in rig.cli("backup").stderr
    rig.set(DATABASE_URL="")
    assert "DATABASE_URL is not set" in rig.cli("backup").stderr
    assert rig.sql("select to_regclass('crawls')") == [(None,)]
    assert list(rig.folder.iterdir()) == []


@pytest.mark.slow
def test_a_dash_is_stdout_and_stdin(rig, new_database):
    rig.crawl(GHCRAWL_TARGET=5)
    sent = subprocess.run([BIN / "ghcrawl", "backup", "-"], capture_output=True, check=True).stdout
    rig.use(new_database())
    assert CliRunner().invoke(ghcrawl, ["restore", "-"], input=sent).exit_code == 0
    assert rig.sql("select count(*) from crawl_results") == [(5,)]
    assert not (rig.folder / "-").exists()

    with subprocess.Popen([BIN / "ghcrawl", "backup", "-"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert b"not written whole" in process.stderr.read()
    assert process.returncode == 1


def test_the_history_in_a_latin1_database_can_be_moved(rig, new_database):
    use_encoding(rig, "LATIN1")
    leave_in_place(rig, FIRST_RELEASE, "--schema-only")
    rig.database.execute(f"""
        insert into {VERSION_TABLE} values ('0001');
        insert into repositories values ('R_1', 'a', 'b', 1, now(), now(), 1, now(), 'Français', false)
    """)
    assert rig.cli("backup").exit_code == 0
    assert "has the encoding LATIN1" in rig.cli("restore", "--force").stderr
    rig.use(new_database())
    assert rig.cli("restore").exit_code == 0
    assert rig.sql("select language from repositories") == [("Français",)]
