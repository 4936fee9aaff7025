from datetime import timedelta

import pytest

from ghcrawl_dagster.simulator.world import World
from ghcrawl_dagster_tests.rig import DAY, name_of

TARGET = 60


def export(rig, crawl_id):
    assert rig.cli("export", "--as-of", crawl_id, "--output", "past.csv").exit_code == 0
    return [(rig.folder / name).read_bytes() for name in ("past.csv", "past.csv.manifest.json")]


def finished_ids(rig):
    return [crawl_id for (crawl_id,) in rig.sql("select id from crawls where state = 'finished' order by id")]


@pytest.fixture(autouse=True)
def _small_world_on_a_monday(rig):
    rig.api.world = World(300, most_stars=2_000)
    rig.clock.advance((7 - rig.clock.today().weekday()) * DAY)
    rig.set(GHCRAWL_TARGET=TARGET, GHCRAWL_PAST_STARS=False)


def crawl_days(rig, count, **variables):
    for _ in range(count):
        rig.crawl(**variables)
        rig.world.next_day()
        rig.clock.advance(DAY)


@pytest.mark.slow
def test_the_kept_crawls_and_the_watched_repositories_give_the_same_answers(rig):
    monday = rig.clock.today()
    watched, plain = rig.world.top(2)
    below_cutoff = rig.world.top(TARGET + 5)[-1]
    watched_below = rig.world.top(TARGET + 20)[-1]
    rig.watch(watched, watched_below)
    rig.sync()
    for day in range(17):
        watched.stars += day % 2
        plain.stars += 5
        crawl_days(rig, 1)
        if day == 3:
            rig.fail_a_crawl()
    names = {"watched": name_of(watched), "plain": name_of(plain), "below": name_of(below_cutoff)}
    names["watched below"] = name_of(watched_below)
    first, second, third = [
        crawl_id for (crawl_id,) in rig.sql("select id from crawls where extract(dow from finished_at) = 1 order by id")
    ]

    def answers():
        histories = {key: rig.json("history", name) for key, name in names.items()}
        kept = {
            key: [seen for seen in history["history"] if seen["crawl"] in (first, second)]
            for key, history in histories.items()
        }
        report = rig.cli("report", "--as-of", second, "--since", "7d", "--output", "-").stdout
        return {
            "watched": [histories["watched"], histories["watched below"]],
            "kept observations": kept,
            "exports": [export(rig, crawl_id) for crawl_id in (first, second, third)],
            "proofs": [(crawl["crawl"], crawl["proof"]) for crawl in rig.json("status", "--limit", 50)],
            "gains": [(row["database_id"], row["gained"]) for row in rig.json("trending", "--since", "16d")],
            "figures": report.partition('class="figures"')[2].partition("</section>")[0],
        }

    before = answers()
    assert before["kept observations"]["below"][0]["observed_star_count"]
    assert "<b>0</b> gone" not in before["figures"]
    rig.cli("backup")
    star_rows = rig.database.value("select count(*) from star_history")
    shown = rig.cli("prune", "--older-than", "3d")
    assert len(finished_ids(rig)) == 17

    assert rig.cli("prune", "--older-than", "3d", "--yes").stdout == shown.stdout
    assert finished_ids(rig) == [first, second, third, third + 1, third + 2]
    assert answers() == before
    assert rig.database.value("select count(*) from star_history") < star_rows
    assert len(rig.json("history", names["plain"])["history"]) == 5
    assert "12 days up to" in rig.cli("history", names["plain"]).stderr
    assert "nothing to prune" in rig.cli("prune", "--older-than", "3d", "--yes").stdout

    assert "was pruned" in rig.cli("export", "--as-of", first + 1).stderr
    assert "was pruned" in rig.cli("export", "--as-of", monday + timedelta(days=2)).stderr
    assert "The gains are over the 9 days" in rig.cli("trending", "--since", "5d").stderr
    assert rig.sql("select distinct day - previous_day from daily_gains") == [(1,)]
    assert rig.cli("site").exit_code == 0
    assert rig.cli("backup").exit_code == 0
    rig.cli("forget", names["watched"], "--yes")
    assert rig.json("history", names["watched"])["history"] == before["watched"][0]["history"]
    assert rig.crawl().changes.since_crawl == third + 2
    assert rig.exported() == rig.truth(TARGET)


@pytest.mark.slow
def test_each_query_keeps_its_last_day_its_largest_and_what_an_unfinished_crawl_has_read(rig):
    crawl_days(rig, 2, GHCRAWL_QUERY="language:python")
    crawl_days(rig, 1, GHCRAWL_TARGET=200)
    crawl_days(rig, 1, GHCRAWL_TARGET=100)
    crawl_days(rig, 3)
    exports = {crawl_id: export(rig, crawl_id) for crawl_id in (1, 2, 3, 4, 7)}
    rig.clock.advance(400 * DAY)

    results = []
    leader = rig.world.top(1)[0]
    rig.before_an_answer_with(leader, lambda: results.append(rig.cli("prune", "--older-than", "0d", "--yes")))
    rig.crawl(GHCRAWL_TARGET=200)
    assert results[0].exit_code == 0
    assert rig.exported() == rig.truth(200)
    assert finished_ids(rig) == [1, 2, 3, 4, 7, 8]
    assert {crawl_id: export(rig, crawl_id) for crawl_id in exports} == exports


def test_restoring_a_pruned_backup_first_saves_the_database_that_has_every_day(rig, new_database):
    crawl_days(rig, 3)
    whole = rig.database.address
    rig.cli("backup")
    rig.use(new_database())
    rig.cli("restore")
    rig.cli("prune", "--older-than", "1d", "--yes")
    assert rig.cli("backup").exit_code == 0
    rig.use(whole)
    assert "first saved as" in rig.cli("restore", "--force").stderr
    assert finished_ids(rig) == [1, 3]


@pytest.mark.parametrize("words", [[], ["--older-than", "90"], ["--older-than", "-1d"]])
def test_it_needs_a_span(rig, words):
    assert "--older-than" in rig.cli("prune", *words, "--yes").stderr
