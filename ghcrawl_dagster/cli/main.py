"""The entry point: the commands, and how each way of ending looks."""

import importlib
import io
import os
import pkgutil
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from ghcrawl_dagster import __version__
from ghcrawl_dagster.cli import commands
from ghcrawl_dagster.cli.common import say
from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.settings import env_file


class _Messages(io.FileIO):
    """Standard error. Whoever stops reading the messages, as `2>&1 | head` does, has not cancelled the work."""

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            super().invoke(ctx)
            sys.stdout.flush()
        except GhcrawlError as error:
            raise click.ClickException(str(error)) from None
        except KeyboardInterrupt:
            with suppress(OSError):  # the terminal may be what has gone
                say("Stopped. What was committed is kept, and the same command goes on from there.")
            ctx.exit(130)
        except BrokenPipeError:  # the reader has seen enough
            _discard_output()


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="ghcrawl")
@click.option(
    "--env-file",
    "file",
    type=click.Path(path_type=Path, readable=False),
    metavar="FILE",
    help="Read settings from this file, such as .env. The environment wins.",
)
def ghcrawl(file: Path | None) -> None:
    """The exact top N GitHub repositories by stars, with proof and history.

    Start with `ghcrawl demo`, which needs no token, or set GITHUB_TOKEN and run `ghcrawl crawl`.
    """
    if file:
        env_file.load(file)
    elif unread := env_file.unloaded_setting_names():
        say(f"Note: .env sets {', '.join(unread)}, but only `ghcrawl --env-file .env ...` reads it.")


# Each module of `commands` defines one command, in a function of the module's own name.
for _module in pkgutil.iter_modules(commands.__path__):
    _defined = importlib.import_module(f"{commands.__name__}.{_module.name}")
    ghcrawl.add_command(getattr(_defined, _module.name))


def main() -> None:
    # SIGINT too: a script's `&` has it ignored, and Dagster's processes would inherit that.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as it is under nohup
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    sys.stdout = sys.stdout or Path(os.devnull).open("w")  # noqa: SIM115 - in place of a closed one
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # for a terminal that lacks a character
    if sys.stderr:
        sys.stderr = io.TextIOWrapper(
            _Messages(sys.stderr.fileno(), "w", closefd=False),
            sys.stderr.encoding,
            "backslashreplace",
            write_through=True,
        )
    os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
    try:
        ghcrawl()
    except (OSError, UnicodeError, MemoryError) as error:
        _discard_output()
        sys.exit(f"Error: The system reports: {one_line(error) or 'out of memory'}.")


def _discard_output() -> None:
    """Or Python would try to write the rest as it exits, and fail aloud."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
