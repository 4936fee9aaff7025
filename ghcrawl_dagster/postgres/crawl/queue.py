"""A crawl's ranges as a queue, as one reader sees it."""

import json
import secrets
from collections.abc import Sequence
from dataclasses import asdict

from ghcrawl_dagster.postgres.batches import Statement
from ghcrawl_dagster.postgres.connection import Database, Lock, holders
from ghcrawl_dagster.postgres.crawl.plan import SPAN
from ghcrawl_dagster.postgres.crawl.proof import ProofStore
from ghcrawl_dagster.values.ranges import Checkpoint, Claim, Range, Span

# A range that was taken from a stalled reader is no longer that reader's to vouch for.
_CHECKPOINTS = """
with given as (
    select * from json_to_recordset(:checkpoints)
        as t (number integer, ids bigint[], cursor text, count integer, unreadable integer, gaps json, done boolean)
), mine as (
    update crawl_ranges r set counted = given.count, unreadable = given.unreadable,
        cursor = case when not done then given.cursor end, read_at = case when done then :now end
    from given where crawl_id = :crawl and r.number = given.number and worker = :reader and read_at is null
    returning given.*
), sightings as (
    insert into crawl_sightings (crawl_id, range_number, database_ids, stored_in)
    select :crawl, number, ids, :commit from mine where ids <> '{}'
), gaps as (
    insert into crawl_gaps (crawl_id, range_number, search, size)
    select :crawl, number, search, size from mine, json_to_recordset(gaps) as gap (search text, size integer)
)
update crawls set read = read + (select coalesce(sum(cardinality(ids)), 0) from mine), progressed_at = :now
where id = :crawl and exists (select from mine where ids <> '{}' or done)
"""


class RangeQueue:
    def __init__(self, database: Database, crawl_id: int, *, is_worker: bool = False) -> None:
        self._database, self._crawl_id, self._is_worker = database, crawl_id, is_worker
        self._reader = secrets.randbelow(2**31)
        database.hold(Lock.WORKER, self._reader)

    def claim(self, limit: int, in_hand: list[int]) -> list[Claim]:
        """A worker takes ranges that no living reader has, while the crawl's own process lives.

        That process takes any range: it reads only once the workers have ended or stalled.
        """
        free = f"""
            and (worker is null or worker = :reader or worker not in {holders(Lock.WORKER)})
            and :crawl in {holders(Lock.CRAWL)}
        """
        rows = self._database.rows(
            f"""
            with next as (
                select number from crawl_ranges
                where crawl_id = :crawl and read_at is null and number <> all(cast(:in_hand as integer[]))
                    {free if self._is_worker else ""}
                order by number limit :limit for update skip locked
            )
            update crawl_ranges r set worker = :reader from next where crawl_id = :crawl and r.number = next.number
            returning r.number, cursor, counted, {SPAN}
            """,
            crawl=self._crawl_id,
            reader=self._reader,
            in_hand=in_hand,
            limit=limit,
        )
        proof = ProofStore(self._database, self._crawl_id)
        return [
            Claim(number, Range(Span(*span), counted), cursor, proof.held(number, number))
            for number, cursor, counted, *span in sorted(rows, key=lambda row: row[0])
        ]

    def save(self, checkpoints: Sequence[Checkpoint]) -> Statement:
        listed = json.dumps([vars(checkpoint) for checkpoint in checkpoints], default=asdict)
        return Statement(_CHECKPOINTS, {"crawl": self._crawl_id, "reader": self._reader, "checkpoints": listed})

    def busy_workers(self) -> int:
        """The living ones that have a range in hand."""
        sql = "select count(distinct worker) from crawl_ranges where crawl_id = :crawl and read_at is null"
        return int(self._database.value(f"{sql} and worker in {holders(Lock.WORKER)}", crawl=self._crawl_id))
