"""Shows a run's messages and progress: with a bar on a terminal, and as plain lines elsewhere."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import rich.progress
from rich.console import Console

from ghcrawl_dagster.values.usage import Progress

_SPEED_WINDOW_S = 120  # The remaining time is estimated from the speed in this many last seconds.


class _MessageFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        return prefix + record.getMessage()


@contextmanager
def showing_progress(level: int = logging.INFO) -> Iterator[Callable[[Progress], None] | None]:
    """Print log messages from `level` up. Yield a callback that updates the bar, or None if there is no terminal."""
    # With soft_wrap, rich leaves a long message on one line.
    console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
    bar = rich.progress.Progress(
        rich.progress.TextColumn("{task.description}"),
        rich.progress.BarColumn(bar_width=24),
        rich.progress.TimeRemainingColumn(),
        rich.progress.TextColumn("{task.fields[points]}"),
        console=console,
        transient=True,
        speed_estimate_period=_SPEED_WINDOW_S,
        disable=not console.is_terminal,
    )
    task = bar.add_task("Starting", total=None, points="")
    counted_items = ""

    def update_bar(progress: Progress) -> None:
        nonlocal counted_items
        if progress.what != counted_items:
            # A new stage has begun. The reset drops the last stage's speed, which would spoil the remaining time.
            counted_items = progress.what
            bar.reset(task, completed=progress.done, points="")
        bar.update(
            task,
            description=f"{progress.done:,} of {progress.expected:,} {progress.what}",
            completed=progress.done,
            total=progress.expected,
            points="" if progress.points_left is None else f"{progress.points_left:,} points left",
        )

    # The order matters. While the bar is shown, rich replaces sys.stderr with a stream that prints above the bar.
    with bar, _logging_to_stderr(level):
        yield update_bar if console.is_terminal else None


@contextmanager
def _logging_to_stderr(level: int) -> Iterator[None]:
    handler = logging.StreamHandler(sys.stderr)
    handler.setLevel(level)
    handler.setFormatter(_MessageFormatter())
    logger = logging.getLogger("ghcrawl_dagster")
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
