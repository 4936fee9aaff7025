"""A list's groups in filters, in totals and in files."""

import csv
import io

import pytest

from ghcrawl_dagster_tests.rig import DAY, name_of


@pytest.fixture
def repos(rig):
    """Two that the owner `acme` has, and three more. They gain 1, 10, 100, 0 and 1,000 stars in a week."""
    repos = rig.world.top(1_500)[::300]
    owned, also_listed, both, idle, ungrouped = repos
    owned.owner = also_listed.owner = "acme"
    rig.set(GHCRAWL_WATCH="projects.csv", GHCRAWL_PAST_STARS="false")
    lines = [
        "Project,Category",
        "ACME,Web frameworks",
        f'https://github.com/{name_of(also_listed)}/,"Data, web-frameworks"',
        f"{name_of(both).upper()},Data",
        f"{name_of(both)},Web frameworks",
        f"{name_of(idle)},=Idle",
        f"{name_of(ungrouped)},",
    ]
    (rig.folder / "projects.csv").write_text("\n".join(lines))
    rig.sync()
    for repo, stars in zip(repos, (1, 10, 100, 0, 1_000), strict=True):
        repo.stars += stars
    rig.clock.advance(7 * DAY)
    rig.sync()
    return repos


def totals(rig, *options):
    rows = rig.json("trending", "--per", "group", *options)
    return [(row["group"], row["repositories"], row["gained"]) for row in rows]


def file_rows(rig, *words):
    result = rig.cli(*words, "--output", "-")
    assert result.exit_code == 0, result.output
    return {int(row["database_id"]): row for row in csv.DictReader(io.StringIO(result.stdout))}


def test_each_group_counts_a_repository_once_and_an_owners_repositories_inherit(rig, repos):
    assert totals(rig) == [("Web frameworks", 3, 111), ("Data", 2, 110), ("=Idle", 1, 0)]
    assert rig.json("trending", "--per", "group")[1]["star_count"] == repos[1].stars + repos[2].stars
    assert totals(rig, "--filter", "group:data") == [("Data", 2, 110)]
    assert totals(rig, "--filter", "-org:acme") == [("Data", 1, 100), ("Web frameworks", 1, 100), ("=Idle", 1, 0)]
    result = rig.cli("trending", "--per", "group")
    assert "1 of 5 are in no group" in result.stderr
    assert "Web frameworks" in result.stdout
    page = rig.cli("report", "--watched", "--output", "-").stdout
    assert "+111" in page.partition('class="groups"')[2].partition("</section>")[0]


def test_a_newly_listed_repository_is_counted_as_unknown_and_a_second_list_has_its_own_groups(rig, repos):
    new = rig.world.top(2)[1]
    with (rig.folder / "projects.csv").open("a") as file:
        file.write(f"\n{name_of(new)},Data")
    rig.sync()
    (rig.folder / "other.md").write_text(f"## Data\n- {name_of(repos[0])}\n")
    rig.sync(GHCRAWL_WATCH="other.md")
    (data,) = rig.json("trending", "--per", "group", "--filter", "group:data")
    assert [data["repositories"], data["gained"], data["unknown"]] == [3, 110, 1]
    assert totals(rig, "--watch", "other") == [("Data", 1, None)]


def test_files_have_every_repository_with_its_url_its_groups_and_its_entry_as_typed(rig, repos):
    owned, also_listed, both, idle, ungrouped = repos
    expected = {
        owned.id: ("Web frameworks", "ACME"),
        also_listed.id: ("Data; Web frameworks", f"https://github.com/{name_of(also_listed)}/"),
        both.id: ("Data; Web frameworks", name_of(both).upper()),
        idle.id: ("'=Idle", name_of(idle)),
        ungrouped.id: ("", name_of(ungrouped)),
    }
    for command in ("export", "trending"):
        rows = file_rows(rig, command, "--watched")
        assert {key: (row["groups"], row["entry"]) for key, row in rows.items()} == expected
        assert rows[both.id]["url"] == f"https://github.com/{name_of(both)}"
    assert rows[idle.id]["gained"] == "0"


def test_a_group_narrows_a_crawl_too_and_says_how_many_the_crawl_lacks(rig, repos):
    rig.crawl(GHCRAWL_TARGET=400)
    assert set(file_rows(rig, "export", "--filter", "group:web frameworks")) == {repos[0].id, repos[1].id}
    result = rig.cli("export", "--filter", "group:web frameworks", "--output", "-")
    assert "1 repositories of these groups are not in this crawl" in result.stderr
    assert set(file_rows(rig, "export", "--watched", "--filter", "-group:data,idle")) == {repos[0].id, repos[4].id}


def test_a_list_without_groups_says_how_to_give_it_some(rig):
    rig.watch(*rig.world.top(1))
    rig.sync(GHCRAWL_PAST_STARS="false")
    for words in (["trending", "--per", "group"], ["export", "--watched", "--filter", "group:web"]):
        result = rig.cli(*words)
        assert result.exit_code == 1
        assert "a column headed `group`" in result.stderr


def test_a_gain_over_many_weeks_is_neither_added_to_one_week_nor_ranked_above_it(rig):
    fast, slow, absent = (rig.world.add(1_000) for _ in range(3))
    slow.owner = absent.owner = "acme"
    rig.set(GHCRAWL_WATCH="projects.csv", GHCRAWL_PAST_STARS="false")
    lines = ["repo,group", f"{name_of(fast)},X", f"{name_of(slow)},Y", f"{name_of(absent)},Y"]
    for weeks, listed in [(0, lines), (7, lines[:-1]), (1, lines)]:
        rig.clock.advance(weeks * 7 * DAY)
        for repo, weekly_gain in [(fast, 500), (slow, 100), (absent, 100)]:
            repo.stars += weeks * weekly_gain
        (rig.folder / "projects.csv").write_text("\n".join(listed))
        rig.sync()
    assert totals(rig) == [("X", 1, 500), ("Y", 2, 100)]
    assert rig.json("trending", "--per", "group")[1]["unknown"] == 1
    assert [row["gained"] for row in rig.json("trending", "--watched", "--per", "owner")] == [500, 100]
    assert [row["gained"] for row in rig.json("trending", "--watched")] == [500, 100, 800]
    assert "left out of the sums" in rig.cli("trending", "--per", "group").stderr
