"""Days, targets, kills, deletions and omissions in any order. Every finished crawl, and every past answer, is true."""

import random
from contextlib import suppress

import pytest

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.simulator.api import Response
from ghcrawl_dagster_tests.rig import DAY

TARGETS = (15, 300, 900)


class History:
    def __init__(self, rig, seed):
        self.rig, self.world, self.draw = rig, rig.world, random.Random(seed)
        self.crawls = []  # of each that finished: its record, its stars by id, and its answers
        self.deleted_while_down = {}  # by target, for crawls that are waiting to be resumed

    def pass_a_day(self):
        self.rig.clock.advance(DAY)
        self.deleted_while_down.clear()
        for repo in self.world.repos.values():
            repo.unindexed = False
        self.world.next_day()

    def delete(self):
        for repo in self.draw.sample(self.world.top(900), self.draw.choice([1, 2, 9])):
            del self.world.repos[repo.id]
            for deleted in self.deleted_while_down.values():
                deleted.add(repo.node_id)

    def omit(self):
        """Only what the last crawl of every size has ranked, if there was one: nothing can vouch for the rest."""
        if self.crawls and not self.deleted_while_down:
            last = {crawl.target: stars for crawl, stars, _ in self.crawls}
            known = [repo for repo in self.world.top(900) if repo.id in last[max(last)]]
            tops = [(set(last.get(target, ())), {r.id for r in self.world.top(target)}) for target in TARGETS]
            safe = [r for r in known if all(r.id in then or r.id not in now or not then for then, now in tops)]
            for repo in self.draw.sample(safe, min(len(safe), 5)):
                repo.unindexed = True

    def kill(self):
        target = self.draw.choice(TARGETS[1:])
        self.rig.after(self.draw.randrange(50, target - 100), lambda _: Response(503, b""))
        self.deleted_while_down.setdefault(target, set())
        with suppress(GhcrawlError):
            self.crawl(target)
        self.rig.calm()

    def crawl(self, target=None):
        target = target or self.draw.choice([*TARGETS, *list(self.deleted_while_down) * 4])
        crawl = self.rig.crawl(GHCRAWL_TARGET=target, GHCRAWL_OUTAGE_S=1)
        # What was read before it was deleted stays in: a crawl is not one moment.
        deleted = self.deleted_while_down.pop(target, set())
        living = [row for row in self.rig.exported() if row[0] not in deleted]
        assert crawl.rows == target
        assert living == self.rig.truth(len(living))

        stars = {int(row[0].rpartition("_")[2]): row[3] for row in self.rig.exported()}
        covering = [each for each in self.crawls if each[0].target >= target]
        if earlier := covering or sorted(self.crawls, key=lambda each: each[0].target):
            before, then, _ = earlier[-1]
            new = [each for each in list(stars)[: before.target] if each not in then]
            changed = [each for each in stars if then.get(each, stars[each]) != stars[each]]
            found = crawl.changes
            assert found.since_crawl == before.id
            assert found.new == len(new)
            assert found.changed == len(changed)
        self.crawls.append((crawl, stars, self.answers(crawl)))

    def answers(self, crawl):
        return self.rig.cli("export", "--as-of", crawl.id, "--output", "-").stdout


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_any_history(rig, seed):
    history = History(rig, seed)
    events = [history.pass_a_day, history.delete, history.omit, history.kill, history.crawl]
    for event in history.draw.choices(events, [2, 3, 2, 2, 4], k=30):
        event()

    assert len(history.crawls) > 3
    assert [history.answers(crawl) for crawl, _, _ in history.crawls] == [answers for _, _, answers in history.crawls]
    by_size = sorted((crawl for crawl, _, _ in history.crawls), key=lambda crawl: crawl.target)
    assert dict(rig.sql("select day, crawl_id from daily_crawls")) == {crawl.day: crawl.id for crawl in by_size}
