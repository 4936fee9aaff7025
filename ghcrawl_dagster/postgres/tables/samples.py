"""The tables of `ghcrawl sample`. They stand alone, so a sample changes nothing that a crawl or a sync sees."""

from typing import Any

from sqlalchemy import ARRAY, BigInteger, Column, ForeignKey, Integer, Text
from sqlalchemy.dialects.postgresql import JSONB

from ghcrawl_dagster.postgres.tables.base import Time, changed_in, column, table
from ghcrawl_dagster.postgres.tables.repositories import EXPORTED
from ghcrawl_dagster.postgres.tables.watch import DETAIL_COLUMNS

samples = table(
    "samples",
    "Internal: each sample that was begun.",
    column("id", Integer, "The number that `ghcrawl status --samples` shows", primary_key=True),
    column("query", Text, "The normalized search query; empty for all of GitHub"),
    column("filter", Text, "The normalized filter; empty for none"),
    column("size", Integer, "How many repositories are to pass"),
    column("seed", BigInteger, "The seed"),
    column("parts", ARRAY(Text), "What is read of each drawn repository: details, contributors or releases"),
    column("endpoint", Text, "The URL of the GraphQL API"),
    column("version", Text, "The version of ghcrawl that began it"),
    column("slices", JSONB, "The frame: the first second, the last second and the count of each slice", nullable=True),
    column("started_at", Time, "When it began"),
    column("active_at", Time, "When it last stored its frame or a draw"),
    column("finished_at", Time, "When it was complete", nullable=True),
    column("error", Text, "The error that stopped the latest run", nullable=True),
    column("token_limit", BigInteger, "The token's hourly limit, in points", nullable=True),
    column("counters", JSONB, "Requests, seconds, points, nodes and faults, by kind", server_default="{}"),
)


def _nullable_copies(originals: list[Column[Any]]) -> list[Column[Any]]:
    return [column(original.name, original.type, str(original.comment), nullable=True) for original in originals]


# The columns with `info` are about the table `repositories`, and not about the repository.
REPOSITORY_COLUMNS = _nullable_copies([exported for exported in EXPORTED if not exported.info])
DRAWN_DETAIL_COLUMNS = [
    *_nullable_copies(DETAIL_COLUMNS),
    column("details_read_at", Time, "When the details were read; null if they were not", nullable=True),
]

sample_draws = table(
    "sample_draws",
    "Every draw of each sample, with the values that were read then. A value that was not read is null.",
    column("sample_id", Integer, "The sample", ForeignKey(samples.c.id), primary_key=True),
    column("draw", Integer, "The order of the draws, from 1", primary_key=True),
    column("outcome", Text, "passed, rejected, unreadable or blank; null until it has been screened", nullable=True),
    column("read_at", Time, "When the repository was read", info={"first": ":now"}),
    *REPOSITORY_COLUMNS,
    *DRAWN_DETAIL_COLUMNS,
    column("contributor_count", Integer, "Authors of commits, with the anonymous ones", nullable=True),
    column("release_count", Integer, "Releases; GitHub stops counting at 1,000", nullable=True),
    changed_in(),
)
