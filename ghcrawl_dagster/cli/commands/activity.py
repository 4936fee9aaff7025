"""`ghcrawl activity`."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import click

from ghcrawl_dagster.cli.common import (
    LIMIT,
    clock,
    demo_option,
    json_option,
    print_json,
    print_table,
    say,
    say_basis,
    settings_from,
)
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.sync.parts import BOTS
from ghcrawl_dagster.values.days import months_before
from ghcrawl_dagster.values.readings import ACTIVITY

_HEADER = ["Month", "Issues opened", "Closed", "PRs opened", "Merged", "First reply", "To merge", "People", "Bots"]
_DEFAULT_MONTHS = 24


@click.command()
@click.argument("repository", metavar="OWNER/NAME")
@click.option(
    "--months",
    type=LIMIT,
    help="Show this many calendar months, ending with the month of the last sync.  "
    f"[default: {_DEFAULT_MONTHS}; all with --json]",
)
@click.option("--bots", metavar="LOGINS", help="Count these ordinary accounts as bots.  [env: GHCRAWL_BOTS]")
@json_option
@demo_option
def activity(repository: str, months: int | None, bots: str | None, as_json: bool, demo: bool) -> None:
    """Show a repository's issues, pull requests and people by month.

    The times to a first reply and to a merge are medians. Run `ghcrawl sync --activity` first to fetch the data.
    """
    from ghcrawl_dagster.cli.which_repository import find_database_id
    from ghcrawl_dagster.postgres.access import open_for_question
    from ghcrawl_dagster.postgres.ledger import readings_of
    from ghcrawl_dagster.postgres.questions.histories import HistoryStore
    from ghcrawl_dagster.postgres.sync.activity import ActivityStore
    from ghcrawl_dagster.report import basis_of

    settings = settings_from(demo, bots=bots)
    now = clock().utcnow()
    with open_for_question(settings) as database:
        store = HistoryStore(database)
        database_id = find_database_id(store, repository)
        name = store.full_name(database_id)
        reading = readings_of(database, ACTIVITY, [database_id]).get(database_id)
        if not reading:
            raise GhcrawlError(f"Its activity was never read: `ghcrawl sync --activity {name}` does that.")
        basis = basis_of.activity(database, name, reading, demo, now)
        all_rows = ActivityStore(database).months(database_id, BOTS.read(settings.variables))

    if months is None and not as_json:
        months = _DEFAULT_MONTHS
    last_day = (reading.read_at or now).date()
    rows = _last_months(all_rows, months, last_day) if months else all_rows

    say_basis(basis)
    if as_json:
        print_json([dict(row._mapping) | {"basis": basis.record()} for row in rows])
    elif rows:
        print_table(_HEADER, [_table_row(row) for row in rows], ["Month"])
    elif all_rows:
        say(f"Nothing happened in the last {months} months. The last event was in {all_rows[-1].month:%Y-%m}.")
    else:
        say("No issue or pull request of it is stored.")


def _last_months(rows: Sequence[Any], months: int, last_day: date) -> list[Any]:
    """The rows of the last `months` calendar months, of which the month of `last_day` is one."""
    first_month = months_before(last_day, months - 1).replace(day=1)
    return [row for row in rows if row.month >= first_month]


def _table_row(row: Any) -> list[str]:
    return [
        f"{row.month:%Y-%m}",
        f"{row.issues_opened:,}",
        f"{row.issues_closed:,}",
        f"{row.pull_requests_opened:,}",
        f"{row.pull_requests_merged:,}",
        _format_hours(row.median_reply_hours),
        _format_hours(row.median_merge_hours),
        f"{row.participants:,}",
        f"{row.bots:,}",
    ]


def _format_hours(hours: float | None) -> str:
    from ghcrawl_dagster.values.wording import duration_of_hours

    return "" if hours is None else duration_of_hours(hours)
