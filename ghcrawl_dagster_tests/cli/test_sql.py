import json
import os
import signal
import subprocess
from datetime import UTC, date, datetime

import openpyxl
import pytest
from pyarrow import parquet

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
    assert (large.num_row_groups, large.read(["n"])["n"].to_pylist()) == (2, list(range(1, 9_001)))


def test_what_would_write_or_cannot_be_held_is_refused_in_one_line(rig):
    rig.crawl(GHCRAWL_TARGET=5)
    cases = [
        (["delete from rankings"], "only reads"),
        (["select 1; commit; delete from rankings"], "only reads"),
        (["with gone as (delete from rankings returning 1) select * from gone"], "only reads"),
        (["select nextval('crawls_id_seq')"], "only reads"),
        (["select stars from repositories"], 'column "stars" does not exist'),
        (["select date '0001-01-01 BC'"], "cast it to text"),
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
        assert (result.exit_code, result.stderr.count("\n"), reason in result.stderr) == (1, 1, True), result.output
    assert (rig.sql("select count(*) from crawl_results"), list(rig.folder.glob("*out*"))) == ([(5,)], [])


@pytest.mark.slow
def test_psql_opens_on_the_private_database_and_ctrl_c_ends_a_statement(rig):
    script = "select current_database(), count(*) from repositories;\n\\! echo $PGTZ\n"
    done = subprocess.run(
        [BIN / "ghcrawl", "sql"], input=script, env=os.environ | {"DATABASE_URL": ""}, capture_output=True, text=True
    )
    assert (done.returncode, " ghcrawl " in done.stdout, "UTC" in done.stdout) == (0, True, True), done

    asleep = "select from pg_stat_activity where wait_event = 'PgSleep'"
    process = rig.start("ghcrawl", "sql", "select pg_sleep(600)")
    until(lambda: rig.sql(asleep))
    process.send_signal(signal.SIGINT)
    assert (process.wait(60), rig.sql(asleep)) == (130, [])
