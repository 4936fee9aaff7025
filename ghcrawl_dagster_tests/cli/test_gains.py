"""Gains by owner, over spans, of the watch list, and their bursts."""

import re
from collections import Counter
from datetime import date, timedelta

import pytest
from pyarrow import parquet

from ghcrawl_dagster.report.choice.which_crawl import since_day
from ghcrawl_dagster.values.stars.bursts import largest_burst
from ghcrawl_dagster_tests.rig import name_of


@pytest.mark.parametrize(
    ("typed", "day"),
    [
        ("3mo", "2023-12-31"),
        ("1 Month", "2024-02-29"),
        ("1y", "2023-03-31"),
        ("13m", "2023-02-28"),
        ("9999y", "0001-01-31"),
    ],
)
def test_months_and_years_are_the_calendars(typed, day):
    assert str(since_day(typed, date(2024, 3, 31), today=date(2025, 1, 1))) == day


@pytest.mark.parametrize(
    ("gains", "place"),
    [
        ([5] * 5 + [50], 6),
        ([5] * 4 + [500], None),  # too little is known of it
        ([0] * 9 + [49], None),
        ([100] * 9 + [999], None),
        ([1] * 9 + [60, 900, 70], 11),
        ([1] * 9 + [None, 500], None),  # not one day's gain
        ([1] * 99 + [None, 40] + [40] * 28 + [300], None),  # what is usual has changed
        ([1] * 8 + [49, 50], 10),  # One large day does not move the median.
        ([1] * 4 + [None] * 22 + [1, 1, 50], 29),  # The fifth known gain is exactly 28 days before it.
        ([1] * 4 + [None] * 23 + [1, 1, 50], None),  # The fifth known gain is 29 days before it.
    ],
)
def test_a_burst_is_far_above_what_is_usual(gains, place):
    first = date(2026, 1, 1)
    totals = {n: sum(filter(None, gains[:n])) for n in range(len(gains) + 1) if n == 0 or gains[n - 1] is not None}
    found = largest_burst({first + timedelta(days=n): total for n, total in totals.items()}, first)
    assert found == (place and first + timedelta(days=place))


def test_a_burst_on_the_day_that_a_span_starts_from_is_outside_the_span():
    counts = {date(2026, 1, day): 0 for day in range(1, 10)}
    counts[date(2026, 1, 10)] = 500
    assert largest_burst(counts, date(2026, 1, 9)) == date(2026, 1, 10)
    assert largest_burst(counts, date(2026, 1, 10)) is None


def test_owners_files_and_the_view_hold_the_true_gains(rig):
    then, before = rig.crawl().day, {repo.id: repo.stars for repo in rig.world.top(1_200)}
    rig.world.next_day()
    now = rig.next_day().day
    both = [repo for repo in rig.world.top(1_200) if repo.id in before]
    gained = {repo.id: repo.stars - before[repo.id] for repo in both}

    for options, repos in (([], both), (["--filter", "language:go"], [r for r in both if r.language == "Go"])):
        sums, sizes = Counter(), Counter(repo.owner for repo in repos)
        for repo in repos:
            sums[repo.owner] += gained[repo.id]
        rows = rig.json("trending", "--per", "owner", "--limit", 999, *options)
        truth = sorted((+sums).items(), key=lambda pair: (-pair[1], pair[0]))
        assert [(r["owner"], r["gained"], r["repositories"]) for r in rows] == [(*t, sizes[t[0]]) for t in truth]
    assert truth[0][0] in rig.cli("trending", "--per", "owner", *options).stdout.splitlines()[1]
    assert {(row["since"], row["until"]) for row in rows + rig.json("trending")} == {(str(then), str(now))}

    rig.cli("trending", "--output", "gains.parquet")
    rows = parquet.read_table(rig.folder / "gains.parquet").to_pylist()
    newcomers = {repo.id: None for repo in rig.world.top(1_200) if repo.id not in before}
    assert {row["database_id"]: row["gained"] for row in rows} == dict(+Counter(gained)) | newcomers
    assert rows[0]["since"] == then
    assert rows[0]["source"] == "observed"
    assert len(rig.cli("trending", "--output", "-", "--limit", 3, "--per", "owner").stdout.splitlines()) == 4

    viewed = rig.sql("select database_id, gained from daily_gains where day = :a and previous_day = :b", a=now, b=then)
    assert dict(viewed) == gained
    assert rig.sql("select count(*) from daily_gains") == [(len(gained),)]


