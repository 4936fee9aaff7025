"""What a run makes of the states in the release."""

import json
import ssl

import pytest

from ghcrawl_dagster.simulator.api import TOKEN
from ghcrawl_dagster.state import release, transfer
from ghcrawl_dagster_tests.rig import DAY
from ghcrawl_dagster_tests.servers import certificate
from ghcrawl_dagster_tests.state.github_model import SIGNATURE, Answer, GitHub, serving
from ghcrawl_dagster_tests.state.runner import Runner


def run_days(runner, count):
    for _ in range(count):
        result = runner.run()
        assert not result.failed_steps, result.log
    return result


def crawls_in_next_run(runner):
    """How many crawls a run without faults ends with, its own included."""
    runner.github.faults.clear()
    runner.machine.crawl_fails = None
    run_days(runner, 1)
    return len(runner.machine.service.crawls)


def test_states_are_files_of_one_draft_and_outlast_artifacts_and_runs(runner, github):
    assert "begins with an empty database" in runner.run().summary
    run_days(runner, 1)
    [draft] = github.releases
    assert draft.draft
    assert draft.prerelease
    assert {artifact.name for artifact in github.artifacts} == {"repositories", "report", "site"}

    github.clock.advance(200 * DAY)
    github.expire()
    assert crawls_in_next_run(runner) == 3


def test_a_rerun_of_any_run_goes_on_from_the_newest_state(runner, machine):
    first = runner.run()
    latest = run_days(runner, 2)
    runner.rerun(latest.run)
    runner.rerun(first.run)
    assert len(machine.service.crawls) == 5


def test_a_start_over_happens_once_and_its_old_history_is_never_pruned(runner, github, machine):
    run_days(runner, 3)
    old_files = github.assets
    start_over = runner.run(start_over=True)
    assert len(machine.service.crawls) == 1
    run_days(runner, 12)

    rerun = runner.rerun(start_over.run)
    assert "::warning::A re-run never starts over" in rerun.log
    assert len(machine.service.crawls) == 14
    assert all(file in github.assets for file in old_files)
    assert len(github.assets) <= len(old_files) + 9


def test_a_start_over_that_read_nothing_leaves_the_history_as_it_was(runner, machine):
    run_days(runner, 2)
    machine.crawl_fails = "at once"
    assert runner.run(start_over=True).failed_steps == ["crawl-stars", "store-state"]
    assert crawls_in_next_run(runner) == 3


def test_the_work_of_a_failed_crawl_is_stored(runner, machine):
    machine.crawl_fails = "half way"
    assert runner.run().failed_steps == ["crawl-stars"]
    assert crawls_in_next_run(runner) == 2


def test_a_run_on_another_branch_reads_the_state_and_stores_none(runner, github, machine):
    run_days(runner, 2)
    files = github.assets
    assert not runner.run(branch="experiment").failed_steps
    assert len(machine.service.crawls) == 3
    assert not runner.run(branch="experiment", start_over=True).failed_steps
    assert github.assets == files


@pytest.mark.parametrize("gives_digests", [True, False])
@pytest.mark.parametrize(
    ("operation", "effect"),
    [
        ("list_releases", "502"),
        ("list_releases", Answer(200, b"<html>Unicorn</html>")),
        ("list_assets", Answer(200, {})),
        ("create_release", "lost answer"),
        ("upload", "hang up"),
        ("upload", "lost answer"),
        ("upload", "starter"),
        ("upload", "damaged request"),
        ("download", "cut answer"),
        ("download", "damaged answer"),
        ("download", Answer(403, b"The signature has expired.")),
    ],
)
def test_a_passing_fault_is_retried_and_leaves_nothing_behind(runner, github, operation, effect, gives_digests):
    github.gives_digests = gives_digests
    github.fail(operation, effect, times=2)
    run_days(runner, 2)
    [draft] = github.releases
    assert [len(json.loads(asset.content)) for asset in draft.assets] == [1, 2]


def test_a_name_that_is_used_but_not_yet_listed_is_found_by_the_next_try(runner, github):
    github.fail("upload", "lost answer", times=1)
    github.fail("list_assets", Answer(200, []), times=2)
    assert "HTTP 422" in run_days(runner, 1).log
    assert len(github.assets) == 1


@pytest.mark.parametrize("status", [403, 429])
def test_a_rate_limit_that_the_sync_used_up_is_waited_out(runner, github, status):
    def use_up_the_limit():
        headers = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(github.clock.now()) + 1_500}
        github.fail("list_releases", Answer(status, {"message": "API rate limit exceeded"}, headers), times=1)

    runner.before_step["store-state"] = use_up_the_limit
    assert "Trying again in 150" in run_days(runner, 1).log


@pytest.mark.parametrize("effect", ["502", "starter", "damaged request"])
def test_a_failed_upload_costs_neither_the_csv_nor_an_older_state(runner, github, effect):
    run_days(runner, 9)
    files = github.assets
    github.fail("upload", effect)
    github.fail("delete_asset")
    result = runner.run()
    assert result.failed_steps == ["store-state"]
    assert result.outcomes["upload-csv"] == "success"
    assert result.outcomes["upload-report"] == "success"
    assert all(file in github.assets for file in files)

    assert crawls_in_next_run(runner) == 10
    assert all(json.loads(asset.content) for asset in github.assets)


def test_a_failure_to_prune_is_only_a_warning(runner, github):
    github.fail("delete_asset")
    assert "::warning::Older states were not removed" in run_days(runner, 10).log


