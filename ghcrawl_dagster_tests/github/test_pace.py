"""The pacer against a GitHub that limits the response time in any minute, on a clock of the test's own."""

import heapq
import random
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import pytest

from ghcrawl_dagster.github.transport.pacing import Pacer, Portion
from ghcrawl_dagster.github.transport.responses import Fault, Response
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.values.pace import LearntPace

START = 1_800_000_000
ANSWER = Response([1])
REFUSAL = Response([None], Fault.SECONDARY_LIMIT, retry_after_s=60)
NO_LIMIT = 10_000


@dataclass
class Server:
    limit_s: float = NO_LIMIT
    request_s: float = 6.5
    most_at_once: int = 100
    cores: int = 100  # Beyond so many requests at once, all of them get slower.
    refuse_once_after_s: float | None = None


@dataclass
class Day:
    ratio: float = 0  # This is the time taken, against the least that the limit and 16 slots allow.
    refusals: int = 0
    calls_while_limited: int = 0
    slots: list = field(default_factory=list)
    learnt: LearntPace | None = None


def run(server, learnt=None, *, seed=1, minutes=8, days_later=0, concurrency=""):
    """Does as much work as fills so many minutes at the best pace."""
    draw = random.Random(seed)
    began = now = START + days_later * 86_400
    settings = Settings({"GITHUB_TOKEN": "t", "GHCRAWL_CONCURRENCY": str(concurrency)}).github
    pacer = Pacer(settings, learnt, now)
    day = Day(learnt=learnt)
    flying, spent = [], []
    done_s = blocked_until = 0
    while done_s < min(server.limit_s, 60 * (concurrency or 16)) * minutes:
        lesson = pacer.lesson
        send_at = max(now, pacer.not_before("graphql", now))
        if flying and (len(flying) >= pacer.open_slots or flying[0][0] <= send_at):
            now, seconds, work_s, interval = heapq.heappop(flying)
            pacer.budget.end(interval, seconds)
            pacer.observe(ANSWER, "graphql", interval.start, now)
            pacer.observe_full_request("page", 100, seconds, now)
            done_s += work_s
        elif send_at > now + 1e-3:
            now = send_at
        else:
            now = send_at
            interval = pacer.start("graphql", now, server.request_s)
            day.slots.append(pacer.slots)
            day.calls_while_limited += now < blocked_until
            spent = [(start, end) for start, end in spent if end > now - 60]
            busy_s = sum(min(end, now) - max(start, now - 60) for start, end in spent)
            is_spurious = not day.refusals and now - began >= (server.refuse_once_after_s or 1e9)
            if busy_s > server.limit_s or len(flying) >= server.most_at_once or is_spurious:
                day.refusals += 1
                blocked_until = now + 60
                pacer.budget.end(interval, 0)
                pacer.observe(REFUSAL, "graphql", now, now)
            else:
                work_s = server.request_s * draw.lognormvariate(0, 0.1)
                seconds = work_s * max((len(flying) + 1) / server.cores, 1)
                spent.append((now, now + seconds))
                heapq.heappush(flying, (now + seconds, seconds, work_s, interval))
        if pacer.lesson != lesson:
            day.learnt = LearntPace("other", *pacer.lesson, datetime.fromtimestamp(now, UTC))
    day.ratio = (now - began) / (60 * minutes)
    return day


@pytest.mark.parametrize("request_s", [pytest.param(2, marks=pytest.mark.slow), 6.5])
@pytest.mark.parametrize("limit_s", [60, 85, 120, 170, 200, 240, 300, 450, 700])
def test_a_limit_is_found_by_about_one_refusal_and_not_met_the_next_day(limit_s, request_s):
    server = Server(limit_s, request_s)
    first_days = [run(server, seed=seed) for seed in range(4)]
    next_days = [run(server, day.learnt, seed=-seed, days_later=1) for seed, day in enumerate(first_days)]
    assert max(day.ratio for day in first_days) < 1.25
    assert max(day.ratio for day in next_days) < 1.14
    assert sum(day.refusals for day in first_days) <= 5
    assert sum(day.refusals for day in next_days) == 0
    assert sum(day.calls_while_limited for day in first_days) == 0


@pytest.mark.parametrize("request_s", [2, 4, 7])
def test_with_no_limit_it_rises_one_by_one_to_sixteen_and_the_next_day_starts_there(request_s):
    first = run(Server(request_s=request_s))
    assert list(dict.fromkeys(first.slots)) == list(range(4, 17))
    assert first.ratio < 1.12
    second = run(Server(request_s=request_s), first.learnt, days_later=1)
    assert set(second.slots) == {16}
    assert second.ratio < 1.02


def test_a_short_run_remembers_only_what_github_has_borne_for_a_minute():
    day = run(Server(), minutes=0.6)
    assert day.learnt.in_flight < max(day.slots)


