"""`ghcrawl sample` and its asset, over HTTP and PostgreSQL."""

import csv
import json
import signal

import dagster as dg
import pytest

from ghcrawl_dagster.simulator.api import Response
from ghcrawl_dagster.simulator.world import World
from ghcrawl_dagster_tests.rig import DAY, MATERIALIZE, once, until


def draw(rig, *flags, output="sample.csv"):
    rig.world.reindex()
    result = rig.cli("sample", *flags, "--output", output)
    assert result.exit_code == 0, result.output
    return ids_in(rig.folder / output)


def ids_in(path):
    with path.open(newline="", encoding="utf-8") as file:
        return [int(row["database_id"]) for row in csv.DictReader(file)]


def manifest(rig, name="sample.csv"):
    return json.loads((rig.folder / f"{name}.manifest.json").read_text())


def refusal(rig, *flags):
    rig.world.reindex()
    result = rig.cli("sample", *flags)
    assert result.exit_code != 0
    assert not (rig.folder / "sample.csv").exists()
    return result.stderr


def test_the_seed_decides_and_a_larger_sample_begins_with_the_smaller_one(rig):
    small = draw(rig, "--size", 10, "--seed", 7, "--query", "language:python")
    rig.api.false_empty = 0.05
    large = draw(rig, "--size", 60, "--seed", 7, "--query", "language:python")
    python = {repo.id for repo in rig.world.top(2_000, "Python")}

    assert large[:10] == small
    assert len(set(large) & python) == 60
    assert manifest(rig)["sample"]["frame_size"] == len(python)
    assert draw(rig, "--size", 10, "--seed", 8, "--query", "language:python") != small


def test_a_sample_is_no_crawl(rig):
    rig.crawl()
    export = rig.output.read_bytes()
    stored = rig.sql("select * from repositories order by database_id")
    rig.world.next_day()
    draw(rig, "--size", 300)

    assert rig.sql("select * from repositories order by database_id") == stored
    assert rig.sql("select count(*) from crawls") == [(1,)]
    assert rig.output.read_bytes() == export
    assert "is the file of the daily export" in rig.cli("sample", "--size", 5, "--output", rig.output.name).stderr


def test_a_stored_sample_comes_back_byte_for_byte_after_github_has_changed(rig):
    draw(rig, "--size", 20, "--details")
    first = [(rig.folder / name).read_bytes() for name in ("sample.csv", "sample.csv.manifest.json")]
    rig.world.next_day()
    rig.clock.advance(DAY)
    draw(rig, "--size", 20, "--details")
    draw(rig, "--stored", 1)

    assert [(rig.folder / name).read_bytes() for name in ("sample.csv", "sample.csv.manifest.json")] == first
    assert [sample["id"] for sample in rig.json("status", "--samples")] == [2, 1]


@pytest.mark.parametrize(
    ("typed", "passes"),
    [
        ("commits:>=600", lambda repo: repo.commits >= 600),
        ("contributors:>50 license:mit", lambda repo: repo.contributors > 50 and repo.license == "MIT"),
        ("releases:0 stars:<400", lambda repo: repo.stars < 400),
    ],
)
def test_a_filter_keeps_the_first_draws_that_pass_and_estimates_how_many_would(rig, typed, passes):
    screened = draw(rig, "--size", 25, "--filter", typed)
    record = manifest(rig)["sample"]
    unscreened = draw(rig, "--size", record["drawn"])
    low, high = record["frame_size_interval"]

    assert screened == [repo_id for repo_id in unscreened if passes(rig.world.repos[repo_id])]
    assert screened[-1] == unscreened[-1]
    assert record["rejected"] == record["drawn"] - 25
    assert low < record["frame_size"] == round(2_000 * 25 / record["drawn"]) < high


def test_a_filter_that_almost_nothing_passes_stops_at_the_budget_and_a_higher_one_goes_on(rig):
    flags = ("--size", 10, "--filter", "commits:>=960")
    assert "more than the budget of 40 draws" in refusal(rig, *flags, "--max-draws", 40)
    assert rig.api.stats["details"] < 50
    assert "unfinished" in refusal(rig, "--stored", 1)

    assert len(draw(rig, *flags)) == 10
    assert rig.sql("select count(*) from samples") == [(1,)]