@pytest.mark.slow
def test_an_observed_burst_is_one_days_gain_and_not_a_return_to_the_ranking(rig):
    rig.set(GHCRAWL_TARGET=10)
    bursting, steady, absent, deleted = rig.world.top(4)
    for day in range(9):
        bursting.stars += 500 if day == 7 else 3
        steady.stars += 200
        absent.stars = {7: 0, 8: 3_000}.get(day, absent.stars)
        if day == 3:
            del rig.world.repos[deleted.id]
        last = rig.next_day().day
    bursts = {row["name"]: row["burst"] for row in rig.json("trending", "--since", "1y") if row["gained"]}
    assert bursts == {bursting.name: str(last - timedelta(days=1)), steady.name: None, absent.name: None}
    assert "A burst is a day" in rig.cli("trending", "--since", "1w").stderr
    assert not any(row["burst"] for row in rig.json("trending"))
    page = rig.cli("report", "--since", "1y", "--output", "-").stdout
    assert f'{deleted.name}</a> <span class="muted">(gone)' in page
    assert "<b>1</b> gone" in page


@pytest.mark.slow
def test_a_second_crawl_of_the_day_is_compared_with_the_day_before(rig):
    rig.set(GHCRAWL_TARGET=10)
    (repo,) = rig.world.top(1)
    rig.crawl()
    repo.stars += 4
    rig.crawl()
    (row,) = rig.json("trending")
    assert row["gained"] == 4
    assert "No earlier day has a crawl" in row["basis"]["notices"][0]

    repo.stars += 30
    rig.next_day()
    repo.stars += 1
    rig.crawl()
    (row,) = rig.json("trending")
    assert row["gained"] == 31
    assert row["basis"]["compared_with"]["crawl"] == 2
    assert "against crawl 2" in rig.cli("report", "--output", "-").stdout


@pytest.mark.slow
@pytest.mark.parametrize("also", ["nothing else", "one stays unreadable", "another turns unreadable"])
def test_one_that_was_unreadable_yesterday_is_no_newcomer(rig, also):
    leader, second = rig.world.top(2)
    leader.forbidden = True
    second.forbidden = also == "one stays unreadable"
    rig.crawl()
    leader.forbidden = False
    second.forbidden = also != "nothing else"
    crawl = rig.next_day()
    result = rig.cli("trending", "--json")
    assert leader.name not in result.stdout.replace(name_of(leader), "")
    assert f"not counted as newcomers: {name_of(leader)}" in result.stderr
    assert crawl.changes.new == 0


@pytest.mark.slow
def test_an_old_low_count_does_not_make_an_unreadable_one_a_newcomer(rig):
    risen = rig.world.top(101)[-1]
    rig.crawl(GHCRAWL_TARGET=100)
    risen.stars, risen.forbidden = 5_000, True
    rig.next_day(GHCRAWL_TARGET=100)
    risen.forbidden = False
    rig.next_day(GHCRAWL_TARGET=100)
    assert rig.json("trending") == []


@pytest.mark.slow
def test_a_lasting_unreadable_one_casts_no_doubt_on_a_newcomer(rig):
    rig.world.top(1)[0].forbidden = True
    rig.crawl()
    born = rig.world.add(1_990)
    rig.next_day()
    assert [row["name"] for row in rig.json("trending")] == [born.name]


@pytest.mark.slow
def test_a_newcomer_has_a_lower_bound_and_leads_the_report_if_that_is_the_largest_gain(rig):
    lowest = rig.crawl().lowest_stars
    steady, outsider = rig.world.top(1)[0], rig.world.top(2_000)[-1]
    steady.stars += 40
    outsider.stars = 18_000
    rig.next_day()
    found = [(row["name"], row["gained"], row["gained_at_least"]) for row in rig.json("trending")]
    assert found == [(steady.name, 40, None), (outsider.name, None, 18_000 - lowest)]
    page = " ".join(re.sub("<[^>]*>", "", rig.cli("report", "--output", "-").stdout).split())
    assert f"{name_of(outsider)}, a newcomer, gained at least +{18_000 - lowest:,} stars. Of those ranked on" in page


@pytest.mark.slow
def test_one_that_may_have_entered_without_a_gain_has_no_lower_bound(rig):
    rig.set(GHCRAWL_QUERY="language:rust", GHCRAWL_TARGET=20)
    rig.crawl()
    ported = rig.world.top(1, "Go")[0]
    ported.language = "Rust"
    rig.next_day()
    assert [(row["name"], row["gained_at_least"]) for row in rig.json("trending")] == [(ported.name, None)]


@pytest.mark.slow
def test_growth_from_zero_comes_first_by_percent(rig):
    rig.set(GHCRAWL_TARGET="all")
    starless, small = rig.world.add(0), rig.world.add(1)
    rig.crawl()
    starless.stars += 3
    small.stars += 50
    rig.next_day()
    assert [row["name"] for row in rig.json("trending", "--by", "percent")] == [starless.name, small.name]
