"""Databases and dumps that ghcrawl did not make itself."""

import subprocess
import uuid
from dataclasses import replace

from ghcrawl_dagster.postgres.admin import programs
from ghcrawl_dagster_tests.rig import ROOT

FIRST_RELEASE = ROOT / "ghcrawl_dagster_tests/releases/2c861b9/ghcrawl.dump"


def run_client(rig, program, *options):
    found = programs.installed(program)
    target, environment = programs.connecting_to(rig.database.address)
    subprocess.run([found[max(found)] / program, f"--dbname={target}", *options], env=environment, check=True)


def dump_everything(rig, *options):
    run_client(rig, "pg_dump", "--format=custom", "--file=ghcrawl.dump", *options)


def leave_in_place(rig, dump, *options):
    """The database is then as the release that made the dump left it."""
    run_client(rig, "pg_restore", "--no-owner", *options, dump)


def use_encoding(rig, encoding):
    name = f"test_{uuid.uuid4().hex}"

    def create(connection):
        # The statement cannot run in a transaction.
        with connection.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as other:
            other.exec_driver_sql(f"create database {name} template template0 encoding '{encoding}' locale 'C'")

    rig.database.transact(create)
    rig.use(replace(rig.database.address, name=name))
