"""`ghcrawl activity`."""

from datetime import timedelta

import click

from ghcrawl_dagster.cli.common import (
    LIMIT,
    clock,
    demo_option,
    json_option,
    print_json,
    print_table,
    say,
    settings_from,
)
from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.values.activity import THE_BEGINNING

_HEADER = ["Month", "Issues opened", "Closed", "PRs opened", "Merged", "First reply", "To merge", "People", "Bots"]
_MONTHS_SHOWN = 24
_OLD = timedelta(days=1.5)


@click.command()
@click.argument("repository", metavar="OWNER/NAME")
@click.option("--months", type=LIMIT, help=f"How many of the latest.  [default: {_MONTHS_SHOWN}; all with --json]")
@json_option
@demo_option
def activity(repository: str, months: int | None, as_json: bool, demo: bool) -> None:
    """One repository's issues, pull requests and people, month by month.

    The times are medians. `ghcrawl sync --activity` fetches the data.
    """
    from ghcrawl_dagster.cli.which_repository import named
    from ghcrawl_dagster.postgres.access import open_database
    from ghcrawl_dagster.postgres.activity import ActivityStore
    from ghcrawl_dagster.postgres.histories import HistoryStore
    from ghcrawl_dagster.report.summary import duration

    with open_database(settings_from(demo)) as database:
        database_id, store = named(HistoryStore(database), repository), ActivityStore(database)
        marks = [mark for mark in store.bookmarks().values() if mark.database_id == database_id]
        stored = {mark.items: store.count(mark.items, HistoryStore(database).github_id(database_id)) for mark in marks}
        rows = store.months(database_id)[-(months or (0 if as_json else _MONTHS_SHOWN)) :]
    if not marks:
        raise GhcrawlError(f"Its activity was never read: `ghcrawl sync --activity {one_line(repository)}` does that.")
    for mark in marks:
        what = mark.items.replace("_", " ")
        if mark.walk or mark.problem or mark.unread or mark.counted not in (None, stored[mark.items]):
            say(f"The copy of its {what} is not complete; `ghcrawl status --syncs` says more.")
        if mark.glanced_at and clock().utcnow() - mark.glanced_at > _OLD:
            say(f"Its {what} were last synced on {mark.glanced_at:%Y-%m-%d}.")
        if mark.covered_from and mark.covered_from > THE_BEGINNING:
            say(f"Only the {what} updated since {mark.covered_from:%Y-%m-%d} were read, so earlier months are partial.")

    def time(hours: float | None) -> str:
        return "" if hours is None else duration(hours * 3600)

    if as_json:
        print_json([dict(row._mapping) for row in rows])
    elif not rows:
        say("It has no issue and no pull request.")
    else:
        cells = [
            [f"{row.month:%Y-%m}"]
            + [
                f"{n:,}"
                for n in (row.issues_opened, row.issues_closed, row.pull_requests_opened, row.pull_requests_merged)
            ]
            + [time(row.median_reply_hours), time(row.median_merge_hours), f"{row.participants:,}", f"{row.bots:,}"]
            for row in rows
        ]
        print_table(_HEADER, cells, ["Month"])


COMMANDS = (activity,)
