"""The entry point: the commands, and how each way of ending looks."""

import os
import signal
import sys
from typing import Any

import click

from ghcrawl_dagster import __version__
from ghcrawl_dagster.cli import crawling, database, demo, exports, history, services, status, trending
from ghcrawl_dagster.cli.common import say
from ghcrawl_dagster.errors import GhcrawlError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            super().invoke(ctx)
            sys.stdout.flush()
        except GhcrawlError as error:
            raise click.ClickException(str(error)) from None
        except KeyboardInterrupt:
            say("Stopped. What was committed is kept, and the same command goes on from there.")
            ctx.exit(130)
        except BrokenPipeError:  # the reader has seen enough
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="ghcrawl")
def ghcrawl() -> None:
    """The exact top N GitHub repositories by stars, with proof and history.

    Start with `ghcrawl demo`, which needs no token, or set GITHUB_TOKEN and run `ghcrawl crawl`.
    """


for _module in (crawling, demo, trending, history, status, exports, database, services):
    for _command in _module.COMMANDS:
        ghcrawl.add_command(_command)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
    ghcrawl()
