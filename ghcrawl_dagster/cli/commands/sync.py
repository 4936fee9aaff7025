"""`ghcrawl sync`: runs the watch list's assets in this process, and prints a summary of the result."""

import click

from ghcrawl_dagster.cli.common import clock, concurrency_option, print_labelled, settings_from
from ghcrawl_dagster.cli.part_flags import part_flags, with_part_flags
from ghcrawl_dagster.sync.summary import sync_summary


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option(
    "--watch", metavar="FILE", help="Sync the list in this file.  [env: GHCRAWL_WATCH; default: watchlist.txt]"
)
@part_flags
@click.option("--full", is_flag=True, help="Read everything again, and write only the differences.")
@concurrency_option
def sync(names: tuple[str, ...], watch: str | None, full: bool, concurrency: str | None, **flags: object) -> None:
    """Bring the watch list's data up to date.

    A sync reads the stars and details of each repository on the list, and whatever else is switched on.

    Each NAME is an owner/name, an owner or a URL. If you give any, they are synced once instead of the watch list,
    which stays as it is.
    """
    from ghcrawl_dagster.cli.job import learnt_pace, run_sync

    if names and watch:
        raise click.UsageError("Give either names or --watch.")
    settings = settings_from(watch=watch, concurrency=concurrency)
    settings = with_part_flags(settings, flags)
    finished_sync = run_sync(settings, names, full, clock())
    print_labelled(sync_summary(finished_sync) | learnt_pace(settings, clock()))
