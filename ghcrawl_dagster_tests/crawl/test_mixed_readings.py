"""A crawl and a sync that read the same repository. Each result has its own reading, and the tables have the later."""

import pytest

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.simulator.api import Response
from ghcrawl_dagster_tests.rig import name_of

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def without_past_stars(rig):
    rig.api.has_star_history = False


def sync_apart(rig, repo):
    """In a process of its own, as Dagster runs only one job at a time in each."""
    code, output = rig.run("ghcrawl", "sync", name_of(repo))
    assert code == 0, output


def observed(rig, repo):
    return [each["star_count"] for each in rig.json("history", name_of(repo))["observed"]]


def test_a_resumed_crawl_ranks_what_it_read_and_not_what_a_sync_read_meanwhile(rig):
    rig.set(GHCRAWL_QUERY="language:python stars:<=1900", GHCRAWL_TARGET=300, GHCRAWL_CONCURRENCY=1)
    rig.api.shuffle = 0
    rig.after(100, lambda _: Response(503, b""))
    with pytest.raises(GhcrawlError):
        rig.crawl()
    rig.calm()
    population = [repo for repo in rig.world.top(2_000, "Python") if repo.stars <= 1_900]
    as_read = [(repo.node_id, repo.owner, repo.name, repo.stars) for repo in population[:300]]
    risen, fallen, ported = population[10], population[20], population[30]
    risen.stars = 90_000
    fallen.stars = 0
    ported.language = "Rust"
    ported.name = "ported"
    rig.sync(name_of(risen), name_of(fallen), name_of(ported))

    rig.crawl()
    assert rig.exported() == as_read
    assert rig.sql("select distinct language from crawl_results") == [("Python",)]
    assert rig.json("history", name_of(risen))["star_count"] == 90_000
    (seen,) = rig.json("history", name_of(risen))["history"]
    assert seen["rank"] == 11
    assert seen["star_count"] == as_read[10][3]


def test_a_rename_that_a_sync_saw_first_is_counted_by_the_crawl_that_shows_it(rig):
    rig.set(GHCRAWL_TARGET=50)
    repo = rig.world.top(1)[0]
    rig.crawl()

    def rename_and_sync():
        repo.name = "renamed"
        sync_apart(rig, repo)

    rig.before_an_answer_with(repo, rename_and_sync)
    assert rig.crawl().changes.renamed == 0
    assert rig.crawl().changes.renamed == 1


def test_an_earlier_reading_that_commits_later_makes_no_false_loss_and_no_false_rename(rig):
    rig.set(GHCRAWL_TARGET=50)
    repo = rig.world.top(5)[-1]
    rig.crawl()
    as_read = rig.truth(50)
    old_name, old_stars = repo.name, repo.stars

    def change_and_sync():
        repo.stars += 1
        repo.name = "renamed"
        sync_apart(rig, repo)

    rig.before_an_answer_with(repo, change_and_sync)
    rig.crawl()
    assert rig.exported() == as_read
    assert observed(rig, repo) == [old_stars, old_stars + 1]
    assert [name["name"] for name in rig.json("history", name_of(repo))["former_names"]] == [old_name]


def test_a_later_reading_wins_even_if_it_found_nothing_to_change(rig):
    rig.set(GHCRAWL_TARGET=50)
    repo = rig.world.top(5)[-1]
    rig.crawl()
    repo.stars += 1

    def undo_and_sync():
        repo.stars -= 1
        sync_apart(rig, repo)

    rig.before_an_answer_with(repo, undo_and_sync)
    rig.crawl()
    assert observed(rig, repo) == [repo.stars]


def test_an_earlier_reading_does_not_bring_back_what_a_sync_found_deleted(rig):
    rig.set(GHCRAWL_TARGET=50)
    kept, deleted = rig.world.top(2)
    rig.watch(kept, deleted)
    rig.sync()

    def delete_and_sync():
        del rig.world.repos[deleted.id]
        assert rig.run("ghcrawl", "sync")[0] == 0

    rig.before_an_answer_with(deleted, delete_and_sync)
    rig.crawl()
    assert rig.json("history", name_of(deleted))["gone"]


def test_the_numbers_of_old_requests_are_forgotten(rig):
    rig.crawl(GHCRAWL_TARGET=50)
    rig.database.execute("select setval('recent_requests_number_seq', 5000)")
    rig.crawl(GHCRAWL_TARGET=50)
    assert rig.database.value("select min(number) from recent_requests") > 5_000
