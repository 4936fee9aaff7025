import pytest

from ghcrawl_dagster.simulator.api import Response
from ghcrawl_dagster_tests.rig import DAY, name_of


@pytest.fixture
def repos(rig):
    """Six repositories with nothing wrong."""
    rig.set(GHCRAWL_PAST_STARS="false")
    repos = rig.world.top(6)
    for repo in repos:
        repo.archived = False
        repo.commits = 1
        repo.pushed = int(rig.clock.now()) - 700 * DAY
    return repos


def findings(rig, *options):
    return [(row["line"], row["finding"], row["now"]) for row in rig.json("audit", *options)]


def test_each_finding_has_its_line_in_the_file_as_it_is_now_and_no_token_is_needed(rig, repos, monkeypatch):
    fine, deleted, renamed, archived, stale, forbidden = repos
    links = [f"- [x](https://github.com/{name_of(repo)})" for repo in repos]
    links += ["- [x](https://github.com/no/such)", "- [x](https://gitlab.com/else/where)"]
    page = rig.folder / "README.md"
    page.write_text("\n".join(links))
    rig.set(GHCRAWL_WATCH=page)
    rig.sync()

    del rig.world.repos[deleted.id]
    renamed.owner = "new-home"
    archived.archived = True
    stale.pushed -= 40 * DAY
    forbidden.forbidden = True
    rig.sync()
    added = [f"https://github.com/{name}" for name in (name_of(fine).upper(), name_of(renamed), "brand/new")]
    page.write_text("\n".join(["# A title", *links, "", *added]))
    monkeypatch.delenv("GITHUB_TOKEN")
    assert findings(rig) == [
        (3, "gone", None),
        (4, "renamed", name_of(renamed)),
        (5, "archived", name_of(archived)),
        (6, "stale", name_of(stale)),
        (7, "unread", name_of(forbidden)),
        (8, "gone", None),
        (11, "duplicate", name_of(fine)),
        (12, "duplicate", name_of(renamed)),
        (13, "unread", None),
    ]
    assert (6, "stale", name_of(stale)) not in findings(rig, "--stale-after", "3y")
    result = rig.cli("audit")
    assert result.exit_code == 0
    assert f"It is now {name_of(renamed)}." in result.stdout
    assert "on other hosts: 1 of" in result.stderr
    assert rig.cli("audit", "--check").exit_code == 1


def test_a_corrected_list_passes_at_once_but_not_on_an_old_sync(rig, repos):
    renamed = repos[0]
    rig.watch(renamed)
    rig.sync()
    renamed.name = "renamed"
    rig.sync()
    assert rig.cli("audit", "--check").exit_code == 1
    rig.watch(renamed)
    assert rig.cli("audit", "--check").exit_code == 0

    rig.clock.advance(60 * DAY)
    assert findings(rig) == []  # Nobody knows whether it was pushed to since.
    result = rig.cli("audit", "--check")
    assert result.exit_code == 1
    assert "too old" in result.stderr


def test_an_owner_is_audited_and_its_repositories_are_not(rig, repos):
    owned = repos[0]
    owned.owner = "acme"
    owned.archived = True
    rig.watch("acme", "nobody", "not a name!")
    rig.sync()
    owned.owner = rig.world.logins["O_acme"] = "acme-labs"
    rig.sync()
    assert findings(rig) == [(1, "renamed", "acme-labs"), (2, "gone", None), (3, "unread", None)]


def test_a_repository_whose_details_failed_is_not_passed_as_fine(rig, repos):
    rig.watch(*repos[:2])
    rig.sync()
    rig.fail_on(lambda query, answer: "forkCount" in query and f": {repos[0].id}," in answer, Response(500, b""))
    rig.sync()
    assert findings(rig) == [(1, "unread", name_of(repos[0]))]


def test_a_list_that_was_never_synced_or_a_bad_span_is_refused(rig, repos):
    rig.sync(name_of(repos[0]))
    assert "--watch README.md" in rig.cli("audit").stderr
    rig.watch(*repos)
    assert "Run `ghcrawl sync" in rig.cli("audit").stderr
    assert "takes a span" in rig.cli("audit", "--stale-after", "long").stderr


def test_a_mention_or_another_folder_is_no_duplicate(rig, repos):
    first, second = (f"https://github.com/{name_of(repo)}" for repo in repos[:2])
    lines = [
        f"- [a]({first}) - A long description, with",
        f"  [docs]({first}/wiki).",
        f"- [b]({second}) - A fork of [a]({first}).",
        f"- [a-cli]({first}/tree/main/cli)",
        f"- [a again]({first}/blob/main/README.md)",
        f"- [a-cli again]({first}/tree/v2/cli/)",
    ]
    (rig.folder / "README.md").write_text("\n".join(lines))
    rig.set(GHCRAWL_WATCH="README.md")
    rig.sync()
    assert findings(rig) == [(5, "duplicate", name_of(repos[0])), (6, "duplicate", name_of(repos[0]))]
