"""Deletes what syncs have stored about some repositories.

A repository that a crawl has read keeps its names and star counts, because past rankings are made of them. Any other
is deleted altogether. In the SQL, `:ids` are the repositories' numeric ids.
"""

from collections.abc import Collection

from ghcrawl_dagster.postgres.connection import Database, Lock, holders
from ghcrawl_dagster.postgres.sync.forgotten_authors import POST_TABLES
from ghcrawl_dagster.postgres.writing.batches import Statement, array_literal, commit
from ghcrawl_dagster.postgres.writing.deletions import Purge, count_rows

_IDS = "cast(:ids as bigint[])"
_IS_CHOSEN = f"database_id = any({_IDS})"
_NODE_IDS = f"(select github_id from repositories where {_IS_CHOSEN})"
_RELEASE_IDS = f"(select github_id from releases where repository_id in {_NODE_IDS})"
_ASSET_IDS = f"(select github_id from release_assets where release_id in {_RELEASE_IDS})"

_CRAWLED_IDS = f"""(
    select database_id
    from unnest({_IDS}) as chosen (database_id)
    where exists (select from rankings where chosen.database_id = any(database_ids))
        or exists (select from crawl_sightings where chosen.database_id = any(database_ids))
        or exists (select from crawl_absences where database_id = chosen.database_id)
        or exists (select from kept_ranks where database_id = chosen.database_id)
        or exists (select from crawl_readings where database_id = chosen.database_id)
)"""
_IS_CHOSEN_AND_UNCRAWLED = f"{_IS_CHOSEN} and database_id not in {_CRAWLED_IDS}"

# A row is deleted before any row that it refers to.
_PURGES = [
    *(Purge(table, f"repository_database_id = any({_IDS})", is_listed=True) for table in reversed(POST_TABLES)),
    Purge("download_history", f"asset_id in {_ASSET_IDS}", is_listed=True),
    Purge("release_assets", f"release_id in {_RELEASE_IDS}", is_listed=True),
    Purge("releases", f"repository_id in {_NODE_IDS}", is_listed=True),
    Purge("repository_details", _IS_CHOSEN, is_listed=True),
    Purge("past_details", _IS_CHOSEN, is_listed=True),
    Purge("star_arrivals", _IS_CHOSEN, is_listed=True),
    Purge("contributor_counts", _IS_CHOSEN, is_listed=True),
    Purge("observed_counts", _IS_CHOSEN, is_listed=True),
    Purge("readings", _IS_CHOSEN, is_listed=True),
    Purge("watched_repositories", _IS_CHOSEN, is_listed=True),
    Purge("activity_bookmarks", _IS_CHOSEN),
    Purge("star_backfills", _IS_CHOSEN),
    Purge("sync_members", _IS_CHOSEN),
    Purge("list_members", _IS_CHOSEN),
    Purge("list_observations", _IS_CHOSEN),
    Purge("watch_entries", f"github_id in {_NODE_IDS}"),
    Purge("star_history", _IS_CHOSEN_AND_UNCRAWLED, is_listed=True),
    Purge("former_details", _IS_CHOSEN_AND_UNCRAWLED, is_listed=True),
    Purge("repositories", _IS_CHOSEN_AND_UNCRAWLED, is_listed=True),
]

# A running sync remembers how far it has come, and would go on to record as complete what has just been deleted.
_REQUIRE_NO_SYNC = Statement(
    f"select where not exists {holders(Lock.SYNC)}",
    error_if_no_row="A sync is running, so nothing was deleted. Try again when it has ended, or stop it.",
)
# The lists' answers must say that they lack something, until their next sync.
_MARK_LISTS_INCOMPLETE = f"""
update watch_lists
set problem_count = problem_count + 1,
    problems = problems || cast('Some of its repositories were forgotten after this sync.' as text)
where name in (select list_name from list_members where {_IS_CHOSEN})
"""


class Forgetting:
    def __init__(self, database: Database, ids: Collection[int]) -> None:
        self._database = database
        self._parameters = {"ids": array_literal(ids)}

    def row_counts(self) -> dict[str, int]:
        return count_rows(self._database, _PURGES, self._parameters)

    def crawled_ids(self) -> set[int]:
        return {row.database_id for row in self._database.rows(_CRAWLED_IDS, **self._parameters)}

    def list_names(self) -> list[str]:
        """Returns the lists that had one of the repositories at their last sync."""
        sql = f"select distinct list_name from list_members where {_IS_CHOSEN} order by list_name"
        return [row.list_name for row in self._database.rows(sql, **self._parameters)]

    def delete(self) -> None:
        all_sql = [_MARK_LISTS_INCOMPLETE, *(purge.delete_sql for purge in _PURGES)]
        commit(self._database, [_REQUIRE_NO_SYNC, *(Statement(sql, self._parameters) for sql in all_sql)])
