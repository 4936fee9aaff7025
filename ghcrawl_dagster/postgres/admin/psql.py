"""Opens PostgreSQL's own shell."""

import signal
import subprocess

from ghcrawl_dagster.postgres.admin import programs
from ghcrawl_dagster.settings.database import DatabaseAddress


def run_psql(address: DatabaseAddress) -> int:
    """Runs psql and returns its exit status.

    This process waits for psql and is not replaced by it, since the private server stops when no command uses it.
    """
    psql = programs.newest_client("psql")
    dsn, environment = programs.connecting_to(address)
    # Ctrl-C cancels a statement in psql, and must not end this process.
    previous_handler = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        return subprocess.call([psql, dsn], env={"PGTZ": "UTC", **environment})
    finally:
        signal.signal(signal.SIGINT, previous_handler)
