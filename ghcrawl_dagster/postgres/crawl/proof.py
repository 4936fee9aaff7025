"""Reads and stores the evidence that a crawl is complete: what it read, what it could not read, and the recount.

The recount counts the ranges again in bands, which are groups of neighbouring ranges. `first` and `last` are the
numbers of two ranges, and both are included.
"""

from dataclasses import asdict

from ghcrawl_dagster.postgres.connection import Database, Row
from ghcrawl_dagster.postgres.crawl.own_readings import own_counts
from ghcrawl_dagster.postgres.crawl.plan import SPAN_COLUMNS
from ghcrawl_dagster.postgres.writing.batches import Statement
from ghcrawl_dagster.values.crawl.blind_spots import BlindSpot
from ghcrawl_dagster.values.crawl.ranges import Range, Recount, Sighting, Span

# The first half finds each range in which search returned nulls. The second finds each band that has gaps, or nulls
# that only the recount met. Those can lie anywhere in the band, so they get the star counts of the whole band.
_BLIND_SPOTS = """
select min_stars, max_stars, unreadable
from crawl_ranges
where crawl_id = :crawl and unreadable > 0

union all

select min(min_stars), max(max_stars), band.size
from (
    select
        first_range,
        last_range,
        unreadable + (
            select coalesce(sum(size), 0)
            from crawl_gaps
            where crawl_id = :crawl and range_number between first_range and last_range
        ) as size
    from crawl_recounts
    where crawl_id = :crawl
) band
join crawl_ranges on crawl_id = :crawl and number between first_range and last_range
where band.size > 0
group by band.last_range, band.size
"""

# Stores a band's recount, and deletes the gaps of its ranges, since the recount's own gaps replace them.
_SAVE_RECOUNT = """
insert into crawl_recounts (crawl_id, first_range, last_range, search, counted, held, unreadable, counted_at)
values (:crawl, :first_range, :last_range, :search, :count, :held, :unreadable, :now);

delete from crawl_gaps
where crawl_id = :crawl and range_number between :first_range and :last_range;

update crawls set progressed_at = :now where id = :crawl
"""
# A recount's gaps are filed under the first range of its band, wherever in the band they lie.
_SAVE_GAP = """
insert into crawl_gaps (crawl_id, range_number, search, size)
values (:crawl, :first_range, :search, :size)
"""


class ProofStore:
    def __init__(self, database: Database, crawl_id: int) -> None:
        self._database = database
        self.crawl_id = crawl_id

    def held(self, first: int, last: int) -> list[Sighting]:
        """Returns the repositories that were read in these ranges, with the star counts that the crawl read."""
        sql = f"""
            select database_id, star_count, extract(epoch from created_at)::bigint
            from {own_counts("range_number between :first and :last")} counts
        """
        rows = self._rows(sql, first=first, last=last)
        return list(map(Sighting._make, rows))

    def unread(self, first: int, last: int) -> tuple[int, int]:
        """Returns how many repositories of these ranges search returned as null, and how many it never returned."""
        sql = """
            select
                (
                    select sum(unreadable)
                    from crawl_ranges
                    where crawl_id = :crawl and number between :first and :last
                ) as unreadable,
                (
                    select sum(size)
                    from crawl_gaps
                    where crawl_id = :crawl and range_number between :first and :last
                ) as missing
        """
        totals = self._rows(sql, first=first, last=last)[0]
        return totals.unreadable or 0, totals.missing or 0

    def blind_spots(self) -> list[BlindSpot]:
        """Returns the spans of star counts in which search counted repositories that the crawl could not read."""
        return [BlindSpot(*row) for row in self._rows(_BLIND_SPOTS)]

    def distinct(self, down_to: Span | None = None) -> int:
        """Counts the distinct repositories that the crawl read.

        `down_to` is the plan's last span. A repository that has fallen below it is not counted, since one that was
        never read could outrank it.
        """
        lowest_span = down_to or Span()
        # Of two repositories with the same stars, the older one ranks first.
        sql = f"""
            select count(*)
            from {own_counts()} counts
            where star_count > :stars
                or (star_count = :stars and created_at <= to_timestamp(:created))
        """
        count = self._database.value(
            sql, crawl=self.crawl_id, stars=lowest_span.min_stars, created=lowest_span.last_created
        )
        return int(count)

    def not_recounted(self, limit: int) -> dict[int, Range]:
        """Returns the next ranges after the last band that was recounted, by their number."""
        sql = f"""
            select number, counted, {SPAN_COLUMNS}
            from crawl_ranges
            where crawl_id = :crawl
                and number > (select coalesce(max(last_range), 0) from crawl_recounts where crawl_id = :crawl)
            order by number
            limit :limit
        """
        rows = self._rows(sql, limit=limit)
        return {number: Range(Span(*bounds), counted) for number, counted, *bounds in rows}

    def save_recount(self, recount: Recount) -> list[Statement]:
        band = {"crawl": self.crawl_id, **vars(recount)}
        # A gap has a `search` of its own, which takes the place of the band's.
        save_gaps = [Statement(_SAVE_GAP, band | asdict(gap)) for gap in recount.gaps]
        return [Statement(_SAVE_RECOUNT, band), *save_gaps, self.recover(list(recount.recovered))]

    def recover(self, database_ids: list[int]) -> Statement:
        """Adds repositories to the crawl that the recount or a lookup found, and that belong to no range."""
        sql = """
            insert into crawl_sightings (crawl_id, database_ids, stored_in)
            select :crawl, cast(:ids as bigint[]), :commit
            where :size > 0;

            update crawls set recovered = recovered + :size where id = :crawl
        """
        return Statement(sql, {"crawl": self.crawl_id, "ids": database_ids, "size": len(database_ids)})

    def _rows(self, sql: str, **parameters: object) -> list[Row]:
        return self._database.rows(sql, crawl=self.crawl_id, **parameters)
