"""ghcrawl inside someone else's Dagster project, and across runs."""

import json
import re
from types import SimpleNamespace

import dagster as dg
import pytest

from ghcrawl_dagster.definitions import GitHubResource, build_defs
from ghcrawl_dagster.defs.reporting import failure_message
from ghcrawl_dagster.simulator.api import TOKEN, Api, Response
from ghcrawl_dagster.simulator.server import serving
from ghcrawl_dagster.simulator.world import World
from ghcrawl_dagster_tests.rig import ROOT, once

pytestmark = pytest.mark.slow

LAUNCHPAD = {"ops": {"star_ranges": {"config": {"query": "language:go", "target": 40, "output": "go.csv"}}}}


def crawl_job():
    return build_defs().resolve_job_def("crawl")


def everything_under(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_the_documented_project_runs_with_its_own_io_manager_and_executor(rig):
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/dagster.md").read_text(), re.DOTALL)
    (rig.folder / "theirs.py").write_text(example)
    code, output = rig.run("dagster", "asset", "materialize", "-f", "theirs.py", "--select", "*", GHCRAWL_TARGET=300)
    assert code == 0, output
    assert "multiprocess" in output, output
    assert rig.exported() == rig.truth(300)
    stored = dg.FilesystemIOManager(base_dir="storage").create_io_manager(dg.build_init_resource_context())
    values = {key: stored.load_input(dg.build_input_context(asset_key=key)) for key in ("stars_by_language", "size")}
    assert values["stars_by_language"]["Go"] == sum(r.stars for r in rig.world.top(300) if r.language == "Go")
    assert values["size"] == rig.output.stat().st_size
    assert TOKEN.encode() not in everything_under(rig.folder / "storage")


def test_each_job_keeps_to_its_own_assets():
    @dg.asset
    def theirs():
        return [1]

    merged = dg.Definitions.merge(build_defs(), dg.Definitions(assets=[theirs], executor=dg.multiprocess_executor))
    job = merged.resolve_job_def("crawl")
    assert theirs.key not in job.asset_layer.executable_asset_keys
    assert job.executor_def.name == "in_process"
    assert merged.resolve_implicit_global_asset_job_def().execute_in_process(asset_selection=[theirs.key]).success


@pytest.mark.parametrize("other", [dg.mem_io_manager, dg.FilesystemIOManager(base_dir="storage")])
def test_another_io_manager_is_refused_and_is_given_nothing(rig, other):
    result = rig.materialize(resources={"ghcrawl_io_manager": other})
    assert "must be ghcrawl's own" in failure_message(result.get_step_failure_events()[0])
    assert result.get_asset_materialization_events() == []
    assert everything_under(rig.folder) == b""


def test_one_asset_at_a_time_keeps_the_launchpads_query_and_output(rig):
    assert rig.materialize(["star_ranges"], LAUNCHPAD).success
    assert all(rig.materialize([asset]).success for asset in ("repositories", "export_csv"))
    assert rig.exported(rig.folder / "go.csv") == rig.truth(40, "Go")
    assert not rig.output.exists()


def test_the_launchpad_overrides_a_variable_that_is_bad(rig):
    assert rig.materialize(run_config=LAUNCHPAD, GHCRAWL_QUERY="stars:many", GHCRAWL_TARGET="lots").success


def test_export_alone_does_not_hand_over_the_crawl_before_an_unfinished_one(rig):
    rig.crawl(GHCRAWL_TARGET=5)
    rig.materialize(["star_ranges"])
    assert "Crawl 2 is unfinished" in failure_message(rig.materialize(["export_csv"]).get_step_failure_events()[0])


def test_a_run_that_sets_another_query_or_output_means_those(rig):
    rig.crawl(GHCRAWL_QUERY="language:go", GHCRAWL_TARGET=40)
    rig.crawl(GHCRAWL_QUERY="language:c", GHCRAWL_TARGET=9)
    assert rig.materialize(["export_csv"], GHCRAWL_QUERY="language:go", GHCRAWL_OUTPUT="other.csv").success
    assert rig.exported(rig.folder / "other.csv") == rig.truth(40, "Go")


@pytest.mark.parametrize("blank", [None, ""])
def test_a_blank_query_in_the_launchpad_is_all_of_github(rig, blank):
    config = {"ops": {"star_ranges": {"config": {"query": blank, "target": 9}}}}
    assert rig.materialize(run_config=config, GHCRAWL_QUERY="language:go").success
    assert rig.exported() == rig.truth(9)


def test_re_executing_from_failure_goes_on_with_that_crawl_although_another_came_between(rig):
    with dg.instance_for_test() as instance:
        job = dg.reconstructable(crawl_job)
        rig.after(60, once(lambda _: (rig.folder / "go.csv").mkdir()))
        failed = dg.execute_job(job, instance, run_config=LAUNCHPAD)
        assert [event.step_key for event in failed.get_step_failure_events()] == ["export_csv"]
        (rig.folder / "go.csv").rmdir()
        rig.crawl(GHCRAWL_TARGET=5)
        again = dg.ReexecutionOptions.from_failure(failed.run_id, instance)
        assert dg.execute_job(job, instance, reexecution_options=again).success
    assert rig.exported(rig.folder / "go.csv") == rig.truth(40, "Go")
    assert rig.exported() == rig.truth(5)


@pytest.fixture
def other(rig):
    """A second GitHub, which the environment does not name."""
    api = Api(World(30), rig.clock)
    with serving(api) as url:
        yield SimpleNamespace(url=url, stats=api.stats)


def github_config(**fields):
    return {"resources": {"github": {"config": fields}}}


@pytest.mark.parametrize("fields", [None, {"concurrency": 2}, {"url": None}, {"url": " "}])
def test_the_url_in_the_code_overrides_the_variable_whatever_else_the_run_sets(rig, other, fields):
    run_config = fields and github_config(**fields)
    assert rig.materialize(run_config=run_config, resources={"github": GitHubResource(url=other.url)}).success
    assert len(rig.exported()) == 30
    assert rig.api.stats["requests"] == 0


def test_the_code_may_take_the_url_from_a_variable_of_its_own(rig, other):
    rig.set(THEIR_URL=other.url)
    github = GitHubResource(url=dg.EnvVar("THEIR_URL"))
    assert rig.materialize(run_config=github_config(concurrency=2), resources={"github": github}).success
    assert rig.api.stats["requests"] == 0


def test_the_url_in_the_code_reaches_each_process_of_a_multiprocess_run(rig, other):
    (rig.folder / "theirs.py").write_text(
        "import dagster as dg\n"
        "from ghcrawl_dagster.definitions import GitHubResource, build_defs\n"
        f"resources = {{'github': GitHubResource(url='{other.url}')}}\n"
        "defs = dg.Definitions.merge(build_defs(resources), dg.Definitions(executor=dg.multiprocess_executor))\n"
    )
    command = ["asset", "materialize", "-f", "theirs.py", "--select", "star_ranges"]
    code, output = rig.run("dagster", *command, "--config-json", json.dumps(github_config(concurrency=2)))
    assert code == 0, output
    assert "multiprocess" in output
    assert other.stats["requests"] > 0
    assert rig.api.stats["requests"] == 0


def test_a_runs_config_may_repeat_the_endpoint(rig, other):
    assert rig.materialize(["star_ranges"], github_config(url=rig.settings().github.endpoint)).success
    in_code = {"github": GitHubResource(url=other.url)}
    assert rig.materialize(["star_ranges"], github_config(url=other.url), in_code).success


@pytest.mark.parametrize(
    "github", [GitHubResource(), GitHubResource(url="http://127.0.0.1:9/graphql"), GitHubResource.configure_at_launch()]
)
def test_a_runs_config_cannot_send_the_token_elsewhere(rig, other, github):
    rig.watch(rig.world.top(1)[0])
    result = rig.materialize(run_config=github_config(url=other.url), resources={"github": github})
    messages = {event.step_key: failure_message(event) for event in result.get_step_failure_events()}
    assert "cannot send the token" in messages["star_ranges"]
    assert other.stats["requests"] == 0

    result = rig.materialize(["watched_repositories"], github_config(url=other.url), {"github": github})
    assert "cannot send the token" in failure_message(result.get_step_failure_events()[0])
    assert other.stats["requests"] == 0


def test_a_url_that_is_filled_from_the_tokens_variable_is_not_shown(rig):
    result = rig.materialize(run_config=github_config(url={"env": "GITHUB_TOKEN"}))
    assert not result.success
    assert TOKEN not in str(result.all_events)


def test_the_resources_outage_overrides_the_variable(rig):
    rig.api.intercept = lambda _: Response(503, b"")
    result = rig.materialize(run_config={"resources": {"github": {"config": {"outage_s": 20}}}})
    assert re.search(r"no good answer for 2\d s", failure_message(result.get_step_failure_events()[0]))


@pytest.mark.parametrize("concurrency", [1, 3])
def test_the_resources_concurrency_overrides_the_variable(rig, concurrency):
    rig.api.world, rig.api.pace = World(4_000, most_stars=3_000), 0.02
    assert rig.materialize(resources={"github": GitHubResource(concurrency=concurrency)}, GHCRAWL_TARGET=3_000).success
    assert rig.api.stats["most_in_flight"] == concurrency
