"""`ghcrawl deposit`, and the page that takes a study from its question to such a folder."""

import hashlib
import json
import re
import shlex
from contextlib import closing

import pandas as pd
import pytest

from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.simulator.world import World
from ghcrawl_dagster_tests.reference import DOCS
from ghcrawl_dagster_tests.rig import DAY, name_of
from ghcrawl_dagster_tests.sync.activity.truth import now, watch_trackers

POSTS = {
    "issues": "Issue",
    "pull_requests": "PullRequest",
    "comments": "IssueComment",
    "reviews": "PullRequestReview",
    "review_comments": "PullRequestReviewComment",
}


def deposit(rig, *flags):
    result = rig.cli("deposit", "--output", "data", *flags)
    assert result.exit_code == 0, result.output
    return {path.stem: pd.read_parquet(path) for path in (rig.folder / "data").glob("*.parquet")}


def all_text(rig, tables):
    texts = [path.read_text() for path in (rig.folder / "data").iterdir() if path.suffix != ".parquet"]
    return " ".join(texts + [table.to_csv() for table in tables.values()])


def test_a_deposit_has_one_list_s_present_rows_and_neither_texts_nor_logins(rig):
    mine, other = watch_trackers(rig, 30, 10)
    rig.crawl(GHCRAWL_TARGET=20)
    rig.sync()
    next(mine.visible("IssueComment")).hidden = True
    (rig.folder / "study.txt").write_text(name_of(rig.world.repos[mine.repo_id]))
    rig.sync(full=True, GHCRAWL_WATCH="study.txt", GHCRAWL_BOTS="ed-made-up")
    tables = deposit(rig, "--watch", "study")

    assert list(tables["repositories"].database_id) == [mine.repo_id]
    for table, kind in POSTS.items():
        posts = {post.node_id: post for post in mine.visible(kind)}
        assert set(tables[table].github_id) == set(posts)
    text = all_text(rig, tables)
    assert not re.search(r"-made-up|tidy-bot|Made-up words", text)
    assert name_of(rig.world.repos[other.repo_id]) not in text
    assert f"P_{other.repo_id}_" not in text


def test_a_person_has_one_pseudonym_in_a_deposit_and_another_in_the_next(rig):
    watch_trackers(rig, 30)
    rig.sync()

    def authors(*flags):
        tables = deposit(rig, *flags)
        return list(pd.concat([tables[table].author for table in [*POSTS, "activity_items"]]).dropna())

    logins, first, second = authors("--logins"), authors(), authors()
    assert "ada-made-up" in logins
    assert len(set(zip(logins, first, strict=True))) == len(set(logins)) == len(set(first))
    assert not set(first) & set(second)
    assert "Made-up words." in set(deposit(rig, "--bodies")["comments"].body)


def test_every_file_has_a_manifest_and_every_column_a_description(rig):
    watch_trackers(rig, 5)
    rig.sync()
    tables = deposit(rig)
    sections = dict(
        re.findall(r"## `(\w+).parquet`(.*?)(?=\n## |$)", (rig.folder / "data/README.md").read_text(), re.S)
    )

    for name, table in tables.items():
        file = rig.folder / "data" / f"{name}.parquet"
        manifest = json.loads(file.with_name(f"{file.name}.manifest.json").read_text())
        assert manifest["sha256"] == hashlib.sha256(file.read_bytes()).hexdigest()
        assert manifest["basis"]["verdict"] == "complete"
        assert re.findall(r"^\| `(\w+)` \| .+ \| .+ \|$", sections[name], re.M) == list(table.columns)


def test_a_deposit_says_whose_activity_is_missing_or_old(rig):
    watch_trackers(rig, 3)
    rig.sync()
    rig.watch(*rig.world.top(3))
    rig.clock.advance(5 * DAY)
    rig.sync(GHCRAWL_ACTIVITY="false")
    deposit(rig)

    readme = (rig.folder / "data/README.md").read_text()
    assert "The activity of 2 of the 3 repositories was never read" in readme
    assert "The activity of 1 of the 3 repositories is older" in readme
    assert ": incomplete." in readme


def test_a_snapshot_does_not_see_what_is_committed_meanwhile(rig):
    rig.crawl(GHCRAWL_TARGET=5)
    with closing(Database(rig.database.address)) as reader:
        with reader.snapshot():
            assert reader.value("select count(*) from crawls") == 1
            rig.crawl(GHCRAWL_TARGET=5)
            assert len(list(reader.stream("select * from crawls"))) == 1
        assert reader.value("select count(*) from crawls") == 2


@pytest.mark.slow
def test_the_commands_of_the_study_run_and_give_the_true_share(rig):
    rig.api.world = World(3_000, most_stars=5_000)
    rig.api.has_star_history = False
    for repo in rig.world.top(3_000, "Python"):
        rig.world.tracker(repo.id).fill(3, now(rig) - 300 * DAY, now(rig) - 2 * DAY)

    names = {}
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", (DOCS / "study.md").read_text(), re.S):
        if language == "python":
            exec(code, names)
            continue
        for line in code.splitlines():
            program, *words = shlex.split(line, comments=True)
            assert program == "ghcrawl"
            result = rig.cli(*words)
            assert result.exit_code == 0, result.output

    def is_answered_in_a_week(issue):
        replies = [post for post in issue.under("IssueComment") if post.author != issue.author]
        by_maintainers = [post for post in replies if post.association in ("OWNER", "COLLABORATOR")]
        return any(post.created - issue.created <= 7 * DAY for post in by_maintainers)

    def is_studied(issue):
        is_outsider = issue.association not in ("OWNER", "COLLABORATOR") and issue.author != "tidy-bot"
        return is_outsider and issue.created <= now(rig) - 7 * DAY

    shares = {}
    for repo_id in pd.read_csv("sample.csv").database_id:
        if issues := list(filter(is_studied, rig.world.tracker(repo_id).visible("Issue"))):
            shares[repo_id] = sum(map(is_answered_in_a_week, issues)) / len(issues)
    assert len(shares) > 100
    assert names["shares"].to_dict() == pytest.approx(shares)


def test_a_file_that_is_not_what_was_synced_is_refused(rig):
    first, second, third = rig.world.top(3)
    rig.watch(first, second, "no name at all", "https://gitlab.example/a/b")
    rig.sync()
    assert len(deposit(rig)["repositories"]) == 2
    for entries in ([first], [first, third], [first, second, third]):
        rig.watch(*entries)
        assert "Run `ghcrawl sync --watch watchlist.txt` first" in rig.cli("deposit", "--output", "data").stderr


def test_it_names_no_entry_that_was_not_found_and_says_that_another_list_set_bots(rig):
    (tracker,) = watch_trackers(rig, 10)
    repo = rig.world.repos[tracker.repo_id]
    rig.watch(repo, "client/secret-product")
    rig.sync()
    (rig.folder / "other.txt").write_text(name_of(repo))
    rig.sync(GHCRAWL_WATCH="other.txt", GHCRAWL_BOTS="ed-made-up")
    text = all_text(rig, deposit(rig))
    assert "secret-product" not in text
    assert "1 of the list's entries could not be read" in text
    assert "In 1 of the 1 repositories, some ordinary accounts count as bots" in text
