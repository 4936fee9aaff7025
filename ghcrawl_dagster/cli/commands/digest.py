"""`ghcrawl digest`."""

from collections.abc import Sequence

import click

from ghcrawl_dagster.cli.common import (
    clock,
    demo_option,
    filter_option,
    query_option,
    say,
    settings_from,
    wants_watch_list,
    watch_option,
    watched_option,
)
from ghcrawl_dagster.settings.digest import read_digest


@click.command()
@click.option(
    "--since",
    help="Sum up this span, such as 1d, 2w or 1mo, or the time since a date.  [env: GHCRAWL_DIGEST_SINCE; default: 7d]",
)
@click.option("--min-gain", metavar="N", help="Leave out gains of fewer stars.  [env: GHCRAWL_DIGEST_MIN_GAIN]")
@click.option("--notify", is_flag=True, help="Also send it to the addresses in GHCRAWL_NOTIFY, once in each period.")
@filter_option
@watched_option
@watch_option
@query_option
@demo_option
def digest(
    since: str | None,
    min_gain: str | None,
    notify: bool,
    filters: Sequence[str],
    watched: bool,
    watch: str | None,
    query: str | None,
    demo: bool,
) -> None:
    """Print a short summary of the week as Markdown, or send it.

    It has the largest gains, bursts, groups and new releases, and what was archived, renamed or deleted.
    """
    from ghcrawl_dagster.postgres.access import open_for_question
    from ghcrawl_dagster.report.choice.which_rows import select_subjects
    from ghcrawl_dagster.report.digest.delivery import read_recipients
    from ghcrawl_dagster.report.digest.sending import send_due_digests, start_of_period, write_digest

    if notify and demo:
        raise click.UsageError("Made-up data is not sent to anyone. Leave out --notify or --demo.")
    watched = wants_watch_list(watched, watch, query)
    settings = settings_from(demo, query=query, watch=watch, digest_since=since, digest_min_gain=min_gain)
    wanted = read_digest(settings.variables)
    recipients = []
    if notify:
        start_of_period(wanted.since, clock().today())  # This refuses a date before anything is printed.
        recipients = read_recipients(settings.variables)

    with open_for_question(settings, clock()) as database:
        subjects = select_subjects(database, settings, filters, watched)
        click.echo(write_digest(subjects, wanted.since, wanted.min_gain, demo).markdown, nl=False)
        if notify:
            send_due_digests(subjects, wanted, recipients, say)
