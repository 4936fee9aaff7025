from datetime import UTC, datetime
from xml.etree import ElementTree

from ghcrawl_dagster.postgres.histories import HistoryStore
from ghcrawl_dagster.report.charts import curve_of, star_chart
from ghcrawl_dagster_tests.rig import name_of


def test_each_line_is_the_truth_from_one_source_and_says_which(rig):
    rig.set(GHCRAWL_TARGET=5)
    fetched, observed = rig.world.top(2)
    starless = rig.world.add(0)
    observed.name, counts = "$x^$<b>y", {}
    for gain in (0, 9, 0):
        observed.stars += gain
        counts[today := rig.next_day().day] = observed.stars
    rig.sync(name_of(fetched), name_of(starless))
    curves = [curve_of(HistoryStore(rig.database).history(repo.id, "")) for repo in (fetched, observed)]

    past, seen = (
        dict(zip(*line.get_data(), strict=True)) for line in star_chart(curves, False, False, False).axes[0].lines
    )
    arrivals, created = rig.world.arrivals(fetched, today), datetime.fromtimestamp(fetched.created, UTC).date()
    assert (seen, min(past), max(past), past[today]) == (counts, created, today, fetched.stars)
    assert all(past[day] == sum(n for at, n in arrivals.items() if at <= day) for day in list(past)[::50])
    axes = star_chart(curves, True, True, False).axes[0]
    years = [(day - created).days / 365.25 for day, stars in past.items() if stars]
    assert (axes.get_yscale(), axes.get_xlabel(), list(axes.lines[0].get_xdata())) == (
        "log",
        "Years since creation",
        years,
    )

    names = [f"https://github.com/{name_of(fetched)}", name_of(observed).upper()]
    said = rig.cli("chart", *names, name_of(fetched)).stderr
    drawn = (rig.folder / "stars.svg").read_bytes()
    texts = [element.text for element in ElementTree.fromstring(drawn).findall(".//{*}text")]
    assert [text for text in texts if "/" in text] == [
        f"{name_of(fetched)}  {fetched.stars:,} (past stars)",
        f"{name_of(observed)}  {observed.stars:,} (observed)",
    ]
    assert ("Observed:" in said, "Past stars:" in said) == (True, True)
    assert rig.cli("chart", ",".join(names), "--output", "-").stdout_bytes == drawn
    assert rig.cli("chart", name_of(starless), "--log", "--output", "a.PNG").exit_code == 0
    assert (rig.folder / "a.PNG").read_bytes().startswith(b"\x89PNG")
    assert ".svg or .png" in rig.cli("chart", *names, "--output", "a.pdf").stderr
    assert "ghcrawl sync no/such" in rig.cli("chart", "no/such").stderr
