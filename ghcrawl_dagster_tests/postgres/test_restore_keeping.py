"""What a restore keeps of the database that it goes into."""

import uuid
from contextlib import closing
from dataclasses import replace

import pytest

from ghcrawl_dagster.postgres.admin import waiting
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster_tests.postgres.databases import FIRST_RELEASE, run_client
from ghcrawl_dagster_tests.rig import database_url


def succeed(rig, *words):
    result = rig.cli(*words)
    assert result.exit_code == 0, result.stderr
    return result.stderr


def copies(rig):
    return sorted(rig.folder.glob("ghcrawl-before-restore-*.dump"))


def definitions(rig):
    run_client(rig, "pg_dump", "--schema-only", "--file=schema.sql")
    # Some versions of pg_dump write a line with a random key.
    return [line for line in (rig.folder / "schema.sql").read_text().splitlines() if not line.startswith("\\")]


@pytest.fixture
def saved(rig):
    """A database with one small crawl, and its backup."""
    rig.set(GHCRAWL_TARGET=5)
    rig.crawl()
    succeed(rig, "backup")


def test_rights_rules_and_a_users_own_objects_stay_as_they_are(rig):
    owner = f"owner_{uuid.uuid4().hex}"
    rig.database.execute(f"create role {owner} login; alter database {rig.database.address.name} owner to {owner}")
    rig.use(replace(rig.database.address, user=owner))
    succeed(rig, "restore", FIRST_RELEASE)
    history = "select * from repositories join star_history using (database_id) order by observed_in, database_id"
    rows = rig.sql(history)
    rig.database.execute("""
        grant select on crawl_results to public; grant select (name) on repositories to public;
        alter table star_history enable row level security, force row level security;
        create policy "no 100%" on star_history using (false);
        create index by_owner on repositories (lower(owner));
        create view leaders as select * from crawl_results where rank = 1;
        create table picks (id bigint references repositories (database_id) on delete cascade);
        insert into picks select min(database_id) from repositories;
        create function shout() returns trigger language plpgsql as 'begin new.name = upper(new.name); return new; end';
        create trigger shout before insert on repositories for each row execute function shout();
        create trigger always before insert on repositories for each row execute function shout();
        create trigger never before insert on repositories for each row execute function shout();
        alter table repositories enable always trigger always, disable trigger never
    """)
    administrator = replace(rig.database.address, user="postgres")
    rig.use(administrator)
    before = definitions(rig)

    rig.set(DATABASE_URL=database_url(replace(administrator, user=owner)))
    succeed(rig, "restore", "--force", FIRST_RELEASE)
    assert definitions(rig) == before
    assert rig.sql(history) == rows
    assert rig.sql("select count(*) from picks") == [(1,)]


@pytest.mark.slow
def test_crawls_that_the_file_lacks_are_saved_first(rig, saved):
    succeed(rig, "restore", "--force")
    assert copies(rig) == []

    rig.next_day()
    told = succeed(rig, "restore", "--force")
    (copy,) = copies(rig)
    assert copy.name in told
    assert copy.stat().st_mode & 0o777 == 0o600
    assert rig.sql("select count(*) from crawls") == [(1,)]

    succeed(rig, "restore", "--force", copy)
    assert rig.sql("select count(*) from crawls") == [(2,)]
    assert copies(rig) == [copy]


def test_a_users_row_that_would_lose_its_crawl_is_named(rig, saved):
    rig.next_day()
    rig.database.execute("create table labels (crawl int references crawls on delete cascade)")
    rig.database.execute("insert into labels values (2)")
    result = rig.cli("restore", "--force")
    assert result.exit_code == 1
    assert "labels_crawl_fkey" in result.stderr
    assert rig.sql("select id from crawls join labels on crawl = id") == [(2,)]
    assert rig.next_day().id == 3


@pytest.mark.slow
def test_a_users_columns_survive_an_older_backup_and_travel_with_a_newer_one(rig, saved, new_database):
    rig.database.execute("""
        create type mood as enum ('glad');
        alter table repositories add "Cost, in % of ""all"" NULL" numeric(5, 2) not null default 1, add felt mood,
            add number int generated always as identity unique,
            add twice int generated always as (star_count * 2) stored;
        update repositories set "Cost, in % of ""all"" NULL" = star_count % 100, felt = 'glad';
        alter table star_history add seen_by text;
        update star_history set seen_by = database_id
    """)
    values = """
        select "Cost, in % of ""all"" NULL", felt, number, seen_by
        from repositories join star_history using (database_id) order by database_id
    """
    before = rig.sql(values)
    succeed(rig, "restore", "--force")
    assert rig.sql(values) == before
    assert len(copies(rig)) == 1

    succeed(rig, "backup")
    rig.database.execute("update repositories set felt = null")
    succeed(rig, "restore", "--force")
    assert rig.sql(values) == before
    assert len(copies(rig)) == 2
    assert rig.next_day(GHCRAWL_TARGET=300).rows == 300

    rig.use(new_database())
    told = succeed(rig, "restore")
    assert rig.sql(values) == before
    assert "repositories.felt as text" in told
    assert "repositories.twice was left out" in told


@pytest.mark.parametrize(
    ("statement", "command"),
    [
        ("select count(*) from repositories", ["restore", FIRST_RELEASE]),
        ("lock table ghcrawl_version", ["restore", FIRST_RELEASE]),
        ("lock table crawls", ["backup"]),
    ],
)
def test_a_lock_ends_the_command_with_the_name_of_its_holder(rig, monkeypatch, statement, command):
    succeed(rig, "setup-db")
    monkeypatch.setattr(waiting, "LOCK_WAIT_MS", 100)

    def run_behind_a_lock(connection):
        connection.exec_driver_sql(statement)
        return rig.cli(*command)

    with closing(Database(rig.database.address)) as other:
        holder = other.value("select pg_backend_pid()")
        result = other.transact(run_behind_a_lock)
    assert result.exit_code == 1
    assert f"process {holder} " in result.stderr
    assert rig.sql("select count(*) from crawls") == [(0,)]
