"""Opens PostgreSQL's own shell."""

import signal
import subprocess

from ghcrawl_dagster.postgres.admin import programs
from ghcrawl_dagster.settings import DatabaseAddress


def run_psql(address: DatabaseAddress) -> int:
    """Returns its exit status. This process waits, since the private server runs only while it has a user."""
    if not (found := programs.installed("psql")):
        raise programs.missing("psql is missing", "postgresql-client", "postgresql@15")
    target, environment = programs.connecting_to(address)
    before = signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is psql's, to cancel a statement with
    try:
        return subprocess.call([found[max(found)] / "psql", target], env={"PGTZ": "UTC", **environment})
    finally:
        signal.signal(signal.SIGINT, before)
