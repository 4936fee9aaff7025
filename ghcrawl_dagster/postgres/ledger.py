"""Reads and writes the ledger, the table `readings`, which says what has been read for each repository and part.

The functions that write only return statements. Commit each in the same batch as the data that it describes, so that
the ledger never claims more than is stored.
"""

from collections.abc import Iterable, Mapping, Sequence

from pydantic import TypeAdapter

from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.tables.ledger import readings
from ghcrawl_dagster.postgres.writing.batches import Statement, array_literal
from ghcrawl_dagster.postgres.writing.upsert import upsert
from ghcrawl_dagster.values.readings import Reading

_READING_ADAPTER = TypeAdapter(Reading)


def readings_of(database: Database, part: str, database_ids: Iterable[int]) -> dict[int, Reading]:
    """Returns the part's readings by `database_id`. A repository has none if the part was never tried for it."""
    sql = """
        select *
        from readings
        where part = :part and database_id = any(cast(:ids as bigint[]))
    """
    rows = database.rows(sql, part=part, ids=array_literal(database_ids))
    return {row.database_id: _READING_ADAPTER.validate_python(dict(row._mapping)) for row in rows}


def record_readings(finished: Sequence[Reading]) -> Statement:
    return upsert(readings, finished)


def record_unfinished(part: str, problems: Mapping[int, str]) -> Statement:
    """Marks the part as incomplete for some repositories. `problems` gives the reason for each `database_id`.

    The other columns keep describing the last reading that did finish.
    """
    # The final `where` skips the rows that already have this problem.
    sql = """
        insert into readings (database_id, part, is_complete, problem, settings, changed_in)
        select database_id, :part, false, problem, '{}', :commit
        from unnest(cast(:ids as bigint[]), cast(:problems as text[])) as given (database_id, problem)
        on conflict (database_id, part) do update
        set is_complete = false, problem = excluded.problem, changed_in = :commit
        where readings.is_complete or readings.problem is distinct from excluded.problem
    """
    return Statement(sql, {"part": part, "ids": list(problems), "problems": list(problems.values())})


def record_gone(github_ids: Sequence[str]) -> Statement:
    """Marks all parts as incomplete for repositories that were deleted or made private."""
    sql = """
        update readings
        set is_complete = false,
            problem = 'not read since the repository was found deleted or private',
            changed_in = :commit
        where database_id in (select database_id from repositories where github_id = any(cast(:ids as text[])))
    """
    return Statement(sql, {"ids": list(github_ids)})
