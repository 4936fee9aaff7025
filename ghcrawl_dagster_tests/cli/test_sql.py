import csv
import json
import os
import signal
import subprocess
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal

import openpyxl
import pytest
from pyarrow import parquet

from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.questions.statements import answer
from ghcrawl_dagster_tests.rig import BIN, until

TYPES = """
    select 2^40 as number, 9007199254740993 as big, 1.5 as decimal, sum(2::bigint), true as yes, null::int as nothing,
        timestamptz '2026-01-31 12:00+01' as time, date '2026-01-31' as day, array['a b', 'c'] as list,
        '{"a": 1}'::jsonb, interval '1 day' as span, array[1, 2] as numbers,
        '100% :x' as "=text", 1 as big; -- a comment
"""


def test_a_statement_is_printed_or_streamed_to_every_format_with_its_types(rig):
    rig.crawl()
    lines = rig.cli("sql", "select name, star_count from crawl_results order by rank").stdout.splitlines()
    assert [line.split() for line in lines[1:]] == [[name, str(stars)] for _, _, name, stars in rig.truth()]
    assert rig.cli("sql", r"select E'a\n\x1b[2J' as text").stdout == "text\na\\n\\x1b[2J\n"
    assert "Scan" in rig.cli("sql", "explain select * from repositories").stdout
    assert rig.cli("sql", "select 1 as n where false", "--output", "-").stdout == "n\n"

    for name in ("t.jsonl", "t.parquet", "t.xlsx"):
        assert "Wrote 1 rows" in rig.cli("sql", TYPES, "--output", name).stderr
    plain = {"number": 2**40, "big": 2**53 + 1, "decimal": 1.5, "sum": 2, "yes": True, "nothing": None}
    plain |= {"time": "2026-01-31T11:00:00Z", "day": "2026-01-31", "list": ["a b", "c"], "jsonb": '{"a": 1}'}
    plain |= {"span": "1 day", "numbers": "{1,2}", "=text": "100% :x", "big_2": 1}
    assert json.loads((rig.folder / "t.jsonl").read_text()) == plain
    typed = plain | {"time": datetime(2026, 1, 31, 11, tzinfo=UTC), "day": date(2026, 1, 31)}
    assert parquet.read_table(rig.folder / "t.parquet").to_pylist() == [typed]
    assert {cell.data_type for cell in openpyxl.load_workbook(rig.folder / "t.xlsx").active[1]} == {"s"}

    rig.cli("sql", "select n, repeat('x', 4000) from generate_series(1, 9000) n", "--output", "large.parquet")
    large = parquet.ParquetFile(rig.folder / "large.parquet")
    assert large.num_row_groups == 2
    assert large.read(["n"])["n"].to_pylist() == list(range(1, 9_001))


def test_what_would_write_or_cannot_be_held_is_refused_in_one_line(rig):
    rig.crawl(GHCRAWL_TARGET=5)
    cases = [
        (["delete from rankings"], "only reads"),
        (["select 1; commit; delete from rankings"], "only reads"),
        (["with gone as (delete from rankings returning 1) select * from gone"], "only reads"),
        (["select nextval('crawls_id_seq')"], "only reads"),
        (["select stars from repositories"], 'column "stars" does not exist'),
        (["select date '0001-01-01 BC'"], "cast it to text"),
        (["select date 'infinity'"], "cast it to text"),
        (["select 9007199254740993.5", "--output", "out.parquet"], "would round 9007199254740993.5"),
        (["selec 1"], "syntax error"),
        ([" ;"], "Give a statement"),
        (["--output", "out.csv"], "Give a statement"),
        (["select 1", "--output", "out.pdf"], ".parquet"),
        (["select 1 / (5000 - n) from generate_series(1, 5000) n", "--output", "out.csv"], "division by zero"),
        (["select repeat('x', 40000) as body", "--output", "out.xlsx"], "body has 40,000"),
        (["select timestamptz 'infinity'", "--output", "out.parquet"], "cast it to text"),
    ]
    for words, reason in cases:
        result = rig.cli("sql", *words)
        assert result.exit_code == 1, result.output
        assert result.stderr.count("\n") == 1, result.output
        assert reason in result.stderr, result.output
    assert rig.sql("select count(*) from crawl_results") == [(5,)]
    assert list(rig.folder.glob("*out*")) == []


def test_a_write_that_a_read_only_transaction_allows_is_refused_and_leaves_nothing(rig):
    rig.cli("sql", "select 1")
    count_objects = "select (select count(*) from pg_class), (select count(*) from pg_largeobject_metadata)"
    before = rig.sql(count_objects)
    for statement in (
        "explain analyze select 1 into t",
        "explain (analyze, format json) create table t as select 1",
        "explain analyze create materialized view t as select 1",
        "explain analyze create unlogged table t as select 1 with no data",
        "select lo_from_bytea(0, 'x')",
        "select case when n = 4500 then lo_create(0) end from generate_series(1, 5000) n",
    ):
        result = rig.cli("sql", statement)
        assert result.exit_code == 1, statement
        assert "only reads" in result.stderr
        assert rig.sql(count_objects) == before
    assert "actual time" in rig.cli("sql", "explain analyze select 1").stdout


