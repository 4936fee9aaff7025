"""`ghcrawl ui`."""

import json
import os
import secrets
import socket
import time
from contextlib import suppress

import click

from ghcrawl_dagster.cli.common import say, settings_from
from ghcrawl_dagster.errors import GhcrawlError

_LOOPBACK = "127.0.0.1"
_HEARTBEAT_S = 2


@click.command()
@click.option("--port", type=click.IntRange(1, 65_535), default=3000, show_default=True)
@click.option("--daily", is_flag=True, help="Turn the daily schedule and the sensor on.  [env: GHCRAWL_DAILY]")
def ui(port: int, daily: bool) -> None:
    """Serve the Dagster UI on loopback, with its daemon, to whoever has the address that this prints."""
    from ghcrawl_dagster.cli.ui_host.guard import SECRET_PARAMETER
    from ghcrawl_dagster.cli.ui_host.server import serving_dagster
    from ghcrawl_dagster.defs.storage import INSTANCE_CONFIG, ending_cut_off_runs, storage_variables
    from ghcrawl_dagster.files import make_folder
    from ghcrawl_dagster.postgres.access import open_database

    settings = settings_from(daily="true" if daily else None)
    at, on = settings.daily.at, settings.daily.on
    if on:
        settings.check_for_crawl()
    with _listen(port) as listener, open_database(settings) as database:
        home = make_folder(settings.home / "dagster", "GHCRAWL_HOME")
        (home / "dagster.yaml").write_text(json.dumps(INSTANCE_CONFIG, indent=2))  # JSON is YAML
        os.environ.update(storage_variables(database), DAGSTER_HOME=str(home))
        variables = {**settings.variables, **os.environ, "GHCRAWL_DAILY": str(on), "GHCRAWL_UNDER_UI": "true"}
        secret = secrets.token_hex(24)
        say(f"The UI will be at http://{_LOOPBACK}:{port}/?{SECRET_PARAMETER}={secret}")
        if on:
            say(f"It crawls at {at:%H:%M} UTC.")
        with (
            ending_cut_off_runs(database),
            suppress(KeyboardInterrupt),
            serving_dagster(listener, secret, variables) as require_running,
        ):
            while True:
                require_running()
                with suppress(GhcrawlError):  # the runs and ticks will name it
                    database.execute("select")  # which starts the private server again if it has died
                time.sleep(_HEARTBEAT_S)


def _listen(port: int) -> socket.socket:
    """The port is ours before the address is printed, so no other program can be there to receive the secret."""
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise GhcrawlError(f"--port: cannot listen on {port}: {error.strerror}.") from None


COMMANDS = (ui,)
