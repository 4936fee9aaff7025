"""Tells a transaction pooler, which cannot keep a lock, from a session pooler or a plain proxy, which can."""

from typing import Any

from sqlalchemy import Connection, text

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.settings import DatabaseAddress

_SUPABASE_POOLER_PORT = 6543
_ROUNDS = 3


def shares_sessions(connection: Connection) -> bool:
    driver: Any = connection.connection.dbapi_connection
    if _backend(connection) == driver.info.backend_pid:  # whatever stands in between announces a number of its own
        return False
    ours, theirs = set(), set()
    with connection.engine.connect() as other:
        # A pool that hands out its last session gives both the same; one that takes turns gives us two.
        for _ in range(_ROUNDS):
            ours |= {_backend(connection), _backend(connection)}
            theirs.add(_backend(other))
    return len(ours) > 1 or len(theirs) > 1 or ours == theirs


def refusal(address: DatabaseAddress) -> GhcrawlError:
    if "-pooler." in (host := address.host or ""):
        instead = f"the direct host, {host.replace('-pooler.', '.')}"
    elif address.port == _SUPABASE_POOLER_PORT:
        instead = f"port 5432 in place of {address.port}"
    else:
        instead = "the server's own host and port, or a pool in session mode"
    return GhcrawlError(
        f"The database is behind a transaction pooler, which cannot keep ghcrawl's locks. In {address.setting}, "
        f"use {instead}."
    )


def _backend(connection: Connection) -> int:
    with connection.begin():
        return int(connection.execute(text("select pg_backend_pid()")).scalar_one())