def test_a_population_that_is_too_small_is_refused_with_its_count(rig):
    rig.api.world = World(40)
    assert "Cannot draw 41: search counts only 40" in refusal(rig, "--size", 41)
    passing = sum(repo.commits >= 150 for repo in rig.world.repos.values())
    assert f"only {passing} of all 40 repositories match" in refusal(rig, "--size", 39, "--filter", "commits:>=150")
    assert sorted(draw(rig, "--size", 40)) == sorted(rig.world.repos)


def test_a_few_unreadable_draws_are_replaced_and_reported_and_many_fail_the_sample(rig):
    drawn = draw(rig, "--size", 30)
    rig.world.repos[drawn[0]].forbidden = True
    assert draw(rig, "--size", 29) == drawn[1:]
    assert manifest(rig)["basis"]["verdict"] == "incomplete"

    (rig.folder / "sample.csv").unlink()
    for repo_id in drawn[:6]:
        rig.world.repos[repo_id].forbidden = True
    assert "would be skewed" in refusal(rig, "--size", 30)
    for repo in rig.world.repos.values():
        repo.forbidden = False
    assert draw(rig, "--size", 30) == drawn


def test_a_population_that_changes_much_during_the_draw_is_counted_again(rig):
    def lose_half(_):
        for repo_id in list(rig.world.repos)[::2]:
            del rig.world.repos[repo_id]
        rig.world.reindex()

    rig.after(1, once(lose_half))
    drawn = draw(rig, "--size", 200, "--concurrency", 1)

    assert manifest(rig)["sample"]["frame_size"] == 1_000
    assert drawn == draw(rig, "--size", 200)


def test_a_stopped_sample_resumes_to_the_same_rows_unless_it_is_stale(rig):
    rig.api.world = World(20_000)
    rig.set(GHCRAWL_OUTAGE_S=5, GHCRAWL_CONCURRENCY=1)
    expected = draw(rig, "--size", 300, output="whole.csv")
    whole_cost = rig.api.stats["nodes"]

    for hours_later, sample_count in [(1, 2), (13, 4)]:
        rig.after(whole_cost * 3 // 4, lambda _: Response(503, b""))
        assert rig.cli("sample", "--size", 300, "--output", "sample.csv").exit_code == 1
        rig.calm()
        rig.clock.advance(hours_later * 3_600)
        nodes_before = rig.api.stats["nodes"]
        assert draw(rig, "--size", 300) == expected
        assert (rig.api.stats["nodes"] - nodes_before < whole_cost * 0.8) == (hours_later == 1)
        assert rig.sql("select count(*) from samples") == [(sample_count,)]


@pytest.mark.slow
def test_a_killed_sample_resumes(rig):
    rig.api.world = World(20_000)
    expected = draw(rig, "--size", 400, output="whole.csv")
    flags = ("sample", "--size", 400, "--concurrency", 1)
    process = rig.start("ghcrawl", *flags)
    until(lambda: rig.sql("select count(*) from sample_draws where sample_id = 2") != [(0,)])
    process.send_signal(signal.SIGKILL)
    process.wait()

    status, log = rig.run("ghcrawl", *flags)
    assert status == 0
    assert "Resuming sample 2" in log
    assert ids_in(rig.folder / "sample.csv") == expected


@pytest.mark.parametrize("name", ["sample.csv", "sample.parquet"])
def test_a_sync_follows_the_sample_by_id_as_a_list_of_its_own(rig, name):
    rig.watch(rig.world.top(1)[0])
    rig.sync(GHCRAWL_PAST_STARS="false")
    drawn = draw(rig, "--size", 12, "--details")
    assert rig.cli("sample", "--stored", 1, "--output", name).exit_code == 0
    renamed = rig.world.repos[drawn[0]]
    heir = rig.world.add(stars=1)
    heir.owner, heir.name = renamed.owner, renamed.name
    renamed.name = "renamed"

    assert rig.cli("sync", "--watch", name, "--no-past-stars").exit_code == 0
    members = rig.sql("select database_id from list_members where list_name = 'sample' order by 1")
    assert members == [(repo_id,) for repo_id in sorted(drawn)]
    assert rig.sql("select count(*) from list_members where list_name = 'watchlist'") == [(1,)]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ((), "Say how many"),
        (("--size", "0"), "from 1 to 100,000"),
        (("--size", "5", "--seed", "lucky"), "--seed"),
        (("--size", "5", "--filter", "language:go"), "put language: into --query"),
        (("--size", "5", "--filter", "group:a"), "groups belong to a watch list"),
        (("--size", "5", "--max-draws", "4"), "at least the size"),
        (("--size", "5", "--output", "sample.txt"), "must be a file that ends in"),
        (("--stored", "1", "--size", "5"), "takes only --output"),
    ],
)
def test_a_bad_setting_is_refused_before_any_request(rig, flags, message):
    assert message in refusal(rig, *flags)
    assert rig.api.stats["requests"] == 0


