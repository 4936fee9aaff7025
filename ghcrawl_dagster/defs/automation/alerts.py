"""Tells the addresses in GHCRAWL_NOTIFY that a daily run has failed."""

import logging

import dagster as dg

from ghcrawl_dagster.defs.automation.daily_runs import includes_any
from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.report.digest.delivery import notify_failure
from ghcrawl_dagster.settings.environment import Settings

_ALERTED_TAG = "ghcrawl/alerted"


@dg.failure_hook(required_resource_keys={"ghcrawl_settings"})
def alert_on_failure(context: dg.HookContext) -> None:
    """Sends one message for a run, however many of its steps fail. A daily run is one that would send the digest."""
    run = context.instance.get_run_by_id(context.run_id)
    if not run or _ALERTED_TAG in run.tags or not includes_any(run, ["digest"], jobs_with_assets=["crawl"]):
        return
    error = context.op_exception
    if isinstance(error, dg.DagsterExecutionInterruptedError | KeyboardInterrupt):
        return
    context.instance.add_run_tags(run.run_id, {_ALERTED_TAG: "true"})
    # Only our own messages are known to hold no secret.
    is_ours = isinstance(error, dg.Failure)
    cause = one_line(error) if is_ours else "The run's log in Dagster says why."
    alert(context.resources.ghcrawl_settings, f"The step {context.op.name} failed. {cause}", context.log)


def alert(settings: Settings, what_happened: str, log: logging.Logger) -> None:
    """A message that cannot be sent is only logged, so that it does not hide the failure that it was about."""
    if not settings.variables.given("GHCRAWL_NOTIFY"):
        return
    try:
        notify_failure(settings.variables, what_happened)
    except GhcrawlError as error:
        log.warning(str(error))
