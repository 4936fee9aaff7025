"""`ghcrawl status`: lists the latest crawls and syncs or, with --check, tells a monitor whether all is well."""

from collections.abc import Sequence
from contextlib import suppress

import click

from ghcrawl_dagster.cli.common import (
    LIMIT,
    clock,
    demo_option,
    json_option,
    print_json,
    print_labelled,
    print_table,
    say,
    settings_from,
)
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.values.crawl.crawls import WHOLE_POPULATION, Crawl
from ghcrawl_dagster.values.syncs import Sync

_DEFAULT_MAX_AGE_HOURS = 36


@click.command()
@click.option("--limit", type=LIMIT, default=10, show_default=True, help="Show at most this many.")
@click.option(
    "--check", is_flag=True, help="Print one line, and exit with 1 if the configured crawl failed or is too old."
)
@click.option(
    "--max-age-hours",
    type=LIMIT,
    metavar="HOURS",
    help=f"With --check, fail if the last finished crawl is older than this.  [default: {_DEFAULT_MAX_AGE_HOURS}]",
)
@click.option(
    "--target", help="With --check, require a crawl of at least this many repositories.  [env: GHCRAWL_TARGET]"
)
@click.option("--query", help="Show only the crawls of this search.  [default: all; with --check, GHCRAWL_QUERY]")
@click.option("--syncs", "show_syncs", is_flag=True, help="Show or check the syncs instead of the crawls.")
@click.option("--samples", "show_samples", is_flag=True, help="Show the samples instead of the crawls.")
@json_option
@demo_option
def status(
    limit: int,
    check: bool,
    max_age_hours: int | None,
    target: str | None,
    query: str | None,
    show_syncs: bool,
    show_samples: bool,
    as_json: bool,
    demo: bool,
) -> None:
    """Show the latest crawls and syncs.

    For each, it shows the result or the progress so far, and the cost.
    """
    if (max_age_hours or target) and not check:
        raise click.UsageError("--max-age-hours and --target go with --check.")
    if show_samples and (check or show_syncs or query):
        raise click.UsageError("--samples does not go with --check, --syncs or --query.")
    settings = settings_from(demo, query=query, target=target)
    if show_samples:
        _show_samples(settings, limit, as_json)
        return
    if check:
        _check_health(settings, show_syncs, max_age_hours or _DEFAULT_MAX_AGE_HOURS, as_json)
        return
    crawls, syncs = _load_latest(settings, limit, query)
    if show_syncs:
        _show_syncs(syncs, as_json)
    else:
        _show_overview(crawls, syncs, as_json)
    if (crawls or syncs) and not as_json:
        _print_learnt_pace(settings)


def _print_learnt_pace(settings: Settings) -> None:
    from ghcrawl_dagster.postgres.access import open_for_question
    from ghcrawl_dagster.report.pace import pace_summary

    with open_for_question(settings) as database:
        lines = pace_summary(database, clock().utcnow())
    if lines:
        click.echo()
        print_labelled(lines)


def _load_latest(settings: Settings, limit: int, query: str | None) -> tuple[list[Crawl], list[Sync]]:
    """Returns the latest crawls and the latest syncs, the newest first. Both are empty before the first run."""
    from ghcrawl_dagster.postgres.access import NoHistoryError, open_for_question
    from ghcrawl_dagster.postgres.crawl.crawls import CrawlStore
    from ghcrawl_dagster.postgres.sync.syncs import SyncStore

    try:
        with open_for_question(settings) as database:
            crawl_store = CrawlStore(database)
            stored_query = None if query is None else crawl_store.population_of(query)
            return crawl_store.latest(limit, stored_query), SyncStore(database).latest(limit)
    except NoHistoryError:
        return [], []


