"""One crawl as one reader sees it: the queue of ranges, what they hold, and the commit of each batch."""

import secrets
from collections.abc import Sequence
from dataclasses import astuple

from sqlalchemy import Connection

from ghcrawl_dagster.clock import Clock
from ghcrawl_dagster.postgres.batches import store_batch
from ghcrawl_dagster.postgres.connection import Database, Lock, Row, holders
from ghcrawl_dagster.postgres.crawls import MEMBERS, PREVIOUS_CRAWL, CrawlStore
from ghcrawl_dagster.postgres.writing import begin_write
from ghcrawl_dagster.values.crawls import Crawl
from ghcrawl_dagster.values.ranges import Batch, Claim, Range, Repository, Span

_SPAN = "min_stars, max_stars, first_created, last_created"
_REPOSITORY = (
    "github_id, database_id, owner, name, star_count, extract(epoch from created_at)::bigint, language, is_archived"
)


class RangeStore:
    def __init__(self, database: Database, crawl_id: int, clock: Clock, *, is_worker: bool = False) -> None:
        self._database, self._crawl_id, self._clock, self._is_worker = database, crawl_id, clock, is_worker
        self._reader = secrets.randbelow(2**31)
        database.hold(Lock.WORKER, self._reader)

    def crawl(self) -> Crawl:
        return CrawlStore(self._database).get(self._crawl_id)

    def add(self, ranges: Sequence[Range], searches: Sequence[str], exhausted: bool) -> None:
        """Append to the plan. `exhausted` says that it now reaches the end of the population."""
        before = self.crawl().ranges
        rows = [
            (before + n, search, *astuple(part.span), part.count)
            for n, (part, search) in enumerate(zip(ranges, searches, strict=True), 1)
        ]
        columns = {f"c{n}": list(column) for n, column in enumerate(zip(*rows, strict=True))}

        def insert(connection: Connection) -> None:
            write = begin_write(connection, self._crawl_id, self._clock.utcnow())
            write(
                f"""
                insert into crawl_ranges (crawl_id, number, search, {_SPAN}, planned, counted)
                select :crawl, * from unnest(:c0, :c1, :c2, :c3, :c4, :c5, :c6, :c6) on conflict do nothing
                """,
                **columns,
            )
            write("update crawls set exhausted = :exhausted where id = :crawl", exhausted=exhausted)

        self._database.transact(insert)

    def claim(self, limit: int, in_hand: list[int]) -> list[Claim]:
        """A worker takes ranges that no living reader has, while the crawl's own process lives.

        That process takes any range: it reads only once the workers have ended or stalled.
        """
        free = f"""
            and (worker is null or worker = :reader or worker not in {holders(Lock.WORKER)})
            and :crawl in {holders(Lock.CRAWL)}
        """
        rows = self._rows(
            f"""
            with next as (
                select number from crawl_ranges
                where crawl_id = :crawl and read_at is null and number <> all(cast(:in_hand as integer[]))
                    {free if self._is_worker else ""}
                order by number limit :limit for update skip locked
            )
            update crawl_ranges r set worker = :reader from next where crawl_id = :crawl and r.number = next.number
            returning r.number, cursor, counted, {_SPAN}
            """,
            reader=self._reader,
            in_hand=in_hand,
            limit=limit,
        )
        return [
            Claim(number, Range(Span(*span), counted), cursor, self.held(number, number))
            for number, cursor, counted, *span in sorted(rows, key=lambda row: row[0])
        ]

    def commit(self, batch: Batch) -> int:
        """Returns how many repositories the crawl has read so far."""
        return self._database.transact(
            lambda connection: store_batch(
                begin_write(connection, self._crawl_id, self._clock.utcnow()), batch, self._reader
            )
        )

    def busy_workers(self) -> int:
        """The living ones that have a range in hand."""
        sql = "select count(distinct worker) from crawl_ranges where crawl_id = :crawl and read_at is null"
        return int(self._rows(f"{sql} and worker in {holders(Lock.WORKER)}")[0][0])

    def preview(self, limit: int) -> list[tuple[str, int]]:
        sql = "select search, planned from crawl_ranges where crawl_id = :crawl order by number limit :limit"
        return [(search, planned) for search, planned in self._rows(sql, limit=limit)]

    def last_span(self) -> Span | None:
        rows = self._rows(f"select {_SPAN} from crawl_ranges where crawl_id = :crawl order by number desc limit 1")
        return Span(*rows[0]) if rows else None

    def held(self, first: int, last: int) -> list[Repository]:
        rows = self._rows(
            f"""
            select {_REPOSITORY} from repositories where database_id = any(array(
                select unnest(database_ids) from crawl_sightings
                where crawl_id = :crawl and range_number between :first and :last
            ))
            """,
            first=first,
            last=last,
        )
        return [Repository(*row) for row in rows]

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

    def distinct_stored(self) -> int:
        """Only those that rank within the plan: one that has fallen below it could be passed by one unread."""
        last = self.last_span() or Span()
        rows = self._rows(
            f"""
            select count(*) from repositories where database_id in ({MEMBERS})
            and (star_count > :stars or star_count = :stars and created_at <= to_timestamp(:created))
            """,
            stars=last.min_stars,
            created=last.last_created,
        )
        return int(rows[0][0])

    def not_recounted(self, limit: int) -> dict[int, Range]:
        rows = self._rows(
            f"""
            select number, counted, {_SPAN} from crawl_ranges
            where crawl_id = :crawl
                and number > (select coalesce(max(last_range), 0) from crawl_recounts where crawl_id = :crawl)
            order by number limit :limit
            """,
            limit=limit,
        )
        return {number: Range(Span(*span), counted) for number, counted, *span in rows}

    def absentees(self, after: int, limit: int) -> list[Repository]:
        """Who ranked within this target in the population's last crawl and is unseen now, as they were then."""
        previous = self._database.value(PREVIOUS_CRAWL, crawl=self._crawl_id)
        if previous is None:
            return []
        rows = self._rows(
            f"""
            select {_REPOSITORY} from crawl_results where crawl_id = :previous and database_id = any(array(
                select database_id from crawl_ranks
                where crawl_id = :previous and database_id > :after
                    and rank <= (select target from crawls where id = :crawl)
                except {MEMBERS} order by 1 limit :limit
            )) order by database_id
            """,
            previous=previous,
            after=after,
            limit=limit,
        )
        return [Repository(*row) for row in rows]

    def _rows(self, sql: str, **parameters: object) -> list[Row]:
        return self._database.rows(sql, crawl=self._crawl_id, **parameters)
