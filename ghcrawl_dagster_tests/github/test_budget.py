"""The budget against a limit on response time in any minute, on a clock of the test's own."""

import heapq
import random
from datetime import timedelta

import pytest

from ghcrawl_dagster.github.transport.budget import Budget, relax_with_age

WAIT_S = 61


def work(limit_s, budget, seed, minutes=10, request_s=6.5, refuse_once_at=None):
    """Returns the time taken against the least possible, and the refusals."""
    draw, flying, spent = random.Random(seed), [], []
    now = blocked_until = done = refusals = 0
    while done < min(limit_s, 240) * minutes:
        free_at = now if len(flying) < 4 else flying[0][0]
        start = max(now, free_at, budget.next_start, blocked_until)
        if flying and flying[0][0] <= start:
            now, seconds, interval = heapq.heappop(flying)
            budget.end(interval, seconds)
            done += seconds
            continue
        now, interval = start, budget.start(start, request_s)
        busy = sum(max(min(end, now) - max(begun, now - 60), 0) for begun, end in spent[-300:])
        if busy > limit_s or (refuse_once_at is not None and now >= refuse_once_at and not refusals):
            refusals, blocked_until = refusals + 1, now + WAIT_S
            budget.end(interval, 0)
            budget.refused(now, blocked_until)
        else:
            seconds = request_s * draw.lognormvariate(0, 0.1)
            spent.append((now, now + seconds))
            heapq.heappush(flying, (now + seconds, seconds, interval))
    return now / (60 * minutes), refusals


@pytest.mark.parametrize("limit_s", [60, 75, 90, 120, 150, 170, 200])
def test_a_limit_is_found_by_about_one_refusal_and_seldom_met_the_next_day(limit_s):
    first_days, second_days = [], []
    for seed in range(20):
        first_days.append(work(limit_s, budget := Budget(4), seed))
        second_days.append(work(limit_s, Budget(4, relax_with_age(budget.learnt, timedelta(days=1))), -seed))
    assert max(ratio for ratio, _ in first_days) < 1.27
    assert max(ratio for ratio, _ in second_days) < 1.18
    assert sum(refusals for _, refusals in first_days) <= 25
    assert sum(refusals for _, refusals in second_days) <= 3


def test_with_no_limit_next_to_nothing_is_lost():
    ratio, refusals = work(1_000, Budget(4), seed=1)
    assert ratio == pytest.approx(1, abs=0.025)
    assert refusals == 0


def test_a_limit_below_the_documented_one_is_found_too():
    ratio, refusals = work(30, budget := Budget(4), seed=1, minutes=60)
    assert ratio < 1.35
    assert refusals <= 4
    assert budget.learnt < 0.5


def test_one_refusal_that_little_spending_cannot_explain_is_soon_forgotten():
    ratio, _ = work(1_000, budget := Budget(4), seed=1, refuse_once_at=5)
    assert ratio < 1.35
    assert budget.learnt is None


def test_a_long_run_probes_upwards_and_what_was_learnt_fades():
    work(1_000, budget := Budget(4, share=2), seed=1, minutes=180)
    assert 2.2 < budget.share(5 * 3600) < 2.5
    assert [round(relax_with_age(1, timedelta(days=days)), 2) for days in (1, 10, 15)] == [1, 2, 4.38]


def test_a_wait_that_an_earlier_process_met_cuts_nothing():
    budget = Budget(4, share=2.5)
    budget.refused(100, 160)
    assert budget.learnt == budget.share(200) == 2.5
