import pytest

from ghcrawl_dagster.postgres.admin import forgetting
from ghcrawl_dagster.postgres.tables import metadata
from ghcrawl_dagster.postgres.writing.deletions import Purge
from ghcrawl_dagster_tests.mirror import Mirror
from ghcrawl_dagster_tests.rig import DAY, name_of, once
from ghcrawl_dagster_tests.sync.activity.truth import now, stored, truth, watch_trackers

WORDS = "What Zed wrote."


def everything(rig):
    return {table: sorted(rig.sql(f"select t::text from {table} t")) for table in metadata.tables}


def tables_with(rig, *texts):
    return {table for table, rows in everything(rig).items() if any(text in str(rows).lower() for text in texts)}


@pytest.fixture
def watched(rig):
    """One repository in the ranking, one below it, and one that stays. All have two days of every part."""
    watch_trackers(rig, 8, 8, 8)
    ranked, staying, _ = rig.world.top(3)
    unranked = rig.world.top(2_000)[-1]
    rig.world.tracker(unranked.id).fill(8, now(rig) - 9 * DAY, now(rig) - 2 * DAY)
    rig.api.has_star_history = True
    rig.watch(ranked, unranked, staying)
    rig.set(GHCRAWL_TARGET=20, GHCRAWL_RELEASES=True, GHCRAWL_CONTRIBUTORS=True)
    for day in ("", "2"):
        rig.clock.advance(DAY)
        for repo in (ranked, unranked, staying):
            repo.commits += 1
            repo.name += day
            rig.world.releases(repo.id).publish(now(rig) - 60)
        rig.crawl()
        rig.sync()
    return ranked, unranked, staying


def test_a_repository_goes_from_every_table_but_the_rankings_and_can_be_synced_again(rig, watched):
    ranked, unranked, staying = watched
    mirror = Mirror(rig.database)
    mirror.load()
    rig.cli("backup")
    before = everything(rig)
    shown = rig.cli("forget", name_of(ranked), f"https://github.com/{name_of(unranked)}")
    assert everything(rig) == before
    assert f"ranks of {name_of(ranked)}, because" in shown.stdout
    assert "the list `watchlist`" in shown.stdout

    assert rig.cli("forget", name_of(ranked), name_of(unranked), "--yes").stdout == shown.stdout
    for name, table in metadata.tables.items():
        column = next((key for key in ("repository_database_id", "database_id") if key in table.c), None)
        ids = {database_id for (database_id,) in rig.sql(f"select {column} from {name}")} if column else set()
        assert unranked.id not in ids, name
        assert (ranked.id in ids) == (name in ("repositories", "star_history", "former_details")), name
    assert tables_with(rig, unranked.name[:-1]) == {"syncs"}  # The warning about its rename stays.
    assert rig.sql("select distinct repository_id from releases") == [(staying.node_id,)]
    assert rig.cli("export", "--output", "-").stdout_bytes == rig.output.read_bytes()
    assert "were forgotten after this sync" in rig.cli("export", "--watched", "--output", "-").stderr
    assert rig.cli("backup").exit_code == 0
    mirror.load()
    assert mirror.differences() == []

    rig.watch(ranked, unranked, staying)
    assert "every count agrees" in rig.sync().results["Activity"]
    assert len(stored(rig)) > 50
    assert stored(rig).items() <= truth(rig).items()
    assert rig.sql("select count(*), bool_and(is_complete) from readings") == [(15, True)]
    mirror.load()
    assert mirror.differences() == []


def test_it_is_all_or_nothing_and_waits_for_no_sync_to_go_wrong(rig, watched, monkeypatch):
    _, unranked, _ = watched
    before = everything(rig)
    assert rig.cli("forget", name_of(unranked), "nobody/nothing", "--yes").exit_code == 1
    with monkeypatch.context() as patch:
        patch.setattr(forgetting, "_PURGES", [*forgetting._PURGES, Purge("crawls", "true")])
        assert rig.cli("forget", name_of(unranked), "--yes").exit_code == 1
    assert everything(rig) == before

    results = []
    rig.api.intercept = once(lambda _: results.append(rig.cli("forget", name_of(unranked), "--yes")))
    rig.sync()
    assert "A sync is running" in results[0].stderr

    rig.api.intercept = once(lambda _: results.append(rig.cli("forget", name_of(unranked), "--yes")))
    rig.crawl()
    assert results[1].exit_code == 0
    assert rig.exported() == rig.truth(20)


