"""Runs with the secret DATABASE_URL."""

import pytest

SECRET = {"DATABASE_URL": "postgresql://owner:password@127.0.0.1:9/history"}


def test_only_the_steps_that_need_the_secret_get_it_and_no_backup_is_uploaded(runner, github, machine):
    runner.secrets = SECRET
    runner.run()
    result = runner.run()
    assert not result.failed_steps
    assert len(machine.hosted.crawls) == 2
    given = [name for name, environment in result.environments.items() if environment.get("DATABASE_URL")]
    writing = ["write-digest", "store-state", "write-report", "write-site"]
    assert given == ["setup-postgres", "restore-state", "crawl-stars", *writing]
    [note] = github.assets
    assert note.name.endswith(".hosted")
    assert b"password" not in note.content


def test_a_run_on_another_branch_leaves_the_database_alone(runner, machine):
    runner.secrets = SECRET
    runner.run()
    result = runner.run(branch="experiment")
    assert not result.failed_steps
    assert not any(environment.get("DATABASE_URL") for environment in result.environments.values())
    assert len(machine.hosted.crawls) == 1


@pytest.mark.parametrize("crawls_loaded", [0, 1])
def test_a_database_that_lacks_the_newest_state_stops_the_run(runner, machine, crawls_loaded):
    runner.run()
    runner.run()
    history = machine.service.crawls
    runner.secrets = SECRET
    machine.hosted.crawls = history[:crawls_loaded]
    result = runner.run()
    assert result.failed_steps == ["restore-state"]
    assert "ghcrawl state pull --force me/stars" in result.summary

    machine.hosted.crawls = list(history)
    assert not runner.run().failed_steps
    assert len(machine.hosted.crawls) == 3


def test_a_start_over_accepts_an_empty_database_and_erases_nothing(runner, github, machine):
    runner.run()
    [state] = github.assets
    runner.secrets = SECRET
    for start_over in (True, False, True):
        assert not runner.run(start_over=start_over).failed_steps
    assert len(machine.hosted.crawls) == 3
    assert state in github.assets


def test_a_database_that_was_emptied_stops_the_run_even_after_a_long_pause(runner, github, machine):
    runner.secrets = SECRET
    runner.run()
    github.expire()
    machine.hosted.crawls.clear()
    result = runner.run()
    assert result.failed_steps == ["restore-state"]
    assert "is empty" in result.summary


def test_a_first_run_that_failed_does_not_block_the_second(runner, machine):
    runner.secrets = SECRET
    machine.crawl_fails = "at once"
    runner.run()
    machine.crawl_fails = None
    assert not runner.run().failed_steps


def test_without_the_secret_a_run_does_not_fall_back_to_an_outdated_state(runner, machine):
    runner.run()
    machine.hosted.crawls = machine.service.crawls
    runner.secrets = SECRET
    runner.run()
    runner.secrets = {}
    result = runner.run()
    assert result.failed_steps == ["restore-state"]
    assert "the secret DATABASE_URL is not set" in result.summary
