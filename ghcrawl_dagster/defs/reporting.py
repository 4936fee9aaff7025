"""How the lower layers' messages, progress and failures reach Dagster."""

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
_VARIABLE = re.compile(r"\b(GITHUB|GH|GHCRAWL|DATABASE|DB|HTTPS|SSL)_[A-Z_]+\b")
_PROGRESS_LINES = 20  # however long the work, since each is an event in Dagster


class ProgressLog:
    """The callback for progress where there is no bar to draw."""

    def __init__(self) -> None:
        self._lines: dict[str, int] = {}

    def __call__(self, progress: Progress) -> None:
        before = self._lines.get(progress.what, 0)
        self._lines[progress.what] = progress.done * _PROGRESS_LINES // max(progress.expected, 1)
        if self._lines[progress.what] > before:
            points = "" if progress.points_left is None else f"; {progress.points_left:,} points left"
            _log.info(f"Read {progress.done:,} of {progress.expected:,} {progress.what}{points}.")


class _Forwarder(logging.Handler):
    def __init__(self, log: DagsterLogManager) -> None:
        super().__init__()
        self._dagster_log = log

    def emit(self, record: logging.LogRecord) -> None:
        self._dagster_log.log(record.levelno, record.getMessage())


@contextmanager
def reporting(log: DagsterLogManager, settings: Settings) -> Iterator[None]:
    """Send the lower layers' messages to the run's log, and make their one-line errors the failure's message."""
    forwarder = _Forwarder(log)
    _log.setLevel(logging.INFO)
    _log.propagate = False
    _log.addHandler(forwarder)
    failure = None
    try:
        yield
    except GhcrawlError as error:
        failure = str(error)
    finally:
        _log.removeHandler(forwarder)
    if failure:
        write_step_summary(settings, {"Error": failure})
        raise Failure(with_advice(failure, settings), allow_retries=False) from None


def with_advice(message: str, settings: Settings) -> str:
    """Someone who is told to change a variable must know that a running UI will not see the change."""
    if settings.is_under_ui and _VARIABLE.search(message):
        return f"{message} The UI keeps the variables that it was started with, so restart it after you change one."
    return message


def write_step_summary(settings: Settings, lines: dict[str, str]) -> None:
    if path := settings.step_summary:
        with suppress(OSError):  # a courtesy, which must not cost a crawl
            append_markdown(path, lines)


def failure_message(event: DagsterEvent) -> str:
    """The line that a step failed with, or the kind of an error that nobody foresaw."""
    data = event.step_failure_data
    if data.user_failure_data and data.user_failure_data.description:
        return data.user_failure_data.description
    error = data.error
    while error and error.cause:
        error = error.cause
    return f"Unexpected error in {event.step_key}: {one_line(error.message if error else 'unknown')}"
