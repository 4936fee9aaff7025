from datetime import UTC, date, datetime
from xml.etree import ElementTree

import pytest

from ghcrawl_dagster.postgres.questions.histories import HistoryStore
from ghcrawl_dagster.report.pictures.charts import ChartOptions, draw_chart
from ghcrawl_dagster.report.pictures.curves import Curve, curve_of
from ghcrawl_dagster.values.stars.growth import OBSERVED
from ghcrawl_dagster.values.stars.pacific_days import pacific_day
from ghcrawl_dagster_tests.rig import name_of


def test_each_line_is_the_truth_from_one_source_and_says_which(rig):
    rig.set(GHCRAWL_TARGET=5)
    fetched, observed = rig.world.top(2)
    starless = rig.world.add(0)
    observed.name, counts = "$x^$<b>y", {}
    for gain in (0, 9, 0):
        observed.stars += gain
        counts[rig.next_day().day] = observed.stars
    uncrawled = rig.world.add(300)
    rig.sync(name_of(fetched), name_of(starless), name_of(uncrawled))
    curves = [curve_of(HistoryStore(rig.database).history(repo.id, "")) for repo in (fetched, observed)]

    (past_line,), (observed_line,) = (draw_chart([curve], ChartOptions()).axes[0].lines[:1] for curve in curves)
    past = dict(zip(*past_line.get_data(), strict=True))
    github_today = pacific_day(rig.clock.utcnow())
    arrivals = rig.world.arrivals(fetched, github_today)
    created = datetime.fromtimestamp(fetched.created, UTC).date()
    assert dict(zip(*observed_line.get_data(), strict=True)) == counts
    assert min(past) == created
    assert max(past) == github_today
    assert past[github_today] == fetched.stars
    assert all(past[day] == sum(n for at, n in arrivals.items() if at <= day) for day in list(past)[::50])
    axes = draw_chart(curves, ChartOptions(log=True, align=True)).axes[0]
    assert axes.get_yscale() == "log"
    assert axes.get_xlabel() == "Years since creation"
    assert list(axes.lines[0].get_xdata()) == [(day - created).days / 365.25 for day, stars in past.items() if stars]

    names = [f"https://github.com/{name_of(fetched)}", name_of(observed).upper(), name_of(uncrawled)]
    said = rig.cli("chart", *names, name_of(fetched)).stderr
    drawn = (rig.folder / "stars.svg").read_bytes()
    texts = [element.text for element in ElementTree.fromstring(drawn).findall(".//{*}text")]
    assert [text for text in texts if "/" in text] == [
        f"{name_of(fetched)}  {fetched.stars:,} (observed)",
        f"{name_of(observed)}  {observed.stars:,} (observed)",
        f"{name_of(uncrawled)}  {uncrawled.stars:,} (past stars)",
    ]
    assert "Observed:" in said
    assert "Past stars:" in said
    assert rig.cli("chart", ",".join(names), "--output", "-").stdout_bytes == drawn
    assert rig.cli("chart", name_of(starless), "--log", "--output", "a.PNG").exit_code == 0
    assert (rig.folder / "a.PNG").read_bytes().startswith(b"\x89PNG")
    assert ".svg or .png" in rig.cli("chart", *names, "--output", "a.pdf").stderr
    assert "ghcrawl sync no/such" in rig.cli("chart", "no/such").stderr


def chart_of(counts_by_name):
    curves = [Curve(name, date(2026, 1, 1), {OBSERVED: counts}) for name, counts in counts_by_name.items()]
    return draw_chart(curves, ChartOptions())


def labels(figure):
    return [text.get_text() for text in figure.axes[1].get_legend().get_texts()]


def test_the_axis_reaches_down_to_a_count_of_zero():
    figure = chart_of({"a/b": {date(2026, 1, 1): 0, date(2026, 1, 2): 900, date(2026, 1, 3): 1_000}})
    assert figure.axes[0].get_ylim()[0] == 0


@pytest.mark.parametrize("pattern", ["a/" + "x" * 90 + "{}", "a/" + "x" * 45 + "{}" + "x" * 45])
def test_long_names_keep_apart(pattern):
    first, second = labels(chart_of({pattern.format(n): {date(2026, 1, 1): 5} for n in (1, 2)}))
    assert first != second


def test_a_long_name_is_shortened_and_an_old_count_has_its_own_date():
    figure = chart_of({"a/" + "x" * 90 + "-end": {date(2026, 1, 1): 5}, "c/d": {date(2026, 2, 1): 7}})
    assert labels(figure) == [f"a/{'x' * 29}…{'x' * 28}-end  5 (observed, 2026-01-01)", "c/d  7 (observed)"]


@pytest.mark.parametrize(("length", "is_shown_in_full"), [(64, True), (65, False)])
def test_a_label_shows_at_most_64_characters_of_a_name(length, is_shown_in_full):
    name = "a/".ljust(length, "x")
    (label,) = labels(chart_of({name: {date(2026, 1, 1): 5}}))
    shown_name = label.split()[0]
    assert len(shown_name) == 64
    assert (shown_name == name) == is_shown_in_full


@pytest.mark.parametrize(("day", "label"), [(9, "a/b  5 (observed)"), (8, "a/b  5 (observed, 2026-01-08)")])
def test_a_count_gets_its_own_date_once_it_is_two_days_older_than_the_chart(day, label):
    figure = chart_of({"a/b": {date(2026, 1, day): 5}, "c/d": {date(2026, 1, 10): 7}})
    assert labels(figure)[0] == label
