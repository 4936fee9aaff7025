"""The records of syncs, and who may run one."""

import json
from collections.abc import Mapping, Sequence
from datetime import timedelta

from pydantic_core import to_json

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.batches import Statement, commit
from ghcrawl_dagster.postgres.connection import Database, Lock, holders
from ghcrawl_dagster.values.lists import UNNAMED, Membership
from ghcrawl_dagster.values.syncs import Member, Sync

MEMBER = "r.github_id, r.database_id, r.owner || '/' || r.name, r.star_count"
# Each part has a lock, so that the later ones can run side by side. Hours of details keep no list waiting.
_LOCKS = {"repository_details": 0, "watched_repositories": 1, "star_arrivals": 2, "issues": 3}
# A list's last good sync keeps its members, for a part that is later run by itself. Of the syncs of names, each
# repository's last row is kept, which says when it was read.
_BEGIN = """
delete from sync_members
where sync_id in (
    select id from syncs where subject = 'list' and :subject = 'list' except select sync_id from watch_lists
);
delete from sync_members where (sync_id, database_id) in (
    select sync_id, database_id from (
        select sync_id, database_id, max(sync_id) over (partition by database_id) as last_sync_id
        from sync_members where sync_id in (select id from syncs where subject = 'names')
    ) named where sync_id < last_sync_id
);
insert into syncs (subject, list_name, is_full, started_at, active_at, fresh_after, pending)
values (:subject, :list, :is_full, :now, :now, coalesce(:fresh_after, :now), :pending)
"""
_ADD_MEMBERS = """
insert into sync_members (sync_id, database_id, star_count, owner_entry)
select :sync, database_id, max(found.star_count), min(owner_entry)
from json_to_recordset(:members) as found (github_id text, star_count integer, owner_entry text)
join repositories using (github_id) group by database_id
on conflict (sync_id, database_id) do update set
    star_count = coalesce(excluded.star_count, sync_members.star_count),
    owner_entry = coalesce(excluded.owner_entry, sync_members.owner_entry)
"""


class SyncStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def begin(
        self, subject: str, is_full: bool, pending: Sequence[str], stale_after: timedelta, list_name: str | None = None
    ) -> Sync:
        """It resumes the last one of the same subject and list, if that was cut short and has not gone stale."""
        parts = ["repository_details"] if subject == "details" else list(_LOCKS)[1:]
        for part in parts:
            self._hold(part)
        fresh_after = None
        for last in self.latest(1, subject, list_name):
            is_recent = abs(self._database.clock.utcnow() - last.active_at) <= stale_after
            fresh_after = last.fresh_after if last.pending and is_recent and last.is_full >= is_full else None
        values = {
            "subject": subject,
            "list": list_name,
            "is_full": is_full,
            "pending": list(pending),
            "fresh_after": fresh_after,
        }
        commit(self._database, [Statement(_BEGIN, values)])
        return self.latest(1, subject)[0]

    def take_up(self, sync_id: int | None, asset: str, alone: bool = False) -> Sync:
        """For a later part of a sync, perhaps in another process. One that runs `alone` clears the sync's error."""
        self._hold(asset)
        if not self._database.value("select exists (select from sync_members where sync_id = :sync)", sync=sync_id):
            raise GhcrawlError("There is no sync to go on from: materialize `watched_repositories` first.")
        sql = """
            update syncs set error = case when not :alone then error end,
                fresh_after = case when :asset = any(pending) then fresh_after else :now end,
                pending = array_remove(pending, :asset) || cast(:asset as text)
            where id = :sync
        """
        commit(self._database, [Statement(sql, {"sync": sync_id, "asset": asset, "alone": alone})])
        return self.get(sync_id or 0)

    def is_one_running(self) -> bool:
        """Of a list or of names. A reading of the top N's details keeps none of those waiting."""
        sql = f"select exists (select from {holders(Lock.SYNC)} held where objid <> :details)"
        return bool(self._database.value(sql, details=_LOCKS["repository_details"]))

    def members(self, sync_id: int) -> list[Member]:
        """The most starred first."""
        sql = f"""
            select {MEMBER} from repositories r
            where database_id in (select database_id from sync_members where sync_id = :sync)
            order by star_count desc, database_id
        """
        return list(map(Member._make, self._database.rows(sql, sync=sync_id)))

    def _hold(self, asset: str) -> None:
        if not self._database.hold(Lock.SYNC, _LOCKS[asset]):
            what = "reading of details" if asset == "repository_details" else "sync"
            raise GhcrawlError(f"Another {what} is already running; `ghcrawl status` shows it.")

    def get(self, sync_id: int) -> Sync:
        if not (found := self._all("where id = :id", id=sync_id)):
            raise GhcrawlError(f"There is no sync {sync_id}.")
        return found[0]

    def latest(self, limit: int, subject: str | None = None, list_name: str | None = None) -> list[Sync]:
        clauses = """
            where subject = coalesce(:subject, subject) and (:list is null or list_name in (:list, :unnamed))
            order by id desc limit :limit
        """
        return self._all(clauses, subject=subject, list=list_name, unnamed=UNNAMED, limit=limit)

    def _all(self, clauses: str, **parameters: object) -> list[Sync]:
        sql = f"""
            select *, (subject = 'details') in (select objid = 0 from {holders(Lock.SYNC)} held) and not exists (
                select from syncs later
                where later.id > syncs.id and (later.subject = 'details') = (syncs.subject = 'details')
            ) as running
            from syncs {clauses}
        """
        return [Sync(**row._mapping) for row in self._database.rows(sql, **parameters)]


def add_members(sync_id: int, members: Sequence[Membership]) -> Statement:
    """One that is not in `repositories` is left out."""
    return Statement(_ADD_MEMBERS, {"sync": sync_id, "members": to_json(members).decode()})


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
