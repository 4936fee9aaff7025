"""The assets `site` and `digest`, and the message about a failed run."""

import dagster as dg
import pytest

from ghcrawl_dagster.simulator.api import Response
from ghcrawl_dagster_tests.inbox import SECRET
from ghcrawl_dagster_tests.rig import MATERIALIZE, name_of

FAILED = "The daily run of ghcrawl failed"


def made(result):
    return [event.asset_key.to_user_string() for event in result.get_asset_materialization_events()]


@pytest.fixture(autouse=True)
def _small(rig):
    rig.set(GHCRAWL_TARGET=100, GHCRAWL_OUTAGE_S=5)


def test_they_are_made_only_when_asked_for_and_after_the_sync(rig, inbox):
    assert not {"site", "digest"} & set(made(rig.materialize()))
    assert not (rig.folder / "site").exists()
    alone = rig.materialize(["digest"])
    assert "GitHub stars on" in alone.asset_materializations_for_node("digest")[0].metadata["digest"].value

    repo = rig.world.top(1)[0]
    rig.watch(repo)
    result = rig.materialize(GHCRAWL_SITE="public", GHCRAWL_NOTIFY=inbox.address)
    assert result.success
    assert set(made(result)[-2:]) == {"site", "digest"}
    assert (rig.folder / f"public/badges/{name_of(repo)}.json").exists()
    assert name_of(repo) in inbox.messages[0]["message"]
    rig.materialize(GHCRAWL_NOTIFY=inbox.address)
    assert len(inbox.messages) == 1


def test_a_failed_delivery_costs_neither_the_export_nor_the_site(rig, inbox):
    inbox.status = 503
    result = rig.materialize(GHCRAWL_SITE="site", GHCRAWL_NOTIFY=inbox.address)
    assert [event.step_key for event in result.get_step_failure_events()] == ["digest"]
    assert rig.exported() == rig.truth(100)
    assert "site" in made(result)
    assert SECRET not in str(result.all_events)


def test_a_failed_run_sends_one_message_and_a_command_sends_none(rig, inbox):
    rig.set(GHCRAWL_NOTIFY=inbox.address)
    rig.watch(rig.world.top(1)[0])
    rig.api.intercept = lambda _: Response(401, {"message": "Bad credentials"})
    assert rig.cli("crawl").exit_code == 1
    assert inbox.messages == []
    assert len(rig.materialize().get_step_failure_events()) == 2
    assert inbox.titles == [FAILED]
    assert "GITHUB_TOKEN" in inbox.messages[0]["message"]


@pytest.mark.slow
def test_a_failed_proof_under_dagsters_own_command_sends_a_message_and_no_digest(rig, inbox):
    for repo in rig.world.top(30):
        repo.phantom = True
    status, log = rig.run(*MATERIALIZE, GHCRAWL_NOTIFY=inbox.address)
    assert status != 0
    assert inbox.titles == [FAILED]
    assert SECRET not in log


def test_a_schedule_that_cannot_start_its_run_sends_a_message(rig, inbox):
    schedule = rig.defs(GHCRAWL_NOTIFY=inbox.address, GHCRAWL_TARGET="many").get_schedule_def("daily_crawl")
    with dg.instance_for_test() as instance, pytest.raises(dg.Failure):
        schedule(dg.build_schedule_context(instance))
    assert "It could not start. GHCRAWL_TARGET" in inbox.messages[0]["message"]
