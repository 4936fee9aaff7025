"""The draw itself, against the simulator's search with no socket or database in between."""

import math
import random
from collections import Counter, defaultdict
from datetime import UTC, datetime
from itertools import islice
from statistics import NormalDist
from types import SimpleNamespace

import pytest

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.github.objects.repositories import SearchCount
from ghcrawl_dagster.github.transport.connections import Page
from ghcrawl_dagster.github.transport.unread import Unread
from ghcrawl_dagster.query.parsing import read_query
from ghcrawl_dagster.sample.frame import count_frame
from ghcrawl_dagster.sample.positions import OutdatedFrameError, SliceSearch
from ghcrawl_dagster.simulator.api import Api
from ghcrawl_dagster.simulator.world import World
from ghcrawl_dagster.values.samples import Tally
from ghcrawl_dagster_tests.offline import NOW, run

SECOND = 1_600_000_000


class GitHub:
    def __init__(self, world, query="", **faults):
        world.reindex()
        self.api = Api(world, shuffle=1, **faults)
        self.query = read_query(query)
        self.searches = 0

    def answer(self, ask):
        self.searches += 1
        count, repos = self.api._search(ask.text)
        if isinstance(ask, SearchCount):
            return count
        start = int(ask.after or 0)
        page = repos[start : start + ask.first]
        cursors = [str(start + place + 1) for place in range(len(page))]
        return Page(count, list(map(node_of, page)), cursors, has_next=start + len(page) < len(repos))

    def frame(self, fewest_slices=64):
        return run(count_frame(self.query, fewest_slices, NOW), self.answer)

    def find(self, frame, places):
        """The id at each place: None for a blank, and 0 for an unreadable repository."""
        positions_by_slice = defaultdict(list)
        for slice_number, position in places:
            positions_by_slice[slice_number].append(position)
        ids = {}
        for number, positions in positions_by_slice.items():
            search = SliceSearch(self.query, frame.slices[number], frame.room_to_grow, NOW)
            for position, row in run(search.find(positions), self.answer).items():
                ids[number, position] = 0 if isinstance(row, Unread) else row and row.database_id
        return [ids[place] for place in places]

    def draw(self, frame, size, seed):
        places = list(islice(frame.places(seed), size + frame.ticket_count - frame.size))
        return list(islice(filter(None, (self.find(frame, [place])[0] for place in places)), size))


def node_of(repo):
    if repo.forbidden:
        return Unread.DENIED
    return SimpleNamespace(database_id=repo.id, created_at=datetime.fromtimestamp(repo.created, UTC))


def lumpy_world(scattered=60, in_an_hour=50, in_a_second=130):
    world = World(scattered + in_an_hour + in_a_second, most_stars=300)
    repos = list(world.repos.values())
    world.random.shuffle(repos)
    for repo in repos[:in_an_hour]:
        repo.created = SECOND - 10**8 + world.random.randrange(3_600)
    for repo in repos[in_an_hour : in_an_hour + in_a_second]:
        repo.created = SECOND
    return world


def outliers(draw, world, samples=150, size=40):
    """The repositories whose frequency lies outside the range that a uniform draw keeps 999 times in 1,000."""
    frequencies = Counter(repo_id for seed in range(samples) for repo_id in draw(size, seed))
    chance = size / len(world.repos)
    allowed = NormalDist().inv_cdf(1 - 0.0005 / len(world.repos)) * math.sqrt(samples * chance * (1 - chance))
    return [repo_id for repo_id in world.repos if abs(frequencies[repo_id] - samples * chance) > allowed]


def test_every_repository_of_a_lumpy_population_is_drawn_as_often_as_expected():
    world = lumpy_world()
    github = GitHub(world)
    frame = github.frame()

    def draw(size, seed):
        ids = github.find(frame, list(islice(frame.places(seed), 3 * size)))
        return list(filter(None, ids))[:size]

    assert outliers(draw, world) == []


def test_the_same_test_catches_a_sampler_that_takes_the_first_repository_after_a_random_time():
    world = lumpy_world()
    by_age = sorted(world.repos.values(), key=lambda repo: repo.created)

    def draw(size, seed):
        moments = random.Random(seed)
        drawn = set()
        while len(drawn) < size:
            moment = moments.randint(by_age[0].created, by_age[-1].created)
            drawn.add(next(repo.id for repo in by_age if repo.created >= moment))
        return drawn

    assert len(outliers(draw, world)) > len(world.repos) / 2


def test_the_same_test_catches_a_sampler_that_never_reaches_the_last_few():
    world = lumpy_world()
    reachable = sorted(world.repos)[:-3]
    assert outliers(lambda size, seed: random.Random(seed).sample(reachable, size), world) == sorted(world.repos)[-3:]


