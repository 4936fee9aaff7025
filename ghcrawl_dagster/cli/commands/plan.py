"""`ghcrawl plan`: estimates what a crawl, a sync or a sample would cost, from a few requests to GitHub."""

from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING

import click

from ghcrawl_dagster.cli.common import (
    clock,
    concurrency_option,
    details_option,
    print_labelled,
    query_option,
    say,
    settings_from,
    target_option,
)
from ghcrawl_dagster.cli.part_flags import part_flags, with_part_flags
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.sync.parts import DETAILS, DETAILS_DAYS, parts_that_are_on
from ghcrawl_dagster.values.costs import Cost, describe_count, describe_time, too_long_for_actions
from ghcrawl_dagster.values.wording import population

if TYPE_CHECKING:
    from ghcrawl_dagster.crawl.forecast import KnownPaces
    from ghcrawl_dagster.github.transport.dispatcher import Dispatcher
    from ghcrawl_dagster.postgres.connection import Database


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@target_option
@query_option
@details_option
@click.option("--sample", "sample_size", metavar="N", help="Estimate a sample of N repositories, instead of a crawl.")
@click.option("--sync", "is_sync", is_flag=True, help="Estimate a sync of the watch list, instead of a crawl.")
@click.option(
    "--watch", metavar="FILE", help="Estimate a sync of this list.  [env: GHCRAWL_WATCH; default: watchlist.txt]"
)
@part_flags
@click.option("--full", is_flag=True, help="Estimate a sync that reads everything again.")
@concurrency_option
def plan(
    names: tuple[str, ...],
    target: str | None,
    query: str | None,
    details: str | None,
    sample_size: str | None,
    is_sync: bool,
    watch: str | None,
    full: bool,
    concurrency: str | None,
    **flags: object,
) -> None:
    """Estimate the points and time of a crawl, a sync or a sample.

    The estimate makes a few requests to GitHub, and stores nothing that it reads.

    A NAME, or any flag that only `ghcrawl sync` has, implies --sync.
    """
    from ghcrawl_dagster.cli.progress import showing_progress
    from ghcrawl_dagster.crawl.forecast import known_paces, reported_paces
    from ghcrawl_dagster.github.transport.dispatcher import Dispatcher
    from ghcrawl_dagster.postgres.access import open_for_question
    from ghcrawl_dagster.report.pace import pace_summary

    has_part_flags = any(value is not None for value in flags.values())
    is_sync = is_sync or full or has_part_flags or bool(names or watch)
    if is_sync and (target or query or details):
        raise click.UsageError("--target, --query and --details are for a crawl. Plan a crawl and a sync one by one.")
    if sample_size and (is_sync or target):
        raise click.UsageError("--sample goes only with --query, --details and --concurrency.")
    if names and watch:
        raise click.UsageError("Give either names or --watch.")
    settings = settings_from(
        target=target, sample_size=sample_size, query=query, details=details, watch=watch, concurrency=concurrency
    )
    settings = with_part_flags(settings, flags)
    github_settings = settings.github

    with ExitStack() as stack:
        # The database, if there is one, knows the pace of earlier runs. Without it, a typical pace is assumed.
        database = None
        paces = reported_paces(github_settings)
        learnt = {}
        with suppress(GhcrawlError):
            database = stack.enter_context(open_for_question(settings, clock()))
            paces = known_paces(database, github_settings)
            learnt = pace_summary(database, clock().utcnow(), github_settings.token_kind)
        stack.enter_context(showing_progress())
        # With one request in flight at a time, each is packed full, which costs the fewest points.
        github = stack.enter_context(closing(Dispatcher(replace(github_settings, concurrency=1), clock())))
        if is_sync:
            lines, warning = _plan_sync(settings, names, full, github, database, paces)
        elif sample_size:
            lines, warning = _plan_sample(settings, github, paces)
        else:
            lines, warning = _plan_crawl(settings, github, paces)
    print_labelled(lines | learnt)
    if warning:
        say(warning)