@pytest.mark.parametrize(
    ("operation", "effect"),
    [("list_releases", "502"), ("list_assets", "502"), ("download", "hang up"), ("download", "damaged answer")],
)
def test_a_state_out_of_reach_stops_the_run_and_shows_no_secret(runner, github, operation, effect):
    run_days(runner, 1)
    github.fail(operation, effect)
    result = runner.run()
    assert result.failed_steps == ["restore-state"]
    assert result.outcomes["store-state"] == "skipped"
    assert SIGNATURE not in result.log + result.summary
    assert TOKEN not in result.log + result.summary
    assert crawls_in_next_run(runner) == 2


def test_states_travel_over_tls_and_only_to_a_trusted_server(machine, clock, tmp_path, monkeypatch):
    pem, key = certificate(tmp_path)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem, key)
    with serving(GitHub(clock), tls) as github:
        runner = Runner(github, machine, tmp_path)
        assert "is not trusted" in runner.run().summary
        assert not github.operations
        monkeypatch.setenv("SSL_CERT_FILE", str(pem))
        run_days(runner, 1)
        assert crawls_in_next_run(runner) == 2
        assert not github.tokens_sent_to_downloads


def test_deleting_the_newest_file_goes_back_to_the_one_before(runner, github):
    run_days(runner, 3)
    github.remove_asset(github.assets[-1])
    assert crawls_in_next_run(runner) == 3


def test_a_run_that_missed_the_newest_state_does_not_supersede_it(runner, github):
    run_days(runner, 3)
    [draft] = github.releases
    unlisted = draft.assets.pop()
    runner.before_step["store-state"] = lambda: draft.assets.append(unlisted)
    assert "did not begin from the newest one" in runner.run().summary
    assert crawls_in_next_run(runner) == 4


def test_a_database_that_was_emptied_during_the_run_is_not_stored(runner, machine):
    run_days(runner, 3)
    runner.before_step["crawl-stars"] = lambda: machine.service.crawls.clear()
    assert "holds less than when the run began" in runner.run().summary
    assert crawls_in_next_run(runner) == 4


def test_states_are_found_on_later_pages_and_in_duplicate_drafts(runner, github):
    github.largest_page = 2
    run_days(runner, 5)
    duplicate = github.add_release("ghcrawl-state")
    duplicate.assets.append(github.releases[0].assets.pop())
    others = [github.add_release(f"v{number}", draft=number == 4) for number in range(5)]
    notes = github.add_asset(github.releases[0], "notes.txt", b"Not ghcrawl's.")

    run_days(runner, 9)
    assert crawls_in_next_run(runner) == 15
    assert notes in github.assets
    assert not any(other.assets for other in others)


@pytest.mark.parametrize("change", [{"draft": False}, {"tag_name": "v1.0"}])
def test_a_draft_that_was_published_or_retagged_is_read_but_gets_no_more_states(runner, github, change):
    run_days(runner, 2)
    changed = github.releases[0]
    vars(changed).update(change)
    result = run_days(runner, 1)
    assert ("::warning::A release that holds states has been published" in result.log) == (not changed.draft)
    assert len(changed.assets) == 2
    assert crawls_in_next_run(runner) == 4


def test_a_large_state_gets_a_warning_and_one_past_the_limit_is_not_sent(runner, github, monkeypatch):
    assert "::warning::" not in run_days(runner, 1).log
    monkeypatch.setattr(transfer, "_SIZE_WARNING", 10)
    assert "::warning::The state has" in run_days(runner, 1).log
    monkeypatch.setattr(release, "SIZE_LIMIT", 10)
    result = runner.run()
    assert result.failed_steps == ["store-state"]
    assert "hosted database" in result.summary
    assert github.operations.count("upload") == 2


@pytest.mark.parametrize("failure", ["crawl", "upload", "create_release", "list_releases"])
@pytest.mark.parametrize("has_expired", [False, True])
def test_a_first_run_that_failed_does_not_block_the_second(runner, github, machine, failure, has_expired):
    if failure == "crawl":
        machine.crawl_fails = "at once"
    else:
        github.fail(failure, "starter" if failure == "upload" else "502")
    assert runner.run().failed_steps
    if has_expired:
        github.expire()
    assert crawls_in_next_run(runner) == 1


def test_runs_on_other_branches_do_not_block_the_first_on_the_default(runner):
    for _ in range(3):
        runner.run(branch="experiment")
    assert crawls_in_next_run(runner) == 1


@pytest.mark.parametrize("earlier_runs", ["succeeded", "failed", "expired"])
def test_a_lost_release_stops_every_run_until_one_starts_over(runner, github, machine, earlier_runs):
    machine.crawl_fails = "half way" if earlier_runs == "failed" else None
    runner.run()
    runner.run()
    github.releases.clear()
    if earlier_runs == "expired":
        github.expire()

    for _ in range(2):
        result = runner.run()
        assert result.failed_steps == ["restore-state"]
        assert "ghcrawl state push me/stars" in result.summary
        assert "start_over" in result.summary
    runner.run(start_over=True)
    assert crawls_in_next_run(runner) == 2


def test_a_rerun_knows_that_its_own_first_attempt_stored_a_state(runner, github):
    first = runner.run()
    github.releases.clear()
    assert runner.rerun(first.run).failed_steps == ["restore-state"]


def test_a_token_that_cannot_see_drafts_is_not_taken_for_a_first_run(runner):
    run_days(runner, 1)
    runner.withheld_permissions = {"contents": "read"}
    result = runner.run()
    assert result.failed_steps == ["restore-state"]
    assert "contents: write" in result.summary
