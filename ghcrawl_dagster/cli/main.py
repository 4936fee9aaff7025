"""The entry point of the `ghcrawl` command.

It registers the commands, prepares signals and the standard streams, and turns each expected way of failing into one
line and an exit status. A user sees a traceback only for a bug.
"""

import atexit
import gc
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

_INTERRUPTED_EXIT_STATUS = 130  # This is what a shell reports for Ctrl-C.
_STDOUT_DESCRIPTOR = 1
_COMMANDS_BY_TASK = {
    "Get started": ["demo", "doctor", "init", "plan"],
    "Read from GitHub": ["crawl", "sync", "sample"],
    "Ask questions": ["trending", "history", "activity", "audit", "sql"],
    "Share the results": ["export", "chart", "report", "site", "digest", "deposit"],
    "Keep it running": ["status", "ui", "worker", "setup-db"],
    "Look after the data": ["backup", "restore", "state", "prune", "forget"],
}


class _PipeTolerantStderr(io.FileIO):
    """Standard error that drops messages once nobody reads them, so that `2>&1 | head` does not stop a crawl."""

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


class _MainGroup(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Lists the commands by task, and not by name."""
        width = max(len(name) for names in _COMMANDS_BY_TASK.values() for name in names)
        for task, names in _COMMANDS_BY_TASK.items():
            rows = [(name.ljust(width), self.commands[name].get_short_help_str(limit=200)) for name in names]
            with formatter.section(task):
                formatter.write_dl(rows)

    def invoke(self, ctx: click.Context) -> Any:
        """Runs a command, and handles our own errors, Ctrl-C and a closed pipe in the same way for all commands."""
        try:
            super().invoke(ctx)
            sys.stdout.flush()  # An error in writing the output must come here, and not while Python exits.
        except GhcrawlError as error:
            raise click.ClickException(str(error)) from None
        except KeyboardInterrupt:
            with suppress(OSError):  # The interrupt may have come from closing the terminal.
                say("Stopped. What was committed is kept, and the same command resumes from there.")
            ctx.exit(_INTERRUPTED_EXIT_STATUS)
        except BrokenPipeError:  # A program such as `head` has read all that it wants, which is not an error.
            _discard_output()


@click.group(cls=_MainGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="ghcrawl")
@click.option(
    "--env-file",
    "file",
    type=click.Path(path_type=Path, readable=False),
    metavar="FILE",
    help="Read settings from this file, such as .env. A variable that is set in the environment takes precedence.",
)
def ghcrawl(file: Path | None) -> None:
    """Crawl the exact top N GitHub repositories by stars, check the result, and keep its history.

    Start with `ghcrawl demo`, which needs no token, or set GITHUB_TOKEN and run `ghcrawl crawl`.
    """
    if file:
        env_file.load(file)
        return
    ignored_names = env_file.unloaded_setting_names()
    if ignored_names:
        say(f"Note: .env sets {', '.join(ignored_names)}, but only `ghcrawl --env-file .env ...` reads it.")


def _register_commands() -> None:
    """Adds one command for each module in `commands/`. The command is the function with the module's name."""
    for module_info in pkgutil.iter_modules(commands.__path__):
        module = importlib.import_module(f"{commands.__name__}.{module_info.name}")
        ghcrawl.add_command(getattr(module, module_info.name))


_register_commands()


def main() -> None:
    # Without this, Python spends a tenth of a second at exit on looking for garbage in the libraries' modules.
    atexit.register(gc.freeze)
    _treat_stop_signals_as_ctrl_c()
    _prepare_stdout()
    _prepare_stderr()
    os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
    try:
        ghcrawl()
    except (OSError, UnicodeError, MemoryError) as error:
        _discard_output()
        reason = one_line(error) or "out of memory"  # A MemoryError has no message.
        sys.exit(f"Error: The system reports: {reason}.")


def _treat_stop_signals_as_ctrl_c() -> None:
    """Makes SIGINT, SIGTERM and SIGHUP raise KeyboardInterrupt, so that a command cleans up after any of them."""
    # Python normally handles SIGINT already. But a command that a script starts with `&` begins with SIGINT ignored,
    # and Dagster's child processes would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    is_under_nohup = signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
    if not is_under_nohup:
        # SIGHUP is passed on as SIGTERM, so that it also reaches any handler that is installed for SIGTERM later.
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))


def _prepare_stdout() -> None:
    # Python sets sys.stdout to None if the command was started with stdout closed.
    if not sys.stdout:
        sys.stdout = Path(os.devnull).open("w")  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A character that the terminal's encoding lacks is printed as "?", and does not raise an error.
        sys.stdout.reconfigure(errors="replace")


def _prepare_stderr() -> None:
    if not sys.stderr:
        return
    raw_stderr = _PipeTolerantStderr(sys.stderr.fileno(), "w", closefd=False)
    sys.stderr = io.TextIOWrapper(
        raw_stderr, encoding=sys.stderr.encoding, errors="backslashreplace", write_through=True
    )


def _discard_output() -> None:
    """Redirects stdout to /dev/null. Otherwise Python would try again to flush it at exit, and print that failure."""
    null_descriptor = os.open(os.devnull, os.O_WRONLY)
    os.dup2(null_descriptor, _STDOUT_DESCRIPTOR)