def test_it_stops_rising_where_answers_get_slower():
    assert 6 <= max(run(Server(cores=6), minutes=4).slots) <= 9


def test_one_lucky_first_answer_does_not_make_all_later_ones_look_slow():
    pacer = Pacer(Settings({"GITHUB_TOKEN": "t"}).github, None, START)
    for second in range(3):
        pacer.observe_full_request("count", 10, 1, START + second)
    pacer.observe_full_request("page", 100, 3, START + 5)
    for second in range(6, 150):
        pacer.observe_full_request("page", 100, 4, START + second)
    assert pacer.slots == 16


def test_it_comes_down_when_a_server_that_was_fast_gets_slower():
    server = Server()
    pacer = Pacer(Settings({"GITHUB_TOKEN": "t"}).github, run(server).learnt, START)
    for second in range(2_000):
        pacer.observe_full_request("page", 100, 3 if second < 50 else max(3, pacer.slots / 2), START + second)
    assert 6 <= pacer.slots <= 9


@pytest.mark.parametrize("most_at_once", [4, 7, 11])
def test_a_limit_on_the_requests_at_once_is_found_too(most_at_once):
    server = Server(most_at_once=most_at_once)
    first = run(server)
    assert first.refusals == 1
    assert run(server, first.learnt, days_later=1).refusals == 0
    assert most_at_once / 2 < first.learnt.in_flight <= most_at_once


@pytest.mark.parametrize("concurrency", [1, 4, 32])
def test_a_concurrency_that_is_set_is_used_from_the_start_and_never_passed(concurrency):
    learnt = run(Server()).learnt
    day = run(Server(), learnt, concurrency=concurrency, minutes=3)
    assert set(day.slots) == {concurrency}
    assert day.ratio < 1.05
    assert day.learnt == learnt


@pytest.mark.parametrize("limit_s", [60, 85, 120, 170, 200])
def test_a_limit_is_found_under_a_concurrency_that_is_set_too(limit_s):
    days = [run(Server(limit_s), seed=seed, concurrency=4) for seed in range(10)]
    assert max(day.ratio for day in days) < 1.3
    assert sum(day.refusals for day in days) <= 13


def test_a_higher_pace_is_tried_only_after_weeks():
    learnt = run(Server(240)).learnt
    assert max(run(Server(), learnt, days_later=20, minutes=2).slots) == 4
    later = run(Server(), learnt, days_later=22)
    assert later.learnt.in_flight == 16
    assert later.learnt.safe_share is None


def test_a_limit_that_has_fallen_is_learnt_anew():
    day = run(Server(600), run(Server()).learnt, days_later=1)
    assert day.refusals == 1
    assert 9 < day.learnt.safe_share < 10


def test_a_limit_below_the_documented_one_is_found_too():
    day = run(Server(30), minutes=60)
    assert day.ratio < 1.35
    assert day.refusals <= 5
    assert day.learnt.safe_share < 0.5


@pytest.mark.parametrize("has_learnt", [False, True])
def test_one_refusal_that_little_spending_cannot_explain_is_soon_forgotten(has_learnt):
    learnt = run(Server()).learnt if has_learnt else None
    day = run(Server(refuse_once_after_s=5), learnt, minutes=20)
    assert day.learnt.safe_share is None
    assert day.slots[-1] == 16


def test_workers_divide_the_slots_and_the_share():
    learnt = LearntPace("other", 7, 6.3, datetime.fromtimestamp(START, UTC) - timedelta(days=1))
    settings = Settings({"GITHUB_TOKEN": "t"}).github
    pacers = [Pacer(settings, learnt, START, Portion(index, 3)) for index in range(3)]
    assert [pacer.slots for pacer in pacers] == [3, 2, 2]
    assert sum(pacer.budget.learnt for pacer in pacers) == pytest.approx(6.3)


def test_a_wait_that_an_earlier_process_met_cuts_nothing():
    learnt = LearntPace("other", 4, 2.5, datetime.fromtimestamp(START, UTC))
    pacer = Pacer(Settings({"GITHUB_TOKEN": "t"}).github, learnt, START)
    pacer.budget.refused(START, START + 60)
    assert pacer.lesson == (4, 2.5)


@pytest.mark.parametrize(("concurrency", "is_spaced"), [("", True), ("4", False)])
def test_only_a_pace_that_is_still_to_be_found_spaces_its_first_requests(concurrency, is_spaced):
    pacer = Pacer(Settings({"GITHUB_TOKEN": "t", "GHCRAWL_CONCURRENCY": concurrency}).github, None, START)
    pacer.start("graphql", START, 5)
    assert (pacer.not_before("graphql", START) > START) == is_spaced
