"""What someone who works in the Dagster UI can ask for, and is then shown."""

import dagster as dg
import pytest

from ghcrawl_dagster.defs.jobs import SYNC_ASSETS
from ghcrawl_dagster.defs.reporting import failure_message
from ghcrawl_dagster_tests.rig import name_of
from ghcrawl_dagster_tests.sync.activity.truth import watch_trackers


@pytest.fixture
def instance():
    with dg.DagsterInstance.ephemeral() as instance:
        yield instance


@pytest.fixture
def launch(rig, instance):
    """Launches the job `crawl`. Each keyword is a step, with its config."""
    rig.set(GHCRAWL_TARGET=5)

    def launch(assets=None, **steps):
        return (
            rig.defs()
            .resolve_job_def("crawl")
            .execute_in_process(
                {"ops": {step: {"config": config} for step, config in steps.items()}},
                instance,
                asset_selection=assets and list(map(dg.AssetKey, assets)),
                raise_on_error=False,
            )
        )

    return launch


def reasons(result):
    observations = (event.asset_observation_data.asset_observation for event in result.get_asset_observation_events())
    return {each.asset_key.to_user_string(): each.metadata["skipped"].value for each in observations}


def materialized(result):
    return {
        event.asset_key.to_user_string(): {key: entry.value for key, entry in event.materialization.metadata.items()}
        for event in result.get_asset_materialization_events()
    }


def repositories_with_activity(rig):
    return {each for (each,) in rig.sql("select database_id from readings where part = 'activity'")}


def test_the_launchpad_switches_parts_and_narrows_the_activity(rig, launch):
    watch_trackers(rig, 40)
    rig.set(GHCRAWL_ACTIVITY="false")
    since = rig.clock.utcnow().date().isoformat()
    result = launch(
        SYNC_ASSETS, watched_repositories={"activity": True, "past_stars": False}, activity={"since": since}
    )
    assert result.success
    assert rig.api.stats["gets"] == 0
    assert rig.sql("select covers_from::date::text from readings where part = 'activity'") == [(since,)]
    assert "GHCRAWL_PAST_STARS" in reasons(result)["star_arrivals"]


def test_every_asset_that_a_run_leaves_out_says_why(launch):
    result = launch()
    assert set(materialized(result)) == {"star_ranges", "repositories", "export_csv"}
    assert set(reasons(result)) == {"repository_details", "site", "digest", *SYNC_ASSETS}
    assert "GHCRAWL_DETAILS" in reasons(result)["repository_details"]
    assert "no watch list" in reasons(result)["comments"]


def test_names_are_synced_beside_a_crawl_although_there_is_no_list(rig, launch):
    result = launch(watched_repositories={"names": [name_of(rig.world.top(1)[0])]})
    assert "star_arrivals" in materialized(result)


def test_an_asset_shows_its_own_warnings(rig, launch):
    rig.watch(rig.world.top(1)[0], "nobody/nothing")
    shown = materialized(launch(SYNC_ASSETS))
    assert shown["watched_repositories"]["warnings"] == 1
    assert "nobody/nothing" in shown["watched_repositories"]["warning 1"]
    assert shown["star_arrivals"]["warnings"] == 0


@pytest.mark.parametrize(
    ("step", "field", "typed"),
    [
        ("star_ranges", "target", "lots"),
        ("star_ranges", "query", "stars:many"),
        ("star_ranges", "output", "top.txt"),
        ("watched_repositories", "activity", "maybe"),
        ("activity", "since", "31/01/2026"),
    ],
)
def test_a_typo_starts_no_run_and_the_error_names_its_field(launch, instance, step, field, typed):
    with pytest.raises(dg.DagsterInvalidConfigError) as raised:
        launch(**{step: {field: typed}})
    assert f"`{field}` in the run's config" in str(raised.value)
    assert "GHCRAWL_" not in str(raised.value)
    assert instance.get_runs() == []


def test_an_error_that_only_the_run_can_find_names_the_field_too(rig, launch):
    (event,) = launch(["star_ranges"], star_ranges={"output": "missing/top.csv"}).get_step_failure_events()
    assert failure_message(event).startswith("`output` in the run's config: the folder")
    result = rig.materialize(["star_ranges"], {"resources": {"github": {"config": {"concurrency": 0}}}})
    assert failure_message(result.get_step_failure_events()[0]).startswith("`concurrency` in the run's config must")


@pytest.mark.parametrize("variable", ["GHCRAWL_UNDER_UI", "DAGSTER_IS_DEV_CLI"])
def test_under_a_ui_an_error_about_a_variable_says_to_restart_it(rig, launch, variable):
    rig.set(GITHUB_TOKEN="")
    assert "restart" not in failure_message(launch(["star_ranges"]).get_step_failure_events()[0])
    rig.set(**{variable: "1"})
    assert "restart it" in failure_message(launch(["star_ranges"]).get_step_failure_events()[0])


@pytest.mark.parametrize("has_list", [True, False])
def test_a_run_that_skips_an_asset_keeps_the_last_result_of_its_check(rig, launch, instance, has_list):
    watch_trackers(rig, 3)
    assert launch(SYNC_ASSETS).success
    rig.set(GHCRAWL_ACTIVITY="false")
    if not has_list:
        (rig.folder / "watchlist.txt").unlink()
    result = launch()
    latest = instance.get_latest_asset_check_evaluation_record(dg.AssetCheckKey(dg.AssetKey("issues"), "counts_agree"))
    assert latest.run_id == result.run_id
    assert latest.evaluation.passed
    assert "repeats" in latest.evaluation.metadata["note"].value


def test_activity_by_itself_reads_the_repositories_that_were_last_materialized(rig, launch):
    listed, named, one_off = rig.world.top(3)
    rig.watch(listed)
    rig.sync()
    assert launch(["watched_repositories"], watched_repositories={"names": [name_of(named)]}).success
    rig.sync(name_of(one_off), name_of(named))
    rig.sync(name_of(one_off))
    assert launch(SYNC_ASSETS[2:]).success
    assert repositories_with_activity(rig) == {named.id}

    rig.sync()
    assert launch(SYNC_ASSETS[2:]).success
    assert repositories_with_activity(rig) == {named.id, listed.id}
