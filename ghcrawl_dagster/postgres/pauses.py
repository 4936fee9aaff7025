"""What all processes that call GitHub share: the wait in force, the pace it allows, and the order of their requests."""

import hashlib
import threading
from contextlib import suppress
from datetime import datetime

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.requests import NEXT_NUMBER
from ghcrawl_dagster.settings.database import DatabaseAddress
from ghcrawl_dagster.settings.github import GitHubSettings
from ghcrawl_dagster.values.usage import Pause


class PauseStore:
    """For the threads that send requests. It shrugs at a lost database, which the writer will report."""

    def __init__(self, address: DatabaseAddress, settings: GitHubSettings) -> None:
        self._database, self._settings = Database(address, reconnect_s=0), settings
        self._turn = threading.Lock()
        self._last_request_number = 0

    def current(self, bucket: str) -> list[Pause]:
        """That bucket's, and a secondary limit's."""
        digests = {self._digest(each): each for each in (bucket, None)}
        with self._turn, suppress(GhcrawlError):
            sql = "select until, token_digest from pauses where token_digest = any(:digests)"
            return [Pause(until, digests[digest]) for until, digest in self._database.rows(sql, digests=list(digests))]
        return []

    def announce(self, pause: Pause) -> None:
        """A row that lies a day either side of it is stale, or came from a wrong clock."""
        self._execute(
            """
            delete from pauses where until not between :until - interval '1 day' and :until + interval '1 day';
            insert into pauses values (:digest, :until)
            on conflict (token_digest) do update set until = :until where pauses.until < :until
            """,
            digest=self._digest(pause.bucket),
            until=pause.until,
        )

    def learnt_share(self) -> tuple[float, datetime] | None:
        with self._turn:
            return learnt_share(self._database)

    def save_share(self, share: float, at: datetime) -> None:
        self._execute("update ghcrawl_server set busy_share = :share, learnt_at = :at", share=share, at=at)

    def next_request_number(self) -> int:
        """While the database is away, a request shares the last number: it is no earlier than that one."""
        with self._turn, suppress(GhcrawlError):
            self._last_request_number = self._database.value(f"select {NEXT_NUMBER}")
        return self._last_request_number

    def close(self) -> None:
        with self._turn:
            self._database.close()

    def _execute(self, sql: str, **parameters: object) -> None:
        with self._turn, suppress(GhcrawlError):
            self._database.execute(sql, **parameters)

    def _digest(self, bucket: str | None) -> str:
        return hashlib.sha256(f"{self._settings.endpoint} {self._settings.token} {bucket}".encode()).hexdigest()[:16]


def learnt_share(database: Database) -> tuple[float, datetime] | None:
    rows = database.rows("select busy_share, learnt_at from ghcrawl_server where busy_share is not null")
    return (rows[0][0], rows[0][1]) if rows else None
