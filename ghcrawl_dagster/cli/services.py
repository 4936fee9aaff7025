"""Commands that keep running until they are stopped."""

import json
import signal
import socket
import subprocess
import sys

import click

from ghcrawl_dagster.cli.common import say, settings_from
from ghcrawl_dagster.errors import GhcrawlError

_LOOPBACK = "127.0.0.1"


@click.command()
@click.option("--port", type=click.IntRange(1, 65_535), default=3000, show_default=True)
@click.option("--daily", is_flag=True, help="Turn the daily schedule and the sensor on.  [env: GHCRAWL_DAILY]")
def ui(port: int, daily: bool) -> None:
    """Serve the Dagster UI on loopback, with its daemon."""
    from ghcrawl_dagster.defs.storage import INSTANCE_CONFIG, storage_variables
    from ghcrawl_dagster.files import make_folder
    from ghcrawl_dagster.postgres.access import open_database

    settings = settings_from(daily="true" if daily else None)
    at = settings.daily.at
    if settings.daily.on:
        settings.check_for_crawl()
    try:
        socket.create_server((_LOOPBACK, port)).close()
    except OSError as error:
        raise GhcrawlError(f"--port: cannot listen on {port}: {error.strerror}.") from None
    with open_database(settings) as database:
        home = make_folder(settings.home / "dagster", "GHCRAWL_HOME")
        (home / "dagster.yaml").write_text(json.dumps(INSTANCE_CONFIG, indent=2))  # JSON is YAML
        variables = {**settings.variables, **storage_variables(database.address), "DAGSTER_HOME": str(home)}
        say(
            f"The UI will be at http://{_LOOPBACK}:{port}"
            + (f", and crawls at {at:%H:%M} UTC." if settings.daily.on else "")
        )
        # The location that workspace.yaml names, which an installed package does not have beside it.
        command = ["dev", "-m", "ghcrawl_dagster.definitions", "--host", _LOOPBACK, "--port", str(port)]
        with subprocess.Popen([sys.executable, "-m", "dagster", *command], env=variables, process_group=0) as dagster:
            try:
                if dagster.wait():
                    raise GhcrawlError(f"Dagster ended with status {dagster.returncode}.")
            except KeyboardInterrupt:
                dagster.send_signal(signal.SIGINT)
                dagster.wait()  # its storage must outlast it


@click.command()
def worker() -> None:
    """Read ranges for crawls that have GHCRAWL_BROKER_URL set."""
    from ghcrawl_dagster.defs.workers import require_broker, serve_as_worker
    from ghcrawl_dagster.postgres.access import open_database

    settings = settings_from()
    if not settings.workers:
        raise GhcrawlError("GHCRAWL_BROKER_URL is not set. A worker takes its work from Redis.")
    settings.check_for_crawl()
    require_broker(settings.workers)
    with open_database(settings) as database:
        serve_as_worker(settings.workers, database)


COMMANDS = (ui, worker)
