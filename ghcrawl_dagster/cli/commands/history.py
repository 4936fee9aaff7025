"""`ghcrawl history`."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict
from datetime import date, timedelta
from typing import TYPE_CHECKING

import click

from ghcrawl_dagster.cli.common import (
    clock,
    demo_option,
    json_option,
    print_json,
    print_labelled,
    print_table,
    query_option,
    say,
    say_basis,
    settings_from,
)
from ghcrawl_dagster.values.growth import Observation, RepositoryHistory

if TYPE_CHECKING:
    from ghcrawl_dagster.postgres.questions.histories import HistoryStore

_SPARKLINE_BARS = "▁▂▃▄▅▆▇█"
_SPARKLINE_CRAWLS = 60
_MAX_SUGGESTED_QUERIES = 3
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


@click.command()
@click.argument("name", metavar="OWNER/NAME")
@query_option
@json_option
@demo_option
def history(name: str, query: str | None, as_json: bool, demo: bool) -> None:
    """Show a repository's stars and rank over time.

    Give its name in upper or lower case, an earlier name, or its URL.
    """
    from ghcrawl_dagster.cli.which_repository import find_database_id
    from ghcrawl_dagster.postgres.access import open_for_question
    from ghcrawl_dagster.postgres.crawl.crawls import CrawlStore
    from ghcrawl_dagster.postgres.questions.histories import HistoryStore
    from ghcrawl_dagster.report import basis_of

    settings = settings_from(demo, query=query)
    with open_for_question(settings) as database:
        store = HistoryStore(database)
        database_id = find_database_id(store, name)
        population = CrawlStore(database).population_of(settings.query_text)
        repository = store.history(database_id, population)
        if not any(observation.rank for observation in repository.history):
            _say_never_ranked(store, repository)
        basis = basis_of.history(database, repository, demo, clock().utcnow())

    say_basis(basis)
    if as_json:
        print_json(_json_record(repository) | {"basis": basis.record()})
    else:
        _print_history(repository)


def _say_never_ranked(store: "HistoryStore", repository: RepositoryHistory) -> None:
    """Explain why no rank is shown, and suggest the queries whose crawls have ranked the repository."""
    other_queries = store.populations_ranking(repository.database_id)[:_MAX_SUGGESTED_QUERIES]
    if other_queries:
        suggestions = " or ".join(f"--query '{query}'" for query in other_queries)
        say(f"No finished crawl of this query has ranked it. Those of {suggestions} have.")
    elif not repository.is_watched and not repository.arrivals:
        say("No finished crawl of this query has ranked it.")


def _json_record(repository: RepositoryHistory) -> dict[str, object]:
    record = asdict(repository)
    del record["past_stars"]
    del record["observed_by_day"]
    read_at = repository.past_stars.read_at if repository.past_stars else None
    record["arrivals_read_on"] = read_at.date() if read_at else None
    record["gone"] = repository.gone_at is not None
    return record


def _print_history(repository: RepositoryHistory) -> None:
    _print_overview(repository)
    if repository.arrivals:
        _print_past_stars(repository)
    was_crawled = any(observation.observed_star_count is not None for observation in repository.history)
    if repository.is_watched or not was_crawled:
        _print_observed_changes(repository)
    if was_crawled:
        _print_crawls(repository.history)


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
