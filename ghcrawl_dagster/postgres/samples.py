"""Stores samples and their draws, and reads them back."""

import json
import zlib
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta

from ghcrawl_dagster import __version__
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.columns import field_of, select_expression
from ghcrawl_dagster.postgres.connection import Database, Lock, Row
from ghcrawl_dagster.postgres.questions.matching import filter_tests
from ghcrawl_dagster.postgres.tables.samples import DRAWN_DETAIL_COLUMNS, REPOSITORY_COLUMNS, sample_draws
from ghcrawl_dagster.postgres.writing.batches import Statement, commit
from ghcrawl_dagster.postgres.writing.deletions import delete_and_list
from ghcrawl_dagster.postgres.writing.upsert import upsert
from ghcrawl_dagster.query.filters import Filter
from ghcrawl_dagster.settings.sample import SampleSettings
from ghcrawl_dagster.values import readings
from ghcrawl_dagster.values.crawl.ranges import Range
from ghcrawl_dagster.values.samples import StoredSample, Tally
from ghcrawl_dagster.values.tabular import Field

_COLUMNS_BY_PART = {
    readings.DETAILS: DRAWN_DETAIL_COLUMNS,
    readings.CONTRIBUTORS: [sample_draws.c.contributor_count],
    readings.RELEASES: [sample_draws.c.release_count],
}
_EMPTY_DRAW = {declared.name: None for declared in sample_draws.c if not declared.info}

# More is drawn at once than may be needed. Whatever follows this draw is ignored, and deleted at the end.
_COMPLETING_DRAW = """(
    select draw
    from sample_draws
    where sample_id = samples.id and outcome = 'passed'
    order by draw
    offset (select samples.size - 1)
    limit 1
)"""
_SELECT = f"""
select samples.*, (
    select coalesce(json_object_agg(outcome, draws), '{{}}')
    from (
        select outcome, count(*) as draws
        from sample_draws
        where sample_id = samples.id and outcome is not null and (draw > {_COMPLETING_DRAW}) is not true
        group by outcome
    ) counted
) as tally
from samples
"""
_IS_SAME_REQUEST = "(query, filter, size, seed, parts) = (:query, :filter, :size, :seed, cast(:parts as text[]))"
_RESUME_OR_INSERT = f"""
with resumed as (
    update samples
    set error = null
    where id = (select max(id) from samples where {_IS_SAME_REQUEST})
        and finished_at is null
        and slices is not null
        and active_at between :now - :stale_after and :now + :stale_after
    returning id
)
insert into samples (query, filter, size, seed, parts, endpoint, version, started_at, active_at)
select :query, :filter, :size, :seed, cast(:parts as text[]), :endpoint, :version, :now, :now
where not exists (select from resumed)
"""


class SampleStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def begin(self, wanted: SampleSettings, endpoint: str, stale_after: timedelta) -> StoredSample:
        """Resumes the latest sample with these settings if it is unfinished and recent, and otherwise begins one."""
        request = {
            "query": str(wanted.query),
            "filter": wanted.filter.text,
            "size": wanted.size,
            "seed": wanted.seed,
            "parts": wanted.parts,
        }
        key = zlib.crc32(json.dumps(request).encode()) >> 1  # A lock's key is a signed integer of 32 bits.
        if not self._database.hold(Lock.SAMPLE, key):
            raise GhcrawlError("The same sample is already being drawn; `ghcrawl status --samples` shows it.")
        parameters = {**request, "endpoint": endpoint, "version": __version__, "stale_after": stale_after}
        commit(self._database, [Statement(_RESUME_OR_INSERT, parameters)])
        return self._select(f"where {_IS_SAME_REQUEST} order by id desc limit 1", **request)[0]

    def get(self, sample_id: int) -> StoredSample:
        matches = self._select("where id = :id", id=sample_id)
        if not matches:
            raise GhcrawlError(f"There is no sample {sample_id}. `ghcrawl status --samples` lists them.")
        return matches[0]

    def latest(self, limit: int) -> list[StoredSample]:
        return self._select("order by id desc limit :limit", limit=limit)

    def stored_draws(self, sample_id: int) -> set[int]:
        return set(
            self._database.value("select array(select draw from sample_draws where sample_id = :id)", id=sample_id)
        )

    def rows(self, sample: StoredSample) -> Iterator[Row]:
        """Yields the `fields_of` the repositories that passed, in the order in which they were drawn."""
        sql = f"""
            select {", ".join(map(select_expression, fields_of(sample)))}
            from sample_draws
            where sample_id = :id and outcome = 'passed'
            order by sample_draws.draw
        """
        return self._database.stream(sql, id=sample.id)

    def count_without_details(self, sample: StoredSample) -> int:
        sql = (
            "select count(*) from sample_draws where sample_id = :id and outcome = 'passed' and details_read_at is null"
        )
        return int(self._database.value(sql, id=sample.id))

    def _select(self, clauses: str, **parameters: object) -> list[StoredSample]:
        rows = self._database.rows(f"{_SELECT} {clauses}", **parameters)
        return [StoredSample(**{**row._mapping, "tally": Tally(row.tally)}) for row in rows]


