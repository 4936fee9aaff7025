import subprocess
import sys

import pytest

from ghcrawl_dagster_tests.rig import BIN


def gains(rig, *options):
    return [(mover["name"], mover["gained"]) for mover in rig.json("trending", *options)]


def test_trending_ranks_gainers_and_sets_newcomers_apart(rig):
    assert "Run `ghcrawl crawl` first" in rig.cli("trending").stderr
    rig.crawl()
    alone = rig.cli("trending", "--json")
    assert alone.stdout == "[]\n"
    assert "Come back" in alone.stderr

    big, loser, small, outsider = (rig.world.top(2_000)[rank] for rank in (0, 5, 1_000, 1_999))
    big.stars, loser.stars, small.stars, outsider.stars = big.stars + 90, loser.stars - 3, small.stars + 60, 1_500
    big.language, small.language, outsider.language = "Go", "C++", "Go"
    rig.next_day()
    newcomer = (outsider.name, None)
    assert gains(rig) == [(big.name, 90), (small.name, 60), newcomer]
    assert gains(rig, "--by", "percent", "--limit", "1") == [(small.name, 60), newcomer]
    assert gains(rig, "--language", "c++") == [(small.name, 60)]
    assert "+90" in rig.cli("trending").stdout.splitlines()[1]


@pytest.mark.slow
def test_since_reaches_back_to_a_day_or_as_far_as_there_is_history(rig):
    rig.set(GHCRAWL_TARGET=10)
    repo, days = rig.world.top(1)[0], []
    for _ in range(4):
        repo.stars += 10
        rig.next_day()
        days.append(rig.clock.utcnow().date())
    for since, gained in (("2d", 20), (days[2], 10), ("1w", 30)):
        assert gains(rig, "--since", since) == [(repo.name, gained)]
    assert "--since takes" in rig.cli("trending", "--since", "lately").stderr
    assert "--since must lie before" in rig.cli("trending", "--since", days[3]).stderr


@pytest.mark.slow
def test_history_tells_ranks_absences_renames_and_the_end(rig):
    rig.set(GHCRAWL_TARGET=10)
    repo = rig.world.top(3)[-1]
    repo.owner, repo.name, first = "Old", "Tool.js", repo.stars
    rig.crawl()
    repo.stars = 1
    rig.next_day()
    repo.owner, repo.stars = "new", 9_000
    rig.next_day()
    del rig.world.repos[repo.id]
    rig.next_day()

    told = rig.json("history", "new/tool.js")
    seen = [(day["star_count"], day["rank"]) for day in told["history"]]
    assert seen == [(first, 3), (None, None), (9_000, 1), (None, None)]
    assert told["gone"] is True
    assert [name["owner"] for name in told["former_names"]] == ["Old"]
    pasted = ("OLD/tool.JS", "https://github.com/new/Tool.js/issues/5?x#y", "git@github.com:Old/Tool.js.git")
    for spelling in (*pasted, " github.com/new/Tool.js/ "):
        assert rig.json("history", spelling) == told
    assert [day["observed_star_count"] for day in told["history"]] == [first, 1, 9_000, None]
    printed = rig.cli("history", "new/Tool.js").stdout
    assert "▂▁█·" in printed
    assert " 1  not in the top N" in printed
    for typo in ("new/tol.js", "tool.js"):
        assert "Did you mean new/Tool.js" in rig.cli("history", typo).stderr


def test_a_name_means_whoever_bears_it_now(rig):
    rig.crawl()
    first, second = rig.world.top(2)
    name = f"{first.owner}/{first.name}"
    (first.owner, first.name), (second.owner, second.name) = (second.owner, second.name), (first.owner, first.name)
    rig.next_day()
    assert rig.json("history", name)["database_id"] == second.id
    assert f"{first.owner}/{first.name}" in rig.cli("history", name).stderr


def test_status_gives_the_proof_and_what_github_really_charged(rig):
    assert rig.json("status") == []
    rig.crawl()
    (status,) = rig.json("status")
    counters = status["counters"]
    assert status["state"] == "finished"
    assert status["proof"]["verdict"] == "complete"
    assert counters["token_limit"] == 5000
    assert sum(counters["points"].values()) == status["cost"]["points"] == rig.api.stats["points"]
    assert counters["nodes"]["page"] == rig.api.stats["nodes"]
    assert "complete" in rig.cli("status").stdout


@pytest.mark.slow
def test_questions_need_no_token_and_no_dagster_and_a_closed_pipe_is_no_error(rig):
    rig.crawl()
    rig.set(GITHUB_TOKEN="")
    _, owner, name, _ = rig.truth(1)[0]
    for words in (
        ["--help"],
        ["trending"],
        ["history", f"{owner}/{name}"],
        ["status"],
        ["export"],
        ["report"],
        ["sql", "select 1"],
        ["chart", f"{owner}/{name}"],
    ):
        done = subprocess.run([sys.executable, "-X", "importtime", BIN / "ghcrawl", *words], capture_output=True)
        assert done.returncode == 0
        assert b"| dagster\n" not in done.stderr.replace(b"  ", b"")
        assert b" dagster." not in done.stderr
    for words in (["export", "--output", "-"], ["status"]):
        with subprocess.Popen([BIN / "ghcrawl", *words], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            process.stdout.close()
            assert b"rror" not in process.stderr.read()
            assert process.wait() == 0


def test_no_question_creates_a_table(rig):
    questions = ["trending", "export", "report", "history a/b", "chart a/b", "activity a/b", "status --check"]
    for question in questions:
        assert "There is no crawl yet" in rig.cli(*question.split()).stderr
    assert rig.json("status") == []
    assert rig.cli("plan").exit_code == 0
    assert rig.cli("sql", "select 1 as one").stdout.split() == ["one", "1"]
    assert rig.sql("select tablename from pg_tables where schemaname = 'public'") == []


@pytest.mark.slow
@pytest.mark.parametrize("words", [["trending", "--output", "out.csv"], ["crawl", "--output", "out.csv"]])
def test_the_file_is_written_although_nobody_reads_the_messages(rig, words):
    rig.set(GHCRAWL_TARGET=5)
    rig.crawl()
    (rig.folder / "out.csv").write_text("yesterday")
    with subprocess.Popen([BIN / "ghcrawl", *words], stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        process.stdout.close()
        assert process.wait() == 0
    assert "github_id" in (rig.folder / "out.csv").read_text()


def test_help_loads_no_database_library():
    done = subprocess.run([sys.executable, "-X", "importtime", BIN / "ghcrawl", "--help"], capture_output=True)
    assert done.returncode == 0
    assert b"sqlalchemy" not in done.stderr