def _show_samples(settings: Settings, limit: int, as_json: bool) -> None:
    from ghcrawl_dagster.postgres.access import NoHistoryError, open_for_question
    from ghcrawl_dagster.postgres.samples import SampleStore
    from ghcrawl_dagster.report.exports.drawn_samples import sample_record, sample_summary

    samples = []
    with suppress(NoHistoryError), open_for_question(settings) as database:
        samples = SampleStore(database).latest(limit)
    if as_json:
        print_json([sample_record(sample) for sample in samples])
        return
    if not samples:
        say("There is no sample yet. Run `ghcrawl sample`.")
    for sample in samples:
        click.echo()
        print_labelled(sample_summary(sample))


def _show_syncs(syncs: Sequence[Sync], as_json: bool) -> None:
    from ghcrawl_dagster.sync.summary import sync_record

    if as_json:
        print_json([sync_record(sync) for sync in syncs])
    elif syncs:
        _print_syncs(syncs)
    else:
        say("There is no sync yet. Run `ghcrawl sync`.")


def _show_overview(crawls: Sequence[Crawl], syncs: Sequence[Sync], as_json: bool) -> None:
    """Shows the crawls and the last sync of each list or other subject. The JSON has only the crawls."""
    from ghcrawl_dagster.report.summary import status_record

    if as_json:
        print_json([status_record(crawl) for crawl in crawls])
        return
    if not crawls and not syncs:
        say("There is no crawl yet. Run `ghcrawl crawl`.")
        return
    if crawls:
        _print_crawls(crawls)
    _print_syncs(_last_of_each_subject(syncs))


def _last_of_each_subject(syncs_newest_first: Sequence[Sync]) -> list[Sync]:
    last_syncs = {}
    for sync in reversed(syncs_newest_first):
        last_syncs[sync.subject, sync.list_name] = sync  # A newer sync replaces an older one.
    return list(last_syncs.values())


def _check_health(settings: Settings, check_syncs: bool, max_age_hours: int, as_json: bool) -> None:
    """Prints whether the daily crawl, or the daily sync, is in order. It raises if not, which exits with 1."""
    from ghcrawl_dagster.postgres.access import open_for_question
    from ghcrawl_dagster.report.health import Health, crawl_health, sync_health

    read_health = sync_health if check_syncs else crawl_health
    try:
        with open_for_question(settings) as database:
            health = read_health(database, settings, clock().utcnow(), max_age_hours)
    except GhcrawlError as error:  # A monitor that asks for JSON gets it even when the database cannot be reached.
        health = Health(is_ok=False, message=str(error))
    if as_json:
        basis = health.basis.record() if health.basis else None
        with suppress(BrokenPipeError):  # The exit status must report a failure even if nobody reads this.
            print_json({"ok": health.is_ok, "message": health.message, "basis": basis})
    if not health.is_ok:
        raise GhcrawlError(health.message)
    if not as_json:
        click.echo(health.message)


def _print_syncs(syncs: Sequence[Sync]) -> None:
    from ghcrawl_dagster.sync.summary import sync_summary

    for sync in syncs:
        click.echo()
        print_labelled(sync_summary(sync))


def _print_crawls(crawls: Sequence[Crawl]) -> None:
    """Prints a table of the crawls, and then a summary of the newest one."""
    from ghcrawl_dagster.report.summary import crawl_summary

    header = ["Crawl", "Started (UTC)", "State", "Target", "Read", "Points", "Time", "Query"]
    rows = [_table_row(crawl) for crawl in crawls]
    print_table(header, rows, left=["Started (UTC)", "State", "Query"])
    click.echo()
    print_labelled(crawl_summary(crawls[0]))


def _table_row(crawl: Crawl) -> list[str]:
    from ghcrawl_dagster.report.summary import state_of
    from ghcrawl_dagster.values.wording import duration

    state = crawl.verdict if crawl.state == "finished" else state_of(crawl)
    target = "all" if crawl.target == WHOLE_POPULATION else f"{crawl.target:,}"
    return [
        str(crawl.id),
        f"{crawl.started_at:%Y-%m-%d %H:%M}",
        state,
        target,
        f"{crawl.read:,}",
        f"{crawl.total('points'):,}",
        duration(crawl.seconds),
        crawl.query,
    ]
