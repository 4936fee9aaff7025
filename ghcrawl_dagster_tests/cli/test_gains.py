"""Gains by owner, over spans, of the watch list, and their bursts."""

from collections import Counter
from datetime import date, timedelta

import pytest
from pyarrow import parquet

from ghcrawl_dagster.cli.which_crawl import since_day
from ghcrawl_dagster.values.bursts import largest_burst
from ghcrawl_dagster_tests.rig import DAY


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
    assert str(since_day(typed, date(2024, 3, 31))) == day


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
    ],
)
def test_a_burst_is_far_above_what_is_usual(gains, place):
    first = date(2026, 1, 1)
    totals = {n: sum(filter(None, gains[:n])) for n in range(len(gains) + 1) if n == 0 or gains[n - 1] is not None}
    found = largest_burst({first + timedelta(days=n): total for n, total in totals.items()}, first)
    assert found == (place and first + timedelta(days=place))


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
    assert (rows[0]["since"], rows[0]["source"]) == (then, "observed")
    assert len(rig.cli("trending", "--output", "-", "--limit", 3, "--per", "owner").stdout.splitlines()) == 4

    viewed = rig.sql("select database_id, gained from daily_gains where day = :a and previous_day = :b", a=now, b=then)
    assert (dict(viewed), rig.sql("select count(*) from daily_gains")) == (gained, [(len(gained),)])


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
    assert (f'{deleted.name}</a> <span class="muted">(gone)' in page, "<b>1</b> gone" in page) == (True, True)


def test_the_watch_list_has_gains_on_its_first_day_from_past_stars(rig):
    repos, today = rig.world.top(5), rig.clock.utcnow().date()
    rig.world.arrivals(repos[2], today)
    repos[2].stars += 300
    rig.watch(*repos)
    rig.sync()
    for options, since in (([], today - timedelta(days=7)), (["--since", "1y"], since_day("1y", today))):
        truth = Counter({r.id: sum(n for day, n in rig.world.arrivals(r, today).items() if day > since) for r in repos})
        rows = rig.json("trending", "--watched", *options)
        assert {row["database_id"]: row["gained"] for row in rows} == +truth
        assert {(r["source"], r["since"], r["until"]) for r in rows} == {("past stars", str(since), str(today))}
        assert [row["database_id"] for row in rows if row["burst"] == str(today)] == [repos[2].id]
    owners = rig.json("trending", "--watched", "--since", "1y", "--per", "owner")
    assert sum(row["gained"] for row in owners) == truth.total()
    assert "not the counts that were shown then" in rig.cli("trending", "--watched").stderr
    assert "before the day of the latest sync" in rig.cli("trending", "--watched", "--since", "today").stderr


def test_without_past_stars_the_watch_list_has_what_its_syncs_observed(rig):
    rig.api.has_star_history = False
    (repo,), first = rig.world.top(1), rig.clock.utcnow().date()
    rig.watch(repo)
    rig.sync()
    assert "No gain is known yet" in rig.cli("trending", "--watched").stderr
    assert "not known" in rig.cli("report", "--watched", "--output", "-").stdout
    for gain in (60, 7):
        repo.stars += gain
        rig.clock.advance(2 * DAY)
        rig.sync()
    for since, gained, days in (("1w", 67, 0), ("1d", 7, 2)):
        (row,) = rig.json("trending", "--watched", "--since", since)
        assert (row["gained"], row["source"], row["since"]) == (gained, "observed", str(first + timedelta(days=days)))
    rig.clock.advance(9 * DAY)
    assert "9 days ago" in rig.cli("trending", "--watched").stderr
