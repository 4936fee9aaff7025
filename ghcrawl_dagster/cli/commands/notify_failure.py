"""`ghcrawl notify-failure`, a step of the workflow."""

import click

from ghcrawl_dagster.cli.common import settings_from
from ghcrawl_dagster.settings.actions import read_actions_run


@click.command(hidden=True)
def notify_failure() -> None:
    """Tell the addresses in GHCRAWL_NOTIFY that this run of the workflow has failed."""
    from ghcrawl_dagster.report.digest import delivery

    variables = settings_from().variables
    run = read_actions_run(variables)
    log_address = f"{variables.given('GITHUB_SERVER_URL')}/{run.repository}/actions/runs/{run.id}"
    delivery.notify_failure(variables, f"Run {run.number} in {run.repository} did not succeed.", log_address)
