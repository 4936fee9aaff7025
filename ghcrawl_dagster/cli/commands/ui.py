"""`ghcrawl ui`."""

import json
import os
import secrets
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from ghcrawl_dagster.cli.common import say, settings_from
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.files import make_folder
from ghcrawl_dagster.settings.environment import Settings

if TYPE_CHECKING:
    from ghcrawl_dagster.postgres.connection import Database

_LOOPBACK = "127.0.0.1"
_SECRET_BYTES = 24
_CHECK_INTERVAL_S = 2


@click.command()
@click.option("--port", type=click.IntRange(1, 65_535), default=3000, show_default=True, help="Listen on this port.")
@click.option("--daily", is_flag=True, help="Turn on the daily schedule and the sensor.  [env: GHCRAWL_DAILY]")
def ui(port: int, daily: bool) -> None:
    """Serve the Dagster UI on this machine, and run Dagster's daemon.

    The command prints an address that contains a secret. Only someone who has that address can use the UI.
    """
    from ghcrawl_dagster.cli.ui_host.guard import SECRET_PARAMETER
    from ghcrawl_dagster.cli.ui_host.server import serving_dagster
    from ghcrawl_dagster.defs.storage import ending_abandoned_runs
    from ghcrawl_dagster.postgres.access import open_database

    settings = settings_from(daily="true" if daily else None)
    schedule = settings.daily
    if schedule.on:
        settings.check_for_crawl()

    with _listen(port) as listener, open_database(settings) as database:
        _configure_dagster(settings, database)
        variables = {**settings.variables, **os.environ, "GHCRAWL_DAILY": str(schedule.on), "GHCRAWL_UNDER_UI": "true"}
        secret = secrets.token_hex(_SECRET_BYTES)
        say(f"The UI will be at http://{_LOOPBACK}:{port}/?{SECRET_PARAMETER}={secret}")
        if schedule.on:
            say(f"It crawls at {schedule.at:%H:%M} UTC.")
        with (
            ending_abandoned_runs(database),
            suppress(KeyboardInterrupt),
            serving_dagster(listener, secret, variables) as require_running,
        ):
            _supervise(require_running, database)


def _listen(port: int) -> socket.socket:
    """Take the port before the address is printed, so that no other program can listen there and get the secret."""
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise GhcrawlError(f"--port: cannot listen on {port}: {error.strerror}.") from None


def _configure_dagster(settings: Settings, database: "Database") -> None:
    """Write `dagster.yaml`, and set the environment variables through which Dagster finds it and its database."""
    from ghcrawl_dagster.defs.storage import INSTANCE_CONFIG, storage_variables

    dagster_home = make_folder(settings.home / "dagster", "GHCRAWL_HOME")
    (dagster_home / "dagster.yaml").write_text(json.dumps(INSTANCE_CONFIG, indent=2))  # JSON is valid YAML.
    os.environ.update(storage_variables(database), DAGSTER_HOME=str(dagster_home))


def _supervise(require_running: Callable[[], None], database: "Database") -> None:
    """Check on Dagster and on the database until the user stops the command, or a part of Dagster ends."""
    while True:
        require_running()
        # Any query restarts the private PostgreSQL server if it has died. A failure is ignored here, because
        # Dagster's runs and ticks will report it.
        with suppress(GhcrawlError):
            database.execute("select")
        time.sleep(_CHECK_INTERVAL_S)