def test_a_name_that_two_repositories_have_had_is_not_guessed(rig):
    first, second = rig.world.top(2)
    name = name_of(first)
    rig.sync(name)
    del rig.world.repos[first.id]
    second.owner, second.name = name.split("/")
    rig.sync(name)
    assert f"{first.id} (last called {name})" in rig.cli("forget", name, "--yes").stderr
    assert rig.cli("forget", first.id, "--yes").exit_code == 0
    assert rig.sql("select database_id from repositories") == [(second.id,)]


@pytest.fixture
def zed(rig):
    """Returns a function by which Zed opens a pull request, and posts of each kind under it and under an issue."""
    (tracker,) = watch_trackers(rig, 10)

    def write(login="Zed-Person"):
        pull_request = tracker.open("PullRequest", now(rig) - 50)
        pull_request.title = WORDS
        review = tracker.add("PullRequestReview", pull_request, now(rig) - 40)
        review.state = "COMMENTED"
        thread = tracker.add("PullRequestReviewThread", pull_request, now(rig) - 30)
        posts = [
            pull_request,
            review,
            tracker.add("IssueComment", pull_request, now(rig) - 30),
            tracker.add("PullRequestReviewComment", thread, now(rig) - 30),
            tracker.add("IssueComment", next(tracker.visible("Issue")), now(rig) - 20),
        ]
        for post in posts:
            post.author = login
            post.body = WORDS
        return posts

    return write


@pytest.mark.parametrize("typed", ["@ZED-person ", "https://github.com/Zed-Person"])
def test_a_person_goes_and_stays_gone_while_every_figure_stays(rig, zed, typed):
    posts = zed()
    rig.sync()
    figures = "select * from monthly_activity order by month"
    before = rig.sql(figures)
    mirror = Mirror(rig.database)
    mirror.load()
    assert "from 5 of the stored posts" in rig.cli("forget", "--author", typed).stdout
    assert len(tables_with(rig, "zed")) == 4

    assert rig.cli("forget", "--author", typed, "--yes").exit_code == 0
    assert tables_with(rig, "zed") == set()
    assert rig.sql(figures) == before
    assert {key for key, row in stored(rig).items() if row != truth(rig)[key]} == {post.node_id for post in posts}
    mirror.load()
    assert mirror.differences() == []

    rig.clock.advance(DAY)
    zed()
    for post in posts:
        post.author = "zed-renamed"
    assert "every count agrees" in rig.sync(full=True).results["Activity"]
    assert tables_with(rig, "zed") == set()
    assert stored(rig).keys() == truth(rig).keys()


def test_an_account_that_counts_as_a_bot_is_not_turned_into_a_person(rig, zed):
    zed()
    rig.sync(GHCRAWL_BOTS="zed-person")
    assert "counts as a bot" in rig.cli("forget", "--author", "zed-person", "--yes").stderr


def test_a_sync_that_has_already_fetched_a_post_does_not_store_it(rig, zed):
    zed()
    repo = rig.world.top(1)[0]

    def forget_once_fetched(document, answer):
        if WORDS in answer and not rig.sql("select from forgotten_authors"):
            assert "No stored post is by zed-person" in rig.cli("forget", "--author", "zed-person", "--yes").stdout

    rig.fail_on(forget_once_fetched)
    rig.sync(name_of(repo))
    assert tables_with(rig, "zed") == set()
    assert stored(rig).keys() == truth(rig).keys()


@pytest.mark.parametrize(
    "words", [[], ["a/b", "--author", "c"], ["--author", "a/b"], ["--author", "a b c"], ["9" * 30]]
)
def test_bad_arguments_are_refused(rig, words):
    rig.cli("setup-db")
    assert rig.cli("forget", *words, "--yes").exit_code in (1, 2)
    assert rig.sql("select from forgotten_authors") == []
