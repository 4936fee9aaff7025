"""The records of syncs, and the locks that let only one run at a time."""

import json
import zlib
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta

from pydantic_core import to_json

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.connection import Database, Lock, holders
from ghcrawl_dagster.postgres.writing.batches import Statement, commit
from ghcrawl_dagster.values.lists import UNNAMED, Membership
from ghcrawl_dagster.values.syncs import Sync

# Reading the details of the top N takes hours, so it has a lock of its own, and keeps no list waiting.
_DETAILS_OF_THE_TOP = 0
# A part that is run by itself needs all the members of its sync. Of the syncs of names, so many recent ones keep them.
_SYNCS_KEPT_WHOLE = 100

# Only the last good sync of each list keeps its members.
_PRUNE_LIST_MEMBERS = """
delete from sync_members
where sync_id in (select id from syncs where subject = 'list' except select sync_id from watch_lists)
"""
# Of the older syncs of names, only each repository's last row is kept, because that says when it was last read.
_PRUNE_NAMED_MEMBERS = f"""
with named as (
    select sync_id, database_id, max(sync_id) over (partition by database_id) as last_sync_id
    from sync_members
    where sync_id in (select id from syncs where subject = 'names')
)
delete from sync_members
where (sync_id, database_id) in (select sync_id, database_id from named where sync_id < last_sync_id)
    and sync_id <= (select max(id) from syncs) - {_SYNCS_KEPT_WHOLE}
"""
_INSERT = """
insert into syncs (subject, list_name, is_full, started_at, active_at, fresh_after, pending)
values (:subject, :list, :is_full, :now, :now, coalesce(:fresh_after, :now), :pending)
"""
_HAS_ALL_MEMBERS = f"""
select exists (select from sync_members where sync_id = :sync)
    and (subject = 'list' or id > (select max(id) from syncs) - {_SYNCS_KEPT_WHOLE})
from syncs where id = :sync
"""
# A step that had ended and is run again reuses nothing. One that is run by itself clears the sync's error.
_CONTINUE = """
update syncs set
    error = case when :is_alone then null else error end,
    fresh_after = case when :step = any(pending) then fresh_after else :now end,
    pending = array_remove(pending, :step) || cast(:step as text)
where id = :sync
"""
# A repository can be on a list twice, by its name and through its owner.
_ADD_MEMBERS = """
insert into sync_members (sync_id, database_id, star_count, owner_entry)
select :sync, database_id, max(found.star_count), min(owner_entry)
from json_to_recordset(:members) as found (github_id text, star_count integer, owner_entry text)
join repositories using (github_id)
group by database_id
on conflict (sync_id, database_id) do update set
    star_count = coalesce(excluded.star_count, sync_members.star_count),
    owner_entry = coalesce(excluded.owner_entry, sync_members.owner_entry)
"""
# There are two kinds of sync, each with its own locks. A sync is running if it is the latest of its kind, and some
# process holds a lock of that kind.
_SELECT = f"""
select *,
    exists (select from {holders(Lock.SYNC)} held where (objid = {_DETAILS_OF_THE_TOP}) = (subject = 'details'))
    and not exists (
        select from syncs later
        where later.id > syncs.id and (later.subject = 'details') = (syncs.subject = 'details')
    ) as running
from syncs
"""


class SyncStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def lock(self, steps: Iterable[str]) -> None:
        """Each step has a lock of its own, so that the parts of one sync can run in several processes at once."""
        for step in steps:
            key = zlib.crc32(step.encode()) >> 1  # A lock's key is a signed integer of 32 bits.
            if not self._database.hold(Lock.SYNC, key):
                raise GhcrawlError("Another sync is already running; `ghcrawl status` shows it.")

    def lock_details_of_the_top(self) -> None:
        if not self._database.hold(Lock.SYNC, _DETAILS_OF_THE_TOP):
            raise GhcrawlError("Another reading of details is already running; `ghcrawl status` shows it.")

    def is_one_running(self) -> bool:
        """Says whether a sync of a list or of names is running."""
        sql = f"select exists (select from {holders(Lock.SYNC)} held where objid <> {_DETAILS_OF_THE_TOP})"
        return bool(self._database.value(sql))

    def begin(
        self, subject: str, is_full: bool, steps: Sequence[str], stale_after: timedelta, list_name: str | None = None
    ) -> Sync:
        values = {
            "subject": subject,
            "list": list_name,
            "is_full": is_full,
            "pending": list(steps),
            "fresh_after": self._start_of_resumed(subject, list_name, is_full, stale_after),
        }
        statements = [Statement(_PRUNE_NAMED_MEMBERS), Statement(_INSERT, values)]
        if subject == "list":
            statements.insert(0, Statement(_PRUNE_LIST_MEMBERS))
        commit(self._database, statements)
        return self.latest(1, subject)[0]

    def _start_of_resumed(
        self, subject: str, list_name: str | None, is_full: bool, stale_after: timedelta
    ) -> datetime | None:
        """A new sync resumes the last one of the same subject and list, if that is unfinished and recent."""
        latest = self.latest(1, subject, list_name)
        if not latest or not latest[0].pending:
            return None
        last = latest[0]
        is_recent = abs(self._database.clock.utcnow() - last.active_at) <= stale_after
        has_read_enough = last.is_full or not is_full
        return last.fresh_after if is_recent and has_read_enough else None

    def continue_with(self, sync_id: int | None, step: str, is_alone: bool) -> Sync:
        if sync_id is None or not self._database.value(_HAS_ALL_MEMBERS, sync=sync_id):
            raise GhcrawlError("There is no sync to continue: materialize `watched_repositories` first.")
        commit(self._database, [Statement(_CONTINUE, {"sync": sync_id, "step": step, "is_alone": is_alone})])
        return self.get(sync_id)

    def member_count(self, sync_id: int) -> int:
        return int(self._database.value("select count(*) from sync_members where sync_id = :sync", sync=sync_id))

    def get(self, sync_id: int) -> Sync:
        matches = self._select("where id = :id", id=sync_id)
        if not matches:
            raise GhcrawlError(f"There is no sync {sync_id}.")
        return matches[0]

    def latest(self, limit: int, subject: str | None = None, list_name: str | None = None) -> list[Sync]:
        clauses = """
            where subject = coalesce(:subject, subject) and (:list is null or list_name in (:list, :unnamed))
            order by id desc limit :limit
        """
        return self._select(clauses, subject=subject, list=list_name, unnamed=UNNAMED, limit=limit)

    def _select(self, clauses: str, **parameters: object) -> list[Sync]:
        return [Sync(**row._mapping) for row in self._database.rows(f"{_SELECT} {clauses}", **parameters)]


def add_members(sync_id: int, members: Sequence[Membership]) -> Statement:
    """A member that is not in `repositories` is left out."""
    return Statement(_ADD_MEMBERS, {"sync": sync_id, "members": to_json(members).decode()})


def record(sync_id: int, warnings: Sequence[str] = (), results: Mapping[str, str] | None = None) -> Statement:
    """Notes that the sync is active, and adds to its warnings and to the lines of its summary."""
    sql = """
        update syncs set active_at = :now, notes = notes || cast(:warnings as text[]), results = results || :results
        where id = :sync
    """
    return Statement(sql, {"sync": sync_id, "warnings": list(warnings), "results": json.dumps(results or {})})


def record_error(sync_id: int, error: str) -> Statement:
    return Statement("update syncs set error = :error where id = :sync", {"sync": sync_id, "error": error})


def end_step(sync_id: int, step: str) -> Statement:
    sql = "update syncs set active_at = :now, pending = array_remove(pending, :step) where id = :sync"
    return Statement(sql, {"sync": sync_id, "step": step})
