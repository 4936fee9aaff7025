"""`ghcrawl chart` for a list, its sums, its gains and other metrics."""

import math
from datetime import timedelta

import pytest

from ghcrawl_dagster.report.pictures import charts
from ghcrawl_dagster.values.stars.pacific_days import pacific_day
from ghcrawl_dagster_tests.cli.test_watched_gains import set_past
from ghcrawl_dagster_tests.rig import DAY, name_of


@pytest.fixture
def draw(rig, monkeypatch):
    """Runs `ghcrawl chart`, and returns the figure that it wrote, and what it said."""
    figures = []
    render_image = charts.render_image

    def keep_and_render(figure, *arguments):
        figures.append(figure)
        return render_image(figure, *arguments)

    monkeypatch.setattr(charts, "render_image", keep_and_render)

    def run(*words):
        result = rig.cli("chart", *words)
        assert result.exit_code == 0, result.output
        return figures[-1], result.stderr

    return run


def values(figure, panel=0):
    return [[None if math.isnan(y) else y for y in line.get_ydata()] for line in figure.axes[panel].lines]


def write_list(rig, repos_by_group):
    lines = [f"{name_of(repo)},{group}" for group, repos in repos_by_group.items() for repo in repos]
    (rig.folder / "list.csv").write_text("\n".join(["repo,group", *lines]))
    rig.set(GHCRAWL_WATCH="list.csv")


def test_a_sum_has_only_the_days_on_which_all_were_read_or_did_not_exist(rig, draw):
    rig.set(GHCRAWL_PAST_STARS="false")
    old, joins_later = rig.world.add(100), rig.world.add(1_000)
    write_list(rig, {"Old": [old]})
    rig.sync()
    rig.clock.advance(DAY)
    young = rig.world.add(10)
    young.created = int(rig.clock.now()) - 60
    young.owner = old.owner
    write_list(rig, {"Both": [old, joins_later, old], "_Young": [old, young]})
    rig.sync()

    figure, said = draw("--per", "group")
    assert values(figure) == [[1_100], [100, 110]]
    legend = [text.get_text() for text in figure.axes[-1].get_legend().get_texts()]
    assert legend == ["Both  1,100 (observed)", "_Young  110 (observed)"]
    assert "reads their past stars" in said
    assert values(draw("--per", "group", "--filter", "group:both")[0]) == [[1_100]]
    assert values(draw(name_of(old), name_of(young), "--per", "owner")[0]) == [[100, 110]]
    figure, said = draw("--per", "group", "--gains", "day")
    assert values(figure) == [[10]]
    assert "Nothing can be drawn for Both" in said


def test_a_gain_is_drawn_only_for_a_day_whose_two_ends_were_read(rig, draw):
    rig.set(GHCRAWL_PAST_STARS="false")
    repo = rig.world.add(100)
    rig.watch(repo)
    for days, gain in [(0, 0), (1, 5), (3, 300), (1, -20), (2, 1)]:
        rig.clock.advance(days * DAY)
        repo.stars += gain
        rig.sync()
    figure, _ = draw("--watched", "--gains", "day")
    assert values(figure) == [[5, None, -20]]
    assert figure.axes[0].get_ylim()[0] < -20
    assert values(draw("--watched", "--gains", "week")[0]) == [[286]]
    assert values(draw("--watched", "--since", "3d")[0]) == [[405, 385, 386]]
    rig.clock.advance(9 * DAY)
    repo.stars += 1
    rig.sync()
    assert values(draw("--watched", "--gains", "week")[0]) == [[286]]


def test_gains_of_past_stars_leave_out_the_day_that_had_not_ended(rig, draw):
    repo = rig.world.top(1)[0]
    repo.created = int(rig.clock.now()) - 100 * DAY
    set_past(rig, repo, dict.fromkeys(range(60), 2))
    rig.sync(name_of(repo))
    figure, _ = draw(name_of(repo), "--gains", "week", "--since", "3w")
    assert values(figure) == [[14, 14, 14]]
    assert figure.axes[0].lines[0].get_xdata()[-1] == pacific_day(rig.clock.utcnow()) - timedelta(days=1)


def test_unsynced_repositories_get_a_close_up_until_they_are_synced(rig, draw):
    rig.set(GHCRAWL_TARGET=12)
    synced, unsynced = rig.world.top(2)
    for _ in range(3):
        synced.stars += 7
        unsynced.stars += 1
        rig.next_day()
    rig.sync(name_of(synced))
    figure, said = draw(name_of(synced), name_of(unsynced))
    assert values(figure, panel=1) == [[0, 7, 14], [0, 1, 2]]
    assert f"`ghcrawl sync {name_of(unsynced)}`" in said

    rig.sync(name_of(unsynced))
    figure, said = draw(name_of(synced), name_of(unsynced))
    assert not any("Gained since" in axes.get_title("left") for axes in figure.axes)
    assert "ghcrawl sync" not in said
    assert "the 10 with the most stars, of 12" in draw("--filter", "stars:>1")[1]


def test_another_metric_is_drawn_once_it_was_read(rig, draw):
    repo, unread = rig.world.top(2)
    asset = rig.world.releases(repo.id).publish(int(rig.clock.now()) - DAY).assets[0]
    rig.watch(repo, unread)
    rig.sync()
    assert "ghcrawl sync --releases" in rig.cli("chart", "--watched", "--metric", "downloads").stderr
    for downloads in (10, 25):
        rig.clock.advance(DAY)
        asset.downloads = downloads
        rig.sync(name_of(repo), GHCRAWL_RELEASES="true")
    figure, said = draw("--watched", "--metric", "downloads")
    assert values(figure) == [[10, 25]]
    assert f"{name_of(unread)} are not known" in said
    assert (rig.folder / "downloads.svg").exists()


def test_a_title_stays_text_in_either_theme(rig, draw):
    repo = rig.world.top(1)[0]
    rig.sync(name_of(repo))
    svg = rig.cli("chart", name_of(repo), "--theme", "dark", "--title", "<b>$x$\x07 星", "--output", "-").stdout
    assert "&lt;b&gt;$x$ 星" in svg
    assert "#0d1117" in svg
    assert "#ffffff" not in svg
    assert "drawn as boxes" in draw(name_of(repo), "--title", "星", "--output", "a.png")[1]
    assert "drawn as boxes" not in draw(name_of(repo), "--title", "Stjärnor", "--output", "a.png")[1]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "Give either"),
        (["a/b", "--watched"], "Give either"),
        (["a/b", "--log", "--gains", "day"], "does not go with"),
        (["a/b", "--title", "x" * 121], "at most 120"),
    ],
)
def test_options_that_make_no_chart_are_refused(rig, words, cause):
    result = rig.cli("chart", *words)
    assert result.exit_code != 0
    assert cause in result.stderr