@pytest.mark.parametrize("faults", [{}, {"false_empty": 0.05}, {"partial_above": 1_100}])
def test_each_repository_has_exactly_one_ticket_whichever_others_are_drawn_with_it(faults):
    world = lumpy_world(scattered=2_000, in_an_hour=300, in_a_second=400)
    for repo in list(world.repos.values())[::97]:
        repo.forbidden = True
    github = GitHub(world, **faults)
    frame = github.frame()
    places = list(frame.places(seed=1))

    all_at_once = github.find(frame, places)
    assert frame.size == len(world.repos)
    assert sorted(filter(None, all_at_once)) == [repo.id for repo in world.repos.values() if not repo.forbidden]
    assert [github.find(frame, [place])[0] for place in places[:150]] == all_at_once[:150]


def test_the_rows_of_a_seed_do_not_depend_on_how_the_frame_was_cut():
    world = World(20_000)
    calm = GitHub(world)
    rough = GitHub(world, false_empty=0.03, partial_above=1_500)
    assert calm.draw(calm.frame(2), 30, seed=7) == rough.draw(rough.frame(), 30, seed=7)


def test_no_release_changes_the_tickets_of_a_seed():
    github = GitHub(World(500))
    assert github.draw(github.frame(), 5, seed=7) == [1479, 1975, 410, 906, 728]


def test_repositories_that_join_after_the_count_get_a_ticket_and_take_none_away():
    world = World(3_000)
    github = GitHub(world)
    frame = github.frame()
    for repo_id in list(world.repos)[:20]:
        del world.repos[repo_id]
    for _ in range(60):
        world.add(stars=5)
    world.reindex()

    assert sorted(filter(None, github.find(frame, list(frame.places(seed=1))))) == sorted(world.repos)


@pytest.mark.parametrize("change", ["grows", "shrinks"])
def test_a_slice_that_has_changed_by_more_than_drift_is_not_drawn_from(change):
    world = World(900)
    github = GitHub(world)
    frame = github.frame()
    for repo in list(world.repos.values())[:200]:
        if change == "grows":
            world.add(stars=5)
        else:
            repo.unindexed = True
    world.reindex()

    with pytest.raises(OutdatedFrameError):
        github.draw(frame, 1, seed=1)


def test_a_count_that_is_too_low_on_the_way_to_a_repository_is_noticed():
    world = World(900)
    github = GitHub(world)
    frame = github.frame()
    expected = github.find(frame, [(0, 500)])
    honest = github.answer
    lie_at = github.searches + 2  # The first search counts the slice.
    github.answer = lambda ask: honest(ask) - 40 if github.searches + 1 == lie_at else honest(ask)

    assert github.find(frame, [(0, 500)]) == expected
    assert github.searches > lie_at


def test_counts_that_never_add_up_are_refused():
    github = GitHub(World(10))
    github.answer = lambda ask: 500
    with pytest.raises(GhcrawlError, match="counts do not add up"):
        github.frame()


def crowd_of_twins(size):
    world = World(size)
    for repo in world.repos.values():
        repo.created = SECOND
        repo.stars = 0
        repo.commits = 0  # They are empty, so they have no last push, and all have the size 0.
    return world


def test_a_crowd_that_no_qualifier_divides_is_read_whole_if_search_can_return_it():
    world = crowd_of_twins(350)
    github = GitHub(world)
    frame = github.frame()
    assert sorted(filter(None, github.find(frame, list(frame.places(seed=1))))) == sorted(world.repos)


def test_a_larger_such_crowd_is_refused():
    github = GitHub(crowd_of_twins(1_200))
    with pytest.raises(GhcrawlError, match="No uniform draw is possible: 1,200 repositories match"):
        github.draw(github.frame(), 1, seed=1)


def test_halving_a_crowd_keeps_to_the_query_s_own_range():
    world = lumpy_world(in_a_second=600)
    github = GitHub(world, "size:500..2500")
    frame = github.frame()
    matching = [repo.id for repo in world.repos.values() if 500 <= repo.size_kb <= 2_500]
    assert sorted(filter(None, github.find(frame, list(frame.places(seed=1))))) == matching


@pytest.mark.parametrize(("population", "passing", "size"), [(50_000, 5_000, 50), (400, 200, 150), (9_000, 8_700, 99)])
def test_the_interval_holds_the_true_number_about_95_times_in_100(population, passing, size):
    hits = 0
    for seed in range(400):
        tickets = iter(random.Random(seed).sample(range(population), min(population, 2_000)))
        outcomes = Counter()
        while outcomes["passed"] < size:
            outcomes["passed" if next(tickets) < passing else "rejected"] += 1
        low, high = Tally(outcomes).passing_interval(population)
        hits += low <= passing <= high
    assert 368 <= hits <= 396
