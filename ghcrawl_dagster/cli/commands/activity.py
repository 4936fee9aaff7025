"""`ghcrawl activity`."""

from collections.abc import Sequence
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
_MONTHS_SHOWN = 24


@click.command()
@click.argument("repository", metavar="OWNER/NAME")
@click.option(
    "--months",
    type=LIMIT,
    help=f"How many calendar months, up to that of the last reading.  [default: {_MONTHS_SHOWN}; all with --json]",
)
@click.option("--bots", metavar="LOGINS", help="Ordinary accounts to count as bots.  [env: GHCRAWL_BOTS]")
@json_option
@demo_option
def activity(repository: str, months: int | None, bots: str | None, as_json: bool, demo: bool) -> None:
    """One repository's issues, pull requests and people, month by month.

    The times are medians. `ghcrawl sync --activity` fetches the data.
    """
    from ghcrawl_dagster.cli.which_repository import named
    from ghcrawl_dagster.postgres.access import open_for_question
    from ghcrawl_dagster.postgres.questions.histories import HistoryStore
    from ghcrawl_dagster.postgres.sync.activity import ActivityStore
    from ghcrawl_dagster.postgres.sync.ledger import readings_of
    from ghcrawl_dagster.report import basis_of

    settings = settings_from(demo, bots=bots)
    now = clock().utcnow()
    with open_for_question(settings) as database:
        database_id = named(HistoryStore(database), repository)
        name = HistoryStore(database).full_name(database_id)
        reading = readings_of(database, ACTIVITY, [database_id]).get(database_id)
        if not reading:
            raise GhcrawlError(f"Its activity was never read: `ghcrawl sync --activity {name}` does that.")
        basis = basis_of.activity(database, name, reading, demo, now)
        all_rows = ActivityStore(database).months(database_id, BOTS.read(settings.variables))

    rows = all_rows
    if months or not as_json:
        months = months or _MONTHS_SHOWN
        last_day = (reading.read_at or now).date()
        first_month = months_before(last_day, months - 1).replace(day=1)
        rows = [row for row in all_rows if row.month >= first_month]
    say_basis(basis)
    if as_json:
        print_json([dict(row._mapping) | {"basis": basis.record()} for row in rows])
    elif rows:
        _print_months(rows)
    elif all_rows:
        say(f"Nothing happened in the last {months} months. The last event was in {all_rows[-1].month:%Y-%m}.")
    else:
        say("No issue or pull request of it is stored.")


def _print_months(rows: Sequence[Any]) -> None:
    from ghcrawl_dagster.values.wording import duration

    def time(hours: float | None) -> str:
        return "" if hours is None else duration(hours * 3600)

    cells = []
    for row in rows:
        counts = (row.issues_opened, row.issues_closed, row.pull_requests_opened, row.pull_requests_merged)
        times = (time(row.median_reply_hours), time(row.median_merge_hours))
        people = (f"{row.participants:,}", f"{row.bots:,}")
        cells.append([f"{row.month:%Y-%m}", *(f"{count:,}" for count in counts), *times, *people])
    print_table(_HEADER, cells, ["Month"])


COMMANDS = (activity,)
