"""A loader that asks only for what changed ends up with every public table as it is."""

import re
import runpy
import threading
from contextlib import closing

import duckdb
import pytest

from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.simulator.tracker import EVENTS_THAT_UPDATE_ITEM
from ghcrawl_dagster.values.stars.pacific_days import pacific_day
from ghcrawl_dagster_tests.mirror import TABLES, Mirror
from ghcrawl_dagster_tests.reference import DOCS
from ghcrawl_dagster_tests.rig import BIN, DAY, name_of
from ghcrawl_dagster_tests.sync.activity.truth import now, watch_trackers

pytestmark = pytest.mark.slow


def test_every_kind_of_change_and_deletion_reaches_the_copy(rig):
    trackers = watch_trackers(rig, 12, 8, 5)
    busy, leaving, deleted = rig.world.top(3)
    rig.api.has_star_history = True
    rig.set(GHCRAWL_RELEASES=True, GHCRAWL_CONTRIBUTORS=True, GHCRAWL_TARGET=50)
    today = pacific_day(rig.clock.utcnow())
    rig.world.set_arrivals(busy, {today.replace(year=2025, day=1): 2_000, today.replace(year=2026, day=1): 1})
    release = rig.world.releases(busy.id).publish(now(rig) - DAY)
    comment = next(trackers[0].visible("IssueComment"))
    mirror = Mirror(rig.database)

    def sync_and_compare():
        rig.sync(full=True)
        mirror.load()
        assert mirror.differences() == []

    rig.crawl()
    rig.cli("sample", "--size", 5, "--filter", "commits:>500")
    sync_and_compare()

    # On the same day, some things vanish.
    busy.commits += 1
    busy.name = "renamed"
    comment.hidden = True
    rig.world.releases(busy.id).releases.remove(release)
    rig.world.set_arrivals(busy, {today.replace(year=2025, day=1): 2_000})
    del rig.world.repos[deleted.id]
    rig.watch(busy, deleted)
    sync_and_compare()
    deleted_from = {name for (name,) in rig.sql("select table_name from deleted_rows")}
    assert deleted_from >= {"observed_counts", "star_arrivals", "watched_repositories"}
    assert {table for table, _ in mirror.rows} == set(TABLES)

    # On the next day, they come back unchanged.
    rig.clock.advance(DAY)
    comment.hidden = False
    rig.world.releases(busy.id).releases.append(release)
    rig.world.repos[deleted.id] = deleted
    rig.watch(busy, leaving, deleted)
    sync_and_compare()

    leaving.forbidden = True
    busy.commits += 1
    sync_and_compare()
    assert mirror.loaded_count < 30 < len(mirror.rows)


def test_a_loader_beside_a_running_crawl_and_sync_misses_nothing(rig):
    trackers = watch_trackers(rig, 150, 40)
    rig.set(GHCRAWL_TARGET=300)
    rig.cli("setup-db")
    sizes = set()
    is_done = threading.Event()
    with closing(Database(rig.database.address)) as database:
        mirror = Mirror(database)

        def keep_loading():
            while not is_done.is_set():
                mirror.load()
                sizes.add(len(mirror.rows))

        threads = [threading.Thread(target=keep_loading), threading.Thread(target=rig.crawl)]
        for thread in threads:
            thread.start()
        try:
            for event in EVENTS_THAT_UPDATE_ITEM[:3]:
                rig.sync()
                rig.clock.advance(60)
                trackers[0].happen(event, now(rig))
        finally:
            threads[1].join()
            is_done.set()
            threads[0].join()
        mirror.load()
        assert mirror.differences() == []
    assert len(sizes) > 3


def test_the_recipe_loads_duckdb_through_days_a_deletion_and_a_restore(rig, monkeypatch):
    (recipe,) = re.findall(r"```python\n(.*?)```", (DOCS / "warehouse.md").read_text(), re.DOTALL)
    (rig.folder / "load.py").write_text(recipe)
    with_comments = recipe.replace("SOURCES = {", 'SOURCES = {"comments": ("comments", "github_id"),')
    monkeypatch.setenv("PATH", str(BIN), prepend=":")
    watch_trackers(rig, 10, 10)
    first, second = rig.world.top(2)
    rig.set(GHCRAWL_TARGET=20)

    def load_and_compare(days):
        runpy.run_path("load.py")
        with duckdb.connect("github.duckdb") as warehouse:
            for statement in (
                "select github_id, repository_database_id, state from issues",
                "select database_id, star_count from repositories",
            ):
                assert sorted(warehouse.sql(statement).fetchall()) == sorted(rig.sql(statement))
            ranked = warehouse.sql("select day, star_count from rankings where rank = 1 order by day").fetchall()
            assert warehouse.sql("select count(*) from rankings").fetchall() == [(20 * len(days),)]
        assert ranked == list(days.items())

    days = {}
    for _ in range(2):
        rig.clock.advance(DAY)
        first.stars += 10
        rig.crawl()
        rig.sync()
        days[rig.clock.today()] = first.stars
        if len(days) == 1:
            load_and_compare(days)
    rig.cli("backup")
    rig.cli("forget", name_of(second), "--yes")
    first.stars += 10
    rig.crawl()
    (rig.folder / "load.py").write_text(with_comments)
    load_and_compare(days | {rig.clock.today(): first.stars})
    with duckdb.connect("github.duckdb") as warehouse:
        assert warehouse.sql("select count(*) from comments").fetchall() == rig.sql("select count(*) from comments")

    # The restored database then reaches a higher commit than the last one that was loaded.
    assert rig.cli("restore", "--force").exit_code == 0
    for _ in range(3):
        rig.sync()
    load_and_compare(days)
