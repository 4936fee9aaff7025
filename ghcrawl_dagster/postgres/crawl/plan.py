"""A crawl's plan."""

from collections.abc import Sequence
from dataclasses import asdict

from ghcrawl_dagster.postgres.batches import Statement
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.tables.crawls import crawl_ranges
from ghcrawl_dagster.postgres.upsert import upsert
from ghcrawl_dagster.query.model import Query
from ghcrawl_dagster.values.ranges import OVERGROWN, Range, Span

SPAN = "min_stars, max_stars, first_created, last_created"


class PlanStore:
    def __init__(self, database: Database, crawl_id: int) -> None:
        self._database, self._crawl_id = database, crawl_id

    def last_span(self) -> Span | None:
        sql = f"select {SPAN} from crawl_ranges where crawl_id = :crawl order by number desc limit 1"
        return next((Span(*row) for row in self._database.rows(sql, crawl=self._crawl_id)), None)

    def preview(self, limit: int) -> Sequence[Sequence[object]]:
        sql = "select search, planned from crawl_ranges where crawl_id = :crawl order by number limit :limit"
        return self._database.rows(sql, crawl=self._crawl_id, limit=limit)

    def add(self, query: Query, ranges: Sequence[Range], exhausted: bool) -> list[Statement]:
        """`exhausted` says that the plan now reaches the end of the population."""
        before = self._database.value("select count(*) from crawl_ranges where crawl_id = :crawl", crawl=self._crawl_id)
        rows = [
            {"crawl_id": self._crawl_id, "number": number, "search": query.search_text(part.span), **asdict(part.span)}
            | {"planned": part.count, "counted": part.count, "unreadable": 0}
            | {"worker": None, "cursor": None, "read_at": None}
            for number, part in enumerate(ranges, before + 1)
        ]
        sql = "update crawls set exhausted = :exhausted, progressed_at = :now where id = :crawl"
        return [upsert(crawl_ranges, rows), Statement(sql, {"crawl": self._crawl_id, "exhausted": exhausted})]

    def first_overgrown(self) -> int | None:
        sql = "select min(number) from crawl_ranges where crawl_id = :crawl and counted > planned + :margin"
        number: int | None = self._database.value(sql, crawl=self._crawl_id, margin=OVERGROWN)
        return number

    def mark_overgrown(self, number: int, by: int) -> Statement:
        sql = "update crawl_ranges set counted = planned + :by where crawl_id = :crawl and number = :number"
        return Statement(sql, {"crawl": self._crawl_id, "number": number, "by": by})

    def drop_from(self, number: int) -> Statement:
        """Forget this range and all after it, with what was read in them, and every recount."""
        sql = """
            delete from crawl_sightings where crawl_id = :crawl and coalesce(range_number, :number) >= :number;
            delete from crawl_gaps where crawl_id = :crawl and range_number >= :number;
            delete from crawl_recounts where crawl_id = :crawl;
            delete from crawl_ranges where crawl_id = :crawl and number >= :number;
            update crawls set exhausted = false, recovered = 0, read = (
                select coalesce(sum(cardinality(database_ids)), 0) from crawl_sightings where crawl_id = :crawl
            ) where id = :crawl
        """
        return Statement(sql, {"crawl": self._crawl_id, "number": number})
