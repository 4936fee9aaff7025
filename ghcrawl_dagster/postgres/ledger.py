"""Reads and writes the ledger. Its statements belong in the batch of the rows that they vouch for."""

from collections.abc import Iterable, Mapping, Sequence

from pydantic import TypeAdapter

from ghcrawl_dagster.postgres.batches import Statement, array_literal
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.tables.ledger import readings
from ghcrawl_dagster.postgres.upsert import upsert
from ghcrawl_dagster.values.readings import Reading

_READING = TypeAdapter(Reading)


def readings_of(database: Database, part: str, database_ids: Iterable[int]) -> dict[int, Reading]:
    """A repository for which the part was never tried has none."""
    sql = "select * from readings where part = :part and database_id = any(cast(:ids as bigint[]))"
    rows = database.rows(sql, part=part, ids=array_literal(database_ids))
    return {row.database_id: _READING.validate_python(dict(row._mapping)) for row in rows}


def record_readings(finished: Sequence[Reading]) -> Statement:
    return upsert(readings, finished)


def record_unfinished(part: str, problems: Mapping[int, str]) -> Statement:
    """`problems` is by numeric id. What the ledger says of the last reading that did finish stays."""
    sql = """
        insert into readings (database_id, part, is_complete, problem, settings)
        select database_id, :part, false, problem, '{}'
        from unnest(cast(:ids as bigint[]), cast(:problems as text[])) as given (database_id, problem)
        on conflict (database_id, part) do update set is_complete = false, problem = excluded.problem
        where readings.is_complete or readings.problem is distinct from excluded.problem
    """
    return Statement(sql, {"part": part, "ids": list(problems), "problems": list(problems.values())})


def record_gone(github_ids: Sequence[str]) -> Statement:
    sql = """
        update readings
        set is_complete = false, problem = 'not read since the repository was found deleted or private'
        where database_id in (select database_id from repositories where github_id = any(cast(:ids as text[])))
    """
    return Statement(sql, {"ids": list(github_ids)})
