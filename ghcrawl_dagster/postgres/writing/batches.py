"""Commits batches. A batch is a set of rows together with the checkpoint that records how far the work has got."""

import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from sqlalchemy import Connection, text

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.connection import Database, Lock
from ghcrawl_dagster.values.usage import Progress

_COMMITS_REMEMBERED = 10_000
_TAKE_COMMIT_NUMBER = """
insert into ghcrawl_commits (token) values (:token)
on conflict (token) do nothing
returning id
"""


@dataclass(frozen=True)
class Statement:
    """SQL to run in a commit. Besides its own parameters, it may use `:now` and `:commit`, the commit's number.

    If `error_if_no_row` is set and the statement changes no row, the whole commit fails with that message.
    """

    sql: str
    parameters: Mapping[str, object] = field(default_factory=dict, repr=False)
    error_if_no_row: str | None = None


@dataclass(frozen=True)
class Batch:
    """Statements that are committed together."""

    statements: Sequence[Statement]
    progress: Progress | None = None


def array_literal(numbers: Iterable[int]) -> str:
    """Formats numbers as a PostgreSQL array, such as `{1,2}`. As a parameter, this is much faster than a list."""
    return "{" + ",".join(map(str, numbers)) + "}"


def last_commit(database: Database) -> int:
    return int(database.value("select coalesce(max(id), 0) from ghcrawl_commits"))


def commit(database: Database, statements: Sequence[Statement]) -> None:
    """Runs the statements in one numbered transaction, exactly once even if the connection is lost.

    Writers take turns under one lock, so they cannot deadlock, and each commit has a higher number than all before it.
    "The values when crawl N finished" therefore never change, whatever a host's clock says.
    """
    token = str(uuid.uuid4())

    def write(connection: Connection) -> None:
        # A writer that hangs must not keep the lock from the others for ever.
        connection.execute(text("set local idle_in_transaction_session_timeout = '5min'"))
        connection.execute(text("select pg_advisory_xact_lock(:lock, 0)"), {"lock": Lock.WRITE.value})

        number = connection.scalar(text(_TAKE_COMMIT_NUMBER), {"token": token})
        if number is None:
            # This is a retry. The first attempt was committed, but the connection was lost before the server said so.
            return
        oldest_kept = number - _COMMITS_REMEMBERED
        connection.execute(text("delete from ghcrawl_commits where id < :oldest_kept"), {"oldest_kept": oldest_kept})

        shared_parameters = {"now": database.clock.utcnow(), "commit": number}
        for statement in statements:
            result = connection.execute(text(statement.sql), {**shared_parameters, **statement.parameters})
            if statement.error_if_no_row and not result.rowcount:
                raise GhcrawlError(statement.error_if_no_row)

    database.transact(write)
