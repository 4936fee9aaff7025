import os
import re
import shlex
import socket
from dataclasses import replace

import dagster as dg
import pytest

from ghcrawl_dagster.postgres.schema import VERSION_TABLE
from ghcrawl_dagster.postgres.tables import metadata
from ghcrawl_dagster.simulator.api import TOKEN, Response
from ghcrawl_dagster.simulator.world import World
from ghcrawl_dagster_tests.rig import database_url

PASSWORD = "p@ss:w/rd%1"


def test_crawl_reports_on_stderr_and_sums_up_on_stdout(rig):
    result = rig.cli("crawl", "--target", "0.3k", "--query", "language:python")
    assert rig.exported() == rig.truth(300, "Python")
    assert "Read 300 of 300 repositories; 4,9" in result.stderr
    assert re.search(r"Proof: +Complete", result.stdout)


@pytest.mark.parametrize(
    ("variables", "named"),
    [
        ({"GITHUB_TOKEN": ""}, "GITHUB_TOKEN"),
        ({"GHCRAWL_QUERY": "stars:many"}, "GHCRAWL_QUERY"),
        ({"GHCRAWL_OUTPUT": "nowhere/top.csv"}, "GHCRAWL_OUTPUT"),
        ({"DATABASE_URL": f"postgres://me:{PASSWORD}@127.0.0.1:PORT/x"}, "DATABASE_URL"),
        ({"GHCRAWL_BROKER_URL": "redis://:hush@127.0.0.1:PORT"}, "GHCRAWL_BROKER_URL"),
    ],
)
def test_bad_input_gets_one_line_that_names_the_setting(rig, variables, named):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        rig.set(**{name: text.replace("PORT", str(deaf.getsockname()[1])) for name, text in variables.items()})
        result = rig.cli("crawl")
    assert result.exit_code == 1
    assert result.output.count("\n") == 1
    assert named in result.stderr
    assert not re.search(f"{PASSWORD}|hush", result.output)


def test_no_secret_reaches_an_event_a_log_a_row_or_a_file(rig, caplog):
    rig.set(DATABASE_URL=database_url(replace(rig.database.address, password=PASSWORD)))
    instance, defs = dg.DagsterInstance.ephemeral(), rig.defs()
    job = defs.resolve_job_def("crawl")
    assert job.execute_in_process(instance=instance).success
    rig.after(300, lambda _: Response(500, {"message": f"Choked on {TOKEN}"}))
    assert not job.execute_in_process(instance=instance, raise_on_error=False).success

    seen = [caplog.text, repr(defs.resources), dg.serialize_value(job.get_job_snapshot())]
    for run in instance.get_runs():
        seen += map(dg.serialize_value, [run, *instance.all_logs(run.run_id)])
    seen += [str(rig.sql(f"select * from {table}")) for table in (*metadata.tables, VERSION_TABLE)]
    seen += [path.read_text() for path in rig.folder.glob("top.*")]
    assert "Choked on ***" in "".join(seen)
    assert not re.search(f"{TOKEN}|{PASSWORD}|p%40ss", "".join(seen))


@pytest.mark.slow
def test_plan_reads_nothing_and_foretells_the_crawl(rig):
    rig.api.world, rig.api.pace = World(22_000), 0.01
    printed = rig.cli("plan", "--target", "20k").stdout
    spent = rig.api.stats["points"]
    assert rig.api.stats["nodes"] == 0
    assert spent <= 10
    assert re.search(r"Population: +(at least )?2[0-2],\d{3} repositories", printed)
    crawl = rig.crawl(GHCRAWL_TARGET=20_000)
    assert f"{crawl.lowest_stars:,}, in the top 20,000" in printed
    assert re.search(r"Time: +\S+ s to \S+ min, as", printed)
    printed = rig.cli("plan", "--target", "20k").stdout
    assert "by the figures of crawl 1" in printed
    assert int(re.search(r"Points: +about (\d+)", printed)[1]) == pytest.approx(crawl.total("points"), rel=0.25)


@pytest.mark.slow
def test_the_demo_leaves_real_data_alone_and_its_suggestions_work(rig):
    code, output = rig.run("ghcrawl", "demo", GITHUB_TOKEN="", GHCRAWL_DAILY_AT="noon", PATH=os.defpath)
    assert code == 0
    assert "made up" in output
    assert "Gained" in output
    assert "Made-up data" in (rig.folder / "demo-report.html").read_text()
    suggestions = re.findall(r"^  (\S*/ghcrawl .*)", output, re.MULTILINE)
    assert [rig.run(*shlex.split(command))[0] for command in suggestions] == [0] * 8
    winner = re.search(r"Percent.*\n *[\d,]+ +(\S+)", output)[1]
    assert f"{winner}</span> gained the most" in (rig.folder / "demo-report.html").read_text()
    for shown in ("Past stars", "A burst is", "Issues opened", "Databases", "Downloads", "demo-stars.svg"):
        assert shown in output
    assert not rig.output.exists()
    assert rig.api.stats["requests"] == 0
    assert rig.sql("select to_regclass('crawls')") == [(None,)]
    assert "no crawl yet" in rig.run("ghcrawl", "status", DATABASE_URL="")[1]
