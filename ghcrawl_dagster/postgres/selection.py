"""The rows that a question is about: a finished crawl's top N or the watch list, narrowed by a filter."""

from collections.abc import Collection, Iterator
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from ghcrawl_dagster.postgres.batches import array_literal
from ghcrawl_dagster.postgres.columns import field_of
from ghcrawl_dagster.postgres.connection import Database, Row
from ghcrawl_dagster.postgres.tables.watch import repository_details
from ghcrawl_dagster.postgres.views import EXPORT_COLUMNS
from ghcrawl_dagster.query.filters import Filter
from ghcrawl_dagster.values.crawls import Crawl
from ghcrawl_dagster.values.tabular import Field

_EXPORTED = list(map(field_of, EXPORT_COLUMNS))
_DETAILS = [field_of(column) for column in repository_details.c if not column.primary_key]
_WATCHED = """
select *, row_number() over (order by star_count desc, created_at, database_id)::integer as rank
from repositories join watched_repositories using (database_id)
"""
# `license:gpl` is a family, as on GitHub; MIT-0 is not of one with MIT.
_TESTS = {
    "language": "language = any({0})",
    "owner": "lower(owner) = any({0})",
    "archived": "is_archived::text = any({0})",
    "topic": "topics && {0}",
    "license": "array[replace(lower(license), 'noassertion', 'other'), lower(license), "
    "substring(lower(license) from '^([al]?gpl|apache|bsd|cc)')] && {0}",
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


def stored_languages(database: Database) -> list[str]:
    sql = "select array(select language from repositories union select language from former_details)"
    return sorted(filter(None, database.value(sql)))


def among(ids: str) -> str:
    """A test against the array in that parameter. `is true` has it hashed, whatever the planner expects of its size."""
    return f"(database_id in (select unnest(cast(:{ids} as bigint[])))) is true"


class Selection:
    """Without a crawl it is the watch list as it is now, ranked within itself."""

    def __init__(self, database: Database, crawl: Crawl | None, wanted: Filter = Filter()) -> None:  # noqa: B008
        self.database, self.crawl, self.filter = database, crawl, wanted
        self.everything = f"(select * from crawl_results where crawl_id = {crawl.id:d})" if crawl else f"({_WATCHED})"
        self._parameter = f"matches_{crawl.id if crawl else 0}"

    @property
    def condition(self) -> str:
        """On `database_id`, with `parameters`. The filter is judged once, however many questions follow."""
        return among(self._parameter) if self.filter.conditions else "true"

    @property
    def parameters(self) -> dict[str, object]:
        return {self._parameter: self._matches.ids} if self.filter.conditions else {}

    @cached_property
    def unfiltered_size(self) -> int:
        if self.crawl:
            return self.crawl.rows or 0
        return int(self.database.value("select count(*) from watched_repositories"))

    @property
    def size(self) -> int:
        return self._matches.found if self.filter.conditions else self.unfiltered_size

    @property
    def unjudged(self) -> int:
        return self._matches.unjudged if self.filter.needs_details else 0

    @cached_property
    def synced_at(self) -> datetime | None:
        """When the watch list's stars were last read."""
        sql = "select started_at from syncs where subject = 'list' order by results <> '{}' desc, id desc limit 1"
        return self.database.value(sql)  # type: ignore[no-any-return]

    def has_details(self) -> bool:
        """Whether any row has, whatever the filter."""
        ids = f"crawl_ranks where crawl_id = {self.crawl.id:d}" if self.crawl else "watched_repositories"
        sql = f"select exists (select from repository_details where database_id in (select database_id from {ids}))"
        return bool(self.database.value(sql))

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
            select {", ".join(selected)} from {self.everything} r left join repository_details using (database_id)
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
        sql = """
            select database_id, description, homepage from repository_details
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
                count(*) filter (where {matching}), count(*) filter (where not {judged})
            from {self.everything} r left join repository_details using (database_id) where {" and ".join(plain)}
        """
        return Matches(*self.database.rows(sql, **values)[0])
