"""How a sample is shared out among strata. No release may change what a seed chooses."""

import json
from collections import Counter

import pytest

from ghcrawl_dagster_tests.report.test_choosing import exported, ids, lowest_lots, refusal


@pytest.mark.parametrize(
    ("languages", "expected"),
    [
        # The exact shares are 1.5, 0.9 and 0.6, so the two rows that are left over go to the small strata.
        pytest.param(["C"] * 5 + ["Go"] * 3 + ["Rust"] * 2, {"C": 1, "Go": 1, "Rust": 1}, id="largest remainder"),
        # The exact shares are 0.3, 0.9 and 1.8, so the smallest stratum gets nothing.
        pytest.param(["C"] + ["Go"] * 3 + ["Rust"] * 6, {"Go": 1, "Rust": 2}, id="empty stratum"),
        pytest.param(["Rust"] * 5 + ["Go"] * 5, {"Go": 2, "Rust": 1}, id="tie by name"),
    ],
)
def test_rows_that_are_left_over_go_to_the_strata_with_the_largest_remainders(rig, languages, expected):
    for repo, language in zip(rig.world.top(10), languages, strict=True):
        repo.language = language
    rig.crawl(GHCRAWL_TARGET=10)
    sample = exported(rig, "--sample", 3, "--strata", "language")
    assert Counter(row["language"] for row in sample) == expected


def test_a_stratum_of_stars_begins_at_a_power_of_ten(rig):
    repos = rig.world.top(6)
    for repo, stars in zip(repos, [0, 9, 10, 11, 99, 100], strict=True):
        repo.stars = stars
    rig.watch(*repos)
    rig.sync()
    rig.cli("export", "--watched", "--sample", 6, "--strata", "stars", "--output", "sample.csv")
    manifest = json.loads((rig.folder / "sample.csv.manifest.json").read_text())
    sizes = {name: stratum["frame_size"] for name, stratum in manifest["sample"]["allocation"].items()}
    assert sizes == {"0..9": 2, "10..99": 3, "100..999": 1}


def test_a_sample_without_a_seed_is_drawn_with_seed_zero(rig):
    rig.crawl(GHCRAWL_TARGET=30)
    expected = lowest_lots(rig.world.top(30), size=5, seed=0)
    assert set(ids(rig, "--sample", 5)) == {repo.id for repo in expected}


def test_a_sample_can_take_every_row_and_no_more(rig):
    rig.crawl(GHCRAWL_TARGET=10)
    assert len(ids(rig, "--sample", 10)) == 10
    assert "cannot draw 11 from 10 rows" in refusal(rig, "export", "--sample", 11)
