"""Selects the rows that a command reports on: a finished crawl's top N or a watch list, narrowed by a filter."""

from collections.abc import Collection, Iterator, Sequence
from copy import copy
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property
from typing import Self

from ghcrawl_dagster.postgres.columns import field_of, select_expression
from ghcrawl_dagster.postgres.connection import Database, Row
from ghcrawl_dagster.postgres.observed_counts import usable_counts
from ghcrawl_dagster.postgres.questions.matching import Matches, find_matches
from ghcrawl_dagster.postgres.server import stored_endpoint
from ghcrawl_dagster.postgres.sync.details import details_before, latest_details
from ghcrawl_dagster.postgres.tables.watch import DETAIL_COLUMNS
from ghcrawl_dagster.postgres.views.declarations import EXPORT_COLUMNS
from ghcrawl_dagster.postgres.writing.batches import array_literal
from ghcrawl_dagster.query.filters import NO_FILTER, Filter
from ghcrawl_dagster.values import metrics, readings
from ghcrawl_dagster.values.crawl.crawls import Crawl
from ghcrawl_dagster.values.lists import WatchList
from ghcrawl_dagster.values.tabular import Field
from ghcrawl_dagster.values.website import website_of

# Each field has its description.
_EXPORT_FIELDS = {field_of(column): str(column.comment) for column in EXPORT_COLUMNS}
_DETAIL_FIELDS = {field_of(column): str(column.comment) for column in DETAIL_COLUMNS}
_DETAIL_FIELDS[Field("details_read_at", "time")] = "When the details were read; null if they were not, or are too old"
LISTING_FIELDS = {
    Field("url", "text"): "The repository's address",
    Field("groups", "text"): "Its groups on the list, separated by semicolons",
    Field("entry", "text"): "The list's entry, as it was typed",
}


def stored_languages(database: Database) -> list[str]:
    """Returns every language that a stored repository has or had."""
    sql = "select array(select language from repositories union select language from former_details)"
    return sorted(language for language in database.value(sql) if language)


def read_time(result: Crawl | WatchList) -> datetime:
    if isinstance(result, WatchList):
        return result.synced_at
    return result.finished_at or result.active_at


def id_is_in(array: str) -> str:
    """Returns a test that `database_id` is in an array parameter, such as `:ids`.

    `is true` makes PostgreSQL use a hash lookup and not a join, whatever size it expects the array to have.
    """
    return f"(database_id in (select unnest(cast({array} as bigint[])))) is true"


