"""Prints one repository's history as tables."""

from collections import Counter
from collections.abc import Callable, Sequence
from datetime import date, timedelta

import click

from ghcrawl_dagster.cli.common import print_labelled, print_table
from ghcrawl_dagster.errors import one_line
from ghcrawl_dagster.report.burst_context import WINDOW, BurstContext
from ghcrawl_dagster.values.stars.bursts import BURST_DEFINITION
from ghcrawl_dagster.values.stars.growth import SOURCES, Counts, Observation, RepositoryHistory

_NOT_READ = "not read"
_MAX_TAGS = 3
_SPARKLINE_BARS = "▁▂▃▄▅▆▇█"
_SPARKLINE_CRAWLS = 60
_MAX_OBSERVED_ROWS = 10
_MAX_PAST_STARS_ROWS = 30
_LONGEST_BAR = 24
# These are the periods by which past stars can be grouped, shortest first. Each function names the period of a day.
_GRAINS: dict[str, Callable[[date], str]] = {
    "Day": lambda day: f"{day}",
    "Week of": lambda day: f"{day - timedelta(days=day.weekday())}",
    "Month": lambda day: f"{day:%Y-%m}",
    "Quarter": lambda day: f"{day.year} Q{(day.month - 1) // 3 + 1}",
    "Year": lambda day: f"{day.year}",
}


def print_history(repository: RepositoryHistory) -> None:
    _print_overview(repository)
    if repository.arrivals:
        _print_past_stars(repository)
    was_crawled = any(observation.observed_star_count is not None for observation in repository.history)
    if repository.is_watched or not was_crawled:
        _print_observed_changes(repository)
    if was_crawled:
        _print_crawls(repository.history)


def print_days(repository: RepositoryHistory, since: date) -> None:
    """Prints a row for each day from `since` on for which anything is known. A column with no value is left out."""
    _print_overview(repository)
    observed = repository.observed_by_day
    past_totals = repository.past_totals
    starred = {arrivals.day: arrivals.stars for arrivals in repository.arrivals}
    ranks = {seen.finished_at.date(): seen.rank for seen in repository.history if seen.rank}
    days = sorted(day for day in {*observed, *past_totals} if day >= since)
    cells_by_column = {
        "Day": [str(day) for day in days],
        "Observed": [f"{observed[day]:,}" if day in observed else "" for day in days],
        "Change": [_change_since_day_before(observed, day) for day in days],
        "Rank": [f"{ranks[day]:,}" if day in ranks else "" for day in days],
        "Past stars": [f"+{starred.get(day, 0):,}" if day in past_totals else "" for day in days],
        "Total": [f"{past_totals[day]:,}" if day in past_totals else "" for day in days],
    }
    columns = {heading: cells for heading, cells in cells_by_column.items() if any(cells)}
    if not columns:
        click.echo(f"\nNothing is known from {since} on.")
        return
    click.echo("")
    print_table(list(columns), list(zip(*columns.values(), strict=True)), ["Day"])
    for source, explanation in SOURCES.items():
        if source.capitalize() in columns:
            click.echo(explanation)
    if "Past stars" in columns:
        click.echo(f"Their days are those of US Pacific time, and {max(past_totals)} had not ended when it was read.")


def _change_since_day_before(counts: Counts, day: date) -> str:
    day_before = day - timedelta(days=1)
    return f"{counts[day] - counts[day_before]:+,}" if day in counts and day_before in counts else ""


def print_bursts(bursts: Sequence[BurstContext]) -> None:
    if not bursts:
        return
    rows = []
    for burst in bursts:
        stars = f"{burst.stars:+,} (usually {burst.usual_stars:,g})"
        rows.append([str(burst.day), stars, burst.source, _forks(burst), _issues(burst), _releases(burst)])
    click.echo("\nThe largest bursts, and what else moved:")
    header = ["Day", "Stars", "Source", "Forks", "Issues opened", "Releases"]
    print_table(header, rows, header)
    click.echo(f"{BURST_DEFINITION} {WINDOW}")
    if any(burst.issues_opened is None or burst.releases is None for burst in bursts):
        click.echo("`ghcrawl sync --activity --releases` reads past issues and releases. GitHub has no past forks.")


def _forks(burst: BurstContext) -> str:
    if burst.forks is None:
        return _NOT_READ
    return f"{burst.forks:+,} ({burst.forks_since} to {burst.forks_until})"


