"""What a crawl has read, and the recount that checks it."""

from dataclasses import asdict

from ghcrawl_dagster.postgres.batches import Statement
from ghcrawl_dagster.postgres.connection import Database, Row
from ghcrawl_dagster.postgres.crawl.own_readings import own_counts
from ghcrawl_dagster.postgres.crawl.plan import SPAN
from ghcrawl_dagster.values.blind_spots import BlindSpot
from ghcrawl_dagster.values.ranges import Range, Recount, Sighting, Span


class ProofStore:
    def __init__(self, database: Database, crawl_id: int) -> None:
        self._database = database
        self.crawl_id = crawl_id

    def held(self, first: int, last: int) -> list[Sighting]:
        counts = own_counts("range_number between :first and :last")
        sql = f"select database_id, star_count, extract(epoch from created_at)::bigint from {counts} counts"
        rows = self._rows(sql, first=first, last=last)
        return list(map(Sighting._make, rows))

    def unread(self, first: int, last: int) -> tuple[int, int]:
        """How many repositories of these ranges were unreadable, and how many are in gaps."""
        ((unreadable, missing),) = self._rows(
            """
            select (select sum(unreadable) from crawl_ranges
                    where crawl_id = :crawl and number between :first and :last),
                   (select sum(size) from crawl_gaps
                    where crawl_id = :crawl and range_number between :first and :last)
            """,
            first=first,
            last=last,
        )
        return unreadable or 0, missing or 0

    def blind_spots(self) -> list[BlindSpot]:
        """A range's own nulls lie within that range. What the recount added, and every gap, lies within its band."""
        rows = self._rows(
            """
            select min_stars, max_stars, unreadable from crawl_ranges where crawl_id = :crawl and unreadable > 0
            union all
            select min(min_stars), max(max_stars), band.size from (
                select first_range, last_range, unreadable + (
                    select coalesce(sum(size), 0) from crawl_gaps
                    where crawl_id = :crawl and range_number between first_range and last_range
                ) as size from crawl_recounts where crawl_id = :crawl
            ) band join crawl_ranges on crawl_id = :crawl and number between first_range and last_range
            where band.size > 0 group by band.last_range, band.size
            """
        )
        return [BlindSpot(*row) for row in rows]

    def distinct(self, down_to: Span | None = None) -> int:
        """The members that rank within a plan's last span: one that has fallen below could be passed by one unread."""
        down_to = down_to or Span()
        rows = self._rows(
            f"""
            select count(*) from {own_counts()} counts
            where star_count > :stars or star_count = :stars and created_at <= to_timestamp(:created)
            """,
            stars=down_to.min_stars,
            created=down_to.last_created,
        )
        return int(rows[0][0])

    def not_recounted(self, limit: int) -> dict[int, Range]:
        rows = self._rows(
            f"""
            select number, counted, {SPAN} from crawl_ranges
            where crawl_id = :crawl
                and number > (select coalesce(max(last_range), 0) from crawl_recounts where crawl_id = :crawl)
            order by number limit :limit
            """,
            limit=limit,
        )
        return {number: Range(Span(*span), counted) for number, counted, *span in rows}

    def save_recount(self, recount: Recount) -> list[Statement]:
        band = {"crawl": self.crawl_id, **vars(recount)}
        counted = """
            insert into crawl_recounts
            values (:crawl, :first_range, :last_range, :search, :count, :held, :unreadable, :now);
            delete from crawl_gaps where crawl_id = :crawl and range_number between :first_range and :last_range;
            update crawls set progressed_at = :now where id = :crawl
        """
        gap = "insert into crawl_gaps values (:crawl, :first_range, :search, :size)"
        gaps = [Statement(gap, band | asdict(each)) for each in recount.gaps]
        return [Statement(counted, band), *gaps, self.recover(list(recount.recovered))]

    def recover(self, database_ids: list[int]) -> Statement:
        """Add members that were found outside any range's own reading."""
        sql = """
            insert into crawl_sightings (crawl_id, database_ids, stored_in)
            select :crawl, cast(:ids as bigint[]), :commit where :size > 0;
            update crawls set recovered = recovered + :size where id = :crawl
        """
        return Statement(sql, {"crawl": self.crawl_id, "ids": database_ids, "size": len(database_ids)})

    def _rows(self, sql: str, **parameters: object) -> list[Row]:
        return self._database.rows(sql, crawl=self.crawl_id, **parameters)
