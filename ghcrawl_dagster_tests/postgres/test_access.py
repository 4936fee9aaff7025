"""What each way of opening a database may create, and which databases are refused."""

import pytest

from ghcrawl_dagster.postgres.access import NoHistoryError, open_for_question, open_for_sql
from ghcrawl_dagster.postgres.schema import newest_revision, stored_revision, upgrade
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster_tests.postgres.databases import use_encoding


def relations(rig):
    return rig.sql("select relname from pg_class where relnamespace = 'public'::regnamespace")


def test_a_question_creates_no_table(rig):
    with pytest.raises(NoHistoryError, match="There is no crawl yet"), open_for_question(rig.settings()):
        pass
    with open_for_sql(rig.settings()) as database:
        assert database.value("select 1") == 1
    assert relations(rig) == []


def test_a_question_creates_no_private_server(folder):
    settings = Settings({"GHCRAWL_HOME": str(folder / "home")})
    with pytest.raises(NoHistoryError, match="`ghcrawl crawl`"), open_for_question(settings):
        pass
    with pytest.raises(NoHistoryError, match="`ghcrawl demo`"), open_for_question(settings.for_demo()):
        pass
    assert list(folder.iterdir()) == []


@pytest.mark.parametrize("opening", [open_for_question, open_for_sql])
def test_a_question_migrates_an_older_database(rig, opening):
    rig.database.transact(lambda connection: upgrade(connection, "0001"))
    with opening(rig.settings()) as database:
        assert database.transact(stored_revision) == newest_revision()


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_writing_work_refuses_another_encoding_before_it_begins(rig, encoding):
    use_encoding(rig, encoding)
    rig.watch(*rig.world.top(1))
    for command in ("setup-db", "crawl", "sync"):
        result = rig.cli(command)
        assert result.exit_code == 1
        assert f"has the encoding {encoding}" in result.stderr
    assert rig.api.stats["requests"] == 0
    assert relations(rig) == []
