"""The first runs after the upgrade from states in artifacts."""

import json

import pytest

from ghcrawl_dagster_tests.state.github_model import Answer
from ghcrawl_dagster_tests.state.machines import old_run


def state_artifacts(github):
    return [artifact for artifact in github.artifacts if artifact.name == "ghcrawl-state"]


def stored_crawl_counts(github):
    return sorted(len(json.loads(asset.content)) for asset in github.assets if asset.name.endswith(".dump"))


def test_the_newest_trusted_artifact_is_taken_over_and_only_ours_are_deleted(runner, github, machine):
    github.largest_page = 2
    old_run(github, 10)
    first_attempt = old_run(github, 11)
    old_run(github, 12, run=first_attempt.run)
    origins = [{"event": "pull_request"}, {"head_repository_id": 2}, {"branch": "experiment"}, {"workflow_id": 2}]
    foreign = [old_run(github, 1, **origin) for origin in origins]

    assert not runner.run().failed_steps
    assert stored_crawl_counts(github) == [12, 13]
    assert state_artifacts(github) == foreign

    assert "delete-artifacts" not in runner.run().outcomes
    assert len(machine.service.crawls) == 14


@pytest.mark.parametrize("operation", ["list_artifacts", "get_run", "download", "create_release", "upload"])
def test_no_artifact_is_deleted_before_the_release_holds_it(runner, github, machine, operation):
    artifact = old_run(github, 10)
    github.fail(operation)
    assert runner.run().failed_steps
    assert state_artifacts(github) == [artifact]

    github.faults.clear()
    assert not runner.run().failed_steps
    assert len(machine.service.crawls) == 11
    assert not state_artifacts(github)


def test_a_deletion_that_failed_is_made_by_the_next_run(runner, github):
    old_run(github, 10)
    github.fail("delete_artifact", Answer(403), times=1)
    assert runner.run().failed_steps == ["delete-artifacts"]
    assert not runner.run().failed_steps
    assert not state_artifacts(github)
    assert stored_crawl_counts(github) == [10, 11, 12]


def test_a_start_over_keeps_a_copy_of_the_artifact(runner, github):
    old_run(github, 10)
    runner.run(start_over=True)
    runner.run()
    assert stored_crawl_counts(github) == [1, 2, 10]
    assert not state_artifacts(github)


def test_an_artifact_beside_a_hosted_database_is_moved_to_the_release_too(runner, github, machine):
    old_run(github, 10)
    runner.secrets = {"DATABASE_URL": "postgresql://127.0.0.1:9/history"}
    assert runner.run().failed_steps == ["restore-state"]
    machine.hosted.crawls = [github.clock.now()]
    assert not runner.run().failed_steps
    assert stored_crawl_counts(github) == [10]
    assert not state_artifacts(github)


def test_a_rerun_of_the_earlier_workflow_does_not_displace_the_history(runner, github, machine):
    artifact = old_run(github, 10)
    runner.run()
    old_run(github, 1, run=artifact.run)
    runner.run()
    runner.run()
    assert len(machine.service.crawls) == 13
    assert not state_artifacts(github)


def test_a_leftover_artifact_does_not_stand_in_for_a_lost_release(runner, github):
    old_run(github, 10)
    github.fail("delete_artifact", Answer(403))
    runner.run()
    github.releases.clear()
    assert runner.run().failed_steps == ["restore-state"]


def test_a_renamed_default_branch_stops_the_run_until_its_old_name_is_given(runner, github, machine):
    old_run(github, 10, branch="master")
    assert "GHCRAWL_FORMER_BRANCH" in runner.run().summary
    runner.variables["GHCRAWL_FORMER_BRANCH"] = "master"
    assert not runner.run().failed_steps
    assert len(machine.service.crawls) == 11


@pytest.mark.parametrize("change", [{"expired": True}, {"content": b"other"}, {"content": b"other", "digest": None}])
def test_an_artifact_that_cannot_be_used_stops_the_run(runner, github, change):
    vars(old_run(github, 10)).update(change)
    assert runner.run().failed_steps == ["restore-state"]


def test_artifacts_that_expired_before_the_upgrade_are_not_taken_for_a_first_run(runner, github):
    for crawl_count in (1, 2, 3):
        old_run(github, crawl_count)
    github.expire()
    result = runner.run()
    assert result.failed_steps == ["restore-state"]
    assert "3 earlier runs" in result.summary


def test_an_artifact_of_a_pull_request_does_not_block_a_first_run(runner, github, machine):
    old_run(github, 10, event="pull_request", branch="main", workflow_id=2)
    assert not runner.run().failed_steps
    assert len(machine.service.crawls) == 1
