"""Shows a run's messages and progress: with a bar on a terminal, and as plain lines elsewhere."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

from ghcrawl_dagster.values.usage import Progress


class _MessageFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        return prefix + record.getMessage()


@contextmanager
def showing_progress(level: int = logging.INFO) -> Iterator[Callable[[Progress], None] | None]:
    """Yields the callback that draws the bar, if there is a terminal."""
    console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
    bar = bars.Progress(
        bars.TextColumn("{task.description}"),
        bars.BarColumn(bar_width=24),
        bars.TimeRemainingColumn(),
        bars.TextColumn("{task.fields[points]}"),
        console=console,
        transient=True,
        speed_estimate_period=120,
        disable=not console.is_terminal,
    )
    task = bar.add_task("Starting", total=None, points="", what="")

    def draw(progress: Progress) -> None:
        if bar.tasks[0].fields["what"] != progress.what:
            bar.reset(task, completed=progress.done, points="", what=progress.what)  # forgets the speed
        bar.update(
            task,
            description=f"{progress.done:,} of {progress.expected:,} {progress.what}",
            completed=progress.done,
            total=progress.expected,
            points="" if progress.points_left is None else f"{progress.points_left:,} points left",
        )

    # The order matters. While the bar is shown, rich replaces sys.stderr with a stream that prints above the bar.
    with bar, _logging_to_stderr(level):
        yield draw if console.is_terminal else None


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