def fields_of(sample: StoredSample) -> list[Field]:
    columns = [*REPOSITORY_COLUMNS, sample_draws.c.read_at, sample_draws.c.draw]
    for part, part_columns in _COLUMNS_BY_PART.items():
        if part in sample.parts:
            columns += part_columns
    return list(map(field_of, columns))


def save_frame(sample_id: int, slices: Sequence[Range]) -> Statement:
    stored = [(each.span.first_created, each.span.last_created, each.count) for each in slices]
    sql = "update samples set slices = :slices, active_at = :now where id = :id"
    return Statement(sql, {"id": sample_id, "slices": json.dumps(stored)})


def discard_frame(sample_id: int) -> Statement:
    """The draws go with their frame, because another frame gives the tickets to other repositories."""
    sql = f"{delete_and_list('sample_draws', 'sample_id = :id')}; update samples set slices = null where id = :id"
    return Statement(sql, {"id": sample_id})


def save_draws(sample_id: int, draws: Sequence[Mapping[str, object]]) -> list[Statement]:
    """Each draw has those of the columns of `sample_draws` that are known."""
    rows = [{**_EMPTY_DRAW, **draw, "sample_id": sample_id} for draw in draws]
    mark_active = Statement("update samples set active_at = :now where id = :id", {"id": sample_id})
    return [upsert(sample_draws, rows), mark_active]


def screen(sample_id: int, wanted: Filter) -> Statement:
    """Gives an outcome to each draw that has none. Use it only when no earlier draw is missing.

    Two tickets can find the same repository if its slice changes between them. The later one is then a blank.
    """
    tests = filter_tests(wanted)
    sql = f"""
        with judged as (
            select draw, case
                when row_number() over (partition by database_id order by draw) > 1 then 'blank'
                when not ({tests.is_candidate}) then 'rejected'
                when not ({tests.is_known}) then 'unreadable'
                when {tests.is_match} then 'passed'
                else 'rejected'
            end as outcome
            from sample_draws details,
                lateral (select contributor_count as count, read_at as last_day) contributors,
                lateral (select release_count as count, read_at as last_day) releases
            where sample_id = :id
        )
        update sample_draws stored
        set outcome = judged.outcome, changed_in = :commit
        from judged
        where sample_id = :id and stored.draw = judged.draw and stored.outcome is null
    """
    return Statement(sql, {"id": sample_id, **tests.parameters})


def finish(sample_id: int) -> Statement:
    is_surplus = f"sample_id = :id and draw > (select {_COMPLETING_DRAW} from samples where id = :id)"
    sql = f"""
        {delete_and_list("sample_draws", is_surplus)};

        update samples set finished_at = :now, active_at = :now where id = :id
    """
    return Statement(sql, {"id": sample_id})
