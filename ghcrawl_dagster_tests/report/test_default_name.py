"""With no output named, nothing but the configured crawl replaces the daily file."""

import re

import pytest

pytestmark = pytest.mark.slow


@pytest.fixture
def daily(rig):
    rig.set(GHCRAWL_OUTPUT="", GHCRAWL_TARGET=30)
    return rig.folder / "repositories.csv"


def written(rig, *words):
    """The name that the command prints."""
    result = rig.cli(*words)
    assert result.exit_code == 0, result.output
    return re.findall(r"repositories[\w-]*\.csv", result.stdout or result.stderr)[-1]


def test_every_other_export_gets_a_name_of_its_own_and_prints_it(rig, daily):
    rig.api.has_star_history = False
    rig.crawl()
    rig.world.next_day()
    rig.next_day()
    rig.watch(*rig.world.top(2))
    rig.sync()
    before = daily.read_bytes()
    commands = [
        "export --filter language:c++",
        "export --filter language:c",
        "export --sample 5",
        "export --sample 5 --seed 1",
        "export --watched",
        "export --as-of 1",
        "crawl --target 10",
        "crawl --query language:go",
    ]
    names = [written(rig, *command.split()) for command in commands]
    assert daily.read_bytes() == before
    assert len(set(names)) == len(commands)
    assert {"repositories-top-10.csv", "repositories-crawl-1.csv", "repositories-watched-watchlist.csv"} < set(names)
    assert rig.exported(rig.folder / "repositories-top-10.csv") == rig.truth(10)
    assert written(rig, "export", "--query", "language:go") == names[-1]

    assert written(rig, "export") == daily.name
    assert written(rig, "crawl", "--target", "30") == daily.name
    assert written(rig, "export", "--sample", 5, "--output", daily.name) == daily.name
    assert len(rig.exported(daily)) == 5


def test_a_launchpad_run_of_another_target_leaves_the_daily_file_alone(rig, daily):
    rig.crawl()
    assert rig.materialize(run_config={"ops": {"star_ranges": {"config": {"target": 10}}}}).success
    assert rig.exported(daily) == rig.truth(30)
    assert rig.exported(rig.folder / "repositories-top-10.csv") == rig.truth(10)


def test_whoever_always_crawls_by_flags_keeps_the_default_name(rig, daily):
    for _ in range(2):
        rig.world.next_day()
        assert written(rig, "crawl", "--target", 10, "--query", "language:go") == daily.name
        assert rig.exported(daily) == rig.truth(10, "Go")


def test_a_watch_list_that_has_the_default_name_is_not_replaced(rig, daily):
    daily.write_text("repository,note\npallets/flask,mine\n")
    rig.set(GHCRAWL_WATCH=daily.name)
    assert written(rig, "crawl") == "repositories-top-30.csv"
    assert "mine" in daily.read_text()
