"""`ghcrawl sync`."""

import click

from ghcrawl_dagster.cli.common import clock, concurrency_option, print_labelled, settings_from


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--watch", metavar="FILE", help="The list.  [env: GHCRAWL_WATCH; default: watchlist.txt]")
@click.option(
    "--activity",
    flag_value="true",
    default=None,
    help="Also copy issues, pull requests, comments and reviews.  [env: GHCRAWL_ACTIVITY]",
)
@click.option(
    "--since",
    "activity_since",
    metavar="DATE",
    help="Of the activity, only what was updated from then on.  [env: GHCRAWL_ACTIVITY_SINCE]",
)
@click.option("--full", is_flag=True, help="Read everything again, and write only the differences.")
@concurrency_option
def sync(names: tuple[str, ...], full: bool, **flags: str | None) -> None:
    """Bring the watch list up to date: stars, details and past stars.

    Given names (owner/name, a URL, or an owner), it does so once for those, and leaves the watched set alone.
    """
    from ghcrawl_dagster.cli.job import run_sync
    from ghcrawl_dagster.sync.summary import sync_summary

    if names and flags["watch"]:
        raise click.UsageError("Give either names or --watch.")
    settings = settings_from(False, **flags)
    if flags["activity_since"] and not settings.activity.wanted:
        raise click.UsageError("--since goes with --activity.")
    print_labelled(sync_summary(run_sync(settings, names, full, clock())))


COMMANDS = (sync,)
