import pytest

from ghcrawl_dagster_tests.state.github_model import GitHub, serving
from ghcrawl_dagster_tests.state.machines import QuickMachine
from ghcrawl_dagster_tests.state.runner import Runner


@pytest.fixture
def github(clock):
    with serving(GitHub(clock)) as github:
        yield github
    assert not github.tokens_sent_to_downloads


@pytest.fixture
def machine(clock, monkeypatch):
    monkeypatch.setenv("GHCRAWL_OUTAGE_S", "20")  # which allows five tries
    return QuickMachine(clock, monkeypatch)


@pytest.fixture
def runner(github, machine, tmp_path):
    return Runner(github, machine, tmp_path)
