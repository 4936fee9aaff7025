"""`ghcrawl status`."""

from collections.abc import Sequence
from datetime import datetime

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
from ghcrawl_dagster.values.crawls import ALL, Crawl
from ghcrawl_dagster.values.syncs import Sync

_MAX_AGE_HOURS = 36
_CRAWLS_CHECKED = 100


@click.command()
@click.option("--limit", type=LIMIT, default=10, show_default=True, help="How many crawls.")
@click.option("--check", is_flag=True, help="Print one line, and exit 1 if the latest crawl failed or none is recent.")
@click.option(
    "--max-age-hours",
    type=LIMIT,
    metavar="HOURS",
    help=f"For --check: how old the last finished crawl may be.  [default: {_MAX_AGE_HOURS}]",
)
@click.option("--query", help="Only the crawls of this population.  [default: all]")
@click.option("--syncs", "of_syncs", is_flag=True, help="The syncs, in place of the crawls.")
@json_option
@demo_option
def status(
    limit: int, check: bool, max_age_hours: int | None, query: str | None, of_syncs: bool, as_json: bool, demo: bool
) -> None:
    """The latest crawls and syncs, with their proof, progress and cost."""
    from ghcrawl_dagster.postgres.access import open_database
    from ghcrawl_dagster.postgres.crawls import CrawlStore
    from ghcrawl_dagster.postgres.syncs import SyncStore
    from ghcrawl_dagster.report.summary import status_record
    from ghcrawl_dagster.report.syncs import sync_record, sync_summary

    if (check and as_json) or (max_age_hours and not check):
        raise click.UsageError("--max-age-hours goes with --check, and --json does not.")
    with open_database(settings_from(demo)) as database:
        store = CrawlStore(database)
        population = None if query is None else store.population_of(query)
        crawls = store.latest(_CRAWLS_CHECKED if check else limit, population)
        syncs = SyncStore(database).latest(limit, "list" if check else None)
    max_age_hours = max_age_hours or _MAX_AGE_HOURS
    if check:
        click.echo(
            _sync_health(syncs, clock().utcnow(), max_age_hours)
            if of_syncs
            else _health(crawls, clock().utcnow(), max_age_hours)
        )
    elif as_json:
        print_json(list(map(sync_record, syncs)) if of_syncs else list(map(status_record, crawls)))
    elif not syncs and (of_syncs or not crawls):
        say("There is no sync yet. Run `ghcrawl sync`." if of_syncs else "There is no crawl yet. Run `ghcrawl crawl`.")
    else:
        if crawls and not of_syncs:
            _print_crawls(crawls)
        for sync in syncs if of_syncs else {(sync.subject, sync.list_name): sync for sync in reversed(syncs)}.values():
            click.echo()
            print_labelled(sync_summary(sync))


def _print_crawls(crawls: Sequence[Crawl]) -> None:
    from ghcrawl_dagster.report.summary import duration, state_of, summary

    header = ["Crawl", "Started (UTC)", "State", "Target", "Read", "Points", "Time", "Query"]
    rows = [
        [
            str(crawl.id),
            f"{crawl.started_at:%Y-%m-%d %H:%M}",
            crawl.verdict if crawl.state == "finished" else state_of(crawl),
            "all" if crawl.target == ALL else f"{crawl.target:,}",
            *(f"{number:,}" for number in (crawl.read, crawl.total("points"))),
            duration(crawl.seconds),
            crawl.query,
        ]
        for crawl in crawls
    ]
    print_table(header, rows, ["Started (UTC)", "State", "Query"])
    click.echo()
    print_labelled(summary(crawls[0]))


def _sync_health(syncs: Sequence[Sync], now: datetime, max_age_hours: int) -> str:
    if not syncs:
        raise GhcrawlError("The watch list was never synced.")
    if (latest := syncs[0]).state not in ("finished", "running"):
        raise GhcrawlError(f"Sync {latest.id} stopped unfinished. {latest.error or 'It was interrupted.'}")
    return _require_recent(f"The last sync, {latest.id}", latest.active_at, now, max_age_hours)


def _health(crawls: Sequence[Crawl], now: datetime, max_age_hours: int) -> str:
    """Raises if something is wrong. A running crawl has not failed yet, so then only the age counts."""
    from ghcrawl_dagster.report.summary import describe_proof

    if crawls and not (latest := crawls[0]).running:
        if latest.state == "failed":
            raise GhcrawlError(f"Crawl {latest.id} failed its proof. {describe_proof(latest)}")
        if latest.state != "finished" or latest.export_pending:
            when = "before its export" if latest.export_pending else "unfinished"
            raise GhcrawlError(f"Crawl {latest.id} stopped {when}. {latest.error or 'It was interrupted.'}")
    finished = [(crawl.finished_at, crawl.id) for crawl in crawls if crawl.state == "finished" and crawl.finished_at]
    if not finished:
        raise GhcrawlError(f"None of the latest {len(crawls)} crawls has finished." if crawls else "There is no crawl.")
    return _require_recent(f"The last finished crawl, {finished[0][1]}", finished[0][0], now, max_age_hours)


def _require_recent(what: str, at: datetime, now: datetime, max_age_hours: int) -> str:
    from ghcrawl_dagster.report.summary import duration

    age_s = max((now - at).total_seconds(), 0)
    line = f"{what}, is {duration(age_s)} old"
    if age_s > max_age_hours * 3600:
        raise GhcrawlError(f"{line}, which is over {max_age_hours} h (--max-age-hours).")
    return f"{line}."


COMMANDS = (status,)