def _plan_crawl(settings: Settings, github: "Dispatcher", paces: "KnownPaces") -> tuple[dict[str, str], str | None]:
    """Returns the lines to print, and a warning if the work would take too long for GitHub Actions."""
    from ghcrawl_dagster.crawl.forecast import forecast
    from ghcrawl_dagster.crawl.survey import survey
    from ghcrawl_dagster.search.vetting import require_known_values
    from ghcrawl_dagster.sync.details import details_cost

    target = settings.crawl.target
    query = settings.query
    github.run(require_known_values(query))
    surveyed = github.run(survey(query, target, int(clock().now())))
    token_limit = github.take_usage().token_limit
    size = min(surveyed.top.count, target)
    estimate = forecast(size, paces, token_limit)

    # The survey may have counted only the most starred part of the population.
    at_least = "" if surveyed.top.span == query.span else "at least "
    lowest = "none" if surveyed.lowest_stars is None else f"{surveyed.lowest_stars:,}, in the top {size:,}"
    lines = {
        "Population": f"{at_least}{surveyed.top.count:,} repositories ({population(str(query))})",
        "Lowest stars": lowest,
        "Ranges": describe_count(estimate.ranges),
        "Points": f"{describe_count(estimate.points)} ({_describe_limit(token_limit)})",
        "Time": f"{describe_time(estimate.seconds)}, {paces.basis}",
    }
    if not settings.wants_details:
        return lines, too_long_for_actions("This crawl", estimate.seconds)

    details = details_cost(size)
    details_seconds = details.seconds(paces.allowance(token_limit))
    days_between_reads = DETAILS_DAYS.read(settings.variables) / timedelta(days=1)
    lines[DETAILS.title] = (
        f"{describe_count(details.points)} more points and {describe_time(details_seconds)} for all {size:,}; "
        f"each is read again after {days_between_reads:g} days"
    )
    return lines, too_long_for_actions("This crawl with its details", estimate.seconds + details_seconds)


def _plan_sample(settings: Settings, github: "Dispatcher", paces: "KnownPaces") -> tuple[dict[str, str], str | None]:
    """Returns the lines to print, and a warning if the work would take too long for GitHub Actions."""
    from ghcrawl_dagster.sample.estimate import sample_cost
    from ghcrawl_dagster.sample.frame import FEWEST_SLICES, count_frame, require_enough
    from ghcrawl_dagster.search.vetting import require_known_values
    from ghcrawl_dagster.settings.sample import read_size
    from ghcrawl_dagster.sync.details import details_cost

    size = read_size(settings.variables)
    query = settings.query
    github.run(require_known_values(query))
    frame = github.run(count_frame(query, FEWEST_SLICES, int(clock().now())))
    require_enough(frame, size, query)
    token_limit = github.take_usage().token_limit
    allowance = paces.allowance(token_limit)
    cost = sample_cost(size, frame.size)
    if settings.wants_details:
        cost += details_cost(size)
    lines = {
        "Population": f"{frame.size:,} repositories ({population(str(query))})",
        "Sample": f"{cost.describe(allowance)} ({_describe_limit(token_limit)})",
        "With a filter": "every draw costs as much, so divide by the share that you expect to pass",
    }
    return lines, too_long_for_actions("This sample", cost.seconds(allowance))


def _plan_sync(
    settings: Settings,
    names: Sequence[str],
    is_full: bool,
    github: "Dispatcher",
    database: "Database | None",
    paces: "KnownPaces",
) -> tuple[dict[str, str], str | None]:
    """Returns the lines to print, and a warning if the work would take too long for GitHub Actions."""
    from ghcrawl_dagster.sync.estimate import estimate_sync
    from ghcrawl_dagster.sync.subject import read_subject

    parts_that_are_on(settings.variables)  # This refuses a bad option before any request is made.
    estimate = estimate_sync(read_subject(settings, names), is_full, settings, github, database)
    token_limit = github.take_usage().token_limit
    allowance = paces.allowance(token_limit)
    total = sum(estimate.costs.values(), Cost())

    size = f"{estimate.repository_count:,} repositories"
    if estimate.is_from_a_sample:
        size = f"about {size}, estimated from a sample"
    lines = {"Sync": size}
    for title, cost in estimate.costs.items():
        lines[title] = cost.describe(allowance)
    lines["Total"] = f"{total.describe(allowance)} ({_describe_limit(token_limit)})"
    return lines, too_long_for_actions("This sync", total.seconds(allowance))


def _describe_limit(token_limit: int | None) -> str:
    return f"this token has {token_limit:,} an hour" if token_limit else "this server sets no limit"
