import pytest
from sqlalchemy import ARRAY, Column, DateTime, Integer, MetaData, Table, Text, text

from ghcrawl_dagster.postgres.writing.batches import Statement, commit
from ghcrawl_dagster.postgres.writing.upsert import upsert

NOTES = Table(
    "notes",
    MetaData(),
    Column("book", Integer, primary_key=True),
    Column("page", Integer, primary_key=True),
    Column("words", ARRAY(Text)),
    Column("gone_at", DateTime),
    Column("first_in", Integer, info={"first": ":commit"}),
    Column("changed_in", Integer, info={"always": ":commit"}),
)


@pytest.fixture
def database(rig):
    rig.cli("setup-db")
    rig.database.transact(NOTES.create)
    return rig.database


def save(database, *rows):
    commit(database, [upsert(NOTES, [dict(zip(("book", "page", "words"), row, strict=True)) for row in rows])])


def test_the_upsert_serves_any_declared_table_and_writes_only_what_changed(rig, database):
    save(database, (1, 1, ["a"]), (1, 2, None), (2, 1, ["old"]), (2, 1, [':x "y"']))
    writers = rig.sql("select xmin::text from notes where book = 1 and page = 2")
    database.execute("update notes set gone_at = now() where page = 1")
    save(database, (1, 1, ["a", "b"]), (1, 2, None), (2, 1, [':x "y"']))
    assert rig.sql("select * from notes order by 1, 2") == [
        (1, 1, ["a", "b"], None, 1, 2),
        (1, 2, None, None, 1, 1),
        (2, 1, [':x "y"'], None, 1, 2),
    ]
    assert rig.sql("select xmin::text from notes where book = 1 and page = 2") == writers


def test_a_commit_whose_answer_was_lost_is_not_applied_again(rig, database, monkeypatch):
    save(database, (1, 1, []))
    transact, lost = database.transact, []

    def lose_the_first_answer(work):
        def work_and_die(connection):
            work(connection)
            if not lost:
                lost.append(True)
                connection.execute(text("commit; select pg_terminate_backend(pg_backend_pid())"))

        return transact(work_and_die)

    with monkeypatch.context() as patch:
        patch.setattr(database, "transact", lose_the_first_answer)
        commit(database, [Statement("update notes set page = page + 1")])
    assert lost == [True]
    assert rig.sql("select page from notes") == [(2,)]


@pytest.mark.parametrize(
    ("row", "complaint"),
    [
        ({"book": 1, "page": 2}, r"lacks the keys \['words'\]"),
        ({"book": 1, "page": 2, "words": [], "colour": "red"}, r"unknown keys \['colour'\]"),
    ],
)
def test_the_upsert_refuses_a_row_whose_keys_are_not_the_columns(row, complaint):
    with pytest.raises(ValueError, match=complaint):
        upsert(NOTES, [{"book": 1, "page": 1, "words": None}, row])
