"""The rows that a question is about: a finished crawl's top N or the watch list, narrowed by a filter."""

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple

from ghcrawl_dagster.postgres.batches import array_literal
from ghcrawl_dagster.postgres.columns import field_of
from ghcrawl_dagster.postgres.connection import Database, Row
from ghcrawl_dagster.postgres.tables.watch import repository_details
from ghcrawl_dagster.postgres.views.declarations import EXPORT_COLUMNS
from ghcrawl_dagster.query.filters import Filter
from ghcrawl_dagster.values.crawls import Crawl
from ghcrawl_dagster.values.lists import WatchList
from ghcrawl_dagster.values.tabular import Field

_EXPORTED = list(map(field_of, EXPORT_COLUMNS))
_DETAILS = [field_of(column) for column in repository_details.c if not column.primary_key]
_LICENSE = 'lower(license collate "C")'  # In a Turkish locale, the small form of I is not i.
# `license:gpl` is a family, as on GitHub; MIT-0 is not of one with MIT.
_TESTS = {
    "language": "language = any({0})",
    "owner": 'lower(owner collate "C") = any({0})',
    "archived": "is_archived::text = any({0})",
    "topic": "topics && {0}",
    "license": f"array[replace({_LICENSE}, 'noassertion', 'other'), {_LICENSE}, "
    f"substring({_LICENSE} from '^([al]?gpl|apache|bsd|cc)')] && {{0}}",
    "stars": "star_count between ({0})[1] and ({0})[2]",
    "forks": "fork_count between ({0})[1] and ({0})[2]",
    "size": "size_kb between ({0})[1] and ({0})[2]",
    "created": "created_at between to_timestamp(({0})[1]) and to_timestamp(({0})[2])",
    "pushed": "pushed_at between to_timestamp(({0})[1]) and to_timestamp(({0})[2])",
}


class Matches(NamedTuple):
    ids: str  # as an array's literal, which is far sooner sent than a list
    found: int
    unjudged: int  # those that match so far as can be told without their details
    candidates: int  # those that match in all that needs no details


def stored_languages(database: Database) -> list[str]:
    sql = "select array(select language from repositories union select language from former_details)"
    return sorted(filter(None, database.value(sql)))


def among(ids: str) -> str:
    """A test against the array in that parameter. `is true` has it hashed, whatever the planner expects of its size."""
    return f"(database_id in (select unnest(cast(:{ids} as bigint[])))) is true"


class Selection:
    """A watch list is ranked within itself. A result has its own readings, and the details still current then."""

    def __init__(self, database: Database, result: Crawl | WatchList, wanted: Filter = Filter()) -> None:  # noqa: B008
        self.database = database
        self.result = result
        self.filter = wanted
        self.crawl = result if isinstance(result, Crawl) else None
        self.watch_list = result if isinstance(result, WatchList) else None
        if isinstance(result, Crawl):
            self.everything = f"(select * from crawl_results where crawl_id = {result.id:d})"
            self.unfiltered_size = result.rows or 0
            self._ids = f"select database_id from crawl_ranks where crawl_id = {result.id:d}"
            self._parameter = f"matches_{result.id}"
            read_at = result.finished_at or result.active_at
        else:
            # The list is named by its sync's number, so that no text of a user's goes into the statement.
            name = f"(select name from watch_lists where sync_id = {result.sync_id:d})"
            self.everything = f"(select * from list_results where list_name = {name})"
            self.unfiltered_size = result.size
            self._ids = f"select database_id from list_members where list_name = {name}"
            self._parameter = "matches_list"
            read_at = result.synced_at
        self._details = f"""(
            select d.* from repository_details d join readings using (database_id)
            where part = 'details' and stale_at > to_timestamp({read_at.timestamp():f})
        ) details"""

    @property
    def condition(self) -> str:
        """On `database_id`, with `parameters`. The filter is judged once, however many questions follow."""
        return among(self._parameter) if self.filter.conditions else "true"

    @property
    def parameters(self) -> dict[str, object]:
        return {self._parameter: self._matches.ids} if self.filter.conditions else {}

    @property
    def size(self) -> int:
        return self._matches.found if self.filter.conditions else self.unfiltered_size

    @property
    def unjudged(self) -> int:
        return self._matches.unjudged if self.filter.needs_details else 0

    @property
    def candidates(self) -> int:
        return self._matches.candidates

    @cached_property
    def without_details(self) -> int:
        """How many rows have no current details, whatever the filter."""
        sql = f"select count(*) from ({self._ids} except select database_id from {self._details}) lacking"
        return int(self.database.value(sql))

    def fields(self, details: bool = False) -> list[Field]:
        return _EXPORTED + [Field(f"details_{n}" if n == "read_at" else n, kind) for n, kind in _DETAILS if details]

    def rows(
        self, limit: int | None = None, details: bool = False, only: Collection[int] | None = None
    ) -> Iterator[Row]:
        """With the columns of `fields`, by rank."""
        selected = (
            f"""to_char({name}, 'YYYY-MM-DD"T"HH24:MI:SS"Z"') as {name}""" if kind == "time" else name
            for name, kind in _EXPORTED + _DETAILS * details
        )
        sql = f"""
            select {", ".join(selected)} from {self.everything} r left join {self._details} using (database_id)
            where {self.condition if only is None else among("only")}
            {"and rank <= :limit" if limit and not self.filter.conditions else ""} order by rank limit :limit
        """
        return self.database.stream(sql, limit=limit, only=array_literal(only or ()), **self.parameters)

    def frame(self, column: str) -> dict[int, str | int | None]:
        """One of the export's columns, by numeric id."""
        sql = f"select json_object_agg(database_id, {column}) from {self.everything} r where {self.condition}"
        return {int(key): value for key, value in (self.database.value(sql, **self.parameters) or {}).items()}

    def tally(self, starts: list[int]) -> list[Row]:
        """How many `repositories` have each `language` in the band of stars that begins at each `start`."""
        sql = f"""
            select language, (:starts)[width_bucket(star_count, :starts)] as start, count(*) as repositories
            from {self.everything} r where {self.condition} group by 1, 2
        """
        return self.database.rows(sql, starts=starts, **self.parameters)

    def descriptions(self, ids: Collection[int]) -> dict[int, Row]:
        """With `description` and `homepage`."""
        sql = f"""
            select database_id, description, homepage from {self._details}
            where database_id = any(cast(:ids as bigint[]))
        """
        return {row.database_id: row for row in self.database.rows(sql, ids=array_literal(ids))}

    @cached_property
    def _matches(self) -> Matches:
        plain, detailed, values = ["true"], ["true"], {}
        for number, condition in enumerate(self.filter.conditions):
            values[f"value_{number}"] = list(condition.values)
            test = f"({_TESTS[condition.key].format(f':value_{number}')}) is {'not ' * condition.negated}true"
            (detailed if condition.needs_details else plain).append(test)
        judged = "read_at is not null" if self.filter.needs_details else "true"
        matching = f"{judged} and {' and '.join(detailed)}"
        sql = f"""
            select coalesce(array_agg(database_id) filter (where {matching}), '{{}}')::text,
                count(*) filter (where {matching}), count(*) filter (where not {judged}), count(*)
            from {self.everything} r left join {self._details} using (database_id) where {" and ".join(plain)}
        """
        return Matches(*self.database.rows(sql, **values)[0])
