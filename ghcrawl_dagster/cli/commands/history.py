"""`ghcrawl history`."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import date
from functools import partial
from typing import TYPE_CHECKING

import click

from ghcrawl_dagster.cli.common import (
    clock,
    demo_option,
    json_option,
    print_json,
    query_option,
    say,
    say_basis,
    settings_from,
)
from ghcrawl_dagster.values import readings
from ghcrawl_dagster.values.stars.growth import Period, RepositoryHistory
from ghcrawl_dagster.values.stars.period_gain import period_gain

if TYPE_CHECKING:
    from ghcrawl_dagster.postgres.connection import Database
    from ghcrawl_dagster.postgres.questions.histories import HistoryStore

_MAX_SUGGESTED_QUERIES = 3
_MAX_SIDE_BY_SIDE = 10
_DEFAULT_SPAN_SIDE_BY_SIDE = "30d"
_OPTIONAL_PARTS = (readings.ACTIVITY, readings.RELEASES, readings.CONTRIBUTORS)


@click.command()
@click.argument("names", nargs=-1, required=True, metavar="OWNER/NAME...")
@click.option(
    "--since",
    help="Show each day from this date on, or of a span such as 7d, 2w, 3mo or 1y. With several names, it is the "
    f"period of the gains.  [default: all time; {_DEFAULT_SPAN_SIDE_BY_SIDE} with several names]",
)
@query_option
@json_option
@demo_option
def history(names: tuple[str, ...], since: str | None, query: str | None, as_json: bool, demo: bool) -> None:
    """Show a repository's stars and rank over time, or compare several side by side.

    Give a name in upper or lower case, an earlier name, or a URL.
    """
    from ghcrawl_dagster.cli.which_repository import find_database_ids, split_at_commas
    from ghcrawl_dagster.postgres.access import open_for_question
    from ghcrawl_dagster.postgres.crawl.crawls import CrawlStore
    from ghcrawl_dagster.postgres.questions.histories import HistoryStore

    typed_names = split_at_commas(names)
    settings = settings_from(demo, query=query)
    with open_for_question(settings) as database:
        store = HistoryStore(database)
        database_ids = find_database_ids(store, typed_names, _MAX_SIDE_BY_SIDE)
        population = CrawlStore(database).population_of(settings.query_text)
        repositories = [store.history(database_id, population) for database_id in database_ids]
        if len(typed_names) == 1:
            _show_one(database, repositories[0], population, since, as_json, demo)
        else:
            _show_several(database, repositories, since, as_json, demo)


def _show_one(
    database: "Database", repository: RepositoryHistory, population: str, since: str | None, as_json: bool, demo: bool
) -> None:
    from ghcrawl_dagster.cli.history_tables import print_bursts, print_days, print_history
    from ghcrawl_dagster.postgres.crawl.crawls import CrawlStore
    from ghcrawl_dagster.postgres.questions.facts import Facts
    from ghcrawl_dagster.postgres.questions.histories import HistoryStore
    from ghcrawl_dagster.report import basis_of
    from ghcrawl_dagster.report.burst_context import bursts_in_context

    first_day = _period([repository], since).since if since else date.min
    if not any(observation.rank for observation in repository.history):
        _say_never_ranked(HistoryStore(database), repository)
    day_before = date.fromordinal(max(first_day.toordinal() - 1, 1))
    bursts = bursts_in_context(repository, Facts(database, repository.database_id), after=day_before)
    basis = basis_of.history(database, repository, demo, clock().utcnow())
    if not repository.is_watched:
        basis = basis_of.with_pruning(basis, CrawlStore(database), population, first_day)

    say_basis(basis)
    if as_json:
        record = _json_record(_from_day(repository, first_day))
        print_json(record | {"bursts": [asdict(burst) for burst in bursts], "basis": basis.record()})
        return
    if since:
        print_days(repository, first_day)
    else:
        print_history(repository)
    print_bursts(bursts)


def _show_several(
    database: "Database", repositories: Sequence[RepositoryHistory], since: str | None, as_json: bool, demo: bool
) -> None:
    from ghcrawl_dagster.cli.side_by_side import print_side_by_side
    from ghcrawl_dagster.postgres.questions.facts import Facts
    from ghcrawl_dagster.report import basis_of
    from ghcrawl_dagster.report.choice.which_crawl import since_day
    from ghcrawl_dagster.report.profiles import profile_of

    now = clock().utcnow()
    since = since or _DEFAULT_SPAN_SIDE_BY_SIDE
    period = _period(repositories, since)
    start_before = partial(since_day, since, today=now.date())
    profiles = []
    records = []
    unread_names = []
    for repository in repositories:
        name = f"{repository.owner}/{repository.name}"
        facts = Facts(database, repository.database_id)
        basis = basis_of.other_parts(basis_of.history(database, repository, demo, now), name, facts.readings, now)
        say_basis(basis)
        gain = period_gain(repository, period, start_before)
        profile = profile_of(repository, facts, period, gain)
        profiles.append(profile)
        records.append(asdict(profile) | {"basis": basis.record()})
        if not repository.gone_at and any(facts.last_read_on(part) != period.until for part in _OPTIONAL_PARTS):
            unread_names.append(name)

    if as_json:
        print_json(records)
    else:
        print_side_by_side(profiles, period)
    if unread_names:
        flags = " ".join(f"--{part}" for part in _OPTIONAL_PARTS)
        say(f"`ghcrawl sync {flags} {' '.join(unread_names)}` reads what is missing.")


def _period(repositories: Sequence[RepositoryHistory], since: str) -> Period:
    """The period ends on the last day on which any of the repositories was read."""
    from ghcrawl_dagster.report.choice.which_crawl import first_day_of_period

    last_day = max(repository.last_read_at.date() for repository in repositories)
    return Period(first_day_of_period(since, last_day, clock().today()), last_day)


def _from_day(repository: RepositoryHistory, first_day: date) -> RepositoryHistory:
    return replace(
        repository,
        history=[seen for seen in repository.history if seen.finished_at.date() >= first_day],
        observed=[change for change in repository.observed if change.observed_at.date() >= first_day],
        arrivals=[arrivals for arrivals in repository.arrivals if arrivals.day >= first_day],
    )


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
