"""What the steps of one run share, and how their messages and failures reach Dagster."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from dagster import DagsterEvent, DagsterLogManager, Failure

from ghcrawl_dagster.clock import Clock
from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.report.summary import append_markdown
from ghcrawl_dagster.settings import Settings

_log = logging.getLogger("ghcrawl_dagster")


@dataclass(frozen=True)
class Runtime:
    """The surroundings of a run. It is no part of any run's config, so its secrets never reach the UI."""

    settings: Settings = field(default_factory=Settings)
    clock: Clock = field(default_factory=Clock)

    def write_step_summary(self, lines: dict[str, str]) -> None:
        if path := self.settings.step_summary:
            with suppress(OSError):  # a courtesy, which must not cost a crawl
                append_markdown(path, lines)


class _Forwarder(logging.Handler):
    def __init__(self, log: DagsterLogManager) -> None:
        super().__init__(logging.INFO)
        self._dagster_log = log

    def emit(self, record: logging.LogRecord) -> None:
        self._dagster_log.log(record.levelno, record.getMessage())


@contextmanager
def reporting(log: DagsterLogManager, runtime: Runtime) -> Iterator[None]:
    """Send the lower layers' messages to the run's log, and make their one-line errors the failure's message."""
    forwarder = _Forwarder(log)
    _log.setLevel(logging.DEBUG)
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
        runtime.write_step_summary({"Error": failure})
        raise Failure(failure, allow_retries=False) from None


def failure_message(event: DagsterEvent) -> str:
    """The line that a step failed with, or the kind of an error that nobody foresaw."""
    data = event.step_failure_data
    if data.user_failure_data and data.user_failure_data.description:
        return data.user_failure_data.description
    error = data.error
    while error and error.cause:
        error = error.cause
    return f"Unexpected error in {event.step_key}: {one_line(error.message if error else 'unknown')}"
