"""A batch is what is committed together: rows, and the checkpoint that vouches for them."""

import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from sqlalchemy import Connection, text

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.connection import Database, Lock
from ghcrawl_dagster.values.usage import Progress

_COMMITS_REMEMBERED = 10_000


@dataclass(frozen=True)
class Statement:
    """Its SQL may use `:now` and `:commit`. `otherwise` is the error if it must touch a row and does not."""

    sql: str
    parameters: Mapping[str, object] = field(default_factory=dict, repr=False)
    otherwise: str | None = None


@dataclass(frozen=True)
class Batch:
    statements: Sequence[Statement]
    progress: Progress | None = None


def array_literal(numbers: Iterable[int]) -> str:
    """A parameter for an array of numbers, which is sent far sooner in this form than as a list."""
    return "{" + ",".join(map(str, numbers)) + "}"


def commit(database: Database, statements: Sequence[Statement]) -> None:
    """Writers take turns, so none can deadlock, and each commit has a higher number than all before it.

    "The values when crawl N finished" therefore never changes, whatever a host's clock says.
    """
    token = str(uuid.uuid4())

    def write(connection: Connection) -> None:
        connection.execute(text("set local idle_in_transaction_session_timeout = '5min'"))
        connection.execute(text("select pg_advisory_xact_lock(:lock, 0)"), {"lock": Lock.WRITE.value})
        numbering = "insert into ghcrawl_commits (token) values (:token) on conflict (token) do nothing returning id"
        if (number := connection.scalar(text(numbering), {"token": token})) is None:
            return  # a retry, after the connection was lost between the commit and its answer
        connection.execute(text("delete from ghcrawl_commits where id < :old"), {"old": number - _COMMITS_REMEMBERED})
        stamps = {"now": database.clock.utcnow(), "commit": number}
        for statement in statements:
            result = connection.execute(text(statement.sql), {**stamps, **statement.parameters})
            if statement.otherwise and not result.rowcount:
                raise GhcrawlError(statement.otherwise)

    database.transact(write)
