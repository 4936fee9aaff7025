"""Stores a batch: the repositories that changed, their history, and the checkpoints that vouch for them."""

from collections.abc import Sequence
from dataclasses import fields

from ghcrawl_dagster.postgres.writing import Write
from ghcrawl_dagster.values.ranges import Batch, Checkpoint, Gap, Recount, Repository

# Unchanged rows are filtered out first: even a guarded `on conflict` would lock each one and log that.
_UPSERT = """
with incoming as (
    select *, to_timestamp(created) as created_at
    from unnest(
        cast(:github_id as text[]), cast(:database_id as bigint[]), cast(:owner as text[]), cast(:name as text[]),
        cast(:star_count as integer[]), cast(:created as bigint[]), cast(:language as text[]),
        cast(:is_archived as boolean[])
    ) as t (github_id, database_id, owner, name, star_count, created, language, is_archived)
), compared as (
    select new.*, new.star_count is distinct from old.star_count as stars_differ,
        (new.owner, new.name, new.created_at, new.language, new.is_archived)
            is distinct from (old.owner, old.name, old.created_at, old.language, old.is_archived) as details_differ,
        old.gone_at is not null as is_back
    from incoming new left join repositories old using (database_id)
), stars as (
    insert into star_history select database_id, :stamp, star_count from compared where stars_differ
), details as (
    insert into former_details
    select database_id,
        coalesce((select max(replaced_at) from former_details f where f.database_id = old.database_id), old.crawled_at),
        :stamp, old.owner, old.name, old.created_at, old.language, old.is_archived
    from compared join repositories old using (database_id) where details_differ
), back as (
    update repositories set gone_at = null where database_id in (
        select database_id from compared where is_back and not stars_differ and not details_differ
    )
)
insert into repositories
select github_id, owner, name, star_count, :stamp, :stamp, database_id, created_at, language, is_archived
from compared where stars_differ or details_differ
on conflict (database_id) do update set
    owner = excluded.owner, name = excluded.name, star_count = excluded.star_count, created_at = excluded.created_at,
    language = excluded.language, is_archived = excluded.is_archived, updated_at = :stamp, gone_at = null
"""


def store_batch(write: Write, batch: Batch, worker: int) -> int:
    """Returns how many repositories the crawl has read so far."""
    if distinct := {repository.database_id: repository for repository in batch.repositories}.values():
        write(_UPSERT, **{field.name: [getattr(r, field.name) for r in distinct] for field in fields(Repository)})
    read = sum(_store_checkpoint(write, checkpoint, worker) for checkpoint in batch.checkpoints)
    if batch.recount:
        _store_recount(write, batch.recount)
    _store_sighting(write, None, batch.recovered)
    if batch.gone:
        write(
            "update repositories set gone_at = :stamp where database_id = any(:ids) and gone_at is null",
            ids=list(batch.gone),
        )
    total: int = write(
        """
        update crawls set read = read + :read, recovered = recovered + :recovered, undecided = undecided + :undecided
        where id = :crawl returning read
        """,
        read=read,
        recovered=len(batch.recovered),
        undecided=batch.undecided,
    ).scalar_one()
    return total


def _store_checkpoint(write: Write, checkpoint: Checkpoint, worker: int) -> int:
    still_mine = write(
        """
        update crawl_ranges
        set cursor = :cursor, counted = :count, unreadable = :unreadable, read_at = case when :done then :stamp end
        where crawl_id = :crawl and number = :number and worker = :worker and read_at is null
        """,
        cursor=None if checkpoint.done else checkpoint.cursor,
        count=checkpoint.count,
        unreadable=checkpoint.unreadable,
        done=checkpoint.done,
        number=checkpoint.number,
        worker=worker,
    ).rowcount
    if not still_mine:
        return 0
    _store_sighting(write, checkpoint.number, checkpoint.ids)
    _store_gaps(write, checkpoint.number, checkpoint.gaps)
    return len(checkpoint.ids)


def _store_recount(write: Write, recount: Recount) -> None:
    ranges = {"first": recount.first_range, "last": recount.last_range}
    write(
        """
        insert into crawl_recounts values (:crawl, :first, :last, :search, :count, :held, :unreadable, :stamp)
        on conflict do nothing
        """,
        search=recount.search,
        count=recount.count,
        held=recount.held,
        unreadable=recount.unreadable,
        **ranges,
    )
    write("delete from crawl_gaps where crawl_id = :crawl and range_number between :first and :last", **ranges)
    _store_gaps(write, recount.first_range, recount.gaps)


def _store_sighting(write: Write, number: int | None, ids: Sequence[int]) -> None:
    if ids:
        write(
            "insert into crawl_sightings (crawl_id, range_number, database_ids) values (:crawl, :number, :ids)",
            number=number,
            ids=list(ids),
        )


def _store_gaps(write: Write, number: int, gaps: Sequence[Gap]) -> None:
    for gap in gaps:
        write(
            "insert into crawl_gaps values (:crawl, :number, :search, :size)",
            number=number,
            search=gap.search,
            size=gap.size,
        )
