"""Databases that are not ours alone: behind a pooler, with few rights, or with another application's tables."""

import os
import shutil
import threading
import uuid
from contextlib import closing
from dataclasses import replace

import pytest

from ghcrawl_dagster.defs.storage import storage_variables
from ghcrawl_dagster.postgres import poolers
from ghcrawl_dagster.postgres.access import open_database
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.settings.database import DatabaseAddress
from ghcrawl_dagster_tests.rig import database_url, until
from ghcrawl_dagster_tests.servers import free_port


def behind_pgbouncer(rig, settings):
    address, port = rig.database.address, free_port()
    (rig.folder / "pgbouncer.ini").write_text(
        f"[databases]\n* = host={address.host} port={address.port} user=postgres\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n{settings}\n"
    )
    (rig.folder / "pgbouncer.ini").chmod(0o644)
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    owner = ["--user", (rig.folder / address.host).owner()] if os.geteuid() == 0 else []
    pooler = rig.start(program, *owner, "pgbouncer.ini")
    until(lambda: "process up" in pooler.log.read_text(), 20)
    pooled = replace(address, host="127.0.0.1", port=port)
    rig.set(DATABASE_URL=database_url(pooled))
    return pooled


@pytest.mark.slow
@pytest.mark.parametrize("manner", ["", "server_round_robin = 1", "default_pool_size = 1"])
def test_a_transaction_pooler_is_refused_before_any_lock_and_still_answers_questions(rig, manner):
    pooled = behind_pgbouncer(rig, f"pool_mode = transaction\n{manner}")
    if "round_robin" in manner:
        with closing(Database(pooled)) as one, closing(Database(pooled)) as other:
            one.transact(lambda connection: (connection.exec_driver_sql("select"), other.execute("select")))
    for command in (["crawl"], ["backup"], ["ui", "--port", free_port()]):
        result = rig.cli(*command)
        assert result.exit_code == 1, result.output
        assert "transaction pooler" in result.stderr, result.output
    assert not rig.sql(
        "select from pg_locks, pg_database d where locktype = 'advisory' and database = d.oid "
        "and datname = current_database()"
    )
    assert rig.json("status") == []
    assert rig.crawl(DATABASE_URL=database_url(rig.database.address), GHCRAWL_TARGET=5).rows == 5


@pytest.mark.slow
def test_a_session_pooler_serves_crawl_after_crawl(rig):
    behind_pgbouncer(rig, "pool_mode = session")
    assert [rig.crawl(GHCRAWL_TARGET=5).rows for _ in range(2)] == [5, 5]


@pytest.mark.parametrize(
    ("host", "port", "instead"),
    [("ep-a-1-pooler.db.example", 5432, "ep-a-1.db.example"), ("pooler.db.example", 6543, "port 5432")],
)
def test_the_refusal_names_the_address_to_use(host, port, instead):
    assert instead in str(poolers.pooler_error(DatabaseAddress("DATABASE_URL", host, port, "db", "me")))


def test_the_ui_says_what_to_ask_an_administrator_for(rig):
    user, address = f"user_{uuid.uuid4().hex}", rig.database.address
    rig.database.execute(f"create role {user} login; alter database {address.name} owner to {user}")
    rig.set(DATABASE_URL=database_url(replace(address, user=user)))
    result = rig.cli("ui", "--port", free_port())
    assert f'`create database "{address.name}_dagster" owner "{user}"`' in result.stderr


def test_processes_may_create_one_database_together(server):
    name, made = f"test_{uuid.uuid4().hex}", []

    def create():
        with closing(Database(server)) as database:
            made.append(database.ensure_sibling(name))

    threads = [threading.Thread(target=create) for _ in range(3)]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            step(thread)
    assert len(made) == 3


def test_another_applications_table_is_left_alone_and_the_way_round_it_works(rig):
    rig.database.execute("create table repositories as select 7")
    result = rig.cli("setup-db")
    assert result.exit_code == 1
    assert "`create schema ghcrawl`" in result.stderr
    rig.database.execute("create schema ghcrawl")
    rig.set(DATABASE_URL=f"{os.environ['DATABASE_URL']}&options=-csearch_path=ghcrawl")
    assert rig.crawl(GHCRAWL_TARGET=5).rows == 5
    assert rig.sql("select * from public.repositories") == [(7,)]
    with open_database(rig.settings()) as database:
        (url,) = [text for text in storage_variables(database).values() if "_dagster" in text]
    with closing(Database(rig.settings(DATABASE_URL=url).database)) as dagsters:
        dagsters.execute("create table runs ()")
