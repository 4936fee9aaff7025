"""The transaction in which a crawl changes anything."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, CursorResult, text

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.connection import Lock


@dataclass(frozen=True)
class Write:
    """Statements may use `:crawl` and `:stamp`."""

    connection: Connection
    crawl_id: int
    stamp: datetime

    def __call__(self, sql: str, **parameters: object) -> CursorResult[Any]:
        return self.connection.execute(text(sql), {"crawl": self.crawl_id, "stamp": self.stamp, **parameters})


def begin_write(connection: Connection, crawl_id: int, now: datetime) -> Write:
    """Writers take turns, and each gets a later stamp than all before it, whatever its host's clock says.

    So none can deadlock, and "the values when crawl N finished" never changes afterwards.
    """
    connection.execute(text("set local idle_in_transaction_session_timeout = '5min'"))
    connection.execute(text("select pg_advisory_xact_lock(:lock, 0)"), {"lock": Lock.WRITE.value})
    stamp = connection.scalar(
        text("""
            update crawls set active_at = greatest(:now, (select max(active_at) from crawls) + interval '1 microsecond')
            where id = :crawl and state = 'unfinished' returning active_at
        """),
        {"crawl": crawl_id, "now": now},
    )
    if stamp is None:
        raise GhcrawlError(f"Crawl {crawl_id} was ended by another process.")
    return Write(connection, crawl_id, stamp)
