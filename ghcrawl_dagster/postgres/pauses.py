"""The rate limit's wait as a row, which every process that uses the token obeys."""

import hashlib
import threading
from contextlib import suppress

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.settings import DatabaseAddress, GitHubSettings
from ghcrawl_dagster.values.usage import Pause


class PauseStore:
    """For the threads that send requests. It shrugs at a lost database, which the writer will report."""

    def __init__(self, address: DatabaseAddress, settings: GitHubSettings) -> None:
        self._database = Database(address, reconnect_s=0)
        self._digest = hashlib.sha256(f"{settings.endpoint} {settings.token}".encode()).hexdigest()[:16]
        self._turn = threading.Lock()

    def latest(self) -> Pause | None:
        with self._turn, suppress(GhcrawlError):
            sql = "select until, secondary from pauses where token_digest = :digest"
            for until, secondary in self._database.rows(sql, digest=self._digest):
                return Pause(until, secondary)
        return None

    def announce(self, pause: Pause) -> None:
        with self._turn, suppress(GhcrawlError):
            self._database.execute(
                """
                delete from pauses where until < :until - interval '1 day';
                insert into pauses values (:digest, :until, :secondary)
                on conflict (token_digest) do update set until = :until, secondary = :secondary
                where pauses.until < :until
                """,
                digest=self._digest,
                until=pause.until,
                secondary=pause.secondary,
            )

    def close(self) -> None:
        with self._turn:
            self._database.close()
