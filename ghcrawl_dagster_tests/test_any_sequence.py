"""Crawls, syncs, outages, deletions, restores and passing days in any order. Each answer is true, or says it is not."""

import csv
import io
import random
from collections import defaultdict
from contextlib import suppress
from datetime import date, timedelta

import pytest

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.simulator.api import Response
from ghcrawl_dagster.simulator.tracker import EVENTS_THAT_UPDATE_ITEM
from ghcrawl_dagster.simulator.world import World
from ghcrawl_dagster.values.stars.pacific_days import pacific_day
from ghcrawl_dagster_tests.mirror import Mirror
from ghcrawl_dagster_tests.rig import DAY, name_of
from ghcrawl_dagster_tests.sync.activity import truth as activity

HOUR = 3_600
TARGET = 250


class Sequence:
    """Makes things happen, and remembers what was true whenever ghcrawl could have read it."""

    def __init__(self, rig, new_database, seed):
        self.rig = rig
        self.new_database = new_database
        self.draw = random.Random(seed)
        self.world = rig.api.world = World(400, most_stars=2_000)
        rig.set(GHCRAWL_TARGET=TARGET, GHCRAWL_OUTAGE_S=1, GHCRAWL_CONCURRENCY=1)

        top = self.world.top(200)
        self.leader, shared, first_only, second_only = top[0], top[40], top[80], top[120]
        self.leader.stars += 5_000
        self.lists = {"first": [self.leader, shared, first_only], "second": [self.leader, shared, second_only]}
        self.watched = [self.leader, shared, first_only, second_only]
        for repo in self.watched:
            repo.created = self.now - 60 * DAY
            self.world.tracker(repo.id).fill(6, self.now - 50 * DAY, self.now - DAY)
        self.lines = {name: "\n".join(map(name_of, repos)) for name, repos in self.lists.items()}

        self.read_counts = {name: defaultdict(dict) for name in self.lists}  # by repository, then by day
        self.was_complete = {}  # by list
        self.arrivals_seen = defaultdict(list)  # by repository: GitHub's day at a sync, and its past stars then
        self.activity_seen = []  # when each sync of activity began, and what GitHub had then
        self.crawl_progressed_at = None  # while a crawl is waiting to be resumed
        self.counts_held = defaultdict(set)  # by node id, since that crawl began
        self.exports = {}  # by crawl
        self.mirror = Mirror(rig.database)
        self.was_pruned = False
        self.judged = set()

    @property
    def now(self):
        return int(self.rig.clock.now())

    def time_passes(self):
        self.rig.clock.advance(self.draw.choice([7 * HOUR, DAY, DAY, 2 * DAY]))
        for repo in self.watched:
            repo.stars += self.draw.choice([0, 1, 12, 12, -3])
            self.world.tracker(repo.id).happen(self.draw.choice(EVENTS_THAT_UPDATE_ITEM), self.now)

    def access_changes(self):
        """Only once its lists know it by id: until then, an unreadable name stands for nothing."""
        repo = self.draw.choice(self.watched[1:])
        if all(repo.id in self.read_counts[name] for name, repos in self.lists.items() if repo in repos):
            repo.forbidden = not repo.forbidden
        self.rig.api.has_star_history = self.draw.random() < 0.7

    def sync(self):
        name = self.draw.choice(list(self.lists))
        mishap = self.draw.choice([None, None, None, "spoilt list", "outage"])
        with_activity = self.draw.random() < 0.6
        if mishap == "outage":
            self.outage_after(self.draw.randrange(8))
        self.run_sync(name, "nobody/nothing" if mishap == "spoilt list" else self.lines[name], with_activity)
        self.rig.calm()

    def run_sync(self, name, lines, with_activity):
        path = self.rig.folder / f"{name}.txt"
        path.write_text(lines)
        if with_activity:
            self.activity_seen.append((self.rig.clock.utcnow(), activity.truth(self.rig)))
        with suppress(GhcrawlError):
            self.rig.sync(GHCRAWL_WATCH=path, GHCRAWL_ACTIVITY=with_activity)

        today = pacific_day(self.rig.clock.utcnow())
        for repo in self.lists[name]:
            self.arrivals_seen[repo.id].append((today, self.world.arrivals(repo, today)))
        ((day, results),) = self.rig.sql("select started_at::date, results from syncs order by id desc limit 1")
        if "Repositories" in results:
            readable = [repo for repo in self.lists[name] if not repo.forbidden]
            self.was_complete[name] = readable == self.lists[name]
            for repo in readable:
                self.read_counts[name][repo.id][day] = repo.stars

    def outage_after(self, requests):
        last_answered = self.rig.api.stats["requests"] + requests
        self.rig.api.intercept = lambda _: (
            Response(503, b"") if self.rig.api.stats["requests"] > last_answered else None
        )

    def crawl_stops(self):
        """It gets some way, or it is only retried through an outage."""
        self.outage_after(self.draw.choice([0, 0, 3]))
        self.run_crawl()
        self.rig.calm()

    def crawl(self):
        self.run_crawl()

    def crawl_with_a_sync_inside(self):
        def change_and_sync():
            self.leader.stars += 9
            self.counts_held[self.leader.node_id].add(self.leader.stars)
            self.run_sync("first", self.lines["first"], with_activity=False)

        stars_as_read = self.leader.stars
        self.rig.before_an_answer_with(self.leader, change_and_sync)
        self.run_crawl()
        del self.rig.api.answer
        if self.leader.stars != stars_as_read:
            assert self.rig.exported()[0][3] == stars_as_read
            assert self.rig.json("history", name_of(self.leader))["star_count"] == self.leader.stars
            self.judged.add("a sync inside a crawl")

    def run_crawl(self):
        if not self.crawl_progressed_at or self.now - self.crawl_progressed_at > 12 * HOUR:
            self.counts_held.clear()
        for repo in self.world.repos.values():
            self.counts_held[repo.node_id].add(repo.stars)
        points_before = self.rig.api.stats["points"]
        try:
            crawl = self.rig.crawl()
        except GhcrawlError:
            if self.rig.api.stats["points"] > points_before:
                self.crawl_progressed_at = self.now
            return
        self.crawl_progressed_at = None
        exported = self.rig.exported()
        assert all(stars in self.counts_held[github_id] for github_id, _, _, stars in exported)
        lacks_one = {repo.node_id for repo in self.watched} - {row[0] for row in exported}
        assert crawl.verdict == "within limits" or not lacks_one
        self.exports[crawl.id] = self.rig.output.read_bytes()

    def prune(self):
        assert self.rig.cli("prune", "--older-than", self.draw.choice(["0d", "3d"]), "--yes").exit_code == 0
        self.was_pruned = True
        self.judge_exports()

    def forget(self):
        """The lists keep it in their files, so their next syncs read it again."""
        repo = self.draw.choice(self.watched[1:])
        if repo.forbidden or self.rig.cli("forget", name_of(repo), "--yes").exit_code != 0:
            return
        for name, counts in self.read_counts.items():
            if counts.pop(repo.id, None):
                self.was_complete[name] = False
        self.judged.add("a forgotten repository")

    def move_to_another_database(self):
        """Every backup goes to the same file, which must never be refused."""
        assert self.rig.cli("backup").exit_code == 0
        self.rig.use(self.new_database())
        assert self.rig.cli("restore").exit_code == 0
        self.mirror.database = self.rig.database

    def sample(self):
        self.outage_after(self.draw.choice([3, 1_000]))
        result = self.rig.cli("sample", "--size", 5, "--output", "sample.csv")
        self.rig.calm()
        if result.exit_code == 0:
            assert set(self.rig.exported(self.rig.folder / "sample.csv")) <= set(self.rig.truth(400))

    def site(self):
        if self.exports:
            assert self.rig.cli("site").exit_code == 0
            published = self.rig.folder / "site/downloads/repositories.csv"
            assert published.read_bytes() == self.exports[max(self.exports)]
            self.judged.add("a site")

    def judge_exports(self):
        for crawl_id, exported in self.exports.items():
            result = self.rig.cli("export", "--as-of", crawl_id, "--output", "-")
            if self.was_pruned and "was pruned" in result.stderr:
                self.judged.add("a pruned crawl")
            else:
                assert result.stdout_bytes == exported

    def judge_mirror(self):
        self.mirror.load()
        assert self.mirror.differences(self.was_pruned) == []

    def judge_lists(self):
        for name, was_complete in self.was_complete.items():
            result = self.rig.cli("export", "--watch", name, "--output", "-")
            rows = csv.DictReader(io.StringIO(result.stdout))
            last_counts = {each: by_day[max(by_day)] for each, by_day in self.read_counts[name].items()}
            assert {int(row["database_id"]): int(row["star_count"]) for row in rows} == last_counts
            assert (": complete." in result.stderr) == was_complete
            self.judge_gains(name, self.draw.choice([1, 2, 7]))

    def judge_gains(self, name, days):
        rows = {row["database_id"]: row for row in self.rig.json("trending", "--watch", name, "--since", f"{days}d")}
        for database_id, row in rows.items():
            since, until = date.fromisoformat(row["since"]), date.fromisoformat(row["until"])
            if row["source"] == "observed":
                counts = self.read_counts[name][database_id]
                true_gains = {counts[until] - counts[since]}
            else:
                assert (until - since).days == days
                true_gains = {
                    sum(stars for day, stars in arrivals.items() if since < day <= until)
                    for read_on, arrivals in self.arrivals_seen[database_id]
                    if read_on > until
                }
            assert row["gained"] in true_gains
            self.judged.add(row["source"])

        last_day = max(self.read_counts[name][self.leader.id])
        first_day = last_day - timedelta(days=days)
        for database_id, counts in self.read_counts[name].items():
            if first_day in counts and last_day in counts:
                gain = max(counts[last_day] - counts[first_day], 0)
                assert rows.get(database_id, {"gained": 0})["gained"] == gain

    def judge_activity(self):
        def rows_of(database_id, rows):
            return {key: row for key, row in rows.items() if key.startswith(f"P_{database_id}_")}

        stored = activity.stored(self.rig)
        complete = "select database_id, read_at from readings where part = 'activity' and is_complete"
        for database_id, read_at in self.rig.sql(complete):
            then = [rows for began_at, rows in self.activity_seen if began_at <= read_at][-1]
            assert rows_of(database_id, stored) == rows_of(database_id, then)
            self.judged.add("activity")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_any_sequence(rig, new_database, seed):
    sequence = Sequence(rig, new_database, seed)
    count_by_event = {
        sequence.time_passes: 11,
        sequence.sync: 12,
        sequence.access_changes: 3,
        sequence.crawl: 3,
        sequence.crawl_stops: 2,
        sequence.crawl_with_a_sync_inside: 3,
        sequence.prune: 2,
        sequence.forget: 2,
        sequence.move_to_another_database: 2,
        sequence.sample: 2,
        sequence.site: 2,
    }
    events = [event for event, count in count_by_event.items() for _ in range(count)]
    sequence.draw.shuffle(events)
    rig.cli("setup-db")
    for event in [*events, sequence.prune, sequence.site]:
        event()
        sequence.judge_lists()
        sequence.judge_activity()
        sequence.judge_mirror()

    assert sequence.judged == {
        "observed",
        "past stars",
        "activity",
        "a sync inside a crawl",
        "a pruned crawl",
        "a forgotten repository",
        "a site",
    }
