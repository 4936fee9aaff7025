import re

import pytest

from ghcrawl_dagster.values.crawl.crawls import Changes
from ghcrawl_dagster_tests.rig import DAY, ROOT

pytestmark = pytest.mark.slow


def stars_of(rig, repo):
    sql = "select star_count from star_history where database_id = :id order by observed_at"
    return [stars for (stars,) in rig.sql(sql, id=repo.id)]


def test_a_count_is_written_only_when_it_changes_up_or_down(rig):
    moving, still = rig.world.top(2)
    start = moving.stars
    for step in (0, 5, 0, -2):
        moving.stars += step
        rig.next_day(GHCRAWL_TARGET=50)
    assert stars_of(rig, moving) == [start, start + 5, start + 3]
    assert stars_of(rig, still) == [still.stars]


def test_names_swap_change_case_and_pass_on_while_the_past_keeps_its_own(rig):
    rig.crawl()
    first = rig.output.read_bytes()
    a, b, c, dead, heir, faller = rig.world.top(6)
    (a.owner, a.name), (b.owner, b.name) = (b.owner, b.name), (a.owner, a.name)
    c.name, c.language = c.name.upper(), None
    heir.owner, heir.name = dead.owner, dead.name
    del rig.world.repos[dead.id]
    faller.stars = 0

    assert rig.next_day().changes == Changes(since_crawl=1, new=2, changed=0, renamed=4, dropped=1, gone=1)
    assert rig.exported() == rig.truth()
    rig.cli("export", "--as-of", "1")
    assert rig.output.read_bytes() == first


def test_a_repository_that_search_omits_is_exported_with_live_values_day_after_day(rig):
    rig.crawl()
    omitted = rig.world.top(10)[-1]
    omitted.unindexed = True
    for _ in range(2):
        omitted.stars += 40
        assert rig.next_day().recovered == 1
        assert rig.exported() == rig.truth()


def test_a_gone_repository_keeps_its_row_costs_one_lookup_and_can_come_back(rig):
    rig.crawl()
    repo = rig.world.repos.pop(rig.world.top(1)[0].id)
    gone = "select database_id from repositories where gone_at is not null"
    rig.next_day()
    rig.next_day()
    assert rig.sql(gone) == [(repo.id,)]
    assert rig.api.stats["lookups"] == 1
    assert rig.exported() == rig.truth()
    rig.world.repos[repo.id] = repo
    rig.next_day()
    assert rig.sql(gone) == []
    assert rig.exported() == rig.truth()


def test_a_clock_that_runs_backwards_does_not_rewrite_the_past(rig):
    rig.crawl()
    first = rig.output.read_bytes()
    rig.world.next_day()
    rig.clock.advance(-3600)
    rig.crawl()
    assert rig.exported() == rig.truth()
    rig.cli("export", "--as-of", "1")
    assert rig.output.read_bytes() == first


def test_a_run_whose_clock_was_a_year_ahead_dates_no_other(rig):
    today = rig.crawl().day
    rig.world.next_day()
    rig.clock.advance(365 * DAY)
    rig.crawl()
    ahead = rig.output.read_bytes()
    rig.clock.advance(-365 * DAY)
    rig.world.next_day()
    crawl = rig.next_day()
    assert (crawl.day - today).days == 1
    assert crawl.changes.since_crawl == 2
    assert rig.json("status")[0]["crawl"] == 3
    assert rig.sql("select count(*) > 0 from star_history where observed_at::date = :day", day=crawl.day) == [(True,)]
    assert "crawl 3" in rig.cli("export").stderr
    assert rig.exported() == rig.truth()
    assert rig.cli("export", "--as-of", "2", "--output", "-").stdout_bytes == ahead


def test_the_documented_queries_find_rows(rig):
    rig.crawl()
    rig.world.next_day()
    leader = rig.world.top(1)[0]
    leader.owner, leader.name = "torvalds", "linux"
    rig.next_day()
    examples = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/schema.md").read_text(), re.DOTALL)
    assert len(examples) >= 3
    for example in examples:
        assert rig.sql(example), example


def test_thirty_days_with_a_move_to_another_database_each_equal_the_truth(rig, new_database):
    days = {}
    for day in range(30):
        if day == 15:
            assert rig.cli("backup").exit_code == 0
            rig.use(new_database())
            assert rig.cli("restore").exit_code == 0
        rig.world.next_day()
        for rank, repo in enumerate(rig.world.top(2_000)):
            repo.unindexed = day > 0 and rank < 500 and rank % 97 == day and repo.node_id in rig.output.read_text()
        rig.next_day()
        days[rig.clock.utcnow().date()] = rig.truth(), rig.output.read_bytes()

    for date, (truth, exported) in days.items():
        rig.cli("export", "--as-of", date)
        assert rig.exported() == truth
        assert rig.output.read_bytes() == exported
