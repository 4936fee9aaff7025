"""The tables that hold each crawl's plan, proof and result. All of them are internal.

`docs/crawl.md` explains the terms. A column whose name ends in `_in` holds the number of a commit.
"""

from typing import Any

from sqlalchemy import (
    ARRAY,
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    Numeric,
    Text,
)
from sqlalchemy.dialects.postgresql import JSONB

from ghcrawl_dagster.postgres.tables.base import Time, column, table
from ghcrawl_dagster.postgres.tables.repositories import copy_versioned_columns, repository_key

crawls = table(
    "crawls",
    "One row for each crawl, which reads the N most starred repositories that match a query.",
    column("id", Integer, "The number that `ghcrawl status` shows", primary_key=True),
    column("query", Text, "The normalized search query; empty for all of GitHub"),
    column("target", Integer, "N: how many repositories to rank"),
    column("state", Text, "unfinished, finished, failed, abandoned or pruned", server_default="unfinished"),
    column("endpoint", Text, "The URL of the GraphQL API"),
    column("version", Text, "The version of ghcrawl that started the crawl"),
    column("gap_percent", Numeric, "The percentage of N that search may count but not return"),
    column("started_at", Time, "When the crawl started"),
    column("active_at", Time, "When it last committed a batch"),
    column("progressed_at", Time, "When it last stored ranges or repositories; a retry alone does not count"),
    column("finished_at", Time, "When it ended and got its verdict", nullable=True),
    column("attempts", Integer, "How many runs worked on it", server_default="1"),
    column("attempted_at", Time, "When the latest run started"),
    column("error", Text, "The error that stopped the latest run", nullable=True),
    column("exhausted", Boolean, "Whether the plan covers every repository that matches", server_default="false"),
    column("export_pending", Boolean, "Whether the result has yet to be exported", server_default="false"),
    column("read", Integer, "How many repositories were read in its ranges", server_default="0"),
    column("recovered", Integer, "How many repositories the recount and the lookups added", server_default="0"),
    column("undecided", Integer, "How many absent repositories may still belong in the top N", server_default="0"),
    column("verdict", Text, "complete, within limits or failed, set when the crawl ends", nullable=True),
    column("proof", JSONB, "The figures behind the verdict, which outlast the working tables", nullable=True),
    column("ranked", Integer, "How many repositories its result has", nullable=True),
    column("lowest_stars", Integer, "The star count of the last repository in its result", nullable=True),
    column("changes", JSONB, "How its result differs from that of an earlier crawl", nullable=True),
    column("token_limit", BigInteger, "The token's rate limit, in points an hour", nullable=True),
    column("counters", JSONB, "Requests, seconds, points, nodes and faults, by kind", server_default="{}"),
    column("attempted_in", Integer, "The first commit of the latest run"),
    column(
        "finished_in",
        Integer,
        "The commit that ended the crawl; its result shows the values as of that commit",
        nullable=True,
    ),
)


def _crawl_id(primary_key: bool = True) -> Column[Any]:
    return column("crawl_id", Integer, "The crawl", ForeignKey(crawls.c.id), primary_key=primary_key)


crawl_ranges = table(
    "crawl_ranges",
    "The ranges of stars and creation times that a crawl reads. They are both its plan and its work queue.",
    _crawl_id(),
    column("number", Integer, "The range's position in the plan, from 1", primary_key=True),
    column("search", Text, "The search that selects the range"),
    column("min_stars", Integer, "The lowest star count in the range"),
    column("max_stars", Integer, "The highest star count in the range"),
    column("first_created", BigInteger, "The earliest creation time, in epoch seconds"),
    column("last_created", BigInteger, "The latest creation time, in epoch seconds"),
    column("planned", Integer, "GitHub's count when the range was planned"),
    column("counted", Integer, "GitHub's count when the range was read"),
    column("unreadable", Integer, "How many repositories search counted but returned as null", server_default="0"),
    column("worker", Integer, "The id of the reader that claimed the range", nullable=True),
    column("cursor", Text, "The search cursor at which reading resumes", nullable=True),
    column("read_at", Time, "When the range was completely read", nullable=True),
    Index("ix_crawl_ranges_queue", "crawl_id", "number", postgresql_where="read_at is null"),
)

crawl_sightings = table(
    "crawl_sightings",
    "The ids that a crawl read. Each checkpoint adds a row, since updating an array would leave dead copies of it.",
    column("id", BigInteger, "The order in which the rows were written", primary_key=True),
    _crawl_id(primary_key=False),
    column("range_number", Integer, "The range; null if the recount or a lookup found them", nullable=True),
    column("database_ids", ARRAY(BigInteger), "The repositories"),
    column("stored_in", Integer, "The commit that stored their values; null in old finished crawls", nullable=True),
    ForeignKeyConstraint(["crawl_id", "range_number"], [crawl_ranges.c.crawl_id, crawl_ranges.c.number]),
    Index("ix_crawl_sightings_range", "crawl_id", "range_number"),
)

table(
    "crawl_readings",
    "The values that a crawl read, for each repository that held newer values by the time the crawl finished.",
    _crawl_id(),
    repository_key(),
    column("star_count", Integer, "Stars"),
    column("updated_at", Time, "When one of its values had last changed in this database"),
    *copy_versioned_columns(),
)

table(
    "crawl_recounts",
    "The second count of each band, which is a group of neighbouring ranges.",
    _crawl_id(),
    column("first_range", Integer, "The band's first range"),
    column("last_range", Integer, "The band's last range", primary_key=True),
    column("search", Text, "The search that selects the band"),
    column("counted", Integer, "GitHub's count for the band"),
    column("held", Integer, "How many of the band's repositories were read"),
    column("unreadable", Integer, "How many more were returned as null than its ranges recorded"),
    column("counted_at", Time, "When the band was counted"),
)

table(
    "crawl_gaps",
    "Each gap: repositories that a search counted but never returned.",
    _crawl_id(),
    column("range_number", Integer, "The range that has the gap, or the first range of its band"),
    column("search", Text, "The narrowest search that holds the gap", primary_key=True),
    column("size", Integer, "How many repositories are missing"),
)

crawl_absences = table(
    "crawl_absences",
    "Each repository that an earlier crawl knew and search did not return, with what a lookup found.",
    _crawl_id(),
    repository_key(),
    column("outcome", Text, "recovered, left, gone, undecided or forbidden"),
)

table(
    "rankings",
    "Each finished crawl's top N, stored as arrays with up to 1,000 ranks in a row.",
    _crawl_id(),
    column("first_rank", Integer, "The rank of the arrays' first entry", primary_key=True),
    column("min_stars", Integer, "The lowest star count in this row"),
    column("max_stars", Integer, "The highest star count in this row"),
    column("database_ids", ARRAY(BigInteger), "The repositories, in rank order"),
    column("star_counts", ARRAY(Integer), "Their star counts, in the same order"),
)

table(
    "kept_ranks",
    "What remains of a pruned crawl: what it read of the watched repositories.",
    repository_key(),
    _crawl_id(),
    column("rank", Integer, "Its rank in that crawl; null if it was read below the cut-off", nullable=True),
    column("star_count", Integer, "Its star count in that crawl"),
)
