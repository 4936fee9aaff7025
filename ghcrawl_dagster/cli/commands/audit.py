"""`ghcrawl audit`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import date, timedelta
from typing import TYPE_CHECKING

import click

from ghcrawl_dagster.cli.common import (
    clock,
    demo_option,
    json_option,
    print_json,
    print_table,
    say,
    say_basis,
    settings_from,
)
from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.values.days import start_of_span
from ghcrawl_dagster.values.lists import describe_list, list_name
from ghcrawl_dagster.values.website import host_of

if TYPE_CHECKING:
    from ghcrawl_dagster.sync.audit import Finding

# An older sync cannot vouch for a list, so --check fails. A weekly sync that is a day late still can.
_MAX_AGE_OF_SYNC = timedelta(days=8)


@click.command()
@click.option(
    "--watch", metavar="FILE", help="Audit the list in this file.  [env: GHCRAWL_WATCH; default: watchlist.txt]"
)
@click.option(
    "--stale-after",
    metavar="SPAN",
    default="2y",
    show_default=True,
    help="Report a repository that has had no push for this long, such as 18mo.",
)
@click.option(
    "--check",
    is_flag=True,
    help=f"Exit with 1 if there is a finding, or if the last sync is over {_MAX_AGE_OF_SYNC.days} days old.",
)
@json_option
@demo_option
def audit(watch: str | None, stale_after: str, check: bool, as_json: bool, demo: bool) -> None:
    """Show which lines of a watch list need fixing.

    It finds what is gone, renamed, archived, long without a push, or listed twice. It goes by the list's last
    `ghcrawl sync`, so it needs no token.
    """
    from ghcrawl_dagster.postgres.access import open_for_question
    from ghcrawl_dagster.postgres.questions.entry_states import entry_states
    from ghcrawl_dagster.postgres.server import stored_endpoint
    from ghcrawl_dagster.postgres.sync.lists import ListStore
    from ghcrawl_dagster.report import basis_of
    from ghcrawl_dagster.sync.audit import audit as audit_entries
    from ghcrawl_dagster.sync.list_files import read_entries

    now = clock().utcnow()
    longest_without_push = _read_span(stale_after, now.date())
    settings = settings_from(demo, watch=watch)
    path = settings.watch_list
    if not path:
        raise GhcrawlError("There is no watchlist.txt. Name the list's file, as in `ghcrawl audit --watch README.md`.")

    with open_for_question(settings) as database:
        host = host_of(stored_endpoint(database) or "")
        all_entries = read_entries(path, host)
        watch_list = ListStore(database).named(list_name(path))
        if not watch_list:
            raise GhcrawlError(
                f"An audit needs a sync, and {describe_list(list_name(path))} has had none. "
                f"Run `ghcrawl sync --watch {one_line(path)}` first."
            )
        states = entry_states(database, watch_list)
        basis = basis_of.watch_list(database, watch_list, demo, now)

    entries = [entry for entry in all_entries if entry.is_on(host)]
    findings = audit_entries(entries, states, longest_without_push)
    # What the sync could not read is among the findings, with the lines that it has now.
    say_basis(replace(basis, missing=()))
    if len(entries) < len(all_entries):
        say(f"Not checked, because they are on other hosts: {len(all_entries) - len(entries):,} of the entries.")
    if as_json:
        print_json([asdict(finding) | {"basis": basis.record()} for finding in findings])
    elif findings:
        header = ["Line", "Entry", "Finding", "Detail"]
        print_table(header, [[str(each.line), each.entry, each.finding, each.detail] for each in findings], header[1:])
    say(_summary(findings, len(entries)))

    if check and findings:
        raise click.exceptions.Exit(1)
    if check and now - watch_list.synced_at > _MAX_AGE_OF_SYNC:
        raise GhcrawlError(f"The last sync, on {watch_list.day}, is too old to vouch for the list. Run `ghcrawl sync`.")


def _read_span(text: str, today: date) -> timedelta:
    first_day = start_of_span(text, today)
    if not first_day:
        raise GhcrawlError(f"--stale-after takes a span such as 180d, 18mo or 2y, not '{one_line(text)}'.")
    return today - first_day


def _summary(findings: Sequence["Finding"], entry_count: int) -> str:
    counts = Counter(finding.finding for finding in findings)
    tally = ", ".join(f"{count:,} {finding}" for finding, count in counts.most_common())
    return f"Entries checked: {entry_count:,}. Findings: {tally or 'none'}."
