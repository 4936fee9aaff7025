"""The records of syncs, and who may run one."""

import json
from collections.abc import Mapping, Sequence
from datetime import timedelta

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.batches import Statement, commit
from ghcrawl_dagster.postgres.connection import Database, Lock, holders
from ghcrawl_dagster.values.syncs import Sync

MEMBER = "r.github_id, r.database_id, r.owner || '/' || r.name, r.star_count"
# Details of the top N have a lock of their own, so that hours of them do not keep the list waiting.
_LOCK_KEYS = {"list": 0, "names": 0, "details": 1}
_BEGIN = """
delete from sync_members where sync_id in (select id from syncs where subject = :subject);
insert into syncs (subject, is_full, started_at, active_at, fresh_after, pending)
values (:subject, :is_full, :now, :now, coalesce(:fresh_after, :now), :pending)
"""


class SyncStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def begin(self, subject: str, is_full: bool, pending: Sequence[str], stale_after: timedelta) -> Sync:
        """It goes on from one of the same kind that was cut short, unless that has gone stale."""
        self._hold(subject)
        fresh_after = None
        for last in self.latest(1, subject):
            is_recent = abs(self._database.clock.utcnow() - last.active_at) <= stale_after
            fresh_after = last.fresh_after if last.pending and is_recent and last.is_full >= is_full else None
        values = {"subject": subject, "is_full": is_full, "pending": list(pending), "fresh_after": fresh_after}
        commit(self._database, [Statement(_BEGIN, values)])
        return self.latest(1, subject)[0]

    def take_up(self, sync_id: int, asset: str) -> Sync:
        """For a later part of a sync, which may run in another process. One that has ended reads afresh."""
        self._hold((sync := self.get(sync_id)).subject)
        if self.latest(1, sync.subject)[0].id != sync_id:
            raise GhcrawlError(f"Another sync has come after sync {sync_id}: materialize `watched_repositories` again.")
        sql = """
            update syncs set pending = pending || cast(:asset as text), fresh_after = :now
            where id = :sync and :asset <> all(pending)
        """
        commit(self._database, [Statement(sql, {"sync": sync_id, "asset": asset})])
        return self.get(sync_id)

    def _hold(self, subject: str) -> None:
        if not self._database.hold(Lock.SYNC, _LOCK_KEYS[subject]):
            what = "reading of details" if subject == "details" else "sync"
            raise GhcrawlError(f"Another {what} is already running; `ghcrawl status` shows it.")

    def get(self, sync_id: int) -> Sync:
        if not (found := self._all("where id = :id", id=sync_id)):
            raise GhcrawlError(f"There is no sync {sync_id}: materialize `watched_repositories` to start one.")
        return found[0]

    def latest(self, limit: int, subject: str | None = None) -> list[Sync]:
        clauses = "where subject = coalesce(:subject, subject) order by id desc limit :limit"
        return self._all(clauses, subject=subject, limit=limit)

    def _all(self, clauses: str, **parameters: object) -> list[Sync]:
        sql = f"""
            select *, (subject = 'details')::integer in {holders(Lock.SYNC)} and not exists (
                select from syncs later
                where later.id > syncs.id and (later.subject = 'details') = (syncs.subject = 'details')
            ) as running
            from syncs {clauses}
        """
        return [Sync(**row._mapping) for row in self._database.rows(sql, **parameters)]


def record(sync_id: int, notes: Sequence[str] = (), results: Mapping[str, str] | None = None) -> Statement:
    sql = """
        update syncs set active_at = :now, notes = notes || cast(:notes as text[]), results = results || :results
        where id = :sync
    """
    return Statement(sql, {"sync": sync_id, "notes": list(notes), "results": json.dumps(results or {})})


def record_error(sync_id: int, error: str) -> Statement:
    return Statement("update syncs set error = :error where id = :sync", {"sync": sync_id, "error": error})


def end_part(sync_id: int, asset: str) -> Statement:
    sql = "update syncs set active_at = :now, pending = array_remove(pending, :asset) where id = :sync"
    return Statement(sql, {"sync": sync_id, "asset": asset})
