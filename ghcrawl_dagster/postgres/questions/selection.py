"""Selects the rows that a command reports on: a finished crawl's top N or a watch list, narrowed by a filter."""

from collections.abc import Collection, Iterator
from copy import copy
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from functools import cached_property
from typing import Self

from ghcrawl_dagster.postgres.batches import array_literal
from ghcrawl_dagster.postgres.columns import field_of
from ghcrawl_dagster.postgres.connection import Database, Row
from ghcrawl_dagster.postgres.sync.details import details_before, latest_details
from ghcrawl_dagster.postgres.tables.watch import DETAIL_COLUMNS
from ghcrawl_dagster.postgres.views.declarations import EXPORT_COLUMNS
from ghcrawl_dagster.query.filters import NO_FILTER, Filter
from ghcrawl_dagster.values.crawls import Crawl
from ghcrawl_dagster.values.lists import WatchList
from ghcrawl_dagster.values.tabular import Field

_EXPORT_FIELDS = [field_of(column) for column in EXPORT_COLUMNS]
_DETAIL_FIELDS = [*map(field_of, DETAIL_COLUMNS), Field("details_read_at", "time")]

# The collation is "C" because, in a Turkish locale, the lower case of I is not i.
_LICENSE_ID = 'lower(license collate "C")'
# As on GitHub, a licence matches its SPDX id or its family, such as `gpl`, and NOASSERTION also matches `other`. Only
# these prefixes are families: MIT-0 does not match `mit`.
_LICENSE_NAMES = f"""array[
    replace({_LICENSE_ID}, 'noassertion', 'other'),
    {_LICENSE_ID},
    substring({_LICENSE_ID} from '^([al]?gpl|apache|bsd|cc)')
]"""
# This is the SQL for each key of a filter. `{values}` is an array of the accepted values, or of a lower and an upper
# bound. The operator && is true if two arrays have an element in common.
_TEST_BY_FILTER_KEY = {
    "language": "language = any({values})",
    "owner": 'lower(owner collate "C") = any({values})',
    "archived": "is_archived::text = any({values})",
    "topic": "topics && {values}",
    "license": _LICENSE_NAMES + " && {values}",
    "stars": "star_count between ({values})[1] and ({values})[2]",
    "forks": "fork_count between ({values})[1] and ({values})[2]",
    "size": "size_kb between ({values})[1] and ({values})[2]",
    "created": "created_at between to_timestamp(({values})[1]) and to_timestamp(({values})[2])",
    "pushed": "pushed_at between to_timestamp(({values})[1]) and to_timestamp(({values})[2])",
}


@dataclass(frozen=True)
class _Matches:
    """The result of applying a filter."""

    ids: str  # The matching ids are an array literal, which is much faster to send back than a list.
    match_count: int
    unjudged_count: int
    candidate_count: int


def stored_languages(database: Database) -> list[str]:
    """Returns every language that a stored repository has or had."""
    sql = "select array(select language from repositories union select language from former_details)"
    return sorted(language for language in database.value(sql) if language)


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
            read_at = result.finished_at or result.active_at
        else:
            # The list is found by its sync's id, so that no text from a user goes into the statement.
            list_name_sql = f"(select name from watch_lists where sync_id = {result.sync_id:d})"
            self.all_rows_sql = f"(select * from list_results where list_name = {list_name_sql})"
            self.unfiltered_size = result.size
            self._all_ids_sql = f"select database_id from list_members where list_name = {list_name_sql}"
            self._ids_parameter = "matches_list"
            read_at = result.synced_at
        self.read_at = read_at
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
        """An SQL test that `database_id` matches the filter. A statement that uses it needs `filter_parameters`.

        The filter itself runs only once. Later statements are given the ids that matched.
        """
        if not self.filter.conditions:
            return "true"
        return id_is_in(f":{self._ids_parameter}")

    @property
    def filter_parameters(self) -> dict[str, object]:
        if not self.filter.conditions:
            return {}
        return {self._ids_parameter: self._matches.ids}

    @property
    def size(self) -> int:
        """The number of rows that match the filter."""
        return self._matches.match_count if self.filter.conditions else self.unfiltered_size

    @property
    def candidates(self) -> int:
        """The number of rows that meet those of the filter's conditions that need no details."""
        return self._matches.candidate_count

    @property
    def unjudged(self) -> int:
        """The number of candidates that the filter cannot judge, because it needs details that they lack."""
        return self._matches.unjudged_count if self.filter.needs_details else 0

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

    def fields(self, details: bool = False) -> list[Field]:
        """Returns the columns that `rows` yields."""
        return _EXPORT_FIELDS + _DETAIL_FIELDS if details else _EXPORT_FIELDS

    def rows(
        self, limit: int | None = None, details: bool = False, only: Collection[int] | None = None
    ) -> Iterator[Row]:
        """Yields the matching rows in rank order. If `only` is given, those ids are selected instead."""
        fields = self.fields(details)
        where = self.filter_sql if only is None else id_is_in(":only")
        if limit and not self.filter.conditions:
            where += " and rank <= :limit"  # PostgreSQL can then skip the joins for all lower ranks.
        sql = f"""
            select {", ".join(map(_select_expression, fields))}
            from {self.all_rows_sql} all_rows
            left join {self._current_details_sql} details using (database_id)
            where {where}
            order by rank
            limit :limit
        """
        return self.database.stream(sql, limit=limit, only=array_literal(only or ()), **self.filter_parameters)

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

    @cached_property
    def _matches(self) -> _Matches:
        """Applies the filter.

        The conditions that need no details choose the candidates. The others are applied in the aggregates, so that
        the same statement can count the candidates that lack details.
        """
        basic_tests = ["true"]
        detail_tests = ["true"]
        parameters = {}
        for number, condition in enumerate(self.filter.conditions):
            parameter = f"value_{number}"
            parameters[parameter] = list(condition.values)
            test = _TEST_BY_FILTER_KEY[condition.key].format(values=f":{parameter}")
            # A test of a null value is null, and `is not true` lets such a row match a negated condition.
            expected = "is not true" if condition.negated else "is true"
            tests = detail_tests if condition.needs_details else basic_tests
            tests.append(f"({test}) {expected}")

        can_be_judged = "details_read_at is not null" if self.filter.needs_details else "true"
        is_match = " and ".join([can_be_judged, *detail_tests])
        sql = f"""
            select
                coalesce(array_agg(database_id) filter (where {is_match}), '{{}}')::text as ids,
                count(*) filter (where {is_match}) as match_count,
                count(*) filter (where not {can_be_judged}) as unjudged_count,
                count(*) as candidate_count
            from {self.all_rows_sql} all_rows
            left join {self._current_details_sql} details using (database_id)
            where {" and ".join(basic_tests)}
        """
        (row,) = self.database.rows(sql, **parameters)
        return _Matches(**row._mapping)


def _select_expression(field: Field) -> str:
    """Returns the field's entry in a select list. A time is selected as ISO 8601 text in UTC."""
    if field.kind == "time":
        return f"""to_char({field.name}, 'YYYY-MM-DD"T"HH24:MI:SS"Z"') as {field.name}"""
    return field.name
