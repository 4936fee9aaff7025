"""Reads watch lists, and builds the one commit in which a sync replaces a list's entries, members and counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.tables.lists import watch_entries
from ghcrawl_dagster.postgres.writing.batches import Statement
from ghcrawl_dagster.postgres.writing.deletions import delete_and_list
from ghcrawl_dagster.postgres.writing.upsert import upsert
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.values.lists import UNNAMED, SyncedEntry, WatchList, describe_list, list_name
from ghcrawl_dagster.values.syncs import Sync

_PROBLEMS_KEPT = 500
_LISTS_SUGGESTED = 5

_ALL_LISTS = """
select
    name, sync_id, started_at as synced_at, synced_in, problem_count, problems,
    (select count(*) from list_members where list_members.list_name = watch_lists.name) as size
from watch_lists
join syncs on syncs.id = sync_id
order by synced_in desc
"""

# A database from before lists had names holds one unnamed list. The first list that is synced takes it over. Then the
# list's own row is saved, and the entries that it no longer has are deleted.
_SAVE_LIST = """
update watch_lists set name = :list where name = :unnamed;
update syncs set list_name = :list where list_name = :unnamed;

insert into watch_lists (name, sync_id, synced_in, problem_count, problems)
values (:list, :sync, :commit, :problem_count, :problems)
on conflict (name) do update
set sync_id = :sync, synced_in = :commit, problem_count = :problem_count, problems = :problems;

delete from watch_entries
where list_name = :list
    and entry in (
        select entry from watch_entries where list_name = :list
        except
        select unnest(cast(:entries as text[]))
    )
"""

_MEMBERS_NOT_IN_SYNC = """
select database_id from list_members where list_name = :list
except
select database_id from sync_members where sync_id = :sync
"""

# Deletes the members that have left, and writes those that are new or have changed. A member that could not be read
# keeps this list's last count or, if it is new to the list, gets the count in `repositories`.
_SAVE_MEMBERS = f"""
delete from list_members
where list_name = :list and database_id in ({_MEMBERS_NOT_IN_SYNC});

insert into list_members (list_name, database_id, watched_since, star_count, owner_entry)
select :list, database_id, :now, coalesce(new.star_count, old.star_count, repo.star_count), new.owner_entry
from sync_members new
join repositories repo using (database_id)
left join (select * from list_members where list_name = :list) old using (database_id)
where sync_id = :sync
    and (
        old.database_id is null
        or new.star_count <> old.star_count
        or new.owner_entry is distinct from old.owner_entry
    )
on conflict (list_name, database_id) do update
set star_count = excluded.star_count, owner_entry = excluded.owner_entry
"""

# Makes the public table `watched_repositories` a copy of this list's members, writing only the rows that differ.
_IS_OUTDATED_COPY = """
database_id in (
    select database_id
    from (
        select database_id, watched_since from watched_repositories
        except
        select database_id, watched_since from list_members where list_name = :list
    ) outdated
)
"""
_COPY_TO_WATCHED_REPOSITORIES = f"""
{delete_and_list("watched_repositories", _IS_OUTDATED_COPY)};

insert into watched_repositories (database_id, watched_since, changed_in)
select *, :commit
from (
    select database_id, watched_since from list_members where list_name = :list
    except
    select database_id, watched_since from watched_repositories
) missing
"""

# Finds the counts that the sync read and that `list_observations` does not yet have for the sync's day.
_UNRECORDED_COUNTS = """(
    select database_id, star_count
    from sync_members
    where sync_id = :sync and star_count is not null
    except
    select database_id, star_count
    from list_observations
    where list_name = :list and :day between first_day and last_day
)"""

# Records the day's counts as runs of days, in three steps:
# 1. A run that gives this day another count is split around the day, since a day's last sync is the one that counts.
# 2. A run that ended yesterday with the same count is extended to this day.
# 3. Each count that is still unrecorded starts a new run.
_SAVE_OBSERVATIONS = f"""
with outdated_runs as (
    delete from list_observations
    where list_name = :list
        and :day between first_day and last_day
        and database_id in (select database_id from {_UNRECORDED_COUNTS} counts)
    returning *
)
insert into list_observations (list_name, database_id, first_day, last_day, star_count)
select list_name, database_id, first_day, :day - 1, star_count from outdated_runs where first_day < :day
union all
select list_name, database_id, :day + 1, last_day, star_count from outdated_runs where last_day > :day;

update list_observations
set last_day = :day
where list_name = :list
    and last_day = :day - 1
    and (database_id, star_count) in {_UNRECORDED_COUNTS};

