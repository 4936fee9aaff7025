"""`ghcrawl history`."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict
from datetime import date, timedelta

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

_BARS = "▁▂▃▄▅▆▇█"
_MOST_ROWS = 30
_GRAINS: dict[str, Callable[[date], str]] = {
    "Day": lambda day: f"{day}",
    "Week of": lambda day: f"{day - timedelta(days=day.weekday())}",
    "Month": lambda day: f"{day:%Y-%m}",
    "Quarter": lambda day: f"{day.year} Q{(day.month + 2) // 3}",
    "Year": lambda day: f"{day.year}",
}


@click.command()
@click.argument("repository", metavar="OWNER/NAME")
@query_option
@json_option
@demo_option
def history(repository: str, query: str | None, as_json: bool, demo: bool) -> None:
    """One repository's stars and rank over time.

    It takes a name in any case, an earlier name, or a URL.
    """
    from ghcrawl_dagster.cli.which_repository import named
    from ghcrawl_dagster.postgres.access import open_for_question
    from ghcrawl_dagster.postgres.crawl.crawls import CrawlStore
    from ghcrawl_dagster.postgres.questions.histories import HistoryStore
    from ghcrawl_dagster.report import basis_of

    settings = settings_from(demo, query=query)
    with open_for_question(settings) as database:
        store = HistoryStore(database)
        found = store.history(named(store, repository), CrawlStore(database).population_of(settings.query_text))
        if not any(seen.rank for seen in found.history):
            if elsewhere := " or ".join(
                f"--query '{each}'" for each in store.populations_ranking(found.database_id)[:3]
            ):
                say(f"No finished crawl of this query has ranked it. Those of {elsewhere} have.")
            elif not found.is_watched and not found.arrivals:
                say("No finished crawl of this query has ranked it.")
        basis = basis_of.history(database, found, demo, clock().utcnow())
    say_basis(basis)
    if as_json:
        print_json(_record(found) | {"basis": basis.record()})
    else:
        _print_history(found)


def _record(found: RepositoryHistory) -> dict[str, object]:
    record = asdict(found)
    del record["past_stars"], record["observed_by_day"]
    read_at = found.past_stars and found.past_stars.read_at
    return record | {"arrivals_read_on": read_at and read_at.date(), "gone": found.gone_at is not None}


def _print_history(found: RepositoryHistory) -> None:
    lines = {"Repository": f"{found.owner}/{found.name}" + " (watched)" * found.is_watched}
    lines["Stars"] = f"{found.star_count:,}"
    if line := _sparkline([seen.observed_star_count for seen in found.history[-60:]]):
        lines["Trend"] = line
    if found.former_names:
        lines["Formerly"] = ", ".join(f"{n.owner}/{n.name} (until {n.until:%Y-%m-%d})" for n in found.former_names)
    if found.gone_at:
        lines["Gone"] = f"since {found.gone_at:%Y-%m-%d}: deleted or made private"
    print_labelled(lines)
    if found.arrivals:
        _print_arrivals(found)
    in_crawls = any(seen.observed_star_count is not None for seen in found.history)
    if found.is_watched or not in_crawls:
        click.echo("\nObserved: the latest changes of the count that GitHub showed.")
        changes = [[f"{each.observed_at:%Y-%m-%d %H:%M}", f"{each.star_count:,}"] for each in found.observed[-10:]]
        print_table(["Read (UTC)", "Stars"], changes, ["Read (UTC)"])
    if in_crawls:
        rows = [
            [
                str(seen.crawl),
                f"{seen.finished_at:%Y-%m-%d %H:%M}",
                "-" if seen.observed_star_count is None else f"{seen.observed_star_count:,}",
                _rank(seen),
            ]
            for seen in found.history
        ]
        click.echo("\nObserved by each crawl:")
        print_table(["Crawl", "Finished (UTC)", "Stars", "Rank"], rows, ["Finished (UTC)"])


def _rank(seen: Observation) -> str:
    if seen.rank:
        return f"{seen.rank:,}"
    return "could not be read" if seen.is_undecided else "not in the top N"


def _print_arrivals(found: RepositoryHistory) -> None:
    by_day: Counter[date] = Counter({each.day: each.stars for each in found.arrivals})
    for grain, period_of in _GRAINS.items():  # noqa: B007 - the first that fits, or else the last
        periods: Counter[str] = Counter()
        for day in found.past_totals:
            periods[period_of(day)] += by_day[day]
        if len(periods) <= _MOST_ROWS:
            break
    totals = {period_of(day): total for day, total in found.past_totals.items()}
    most = max(periods.values())
    rows = [
        [period, f"+{stars:,}", f"{total:,}", "█" * round(24 * stars / most)]
        for (period, stars), total in zip(periods.items(), totals.values(), strict=True)
    ]
    click.echo("\nPast stars: today's stargazers by when they starred, not the counts that were shown then.")
    print_table([grain, "Starred", "Total", ""], rows, [grain, ""])


def _sparkline(counts: Sequence[int | None]) -> str:
    if not (known := [count for count in counts if count is not None]):
        return ""
    low, spread = min(known), max(known) - min(known) or 1
    return "".join("·" if count is None else _BARS[(count - low) * (len(_BARS) - 1) // spread] for count in counts)


COMMANDS = (history,)
