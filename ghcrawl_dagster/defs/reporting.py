"""Passes log messages, progress and errors on to Dagster.

The packages below `defs/` do not import Dagster. They use Python's `logging` and raise `GhcrawlError`. This module
turns those into entries in a run's log and into the failure of a step.
"""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from dagster import DagsterEvent, DagsterLogManager, Failure

from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.report.summary import append_markdown
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.values.usage import Progress

_log = logging.getLogger("ghcrawl_dagster")
_VARIABLE_NAME = re.compile(r"\b(GITHUB|GH|GHCRAWL|DATABASE|DB|HTTPS|SSL)_[A-Z_]+\b")
# Each line is an event that Dagster stores, so a stage of the work logs at most this many, however long it takes.
_PROGRESS_LINES = 20


class ProgressLog:
    """Logs progress at every 5% of the work. It is the progress callback when there is no terminal to draw a bar on."""

    def __init__(self) -> None:
        self._milestones: dict[str, int] = {}  # The key is what is being read, such as "repositories".

    def __call__(self, progress: Progress) -> None:
        previous_milestone = self._milestones.get(progress.what, 0)
        milestone = progress.done * _PROGRESS_LINES // max(progress.expected, 1)
        self._milestones[progress.what] = milestone
        if milestone > previous_milestone:
            points = "" if progress.points_left is None else f"; {progress.points_left:,} points left"
            _log.info(f"Read {progress.done:,} of {progress.expected:,} {progress.what}{points}.")


class _DagsterLogHandler(logging.Handler):
    def __init__(self, log: DagsterLogManager) -> None:
        super().__init__()
        self._dagster_log = log

    def emit(self, record: logging.LogRecord) -> None:
        self._dagster_log.log(record.levelno, record.getMessage())


@contextmanager
def reporting_to(log: DagsterLogManager, settings: Settings) -> Iterator[None]:
    """Within the block, sends ghcrawl's log messages to the run's log, and makes a `GhcrawlError` fail the step."""
    handler = _DagsterLogHandler(log)
    _log.setLevel(logging.INFO)
    _log.propagate = False
    _log.addHandler(handler)
    failure = None
    try:
        yield
    except GhcrawlError as error:
        failure = str(error)
    finally:
        _log.removeHandler(handler)
    # This is raised outside the `except` block, so that Dagster shows the message without the original traceback.
    if failure:
        write_step_summary(settings, {"Error": failure})
        raise Failure(with_restart_advice(failure, settings), allow_retries=False) from None


def with_restart_advice(message: str, settings: Settings) -> str:
    """Adds advice to a message that names a variable, since a running UI does not see a change to the environment."""
    if settings.is_under_ui and _VARIABLE_NAME.search(message):
        return f"{message} The UI keeps the variables that it was started with, so restart it after you change one."
    return message


def write_step_summary(settings: Settings, lines: dict[str, str]) -> None:
    """Adds the lines to the job's summary page in GitHub Actions. Anywhere else, it does nothing."""
    path = settings.step_summary
    if path:
        with suppress(OSError):  # The summary is optional, so a failure to write it must not fail the crawl.
            append_markdown(path, lines)


def failure_message(event: DagsterEvent) -> str:
    """Returns one line on why a step failed: our own message, or else the root cause of an unexpected error."""
    failure = event.step_failure_data
    if failure.user_failure_data and failure.user_failure_data.description:
        return failure.user_failure_data.description
    error = failure.error
    while error and error.cause:
        error = error.cause
    root_cause = error.message if error else "unknown"
    return f"Unexpected error in {event.step_key}: {one_line(root_cause)}"
