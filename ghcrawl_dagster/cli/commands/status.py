"""`ghcrawl status`."""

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
from ghcrawl_dagster.values.crawls import WHOLE_POPULATION, Crawl
from ghcrawl_dagster.values.syncs import Sync

_MAX_AGE_HOURS = 36


@click.command()
@click.option("--limit", type=LIMIT, default=10, show_default=True, help="How many crawls.")
@click.option("--check", is_flag=True, help="Print one line, and exit 1 if the configured crawl failed or is old.")
@click.option(
    "--max-age-hours",
    type=LIMIT,
    metavar="HOURS",
    help=f"For --check: how old the last finished crawl may be.  [default: {_MAX_AGE_HOURS}]",
)
@click.option("--target", help="For --check: how many repositories that crawl must cover.  [env: GHCRAWL_TARGET]")
@click.option("--query", help="Only the crawls of this population.  [default: all; for --check, GHCRAWL_QUERY]")
@click.option("--syncs", "of_syncs", is_flag=True, help="The syncs, in place of the crawls.")
@json_option
@demo_option
def status(
    limit: int,
    check: bool,
    max_age_hours: int | None,
    target: str | None,
    query: str | None,
    of_syncs: bool,
    as_json: bool,
    demo: bool,
) -> None:
    """The latest crawls and syncs, with their proof, progress and cost."""
    from ghcrawl_dagster.postgres.access import NoHistoryError, open_for_question
    from ghcrawl_dagster.postgres.crawl.crawls import CrawlStore
    from ghcrawl_dagster.postgres.sync.syncs import SyncStore
    from ghcrawl_dagster.report.summary import status_record
    from ghcrawl_dagster.sync.summary import sync_record, sync_summary

    if (max_age_hours or target) and not check:
        raise click.UsageError("--max-age-hours and --target go with --check.")
    settings = settings_from(demo, query=query, target=target)
    if check:
        _check(settings, of_syncs, max_age_hours or _MAX_AGE_HOURS, as_json)
        return
    crawls: list[Crawl] = []
    syncs: list[Sync] = []
    with suppress(NoHistoryError), open_for_question(settings) as database:
        store = CrawlStore(database)
        crawls = store.latest(limit, None if query is None else store.population_of(query))
        syncs = SyncStore(database).latest(limit)
    if as_json:
        print_json(list(map(sync_record, syncs)) if of_syncs else list(map(status_record, crawls)))
    elif not syncs and (of_syncs or not crawls):
        say("There is no sync yet. Run `ghcrawl sync`." if of_syncs else "There is no crawl yet. Run `ghcrawl crawl`.")
    else:
        if crawls and not of_syncs:
            _print_crawls(crawls)
        for sync in syncs if of_syncs else {(sync.subject, sync.list_name): sync for sync in reversed(syncs)}.values():
            click.echo()
            print_labelled(sync_summary(sync))


def _check(settings: Settings, of_syncs: bool, max_age_hours: int, as_json: bool) -> None:
    from ghcrawl_dagster.postgres.access import open_for_question
    from ghcrawl_dagster.report.health import Health, crawl_health, sync_health

    judge = sync_health if of_syncs else crawl_health
    try:
        with open_for_question(settings) as database:
            health = judge(database, settings, clock().utcnow(), max_age_hours)
    except GhcrawlError as error:  # A monitor that asks for JSON gets it even when the database is away.
        health = Health(is_ok=False, message=str(error))
    if as_json:
        with suppress(BrokenPipeError):  # The exit status must tell of a failure even if nobody reads this.
            print_json({"ok": health.is_ok, "message": health.message, "basis": health.basis and health.basis.record()})
    if not health.is_ok:
        raise GhcrawlError(health.message)
    if not as_json:
        click.echo(health.message)


def _print_crawls(crawls: Sequence[Crawl]) -> None:
    from ghcrawl_dagster.report.summary import state_of, summary
    from ghcrawl_dagster.values.wording import duration

    header = ["Crawl", "Started (UTC)", "State", "Target", "Read", "Points", "Time", "Query"]
    rows = [
        [
            str(crawl.id),
            f"{crawl.started_at:%Y-%m-%d %H:%M}",
            crawl.verdict if crawl.state == "finished" else state_of(crawl),
            "all" if crawl.target == WHOLE_POPULATION else f"{crawl.target:,}",
            *(f"{number:,}" for number in (crawl.read, crawl.total("points"))),
            duration(crawl.seconds),
            crawl.query,
        ]
        for crawl in crawls
    ]
    print_table(header, rows, ["Started (UTC)", "State", "Query"])
    click.echo()
    print_labelled(summary(crawls[0]))
