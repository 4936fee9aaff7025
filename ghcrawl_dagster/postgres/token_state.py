"""What all processes that call GitHub share: the pauses in force, the learnt pace, and the order of their requests."""

import hashlib
import threading
from contextlib import suppress
from dataclasses import asdict

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.writing.requests import NEXT_NUMBER
from ghcrawl_dagster.settings.database import DatabaseAddress
from ghcrawl_dagster.settings.github import GitHubSettings
from ghcrawl_dagster.values.pace import LearntPace
from ghcrawl_dagster.values.usage import Pause

# A stored pause that ends over a day before or after this one is either long past, or came from a wrong clock.
_ANNOUNCE_PAUSE = """
delete from pauses where until not between :until - interval '1 day' and :until + interval '1 day';
insert into pauses (token_digest, until) values (:digest, :until)
on conflict (token_digest) do update set until = :until where pauses.until < :until
"""
_SAVE_PACE = """
insert into learnt_paces (token_kind, in_flight, safe_share, learnt_at)
values (:token_kind, :in_flight, :safe_share, :learnt_at)
on conflict (token_kind) do update set in_flight = :in_flight, safe_share = :safe_share, learnt_at = :learnt_at
"""


class TokenState:
    """The threads that send requests share this, and its one connection.

    It ignores a lost database. Requests can go on without it, and the next commit will report the loss.
    """

    def __init__(self, address: DatabaseAddress, settings: GitHubSettings) -> None:
        self._database = Database(address, reconnect_s=0)
        self._settings = settings
        self._lock = threading.Lock()
        self._last_request_number = 0

    def current_pauses(self, bucket: str) -> list[Pause]:
        """Returns the pause of that hourly limit and the pause of a secondary limit, where there is one."""
        buckets_by_digest = {self._digest(bucket): bucket, self._digest(None): None}
        with self._lock, suppress(GhcrawlError):
            sql = "select until, token_digest from pauses where token_digest = any(:digests)"
            rows = self._database.rows(sql, digests=list(buckets_by_digest))
            return [Pause(row.until, buckets_by_digest[row.token_digest]) for row in rows]
        return []

    def announce_pause(self, pause: Pause) -> None:
        self._execute(_ANNOUNCE_PAUSE, digest=self._digest(pause.bucket), until=pause.until)

    def learnt_pace(self) -> LearntPace | None:
        with self._lock:
            return learnt_paces(self._database).get(self._settings.token_kind)

    def save_pace(self, pace: LearntPace) -> None:
        self._execute(_SAVE_PACE, **asdict(pace))

    def next_request_number(self) -> int:
        """While the database is away, a request gets the last number again, since it is no earlier than that one."""
        with self._lock, suppress(GhcrawlError):
            self._last_request_number = self._database.value(f"select {NEXT_NUMBER}")
        return self._last_request_number

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def _execute(self, sql: str, **parameters: object) -> None:
        with self._lock, suppress(GhcrawlError):
            self._database.execute(sql, **parameters)

    def _digest(self, bucket: str | None) -> str:
        """Identifies one limit of one token, without giving the token away."""
        return hashlib.sha256(f"{self._settings.endpoint} {self._settings.token} {bucket}".encode()).hexdigest()[:16]


def learnt_paces(database: Database) -> dict[str, LearntPace]:
    """Returns each under its kind of token."""
    rows = database.rows("select * from learnt_paces order by token_kind")
    return {row.token_kind: LearntPace(**row._mapping) for row in rows}
