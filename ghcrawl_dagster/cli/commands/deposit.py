"""`ghcrawl deposit`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from ghcrawl_dagster.cli.common import clock, demo_option, print_table, say, say_basis, settings_from
from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.values.lists import list_name
from ghcrawl_dagster.values.website import host_of

if TYPE_CHECKING:
    from ghcrawl_dagster.postgres.questions.selection import Selection


@click.command()
@click.option("--watch", metavar="LIST", help="Write the data of this watch list.  [env: GHCRAWL_WATCH]")
@click.option("--output", metavar="FOLDER", required=True, help="Write this folder. An earlier deposit is replaced.")
@click.option("--bodies", is_flag=True, help="Include the titles and bodies of issues, pull requests and comments.")
@click.option("--logins", is_flag=True, help="Keep the authors' logins, instead of replacing them by pseudonyms.")
@demo_option
def deposit(watch: str | None, output: str, bodies: bool, logins: bool, demo: bool) -> None:
    """Write a list's data as a folder to deposit with a paper.

    The folder has the repositories, their details and their activity as Parquet, with manifests and a description of
    the columns.
    """
    from ghcrawl_dagster.files import usable_path
    from ghcrawl_dagster.postgres.access import open_for_question
    from ghcrawl_dagster.report import basis_of
    from ghcrawl_dagster.report.choice import which_rows
    from ghcrawl_dagster.report.exports.deposit import Disclosure, write_deposit

    path = usable_path(output, "--output")
    settings = settings_from(demo, watch=watch)
    with open_for_question(settings, clock()) as database, database.snapshot():
        selection = which_rows.select_rows(database, settings, filters=(), watched=True)
        _require_synced_as_it_is(settings.watch_list, selection)
        basis = basis_of.rows(selection, demo, clock().utcnow(), details=True, is_public=True)
        basis = basis_of.with_activity(basis, selection, needs_bodies=bodies)
        say_basis(basis)
        rows_by_file = write_deposit(selection, basis, path, Disclosure(bodies, logins))
    print_table(["File", "Rows"], [(name, f"{rows:,}") for name, rows in rows_by_file.items()], left=["File"])
    say(f"Wrote {path}. Its README.md describes the columns, and what the folder reveals of people.")


def _require_synced_as_it_is(file: Path | None, selection: "Selection") -> None:
    """A list is known by its file's name, so a second sample.csv would otherwise get the data of the first."""
    from ghcrawl_dagster.postgres.server import stored_endpoint
    from ghcrawl_dagster.postgres.sync.lists import ListStore
    from ghcrawl_dagster.sync.audit import has_changed
    from ghcrawl_dagster.sync.list_files import read_entries

    synced = selection.watch_list
    if not synced or not file or not file.is_file() or list_name(file) != synced.name:
        return
    host = host_of(stored_endpoint(selection.database) or "")
    if has_changed(read_entries(file, host), ListStore(selection.database).entry_keys(synced), host):
        raise GhcrawlError(
            f"{one_line(file)} does not name the repositories that the list had at its last sync, on {synced.day}. "
            f"Run `ghcrawl sync --watch {one_line(file)}` first."
        )
