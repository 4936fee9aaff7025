"""Detects a transaction pooler, such as PgBouncer in transaction mode.

Such a pooler can run each transaction in a different server session, so it cannot keep an advisory lock. A session
pooler or a plain proxy can.
"""

from typing import Any

from sqlalchemy import Connection, text

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.settings.database import DatabaseAddress

_SUPABASE_POOLER_PORT = 6543
_PROBE_ROUNDS = 3


def shares_sessions(connection: Connection) -> bool:
    """Tells whether the connection's transactions run in server sessions that other clients use too."""
    driver: Any = connection.connection.dbapi_connection
    # A pooler announces a process id of its own when a client connects, so the real one means that there is none.
    if _server_pid(connection) == driver.info.backend_pid:
        return False

    our_pids = set()
    other_pids = set()
    with connection.engine.connect() as other_connection:
        for _ in range(_PROBE_ROUNDS):
            our_pids.add(_server_pid(connection))
            our_pids.add(_server_pid(connection))
            other_pids.add(_server_pid(other_connection))
    # A pool that rotates its sessions gives one connection several. One that reuses its last gives both the same.
    has_changed_session = len(our_pids) > 1 or len(other_pids) > 1
    return has_changed_session or our_pids == other_pids


def pooler_error(address: DatabaseAddress) -> GhcrawlError:
    """Builds the error for a transaction pooler, with the direct address if the provider is one that we recognize."""
    host = address.host or ""
    if "-pooler." in host:  # Neon names its pooled hosts in this way.
        instead = f"the direct host, {host.replace('-pooler.', '.')}"
    elif address.port == _SUPABASE_POOLER_PORT:
        instead = f"port 5432 in place of {address.port}"
    else:
        instead = "the server's own host and port, or a pool in session mode"
    return GhcrawlError(
        f"The database is behind a transaction pooler, which cannot keep ghcrawl's locks. In {address.setting}, "
        f"use {instead}."
    )


def _server_pid(connection: Connection) -> int:
    """Returns the id of the server process that runs a new transaction on this connection."""
    with connection.begin():
        return int(connection.execute(text("select pg_backend_pid()")).scalar_one())