def test_only_a_time_with_a_zone_is_marked_as_utc(rig):
    statement = "select timestamp '2026-01-31 12:00:00.5' as naive, timestamptz '2026-01-31 12:00+01' as zoned"
    expected = ["2026-01-31T12:00:00.5", "2026-01-31T11:00:00Z"]
    assert rig.cli("sql", statement).stdout.split()[2:] == expected
    assert rig.cli("sql", statement, "--output", "-").stdout.splitlines()[1].split(",") == expected
    rig.cli("sql", statement, "--output", "t.parquet")
    (row,) = parquet.read_table(rig.folder / "t.parquet").to_pylist()
    assert row["naive"].isoformat() == "2026-01-31T12:00:00.500000"
    assert row["zoned"] == datetime(2026, 1, 31, 11, tzinfo=UTC)
    assert "0044-03-15 12:00:00+00 BC" in rig.cli("sql", "select timestamptz '0044-03-15 12:00+00 BC'").stdout


@pytest.mark.parametrize(
    "number", ["-123456789012345678901234567890.123456789", "0.00000001234567890123456789", "9" * 5_000], ids=len
)
def test_a_decimal_keeps_every_digit_in_text(rig, number):
    statement = f"select {number} as amount, 'NaN'::numeric as nothing"
    assert rig.cli("sql", statement).stdout.split()[2:] == [number]
    assert rig.cli("sql", statement, "--output", "-").stdout == f"amount,nothing\n{number},\n"
    rig.cli("sql", statement, "--output", "t.jsonl")
    row = json.loads((rig.folder / "t.jsonl").read_text(), parse_float=Decimal, parse_int=Decimal)
    assert row == {"amount": Decimal(number), "nothing": None}


def test_a_csv_holds_no_formula_unless_it_is_to_be_exact(rig):
    statement = """select '=A1' as "@heading", '-name' as name, -2 as number"""
    safe = rig.cli("sql", statement, "--output", "-")
    assert safe.stdout == "'@heading,name,number\n'=A1,-name,-2\n"
    assert "2 cells" in safe.stderr
    exact = rig.cli("sql", statement, "--output", "-", "--exact")
    assert exact.output == "@heading,name,number\n=A1,-name,-2\n"
    for flags, expected in (([], safe), (["--exact"], exact)):
        rig.cli("sql", statement, "--output", "t.csv", *flags)
        assert (rig.folder / "t.csv").read_text() == expected.stdout


LOSES_ITS_CONNECTION = """
    select n, case when n = 4500 then pg_terminate_backend(pg_backend_pid()) end from generate_series(1, 9000) n
"""


def test_a_lost_connection_is_an_error_and_repeats_no_row(rig):
    result = rig.cli("sql", LOSES_ITS_CONNECTION, "--output", "-")
    assert [int(row["n"]) for row in csv.DictReader(result.stdout.splitlines())] == list(range(1, 4_001))
    assert result.exit_code == 1
    assert result.stderr.count("\n") == 1
    assert "connection was lost" in result.stderr

    (rig.folder / "t.csv").write_text("old")
    assert rig.cli("sql", LOSES_ITS_CONNECTION, "--output", "t.csv").exit_code == 1
    assert (rig.folder / "t.csv").read_text() == "old"


def test_a_connection_that_is_lost_after_the_last_row_costs_nothing(rig):
    taken = []

    def take_and_disconnect(fields, rows):
        taken.extend(rows)
        others = "datname = current_database() and pid <> pg_backend_pid()"
        rig.sql(f"select pg_terminate_backend(pid) from pg_stat_activity where {others}")
        until(lambda: not rig.sql(f"select from pg_stat_activity where {others}"))

    with closing(Database(rig.database.address)) as database:
        answer(database, "select 7", take_and_disconnect)
    assert taken == [(7,)]


@pytest.mark.slow
def test_psql_opens_on_the_private_database_and_ctrl_c_ends_a_statement(rig):
    script = "select current_database();\n\\! echo $PGTZ\n"
    done = subprocess.run(
        [BIN / "ghcrawl", "sql"], input=script, env=os.environ | {"DATABASE_URL": ""}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert {"ghcrawl", "UTC"} <= set(done.stdout.split())

    asleep = "select from pg_stat_activity where wait_event = 'PgSleep'"
    process = rig.start("ghcrawl", "sql", "select pg_sleep(600)")
    until(lambda: rig.sql(asleep))
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
    assert rig.sql(asleep) == []