def test_a_mistyped_language_is_refused_even_if_search_would_ignore_it(rig):
    rig.world.ignores_unknown = True
    assert "knows no language pyhton" in refusal(rig, "--size", 5, "--query", "language:pyhton")


def test_the_asset_gives_its_rows_to_a_downstream_asset(rig):
    seen = []

    @dg.asset
    def study(repository_sample):
        seen.extend(row["database_id"] for row in repository_sample)

    draw(rig, "--size", 3, "--seed", 1)
    defs = dg.Definitions.merge(rig.defs(), dg.Definitions(assets=[study]))
    config = {"ops": {"repository_sample": {"config": {"size": 7, "output": "other.csv"}}}}
    selection = [dg.AssetKey("repository_sample"), dg.AssetKey("study")]
    assert defs.resolve_implicit_global_asset_job_def().execute_in_process(config, asset_selection=selection).success
    assert seen == ids_in(rig.folder / "other.csv")


@pytest.mark.slow
def test_materializing_everything_draws_a_sample_only_if_asked(rig):
    assert rig.run(*MATERIALIZE, GHCRAWL_TARGET=10)[0] == 0
    assert rig.sql("select count(*) from samples") == [(0,)]
    assert rig.run(*MATERIALIZE, GHCRAWL_TARGET=10, GHCRAWL_SAMPLE_SIZE=4)[0] == 0
    assert len(ids_in(rig.folder / "sample.csv")) == 4


def test_a_restore_does_not_silently_replace_a_sample(rig):
    draw(rig, "--size", 3)
    assert rig.cli("backup").exit_code == 0
    draw(rig, "--size", 4)
    assert "--force" in rig.cli("restore").stderr
    assert "first saved as" in rig.cli("restore", "--force").stderr
    assert len(draw(rig, "--stored", 1)) == 3


def test_plan_gives_the_population_and_a_span_that_holds_the_points(rig):
    rig.api.world = World(20_000)
    result = rig.cli("plan", "--sample", 200)
    assert "20,000 repositories" in result.stdout
    low, _, high = result.stdout.partition("Sample:")[2].split()[:3]
    rig.api.stats.clear()
    draw(rig, "--size", 200, "--concurrency", 4)
    assert int(low) * 0.7 <= rig.api.stats["points"] <= int(high) * 1.3


def test_neither_an_earlier_sample_nor_the_watch_list_is_replaced_by_accident(rig):
    assert rig.cli("sample", "--size", 3).exit_code == 0
    record = (rig.folder / "sample.csv").read_text()
    assert "sample.csv exists" in rig.cli("sample", "--size", 4).stderr
    assert (rig.folder / "sample.csv").read_text() == record

    (rig.folder / "mine.csv").write_text("a/b")
    rig.set(GHCRAWL_WATCH="mine.csv")
    assert "is the watch list" in rig.cli("sample", "--stored", 1, "--output", "mine.csv").stderr
    rig.set(GHCRAWL_WATCH="sample.csv")
    assert rig.cli("sample", "--stored", 1, "--output", "sample.csv").exit_code == 0
