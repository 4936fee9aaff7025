"""The workflow's steps that publish the site and tell of a failure."""

import subprocess

import pytest

from ghcrawl_dagster_tests.state.github_model import REPOSITORY


@pytest.fixture
def git(tmp_path):
    """Runs git in the repository as GitHub holds it."""
    remote = tmp_path / "git" / REPOSITORY
    subprocess.run(["git", "init", "--quiet", "--bare", remote], check=True)
    return lambda *words: subprocess.run(["git", "-C", remote, *words], capture_output=True, text=True).stdout.strip()


def test_nothing_is_published_unless_it_is_asked_for_on_the_default_branch(runner, github, git):
    results = [runner.run()]
    for publish in ("pages", "branch"):
        runner.variables["GHCRAWL_PUBLISH"] = publish
        results.append(runner.run(branch="experiment"))
    assert [result.outcomes["publish-site"] for result in results] == ["skipped"] * 3
    assert "dispatch" not in github.operations
    assert git("branch") == ""


def test_the_branch_holds_only_the_latest_site(runner, git):
    runner.caller_inputs = {"publish": "branch"}
    for _ in range(2):
        assert not runner.run().failed_steps
    assert git("show", "ghcrawl-site:index.html") == "2 crawls"
    assert git("rev-list", "--count", "--all") == "1"


def test_pages_are_deployed_by_the_callers_job_or_else_by_a_workflow_that_the_run_starts(runner, github):
    runner.variables["GHCRAWL_PUBLISH"] = "pages"
    result = runner.run()
    assert github.dispatches == [{"event_type": "ghcrawl-deploy-pages", "client_payload": {"ids": str(result.run.id)}}]
    runner.caller_inputs = {"publish": "pages"}
    assert runner.run().outputs == {"has_pages_site": "true"}
    assert github.dispatches == []
    runner.caller_inputs = {}
    assert "Pages needs a second job" in runner.run().log


def test_without_a_crawl_a_failed_sync_still_leaves_the_export(runner, machine, monkeypatch):
    execute = machine.execute
    monkeypatch.setattr(
        machine, "execute", lambda step, *rest: (1, "") if "sync" in step["name"] else execute(step, *rest)
    )
    assert runner.run().outcomes["export-list-only"] == "skipped"
    runner.caller_inputs = {"skip_crawl": True}
    assert runner.run().outcomes["export-list-only"] == "success"


@pytest.mark.parametrize("publish", ["branch", "page"], ids=["the push fails", "a typing error"])
def test_a_failure_to_publish_is_told_and_costs_neither_the_export_nor_the_state(runner, github, inbox, publish):
    runner.caller_inputs = {"publish": publish}
    runner.secrets = {"GHCRAWL_NOTIFY": inbox.address}
    result = runner.run()
    assert result.failed_steps == ["publish-site"]
    assert "repositories" in [artifact.name for artifact in github.artifacts]
    assert len(github.assets) == 1
    assert f"/{REPOSITORY}/actions/runs/{result.run.id})" in inbox.messages[0]["message"]


def test_only_the_default_branch_gets_the_addresses_and_a_failed_crawl_publishes_nothing(runner, machine, inbox):
    runner.secrets = {"GHCRAWL_NOTIFY": inbox.address}
    runner.variables["GHCRAWL_PUBLISH"] = "pages"
    assert inbox.address not in str(runner.run(branch="experiment").environments)
    assert runner.run().outcomes["notify-failure"] == "skipped"

    machine.crawl_fails = "half way"
    result = runner.run()
    assert inbox.titles == ["The daily run of ghcrawl failed"]
    assert [result.outcomes[step] for step in ("write-digest", "publish-site")] == ["skipped", "skipped"]


def test_a_caller_can_start_over_only_by_hand(runner, machine):
    runner.caller_inputs = {}
    runner.run()
    runner.run(start_over=True)
    runner.run()
    assert len(machine.service.crawls) == 2
