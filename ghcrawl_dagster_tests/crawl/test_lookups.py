import pytest

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster_tests.rig import name_of

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("query", "change", "outcome"),
    [
        ("language:python", {"language": "Go"}, "left"),
        ("language:python", {"unindexed": True}, "recovered"),
        ("language:python", {"private": True}, "gone"),
        ("language:python", {"forbidden": True}, "unreadable"),
        ("language:python", {"forbidden": True, "unindexed": True}, "undecided"),
        ("topic:cli license:mit", {"unindexed": True}, "recovered"),
        ("topic:cli", {"topics": (), "unindexed": True}, "left"),
        ("template:false", {"unindexed": True}, "undecided"),
        ("template:false", {"unindexed": True, "stars": 0}, "left"),
        ("template:false", {"template": True}, "left"),
    ],
)
def test_what_becomes_of_a_repository_that_search_no_longer_returns(rig, query, change, outcome):
    rig.set(GHCRAWL_QUERY=query, GHCRAWL_TARGET=100)
    rig.crawl()
    repo = rig.world.named("/".join(rig.exported()[0][1:3]))
    before = {name: getattr(repo, name) for name in change}
    for name, value in change.items():
        setattr(repo, name, value)
    crawl = rig.next_day()
    assert crawl.undecided == (outcome == "undecided")
    assert crawl.changes.dropped == (outcome == "left")
    assert crawl.changes.gone == (outcome == "gone")
    assert (repo.node_id in [row[0] for row in rig.exported()]) == (outcome == "recovered")

    for name, value in before.items():
        setattr(repo, name, value)
    rig.next_day()
    assert (repo.name in [mover["name"] for mover in rig.json("trending")]) == (outcome in ("left", "gone"))


def test_an_undecided_repository_is_asked_for_until_it_is_decided(rig):
    rig.crawl()
    repo = rig.world.top(1)[0]
    repo.unindexed = repo.forbidden = True
    assert [rig.next_day().verdict for _ in range(2)] == ["within limits"] * 2
    repo.forbidden = False
    assert rig.next_day().verdict == "complete"
    assert rig.exported() == rig.truth()


def test_a_known_repository_that_turns_unreadable_is_counted_once_and_named(rig):
    rig.crawl()
    repo = rig.world.top(1)[0]
    repo.forbidden = True
    rig.next_day()
    proof = rig.json("status")[0]["proof"]
    assert proof["unreadable"] == 1
    assert proof["undecided"] == 0
    assert proof["known_and_missing"] == [name_of(repo)]


def test_a_verdict_outlasts_the_working_data(rig):
    rig.world.top(1)[0].forbidden = True
    rig.world.top(9)[-1].phantom = True
    rig.crawl()
    judged = rig.json("status")
    rig.database.execute("truncate crawl_sightings, crawl_ranges, crawl_recounts, crawl_gaps")
    assert judged[0]["proof"]["verdict"] == "within limits"
    assert rig.json("status") == judged


def test_too_many_undecided_fail_day_after_day_until_the_loss_is_accepted(rig):
    rig.set(GHCRAWL_QUERY="template:false", GHCRAWL_TARGET=200)
    rig.crawl()
    before = rig.output.read_bytes()
    for repo in rig.world.top(3):
        repo.unindexed = True
    for _ in range(2):
        with pytest.raises(GhcrawlError, match=r"failed its proof.*3 repositories of earlier.*--accept-losses"):
            rig.next_day()
    assert rig.output.read_bytes() == before
    assert rig.cli("crawl", "--accept-losses").exit_code == 0
    assert rig.next_day().verdict == "complete"


def test_one_that_only_a_trailing_index_put_in_a_language_does_not_stay_there(rig):
    rig.set(GHCRAWL_QUERY="language:rust", GHCRAWL_TARGET=50)
    stray, search = rig.world.top(1, "Rust")[0], rig.world.search

    def trailing(text):
        stray.language = "Rust"
        found, stray.language = search(text), "Go"
        return found

    rig.world.search = trailing
    rig.crawl()
    rig.world.search = search
    assert rig.next_day().verdict == "complete"
    assert rig.exported() == rig.truth(50, "Rust")
