"""`ghcrawl sync`."""

import click

from ghcrawl_dagster.cli.common import clock, concurrency_option, print_labelled, settings_from
from ghcrawl_dagster.cli.part_flags import part_flags, with_part_flags
from ghcrawl_dagster.sync.summary import sync_summary


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--watch", metavar="FILE", help="The list to sync.  [env: GHCRAWL_WATCH; default: watchlist.txt]")
@part_flags
@click.option("--full", is_flag=True, help="Read everything again, and write only the differences.")
@concurrency_option
def sync(names: tuple[str, ...], watch: str | None, full: bool, concurrency: str | None, **flags: object) -> None:
    """Bring the watch list up to date: its stars, its details, and each part that is on.

    Each NAME is an owner/name, an owner or a URL. Those are synced once, and the watch list stays as it is.
    """
    from ghcrawl_dagster.cli.job import run_sync

    if names and watch:
        raise click.UsageError("Give either names or --watch.")
    settings = with_part_flags(settings_from(watch=watch, concurrency=concurrency), flags)
    print_labelled(sync_summary(run_sync(settings, names, full, clock())))
