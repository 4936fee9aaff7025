"""`ghcrawl doctor`: tries what ghcrawl depends on, and prints a line for each check."""

import click

from ghcrawl_dagster.cli.common import clock, json_option, print_json, settings_from

_OUTCOME_WIDTH = 10
_CHECK_WIDTH = 14
_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Check the token, GitHub's API, the database and the output.

    It takes at most 25 rate-limit points and about a minute, and stores nothing. It exits with 1 if a crawl could not
    work, and with 0 if only optional things are amiss.

    --json adds the measurements, and holds no secret, so you can attach it to a bug report.
    """
    from ghcrawl_dagster.doctor.examination import Examination

    examination = Examination(settings_from(), clock())
    for finding in examination.run():
        if not as_json:
            outcome = click.style(finding.outcome.ljust(_OUTCOME_WIDTH), fg=_COLOURS.get(finding.outcome))
            click.echo(f"{outcome} {finding.check.ljust(_CHECK_WIDTH)} {finding.message}")
    if as_json:
        print_json(examination.record())
    else:
        click.echo(f"\n{examination.summary()}")
    if not examination.can_crawl:
        click.get_current_context().exit(1)
