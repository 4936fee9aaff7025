import json

import dagster as dg
import pytest

from ghcrawl_dagster.definitions import build_defs
from ghcrawl_dagster.defs.reporting import failure_message
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.simulator.api import TOKEN
from ghcrawl_dagster.simulator.world import World
from ghcrawl_dagster_tests.rig import MATERIALIZE


def metadata(result, asset):
    return {key: entry.value for key, entry in result.asset_materializations_for_node(asset)[0].metadata.items()}


def test_the_graph_exports_the_exact_top_and_the_same_bytes_again(rig):
    assert rig.materialize().success
    first = rig.output.read_bytes()
    assert first.startswith(b"github_id,owner,name,star_count,crawled_at,updated_at,")
    assert rig.exported() == rig.truth()

    versions = rig.sql("select github_id, xmin::text from repositories order by 1")
    assert rig.next_day().id == 2
    assert rig.output.read_bytes() == first
    assert rig.sql("select github_id, xmin::text from repositories order by 1") == versions


def test_the_ui_gets_the_plan_the_figures_and_the_proof(rig):
    result = rig.materialize(run_config={"ops": {"star_ranges": {"config": {"target": 500}}}})
    assert "is:public stars:" in metadata(result, "star_ranges")["plan"].records[0].data["search"]
    stored = metadata(result, "repositories")
    assert stored["dagster/row_count"] == 500
    assert stored["points"] == rig.api.stats["points"]
    assert rig.truth(1)[0][2] in stored["preview"].records[0].data["repository"]
    columns = metadata(result, "export_csv")["dagster/column_schema"].columns
    assert [column.name for column in columns] == rig.output.read_text().partition("\n")[0].split(",")
    assert [check.passed for check in result.get_asset_check_evaluations()] == [True] * 4


def test_a_crowded_star_value_is_cut_by_time_and_ties_go_to_the_earlier(rig):
    rig.api.world, rig.api.shuffle, rig.api.shuffle_by = World(4_000, most_stars=12), 1, 2_000
    for repo in list(rig.world.repos.values())[::2]:
        repo.created -= repo.created % 50_000_000
    rig.crawl(GHCRAWL_TARGET=2_500)
    assert rig.exported() == rig.truth(2_500)
    assert rig.sql("select count(*) > 0 from crawl_ranges where search like '%created:%'") == [(True,)]


def test_a_population_smaller_than_the_target_is_exported_whole(rig):
    rig.api.points = None
    crawl = rig.crawl(GHCRAWL_QUERY="language:Go stars:200..1500")
    assert rig.exported() == [row for row in rig.truth(language="Go") if 200 <= row[3] <= 1500]
    assert "smaller than the target" in crawl.describe_rows()
    assert crawl.verdict == "complete"
    assert crawl.token_limit is None


def test_an_empty_population_is_a_header_alone(rig):
    assert "Nothing matches" in rig.cli("crawl", "--query", "language:go stars:>9000").stdout
    assert rig.exported() == []
    assert rig.cli("report", "--query", "language:go stars:>9000").exit_code == 0


def test_populations_and_targets_share_a_database_without_leaking(rig):
    rig.crawl()
    rig.crawl(GHCRAWL_QUERY="language:rust", GHCRAWL_TARGET=120)
    assert rig.exported() == rig.truth(120, "Rust")
    rig.crawl(GHCRAWL_TARGET=7)
    assert rig.exported() == rig.truth(7)
    assert rig.api.stats["lookups"] == 0


def test_assets_can_be_materialized_one_run_at_a_time(rig):
    assert "materialize `star_ranges` first" in failure_message(
        rig.materialize(["export_csv"]).get_step_failure_events()[0]
    )
    for asset in ("star_ranges", "repositories", "export_csv"):
        assert rig.materialize([asset]).success
    assert rig.exported() == rig.truth()


@pytest.mark.parametrize("output", ["missing/top.csv", ".", "top.txt", "/dev/null"])
def test_an_output_that_cannot_be_written_is_refused_before_any_request(rig, output):
    with pytest.raises(GhcrawlError, match="GHCRAWL_OUTPUT"):
        rig.crawl(GHCRAWL_OUTPUT=output)
    assert rig.api.stats["requests"] == 0


def test_under_dagster_the_same_line_is_the_failure(rig):
    (event,) = rig.materialize(GHCRAWL_TARGET="lots").get_step_failure_events()
    assert rig.cli("crawl", "--target", "lots").stderr == f"Error: {failure_message(event)}\n"


def test_a_crawl_too_long_for_actions_says_so_at_the_start(rig, caplog):
    rig.api.points = 2
    rig.materialize(["star_ranges"], GHCRAWL_CONCURRENCY=1)
    assert "more than the six hours of a GitHub Actions job" in caplog.text


def test_the_definitions_load_without_any_setting():
    dg.Definitions.validate_loadable(defs := build_defs())
    keys = {key.to_user_string() for key in defs.resolve_all_asset_keys()}
    assert keys >= {"star_ranges", "repositories", "export_csv", "repository_details", "watched_repositories"}


@pytest.mark.slow
def test_dagsters_own_command_exports_and_exits_1_on_a_failed_proof(rig):
    summary = rig.folder / "summary.md"
    assert rig.run(*MATERIALIZE, GITHUB_STEP_SUMMARY=summary)[0] == 0
    assert rig.exported() == rig.truth()
    for repo in rig.world.top(50):
        repo.forbidden = True
    assert rig.run(*MATERIALIZE, GITHUB_STEP_SUMMARY=summary)[0] == 1
    assert json.loads((rig.folder / "top.csv.manifest.json").read_text())["crawl"] == 1
    assert "**Proof:** Complete" in summary.read_text()
    assert "**Proof:** Failed" in summary.read_text()


@pytest.mark.parametrize(
    ("asset", "config"),
    [
        ("star_ranges", {"output": {"env": "GITHUB_TOKEN"}}),
        ("watched_repositories", {"names": [{"env": "GITHUB_TOKEN"}]}),
    ],
)
def test_run_config_cannot_have_a_secret_variable_printed(rig, asset, config):
    try:
        shown = str(rig.materialize([asset], {"ops": {asset: {"config": config}}}).get_step_failure_events())
    except dg.DagsterInvalidConfigError as refusal:
        shown = str(refusal)
    assert "env" in shown
    assert TOKEN not in shown
