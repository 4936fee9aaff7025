"""Stores a crawl's plan: the numbered ranges that it will read, from the most stars to the fewest."""

from collections.abc import Sequence
from dataclasses import asdict

from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.tables.crawls import crawl_ranges
from ghcrawl_dagster.postgres.writing.batches import Statement
from ghcrawl_dagster.postgres.writing.upsert import upsert
from ghcrawl_dagster.query.model import Query
from ghcrawl_dagster.values.crawl.ranges import OVERGROWN_MARGIN, Range, Span

SPAN_COLUMNS = "min_stars, max_stars, first_created, last_created"  # They are in the order of the fields of `Span`.


class PlanStore:
    def __init__(self, database: Database, crawl_id: int) -> None:
        self._database = database
        self._crawl_id = crawl_id

    def last_span(self) -> Span | None:
        """Returns the span of the plan's last range, or None if nothing is planned yet."""
        sql = f"select {SPAN_COLUMNS} from crawl_ranges where crawl_id = :crawl order by number desc limit 1"
        rows = self._database.rows(sql, crawl=self._crawl_id)
        return Span(*rows[0]) if rows else None

    def preview(self, limit: int) -> Sequence[Sequence[object]]:
        """Returns the search text and the planned count of the first ranges."""
        sql = "select search, planned from crawl_ranges where crawl_id = :crawl order by number limit :limit"
        return self._database.rows(sql, crawl=self._crawl_id, limit=limit)

    def add(self, query: Query, ranges: Sequence[Range], exhausted: bool) -> list[Statement]:
        """Appends ranges to the plan. `exhausted` says that the plan then covers every repository that matches."""
        count_sql = "select count(*) from crawl_ranges where crawl_id = :crawl"
        stored_count = self._database.value(count_sql, crawl=self._crawl_id)
        rows = [self._unread_row(query, number, new_range) for number, new_range in enumerate(ranges, stored_count + 1)]
        update_sql = "update crawls set exhausted = :exhausted, progressed_at = :now where id = :crawl"
        return [upsert(crawl_ranges, rows), Statement(update_sql, {"crawl": self._crawl_id, "exhausted": exhausted})]

    def first_overgrown(self) -> int | None:
        """Returns the number of the first range that holds so many more than planned that it must be planned again."""
        sql = "select min(number) from crawl_ranges where crawl_id = :crawl and counted > planned + :margin"
        number: int | None = self._database.value(sql, crawl=self._crawl_id, margin=OVERGROWN_MARGIN)
        return number

    def mark_overgrown(self, number: int, by: int) -> Statement:
        """Records that a range holds `by` more repositories than planned, so that `first_overgrown` can find it."""
        sql = "update crawl_ranges set counted = planned + :by where crawl_id = :crawl and number = :number"
        return Statement(sql, {"crawl": self._crawl_id, "number": number, "by": by})

    def drop_from(self, number: int) -> Statement:
        """Deletes this range and all later ones, with what was read in them.

        It also deletes every recount, and the repositories that the recount or a lookup added, which have no range.
        """
        sql = """
            delete from crawl_sightings where crawl_id = :crawl and coalesce(range_number, :number) >= :number;
            delete from crawl_gaps where crawl_id = :crawl and range_number >= :number;
            delete from crawl_recounts where crawl_id = :crawl;
            delete from crawl_ranges where crawl_id = :crawl and number >= :number;

            update crawls
            set exhausted = false,
                recovered = 0,
                read = (
                    select coalesce(sum(cardinality(database_ids)), 0)
                    from crawl_sightings
                    where crawl_id = :crawl
                )
            where id = :crawl
        """
        return Statement(sql, {"crawl": self._crawl_id, "number": number})

    def _unread_row(self, query: Query, number: int, new_range: Range) -> dict[str, object]:
        return {
            "crawl_id": self._crawl_id,
            "number": number,
            "search": query.search_text(new_range.span),
            **asdict(new_range.span),
            "planned": new_range.count,
            "counted": new_range.count,
            "unreadable": 0,
            "worker": None,
            "cursor": None,
            "read_at": None,
        }
