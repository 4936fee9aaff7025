"""Uses a crawl's ranges as a work queue: a reader claims ranges, and saves checkpoints as it reads them.

A reader is the crawl's own process or one of its workers. Each holds an advisory lock on its random id. The lock ends
with the reader's connection, so others can tell whether a range's reader is still alive.
"""

import json
import secrets
from collections.abc import Sequence
from dataclasses import asdict

from ghcrawl_dagster.postgres.connection import Database, Lock, holders
from ghcrawl_dagster.postgres.crawl.plan import SPAN_COLUMNS
from ghcrawl_dagster.postgres.crawl.proof import ProofStore
from ghcrawl_dagster.postgres.writing.batches import Statement
from ghcrawl_dagster.values.crawl.ranges import Checkpoint, Claim, Range, Span

_READER_ID_LIMIT = 2**31  # The key of an advisory lock must fit a signed 32-bit integer.

# A worker may claim a range that no other live reader has, and only while the crawl's own process is alive.
_WORKER_MAY_CLAIM = f"""
and (worker is null or worker = :reader or worker not in {holders(Lock.WORKER)})
and :crawl in {holders(Lock.CRAWL)}
"""

# Saves each checkpoint's cursor, ids and gaps, and adds the ids to the crawl's total. Only the checkpoints of ranges
# that this reader still has are accepted, since a range can be taken away from a reader that has stalled.
_SAVE_CHECKPOINTS = """
with checkpoint as (
    select *
    from json_to_recordset(:checkpoints) as fields (
        number integer, ids bigint[], cursor text, count integer, unreadable integer, gaps json, done boolean
    )
), accepted as (
    update crawl_ranges
    set counted = checkpoint.count,
        unreadable = checkpoint.unreadable,
        cursor = case when not done then checkpoint.cursor end,
        read_at = case when done then :now end
    from checkpoint
    where crawl_id = :crawl
        and crawl_ranges.number = checkpoint.number
        and worker = :reader
        and read_at is null
    returning checkpoint.*
), saved_sightings as (
    insert into crawl_sightings (crawl_id, range_number, database_ids, stored_in)
    select :crawl, number, ids, :commit
    from accepted
    where ids <> '{}'
), saved_gaps as (
    insert into crawl_gaps (crawl_id, range_number, search, size)
    select :crawl, number, search, size
    from accepted, json_to_recordset(gaps) as gap (search text, size integer)
)
update crawls
set read = read + (select coalesce(sum(cardinality(ids)), 0) from accepted),
    progressed_at = :now
where id = :crawl
    and exists (select from accepted where ids <> '{}' or done)
"""


class RangeQueue:
    def __init__(self, database: Database, crawl_id: int, *, is_worker: bool = False) -> None:
        self._database = database
        self._crawl_id = crawl_id
        self.is_worker = is_worker
        self._reader_id = secrets.randbelow(_READER_ID_LIMIT)
        database.hold(Lock.WORKER, self._reader_id)

    def claim(self, limit: int, in_hand: list[int]) -> list[Claim]:
        """Claims the first unread ranges, apart from those in `in_hand`, which this reader is already reading.

        The crawl's own process may take a range from any worker, since it reads only once the workers have ended or
        stalled.
        """
        sql = f"""
            with claimable as (
                select number
                from crawl_ranges
                where crawl_id = :crawl
                    and read_at is null
                    and number <> all(cast(:in_hand as integer[]))
                    {_WORKER_MAY_CLAIM if self.is_worker else ""}
                order by number
                limit :limit
                for update skip locked
            )
            update crawl_ranges
            set worker = :reader
            from claimable
            where crawl_id = :crawl and crawl_ranges.number = claimable.number
            returning crawl_ranges.number, cursor, counted, {SPAN_COLUMNS}
        """
        rows = self._database.rows(sql, crawl=self._crawl_id, reader=self._reader_id, in_hand=in_hand, limit=limit)

        proof = ProofStore(self._database, self._crawl_id)
        claims = []
        for number, cursor, counted, *bounds in sorted(rows, key=lambda row: row.number):
            already_read = proof.held(number, number)
            claims.append(Claim(number, Range(Span(*bounds), counted), cursor, already_read))
        return claims

    def save(self, checkpoints: Sequence[Checkpoint]) -> Statement:
        as_json = json.dumps([vars(checkpoint) for checkpoint in checkpoints], default=asdict)
        parameters = {"crawl": self._crawl_id, "reader": self._reader_id, "checkpoints": as_json}
        return Statement(_SAVE_CHECKPOINTS, parameters)

    def busy_workers(self) -> int:
        """Counts the live readers that have claimed a range and not finished it."""
        sql = f"""
            select count(distinct worker)
            from crawl_ranges
            where crawl_id = :crawl and read_at is null and worker in {holders(Lock.WORKER)}
        """
        return int(self._database.value(sql, crawl=self._crawl_id))