class Selection:
    """The rows of one result, which is a crawl or a watch list, that match a filter.

    A watch list is ranked within itself. Each row has the values that the crawl or the list's sync read, and the
    repository's details if they were not yet stale at that time. `all_rows_sql` is a subquery of the unfiltered rows.
    """

    def __init__(
        self, database: Database, result: Crawl | WatchList, wanted: Filter = NO_FILTER, is_past: bool = False
    ) -> None:
        """With `is_past`, the details are those of the result's own day, and not the latest."""
        self.is_past = is_past
        self.database = database
        self.result = result
        self.filter = wanted
        self.crawl = result if isinstance(result, Crawl) else None
        self.watch_list = result if isinstance(result, WatchList) else None
        if isinstance(result, Crawl):
            self.all_rows_sql = f"(select * from crawl_results where crawl_id = {result.id:d})"
            self.unfiltered_size = result.rows or 0
            self._all_ids_sql = f"select database_id from crawl_ranks where crawl_id = {result.id:d}"
            self._ids_parameter = f"matches_{result.id}"  # One statement can use the filters of two crawls.
        else:
            # The list is found by its sync's id, so that no text from a user goes into the statement.
            self.list_name_sql = f"(select name from watch_lists where sync_id = {result.sync_id:d})"
            self.all_rows_sql = f"(select * from list_results where list_name = {self.list_name_sql})"
            self.unfiltered_size = result.size
            self._all_ids_sql = f"select database_id from list_members where list_name = {self.list_name_sql}"
            self._ids_parameter = "matches_list"
        read_at = read_time(result)
        self.day = read_at.astimezone(UTC).date()
        if is_past:
            # A crawl's details are read after it has finished, so all of its day counts.
            end_of_day = datetime.combine(self.day + timedelta(days=1), time(), UTC)
            self._current_details_sql = details_before(end_of_day, current_at=read_at)
        else:
            self._current_details_sql = latest_details(current_at=read_at)

    def read_through(self, database: Database) -> Self:
        """Returns the same rows on another connection, for a thread that queries them at the same time."""
        twin = copy(self)
        twin.database = database
        return twin

    @property
    def filter_sql(self) -> str:
        """An SQL test that `database_id` matches the filter. A statement that uses it needs `filter_parameters`."""
        if not self.filter.conditions:
            return "true"
        return id_is_in(f":{self._ids_parameter}")

    @property
    def filter_parameters(self) -> dict[str, object]:
        if not self.filter.conditions:
            return {}
        return {self._ids_parameter: self.matches.ids}

    @property
    def groups_sql(self) -> str:
        """A subquery of the groups of the watch list's matching rows. It needs `groups_parameters`.

        If the filter names groups, no others are given, since they would hold only some of their repositories.
        """
        is_chosen = "group_name = any(:chosen_groups)" if self.filter.chosen_groups else "true"
        return f"""(
            select group_name, database_id
            from list_groups
            where list_name = {self.list_name_sql} and {is_chosen} and {self.filter_sql}
        )"""

    @property
    def groups_parameters(self) -> dict[str, object]:
        return {"chosen_groups": self.filter.chosen_groups, **self.filter_parameters}

    def groups(self) -> dict[str, list[int]]:
        """Returns the ids of the watch list's matching rows, by group."""
        sql = f"select group_name, array_agg(database_id) as ids from {self.groups_sql} grouped group by group_name"
        return {row.group_name: row.ids for row in self.database.rows(sql, **self.groups_parameters)}

    def largest(self, per: str, limit: int) -> tuple[dict[str, list[int]], int]:
        """Adds up the matching rows per repository, owner or group.

        Returns the ids in those with the most stars, by name, and how many there are in all.
        """
        name = {"repository": "owner || '/' || name", "owner": "owner", "group": "group_name"}[per]
        join_groups = f"join {self.groups_sql} grouped using (database_id)" if per == "group" else ""
        sql = f"""
            select {name} as name, array_agg(database_id order by rank) as ids, count(*) over () as total
            from {self.all_rows_sql} all_rows
            {join_groups}
            where {self.filter_sql}
            group by 1
            order by sum(star_count) desc, min(rank), 1
            limit :limit
        """
        rows = self.database.rows(sql, limit=limit, **self.groups_parameters)
        return {row.name: row.ids for row in rows}, rows[0].total if rows else 0

    @property
    def size(self) -> int:
        """The number of rows that match the filter."""
        return self.matches.match_count if self.filter.conditions else self.unfiltered_size

    @property
    def unjudged(self) -> int:
        """The number of rows that the filter cannot judge, because it needs values that they lack."""
        return self.matches.unjudged_count if self.filter.parts else 0

    @property
    def oldest_days_filtered_by(self) -> dict[str, date]:
        """The day of the oldest reading that the filter used, by part. For past details, that day is not kept."""
        if self.is_past or not self.filter.parts:
            return {}
        return {part: day for part, day in zip(self.filter.parts, self.matches.oldest_days, strict=True) if day}

    @cached_property
    def without_details(self) -> int:
        """The number of rows that have no current details, whether or not they match the filter."""
        sql = f"""
            select count(*)
            from (
                {self._all_ids_sql}
                except
                select database_id from {self._current_details_sql} details
            ) lacking_details
        """
        return int(self.database.value(sql))

    def group_members_outside(self) -> int:
        """Counts the repositories in the filter's chosen groups that the crawl does not rank."""
        if not self.crawl or not self.filter.chosen_groups:
            return 0
        sql = f"""
            select count(*)
            from (
                select database_id from list_groups where list_name = :list and group_name = any(:groups)
                except
                {self._all_ids_sql}
            ) outside
        """
        return int(self.database.value(sql, list=self.filter.groups_of, groups=self.filter.chosen_groups))

    def fields(self, details: bool = False) -> list[Field]:
        """Returns the columns that `rows` yields."""
        return list(self.described_fields(details))

    def described_fields(self, details: bool) -> dict[Field, str]:
        fields = dict(_EXPORT_FIELDS)
        if details:
            fields |= _DETAIL_FIELDS
        if self.watch_list:
            fields |= LISTING_FIELDS
        return fields

    def rows(
        self, limit: int | None = None, details: bool = False, only: Collection[int] | None = None
    ) -> Iterator[Row]:
        """Yields the matching rows in rank order. If `only` is given, those ids are selected instead."""
        fields = self.fields(details)
        where = self.filter_sql if only is None else id_is_in(":only")
        if limit and not self.filter.conditions:
            where += " and rank <= :limit"  # PostgreSQL can then skip the joins for all lower ranks.
        join_listings = f"join {self._listings_sql} listings using (database_id)" if self.watch_list else ""
        sql = f"""
            select {", ".join(map(select_expression, fields))}
            from {self.all_rows_sql} all_rows
            {join_listings}
            left join {self._current_details_sql} details using (database_id)
            where {where}
            order by rank
            limit :limit
        """
        parameters = {"limit": limit, "only": array_literal(only or ()), "website": self._website}
        return self.database.stream(sql, **parameters, **self.filter_parameters)

    def frame(self, column: str) -> dict[int, str | int | None]:
        """Returns a sampling frame: the value of one export column for each matching row, by `database_id`."""
        sql = f"""
            select json_object_agg(database_id, {column})
            from {self.all_rows_sql} all_rows
            where {self.filter_sql}
        """
        value_by_id = self.database.value(sql, **self.filter_parameters) or {}
        return {int(database_id): value for database_id, value in value_by_id.items()}

    def tally(self, starts: list[int]) -> list[Row]:
        """Counts the matching rows by language and band of stars. `starts` has the lowest star count of each band."""
        sql = f"""
            select
                language,
                (:starts)[width_bucket(star_count, :starts)] as start,
                count(*) as repositories
            from {self.all_rows_sql} all_rows
            where {self.filter_sql}
            group by language, start
        """
        return self.database.rows(sql, starts=starts, **self.filter_parameters)

    def descriptions(self, ids: Collection[int]) -> dict[int, Row]:
        """Returns the `description` and `homepage` of each of these repositories that has current details."""
        sql = f"""
            select database_id, description, homepage
            from {self._current_details_sql} details
            where database_id = any(cast(:ids as bigint[]))
        """
        return {row.database_id: row for row in self.database.rows(sql, ids=array_literal(ids))}

    def former_names(self, ids: Collection[int] | None = None) -> dict[int, list[str]]:
        """Returns each `owner/name` that these repositories, or any, had by the time of this result.

        A name can be the present one too, since another value may have changed, or a rename may have been undone.
        """
        sql = f"""
            select database_id, array_agg(distinct owner || '/' || name) as names
            from former_details
            where replaced_in <= :commit and (:is_all or {id_is_in(":ids")})
            group by database_id
        """
        commit = self.result.finished_in if isinstance(self.result, Crawl) else self.result.synced_in
        rows = self.database.rows(sql, commit=commit, is_all=ids is None, ids=array_literal(ids or ()))
        return {row.database_id: row.names for row in rows}

    def redirected_names(self) -> dict[int, list[str]]:
        """Returns the old names, in lower case, under which the watch list still has renamed repositories."""
        sql = f"""
            select database_id, array_agg(entry) as names
            from member_entries
            join {self.all_rows_sql} members using (list_name, database_id)
            where not is_owners and entry like '%/%' and entry <> lower(owner || '/' || name collate "C")
            group by database_id
        """
        return {row.database_id: row.names for row in self.database.rows(sql)}

    def listings(self) -> dict[int, Sequence[str | None]]:
        """Returns the `LISTING_FIELDS` of each member of the watch list."""
        sql = f"select database_id, url, groups, entry from {self._listings_sql} listings"
        return {row.database_id: row[1:] for row in self.database.rows(sql, website=self._website)}

    @cached_property
    def matches(self) -> Matches:
        """The filter runs only once. Later statements are given the ids that matched."""
        sql_by_part = {
            readings.DETAILS: self._current_details_sql,
            readings.CONTRIBUTORS: usable_counts(metrics.CONTRIBUTORS, self.day, self.is_past),
            readings.RELEASES: usable_counts(metrics.RELEASES, self.day, self.is_past),
        }
        return find_matches(self.database, self.filter, self.all_rows_sql, sql_by_part)

    @property
    def _listings_sql(self) -> str:
        """A repository that is listed several times gets its own entry rather than its owner's."""
        return f"""(
            select database_id, :website || '/' || owner || '/' || name as url, groups, typed as entry
            from {self.all_rows_sql} members
            left join (
                select database_id, string_agg(group_name, '; ' order by group_name collate "C") as groups
                from list_groups
                where list_name = {self.list_name_sql}
                group by database_id
            ) grouped using (database_id)
            left join (
                select distinct on (database_id) database_id, typed
                from member_entries
                where list_name = {self.list_name_sql}
                order by database_id, is_owners, entry
            ) entries using (database_id)
        )"""

    @property
    def _website(self) -> str:
        return website_of(stored_endpoint(self.database) or "")