def _issues(burst: BurstContext) -> str:
    if burst.issues_opened is None:
        return _NOT_READ
    usual = "" if burst.usual_issues_opened is None else f" (usually {burst.usual_issues_opened:,g})"
    return f"{burst.issues_opened:,}{usual}"


def _releases(burst: BurstContext) -> str:
    if burst.releases is None:
        return _NOT_READ
    if len(burst.releases) > _MAX_TAGS:
        return f"{len(burst.releases):,} releases"
    return one_line(", ".join(burst.releases)) or "none"


def _print_overview(repository: RepositoryHistory) -> None:
    title = f"{repository.owner}/{repository.name}"
    if repository.is_watched:
        title += " (watched)"
    lines = {"Repository": title, "Stars": f"{repository.star_count:,}"}

    recent_counts = [observation.observed_star_count for observation in repository.history[-_SPARKLINE_CRAWLS:]]
    if sparkline := _sparkline(recent_counts):
        lines["Trend"] = sparkline
    if repository.former_names:
        lines["Formerly"] = ", ".join(
            f"{former.owner}/{former.name} (until {former.until:%Y-%m-%d})" for former in repository.former_names
        )
    if repository.gone_at:
        lines["Gone"] = f"since {repository.gone_at:%Y-%m-%d}: deleted or made private"
    print_labelled(lines)


def _sparkline(counts: Sequence[int | None]) -> str:
    """A line with a small bar for each count, and a dot for each unknown one. It is empty if none is known."""
    known_counts = [count for count in counts if count is not None]
    if not known_counts:
        return ""
    lowest = min(known_counts)
    spread = max(max(known_counts) - lowest, 1)
    top_level = len(_SPARKLINE_BARS) - 1

    line = ""
    for count in counts:
        if count is None:
            line += "·"
        else:
            level = (count - lowest) * top_level // spread
            line += _SPARKLINE_BARS[level]
    return line


def _print_past_stars(repository: RepositoryHistory) -> None:
    # Use the shortest period that keeps the table short. If none does, the loop ends with years.
    for grain in _GRAINS:
        stars_by_period = _past_stars_by_period(repository, grain)
        if len(stars_by_period) <= _MAX_PAST_STARS_ROWS:
            break

    most_stars = max(stars_by_period.values())
    # While the older days have not been read, the total does not start at zero.
    total = max(repository.past_totals.values()) - stars_by_period.total()
    rows = []
    for period, stars in stars_by_period.items():
        total += stars
        bar = "█" * round(_LONGEST_BAR * stars / most_stars)
        rows.append([period, f"+{stars:,}", f"{total:,}", bar])
    click.echo("\nPast stars: today's stargazers by when they starred, not the counts that were shown then.")
    print_table([grain, "Starred", "Total", ""], rows, [grain, ""])


def _past_stars_by_period(repository: RepositoryHistory, grain: str) -> Counter[str]:
    """The stars that each period brought, in order of time. A period that brought none is included."""
    period_of = _GRAINS[grain]
    stars_by_day = {arrival.day: arrival.stars for arrival in repository.arrivals}
    stars_by_period: Counter[str] = Counter()
    for day in repository.past_totals:
        stars_by_period[period_of(day)] += stars_by_day.get(day, 0)
    return stars_by_period


def _print_observed_changes(repository: RepositoryHistory) -> None:
    latest_changes = repository.observed[-_MAX_OBSERVED_ROWS:]
    rows = [[f"{change.observed_at:%Y-%m-%d %H:%M}", f"{change.star_count:,}"] for change in latest_changes]
    click.echo("\nObserved: the latest changes of the count that GitHub showed.")
    print_table(["Read (UTC)", "Stars"], rows, ["Read (UTC)"])


def _print_crawls(observations: Sequence[Observation]) -> None:
    rows = []
    for observation in observations:
        finished_at = f"{observation.finished_at:%Y-%m-%d %H:%M}"
        stars = "-" if observation.observed_star_count is None else f"{observation.observed_star_count:,}"
        rows.append([str(observation.crawl), finished_at, stars, _describe_rank(observation)])
    click.echo("\nObserved by each crawl:")
    print_table(["Crawl", "Finished (UTC)", "Stars", "Rank"], rows, ["Finished (UTC)"])


def _describe_rank(observation: Observation) -> str:
    if observation.rank:
        return f"{observation.rank:,}"
    return "could not be read" if observation.is_undecided else "not in the top N"
