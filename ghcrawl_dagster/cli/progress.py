"""Shows a run's messages: above a progress bar on a terminal, and as plain lines elsewhere."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn


class _Display(logging.Handler):
    def __init__(self, bar: Progress, level: int) -> None:
        super().__init__()
        self._bar, self._printed_from = bar, level
        self._task = bar.add_task("Planning", total=None, points="")

    def emit(self, record: logging.LogRecord) -> None:
        progress = getattr(record, "progress", None)
        if progress and not self._bar.disable:
            self._bar.update(
                self._task,
                description=f"{progress.read:,} of {progress.expected:,} repositories",
                completed=progress.read,
                total=progress.expected,
                points="" if progress.points_left is None else f"{progress.points_left:,} points left",
            )
        elif record.levelno >= self._printed_from:
            prefix = "Warning: " if record.levelno >= logging.WARNING else ""
            self._bar.console.print(prefix + record.getMessage(), soft_wrap=True)


@contextmanager
def showing_progress(level: int = logging.INFO) -> Iterator[None]:
    console = Console(stderr=True, markup=False, emoji=False, highlight=False)
    bar = Progress(
        TextColumn("{task.description}"),
        BarColumn(bar_width=24),
        TimeRemainingColumn(),
        TextColumn("{task.fields[points]}"),
        console=console,
        transient=True,
        speed_estimate_period=120,
        disable=not console.is_terminal,
    )
    display, log = _Display(bar, level), logging.getLogger("ghcrawl_dagster")
    log.addHandler(display)
    try:
        with bar:
            yield
    finally:
        log.removeHandler(display)
