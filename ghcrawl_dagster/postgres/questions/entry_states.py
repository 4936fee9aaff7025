"""Reads what is known now about each thing that a watch list names, for an audit of the list's file."""

from dataclasses import dataclass
from datetime import datetime

from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.values.lists import Outcome, WatchList

# Each member can also be found by its present name, so that an entry which was just corrected needs no new sync. The
# list's own entries come last, so that they replace those rows.
_STATES = """
select
    named.entry,
    named.github_id,
    case when repo.gone_at is not null then 'gone' else outcome end as outcome,
    coalesce(repo.owner || '/' || repo.name, owners.login) as present_name,
    repo.is_archived is true as is_archived,
    coalesce(details.pushed_at, repo.created_at) as pushed_at,
    case when ledger.is_complete then ledger.read_at end as details_read_at
from (
    select lower(owner || '/' || name collate "C") as entry, github_id, 'found' as outcome, false as is_listed
    from list_members
    join repositories using (database_id)
    where list_name = :list
    union all
    select entry, github_id, outcome, true
    from watch_entries
    where list_name = :list
) named
left join repositories repo using (github_id)
left join repository_details details using (database_id)
left join (select * from readings where part = 'details') ledger using (database_id)
left join (
    select owner_entry as entry, mode() within group (order by owner) as login
    from list_members
    join repositories using (database_id)
    where list_name = :list
    group by owner_entry
) owners using (entry)
order by is_listed
"""


@dataclass(frozen=True)
class EntryState:
    entry: str  # This is the entry's key.
    github_id: str | None
    outcome: Outcome
    present_name: str | None  # This is an owner/name, or an owner's login.
    is_archived: bool
    pushed_at: datetime | None  # For a repository that was never pushed to, this is its creation.
    details_read_at: datetime | None  # This is None unless the last attempt to read the details succeeded.


def entry_states(database: Database, watch_list: WatchList) -> dict[str, EntryState]:
    """Returns the states by the key of an entry."""
    rows = database.rows(_STATES, list=watch_list.name)
    return {row.entry: EntryState(**{**row._mapping, "outcome": Outcome(row.outcome)}) for row in rows}
