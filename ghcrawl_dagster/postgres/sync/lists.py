"""Watch lists: which there are, and the one commit with which a sync replaces a list's state."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.batches import Statement
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.tables.lists import watch_entries
from ghcrawl_dagster.postgres.upsert import upsert
from ghcrawl_dagster.settings import Settings
from ghcrawl_dagster.values.lists import UNNAMED, WatchList, describe_list, list_name
from ghcrawl_dagster.values.syncs import Sync

_PROBLEMS_KEPT = 500
_LISTS = """
select name, sync_id, started_at as synced_at, synced_in, problem_count, problems,
    (select count(*) from list_members m where m.list_name = l.name) as size
from watch_lists l join syncs on syncs.id = sync_id order by synced_in desc
"""
_SAVE_LIST = """
update watch_lists set name = :list where name = :unnamed;
update syncs set list_name = :list where list_name = :unnamed;
insert into watch_lists (name, sync_id, synced_in, problem_count, problems)
values (:list, :sync, :commit, :problem_count, :problems)
on conflict (name) do update
set sync_id = :sync, synced_in = :commit, problem_count = :problem_count, problems = :problems;
delete from watch_entries where list_name = :list and entry in (
    select entry from watch_entries where list_name = :list except select unnest(cast(:entries as text[]))
)
"""
# A member that could not be read keeps this list's last count or, if it is new, the last that anyone stored.
_SAVE_MEMBERS = """
delete from list_members where list_name = :list and database_id in (
    select database_id from list_members where list_name = :list
    except select database_id from sync_members where sync_id = :sync
);
insert into list_members (list_name, database_id, watched_since, star_count, owner_entry)
select :list, database_id, :now, coalesce(new.star_count, old.star_count, r.star_count), new.owner_entry
from sync_members new join repositories r using (database_id)
left join (select * from list_members where list_name = :list) old using (database_id)
where sync_id = :sync and (
    old.database_id is null or new.star_count <> old.star_count or new.owner_entry is distinct from old.owner_entry
)
on conflict (list_name, database_id) do update set star_count = excluded.star_count, owner_entry = excluded.owner_entry
"""
_MIRROR_MEMBERS = """
delete from watched_repositories where database_id in (
    select database_id from (
        select database_id, watched_since from watched_repositories
        except select database_id, watched_since from list_members where list_name = :list
    ) outdated
);
insert into watched_repositories (database_id, watched_since)
select database_id, watched_since from list_members where list_name = :list
except select database_id, watched_since from watched_repositories
"""
_UNRECORDED = """(
    select database_id, star_count from sync_members where sync_id = :sync and star_count is not null
    except select database_id, star_count from list_observations
    where list_name = :list and :day between first_day and last_day
)"""
# The day is first cut out of any run that gives it another count, since a day's last sync stands for it.
_SAVE_OBSERVATIONS = f"""
with cut as (
    delete from list_observations
    where list_name = :list and :day between first_day and last_day
        and database_id in (select database_id from {_UNRECORDED} counts)
    returning *
)
insert into list_observations (list_name, database_id, first_day, last_day, star_count)
select list_name, database_id, first_day, :day - 1, star_count from cut where first_day < :day
union all select list_name, database_id, :day + 1, last_day, star_count from cut where last_day > :day;

update list_observations set last_day = :day
where list_name = :list and last_day = :day - 1 and (database_id, star_count) in {_UNRECORDED};

insert into list_observations (list_name, database_id, first_day, last_day, star_count)
select :list, database_id, :day, :day, star_count from {_UNRECORDED} counts
"""


@dataclass(frozen=True)
class Turnover:
    joined: int
    left: int


class ListStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[WatchList]:
        """The one that was synced last comes first."""
        return [WatchList(**row._mapping) for row in self._database.rows(_LISTS)]

    def named(self, name: str) -> WatchList | None:
        """The list that holds this name's state, which may still be the unnamed one."""
        return next((each for each in self.all() if each.name in (name, UNNAMED)), None)

    def meant(self, settings: Settings) -> WatchList | None:
        """The configured list, or else the one synced last. It refuses a named list that was never synced."""
        found = self.meant_if_synced(settings)
        if not found and settings.watch_list and (synced := self.all()):
            others = ", ".join(each.name for each in synced[:5])
            raise GhcrawlError(
                f"GHCRAWL_WATCH (--watch): {describe_list(list_name(settings.watch_list))} was never synced. Run "
                f"`ghcrawl sync` with it, or name one that was: {others}."
            )
        return found

    def meant_if_synced(self, settings: Settings) -> WatchList | None:
        """No other list stands in for one that the user has named."""
        name = self.configured_name(settings)
        configured = None if name is None else self.named(name)
        if configured or settings.variables.given("GHCRAWL_WATCH"):
            return configured
        return next(iter(self.all()), None)

    def configured_name(self, settings: Settings) -> str | None:
        """A list can be given by its file or by its name, and a name may hold a dot."""
        if not (path := settings.watch_list):
            return None
        is_a_name = not path.exists() and str(path) in [each.name for each in self.all()]
        return str(path) if is_a_name else list_name(path)

    def followed_ids(self, watch_list: WatchList) -> dict[str, str]:
        """The node id that each entry was found to stand for."""
        sql = "select entry, github_id from watch_entries where list_name = :list"
        return {row.entry: row.github_id for row in self._database.rows(sql, list=watch_list.name)}

    def unseen_under_owners(self, watch_list: WatchList, sync_id: int) -> dict[str, str]:
        """The owner's entry of each member that an owner brought in and this sync has not found, by node id."""
        sql = """
            select github_id, owner_entry from list_members join repositories using (database_id)
            where list_name = :list and owner_entry is not null and database_id in (
                select database_id from list_members where list_name = :list
                except select database_id from sync_members where sync_id = :sync
            )
        """
        return {row.github_id: row.owner_entry for row in self._database.rows(sql, list=watch_list.name, sync=sync_id)}

    def turnover(self, watch_list: WatchList, sync_id: int) -> Turnover:
        sql = """
            select count(*) filter (where list_name is null), count(*) filter (where sync_id is null)
            from (select * from sync_members where sync_id = :sync) new
            full join (select * from list_members where list_name = :list) old using (database_id)
        """
        return Turnover(*self._database.rows(sql, list=watch_list.name, sync=sync_id)[0])


def replace_list(sync: Sync, followed_ids: Mapping[str, str], problems: Sequence[str]) -> list[Statement]:
    """The sync's members and counts become the list's. Entries that are not in `followed_ids` are forgotten."""
    values = {"list": sync.list_name, "sync": sync.id, "day": sync.started_at.astimezone(UTC).date()}
    list_values = {
        "unnamed": UNNAMED,
        "entries": list(followed_ids),
        "problem_count": len(problems),
        "problems": list(problems[:_PROBLEMS_KEPT]),
    }
    entries = [
        {"list_name": sync.list_name, "entry": entry, "github_id": github_id}
        for entry, github_id in followed_ids.items()
    ]
    return [
        Statement(_SAVE_LIST, values | list_values),
        upsert(watch_entries, entries),
        Statement(_SAVE_MEMBERS, values),
        Statement(_MIRROR_MEMBERS, values),
        Statement(_SAVE_OBSERVATIONS, values),
    ]
