import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from ghcrawl_dagster.postgres.schema import VERSION_TABLE
from ghcrawl_dagster.postgres.tables import metadata
from ghcrawl_dagster.postgres.views.declarations import EXPORT_COLUMNS, views

# Never reorder these. A new column goes at the end.
RELEASED_EXPORT_COLUMNS = [
    "github_id",
    "owner",
    "name",
    "star_count",
    "crawled_at",
    "updated_at",
    "database_id",
    "created_at",
    "language",
    "is_archived",
    "rank",
]


def test_the_migrations_build_what_the_models_declare(rig):
    assert rig.cli("setup-db").exit_code == 0

    def differences(connection):
        options = {"version_table": VERSION_TABLE, "compare_server_default": True}
        return compare_metadata(MigrationContext.configure(connection, opts=options), metadata)

    assert rig.database.transact(differences) == []
    assert rig.sql("select viewname from pg_views where schemaname = 'public' order by 1") == [
        (v,) for v in sorted(views.tables)
    ]


def test_the_export_keeps_its_released_column_order():
    assert [column.name for column in EXPORT_COLUMNS] == RELEASED_EXPORT_COLUMNS


@pytest.mark.parametrize(("view", "first_column"), [("crawl_results", "crawl_id"), ("list_results", "list_name")])
def test_a_view_of_results_keeps_its_released_column_order(view, first_column):
    assert views.tables[view].c.keys() == [first_column, *RELEASED_EXPORT_COLUMNS]


def test_a_newer_database_is_refused_untouched(rig):
    rig.cli("setup-db")
    rig.database.execute(f"update {VERSION_TABLE} set version_num = '9999'")
    result = rig.cli("crawl")
    assert result.exit_code == 1
    assert "newer than this program" in result.stderr
    assert rig.sql(f"select version_num, (select count(*) from crawls) from {VERSION_TABLE}") == [("9999", 0)]


def test_another_programs_table_is_left_alone(rig):
    rig.database.execute("create table repositories as select 7 as theirs")
    assert '"repositories" already exists' in rig.cli("setup-db").stderr
    assert rig.sql("select *, to_regclass('crawls') from repositories") == [(7, None)]


@pytest.mark.slow
def test_several_processes_may_migrate_at_once(rig):
    processes = [rig.start("ghcrawl", "setup-db") for _ in range(4)]
    assert [process.wait(120) for process in processes] == [0] * 4
    assert rig.sql(f"select count(*) from {VERSION_TABLE}") == [(1,)]


def test_the_database_holds_the_declared_description_of_every_table_view_and_column(rig):
    rig.cli("setup-db")
    described = rig.sql(f"""
        select relname, attname, obj_description(c.oid), col_description(c.oid, attnum)
        from pg_class c join pg_attribute on attrelid = c.oid
        where relnamespace = 'public'::regnamespace and relkind in ('r', 'v') and attnum > 0
            and not attisdropped and relname <> '{VERSION_TABLE}'
    """)
    declared = [
        (table.name, column.name, table.comment, column.comment)
        for table in [*metadata.tables.values(), *views.tables.values()]
        for column in table.columns
    ]
    assert sorted(described) == sorted(declared)
    assert [row for row in declared if not all(row)] == []
