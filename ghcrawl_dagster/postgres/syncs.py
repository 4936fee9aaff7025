"""The records of syncs, and who may run one."""

import json
from collections.abc import Mapping, Sequence
from datetime import timedelta

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.batches import Statement, commit
from ghcrawl_dagster.postgres.connection import Database, Lock, holders
from ghcrawl_dagster.values.syncs import Sync

MEMBER = "r.github_id, r.database_id, r.owner || '/' || r.name, r.star_count"
# Each part has a lock, so that the later ones can run side by side. Hours of details keep no list waiting.
_LOCKS = {"repository_details": 0, "watched_repositories": 1, "star_arrivals": 2, "issues": 3}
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
        parts = ["repository_details"] if subject == "details" else list(_LOCKS)[1:]
        for part in parts:
            self._hold(part)
        fresh_after = None
        for last in self.latest(1, subject):
            is_recent = abs(self._database.clock.utcnow() - last.active_at) <= stale_after
            fresh_after = last.fresh_after if last.pending and is_recent and last.is_full >= is_full else None
        values = {"subject": subject, "is_full": is_full, "pending": list(pending), "fresh_after": fresh_after}
        commit(self._database, [Statement(_BEGIN, values)])
        return self.latest(1, subject)[0]

    def take_up(self, sync_id: int | None, asset: str) -> Sync:
        """For a later part of a sync, perhaps in another process. With no id, a run of its own over the watched set."""
        self._hold(asset)
        latest = self.latest(1, self.get(sync_id).subject if sync_id else "list")
        if not latest or "watched_repositories" in latest[0].pending or sync_id not in (None, latest[0].id):
            raise GhcrawlError("There is no sync to go on from: materialize `watched_repositories` first.")
        sql = """
            update syncs set error = case when not :alone then error end,
                fresh_after = case when :asset = any(pending) then fresh_after else :now end,
                pending = array_remove(pending, :asset) || cast(:asset as text)
            where id = :sync
        """
        commit(self._database, [Statement(sql, {"sync": latest[0].id, "asset": asset, "alone": not sync_id})])
        return self.get(latest[0].id)

    def _hold(self, asset: str) -> None:
        if not self._database.hold(Lock.SYNC, _LOCKS[asset]):
            what = "reading of details" if asset == "repository_details" else "sync"
            raise GhcrawlError(f"Another {what} is already running; `ghcrawl status` shows it.")

    def get(self, sync_id: int) -> Sync:
        if not (found := self._all("where id = :id", id=sync_id)):
            raise GhcrawlError(f"There is no sync {sync_id}.")
        return found[0]

    def latest(self, limit: int, subject: str | None = None) -> list[Sync]:
        clauses = "where subject = coalesce(:subject, subject) order by id desc limit :limit"
        return self._all(clauses, subject=subject, limit=limit)

    def _all(self, clauses: str, **parameters: object) -> list[Sync]:
        sql = f"""
            select *, (subject = 'details') in (select objid = 0 from {holders(Lock.SYNC)} held) and not exists (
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
