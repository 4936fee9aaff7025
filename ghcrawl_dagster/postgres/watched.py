"""The watched set, what each entry of the list stands for, and the members of a sync."""

from collections.abc import Collection, Mapping

from ghcrawl_dagster.postgres.batches import Statement
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.syncs import MEMBER
from ghcrawl_dagster.postgres.tables.watch import watch_entries
from ghcrawl_dagster.postgres.upsert import upsert
from ghcrawl_dagster.values.syncs import Member

MEMBERS = "select database_id from sync_members where sync_id = :sync"


class WatchStore:
    def __init__(self, database: Database, sync_id: int) -> None:
        self._database, self._sync_id = database, sync_id

    def followed(self) -> dict[str, str]:
        """The node id that each entry was found to stand for."""
        return {row.entry: row.github_id for row in self._database.rows("select * from watch_entries")}

    def follow(self, ids_by_entry: Mapping[str, str]) -> Statement:
        return upsert(watch_entries, [{"entry": entry, "github_id": each} for entry, each in ids_by_entry.items()])

    def add_members(self, github_ids: Collection[str]) -> Statement:
        sql = """
            insert into sync_members select :sync, database_id from repositories
            where github_id = any(cast(:ids as text[])) on conflict do nothing
        """
        return Statement(sql, {"sync": self._sync_id, "ids": list(github_ids)})

    def members(self) -> list[Member]:
        """The most starred first."""
        return self._members(f"database_id in ({MEMBERS})")

    def unseen(self, owners: Collection[str]) -> list[Member]:
        """Those that were watched, under one of these owners, and are not members."""
        return self._members(
            f"""
            database_id in (select database_id from watched_repositories except {MEMBERS})
            and lower(owner) = any(cast(:owners as text[])) and gone_at is null
            """,
            owners=list(owners),
        )

    def replace_watched(self, entries: Collection[str]) -> Statement:
        """The members become the watched set, and entries that have left the list are forgotten."""
        sql = f"""
            delete from watched_repositories where database_id in (
                select database_id from watched_repositories except {MEMBERS}
            );
            insert into watched_repositories
            select database_id, :now from ({MEMBERS} except select database_id from watched_repositories) new;
            delete from watch_entries where entry in (
                select entry from watch_entries except select unnest(cast(:entries as text[]))
            )
        """
        return Statement(sql, {"sync": self._sync_id, "entries": list(entries)})

    def _members(self, condition: str, **parameters: object) -> list[Member]:
        sql = f"select {MEMBER} from repositories r where {condition} order by star_count desc, database_id"
        return list(map(Member._make, self._database.rows(sql, sync=self._sync_id, **parameters)))