insert into list_observations (list_name, database_id, first_day, last_day, star_count)
select :list, database_id, :day, :day, star_count
from {_UNRECORDED_COUNTS} counts
"""


@dataclass(frozen=True)
class Turnover:
    """How many repositories joined and left a list in one sync."""

    joined: int
    left: int


class ListStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[WatchList]:
        """Returns every list that has been synced, the most recently synced first."""
        return [WatchList(**row._mapping) for row in self._database.rows(_ALL_LISTS)]

    def named(self, name: str) -> WatchList | None:
        """Returns the list with this name, or the unnamed list that a sync under this name would take over."""
        for watch_list in self.all():
            if watch_list.name in (name, UNNAMED):
                return watch_list
        return None

    def selected(self, settings: Settings) -> WatchList | None:
        """Like `selected_if_synced`, but raises if the user named a list that was never synced while others were."""
        watch_list = self.selected_if_synced(settings)
        if watch_list or not settings.watch_list:
            return watch_list
        synced_lists = self.all()
        if not synced_lists:
            return None
        suggestions = ", ".join(synced.name for synced in synced_lists[:_LISTS_SUGGESTED])
        raise GhcrawlError(
            f"GHCRAWL_WATCH (--watch): {describe_list(list_name(settings.watch_list))} was never synced. Run "
            f"`ghcrawl sync` with it, or name one that was: {suggestions}."
        )

    def selected_if_synced(self, settings: Settings) -> WatchList | None:
        """Returns the configured list if it was synced.

        Otherwise it returns the list that was synced last, but only if the user did not name a list.
        """
        name = self.configured_name(settings)
        configured = None if name is None else self.named(name)
        if configured or settings.variables.given("GHCRAWL_WATCH"):
            return configured
        synced_lists = self.all()
        return synced_lists[0] if synced_lists else None

    def configured_name(self, settings: Settings) -> str | None:
        """Returns the name of the configured list, which the user may have given as a file or as a name.

        A name is returned as it is, since it may contain a dot that would otherwise be cut off as a file's suffix.
        """
        path = settings.watch_list
        if not path:
            return None
        if not path.exists() and any(synced.name == str(path) for synced in self.all()):
            return str(path)
        return list_name(path)

    def entry_keys(self, watch_list: WatchList) -> set[str]:
        sql = "select entry from watch_entries where list_name = :list"
        return {row.entry for row in self._database.rows(sql, list=watch_list.name)}

    def followed_ids(self, watch_list: WatchList) -> dict[str, str]:
        """Returns the node id of the repository or owner that each entry refers to, by entry."""
        sql = "select entry, github_id from watch_entries where list_name = :list and github_id is not null"
        return {row.entry: row.github_id for row in self._database.rows(sql, list=watch_list.name)}

    def groups(self, watch_list: WatchList) -> list[str]:
        """Returns the names of the list's groups, including those whose entries stand for nothing."""
        sql = "select distinct unnest(groups) as name from watch_entries where list_name = :list order by name"
        return [row.name for row in self._database.rows(sql, list=watch_list.name)]

    def unseen_under_owners(self, watch_list: WatchList, sync_id: int) -> dict[str, str]:
        """Finds the members that are on the list through their owner, and that this sync has not found.

        Returns the owner's entry for each, by the member's node id.
        """
        sql = f"""
            select github_id, owner_entry
            from list_members
            join repositories using (database_id)
            where list_name = :list
                and owner_entry is not null
                and database_id in ({_MEMBERS_NOT_IN_SYNC})
        """
        rows = self._database.rows(sql, list=watch_list.name, sync=sync_id)
        return {row.github_id: row.owner_entry for row in rows}

    def turnover(self, watch_list: WatchList, sync_id: int) -> Turnover:
        """Compares the sync's members with the list's. Call it before `replace_list` is committed."""
        sql = """
            select
                count(*) filter (where old.list_name is null) as joined_count,
                count(*) filter (where new.sync_id is null) as left_count
            from (select * from sync_members where sync_id = :sync) new
            full join (select * from list_members where list_name = :list) old using (database_id)
        """
        (row,) = self._database.rows(sql, list=watch_list.name, sync=sync_id)
        return Turnover(joined=row.joined_count, left=row.left_count)


def replace_list(sync: Sync, entries: Sequence[SyncedEntry], problems: Sequence[str]) -> list[Statement]:
    """Makes the sync's entries, members and counts those of its list."""
    sync_parameters = {"list": sync.list_name, "sync": sync.id, "day": sync.started_at.astimezone(UTC).date()}
    list_parameters = {
        "unnamed": UNNAMED,
        "entries": [entry.entry for entry in entries],
        "problem_count": len(problems),
        "problems": list(problems[:_PROBLEMS_KEPT]),
    }
    entry_rows = [{"list_name": sync.list_name, **vars(entry)} for entry in entries]
    return [
        Statement(_SAVE_LIST, sync_parameters | list_parameters),
        upsert(watch_entries, entry_rows),
        Statement(_SAVE_MEMBERS, sync_parameters),
        Statement(_COPY_TO_WATCHED_REPOSITORIES, sync_parameters),
        Statement(_SAVE_OBSERVATIONS, sync_parameters),
    ]
