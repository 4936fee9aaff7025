"""Crawls, with their plan, their proof and their result. All internal."""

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
from ghcrawl_dagster.postgres.tables.repositories import kept_columns, repositories

crawls = table(
    "crawls",
    "Each reading of a population's top N.",
    column("id", Integer, "The number that `ghcrawl status` shows", primary_key=True),
    column("query", Text, "The population, in its one spelling; empty for all of GitHub"),
    column("target", Integer, "N"),
    column("state", Text, "unfinished, finished, failed or abandoned", server_default="unfinished"),
    column("endpoint", Text, "The GraphQL address"),
    column("version", Text, "ghcrawl's version"),
    column("gap_percent", Numeric, "The share of N that may be missing"),
    column("started_at", Time, "When it began"),
    column("active_at", Time, "When it last committed"),
    column("progressed_at", Time, "When it last stored ranges or repositories; a mere retry does not count"),
    column("finished_at", Time, "When it was judged", nullable=True),
    column("attempts", Integer, "How many runs worked on it", server_default="1"),
    column("attempted_at", Time, "When the last of them began"),
    column("error", Text, "Why the last of them stopped", nullable=True),
    column("exhausted", Boolean, "Whether the plan reaches the end of the population", server_default="false"),
    column("export_pending", Boolean, "Whether its run has yet to export it", server_default="false"),
    column("read", Integer, "Repositories read in its ranges", server_default="0"),
    column("recovered", Integer, "Repositories that the recount and lookups added", server_default="0"),
    column("undecided", Integer, "Absent repositories that may still belong", server_default="0"),
    column("verdict", Text, "complete, within limits or failed, as judged when it ended", nullable=True),
    column("proof", JSONB, "The figures that it was judged by, which outlast its working data", nullable=True),
    column("ranked", Integer, "The rows of its result", nullable=True),
    column("lowest_stars", Integer, "The stars of the last row", nullable=True),
    column("changes", JSONB, "Its result against an earlier one", nullable=True),
    column("token_limit", BigInteger, "The token's points an hour", nullable=True),
    column("counters", JSONB, "Requests, seconds, points, nodes and faults, by kind", server_default="{}"),
    column("attempted_in", Integer, "The commit with which its last run began"),
    column(
        "finished_in", Integer, "The commit that judged it; its result has the values stored by then", nullable=True
    ),
)


def _crawl_id(primary_key: bool = True) -> Column[Any]:
    return column("crawl_id", Integer, "The crawl", ForeignKey(crawls.c.id), primary_key=primary_key)


crawl_ranges = table(
    "crawl_ranges",
    "A crawl's plan, which is also its queue.",
    _crawl_id(),
    column("number", Integer, "The place in the plan, from 1", primary_key=True),
    column("search", Text, "The search that selects the range"),
    column("min_stars", Integer, "The fewest stars in it"),
    column("max_stars", Integer, "The most"),
    column("first_created", BigInteger, "The earliest creation time, in epoch seconds"),
    column("last_created", BigInteger, "The latest"),
    column("planned", Integer, "GitHub's count when it was planned"),
    column("counted", Integer, "GitHub's count when it was read"),
    column("unreadable", Integer, "Counted, but returned as null", server_default="0"),
    column("worker", Integer, "The reader that has it in hand", nullable=True),
    column("cursor", Text, "Where a reader goes on", nullable=True),
    column("read_at", Time, "When it was read to its end", nullable=True),
    Index("ix_crawl_ranges_queue", "crawl_id", "number", postgresql_where="read_at is null"),
)

crawl_sightings = table(
    "crawl_sightings",
    "The ids that a crawl read. Only appended to, so that checkpoints leave no dead arrays behind.",
    column("id", BigInteger, "The order of writing", primary_key=True),
    _crawl_id(primary_key=False),
    column("range_number", Integer, "Null for those that the recount or a lookup found", nullable=True),
    column("database_ids", ARRAY(BigInteger), "The repositories"),
    column("stored_in", Integer, "The commit that stored their values; null in old finished crawls", nullable=True),
    ForeignKeyConstraint(["crawl_id", "range_number"], [crawl_ranges.c.crawl_id, crawl_ranges.c.number]),
    Index("ix_crawl_sightings_range", "crawl_id", "range_number"),
)

table(
    "crawl_readings",
    "A crawl's own reading of a repository, kept only where a later one had taken its place when the crawl finished.",
    _crawl_id(),
    column("database_id", BigInteger, "The repository", ForeignKey(repositories.c.database_id), primary_key=True),
    column("star_count", Integer, "Stars"),
    column("updated_at", Time, "When one of its values had last changed in this database"),
    *kept_columns(),
)

table(
    "crawl_recounts",
    "The second count of a band of neighbouring ranges.",
    _crawl_id(),
    column("first_range", Integer, "The band's first range"),
    column("last_range", Integer, "Its last", primary_key=True),
    column("search", Text, "The search that selects the band"),
    column("counted", Integer, "GitHub's count"),
    column("held", Integer, "How many of them were read"),
    column("unreadable", Integer, "Nulls beyond those of its ranges"),
    column("counted_at", Time, "When"),
)

table(
    "crawl_gaps",
    "What a search counted and never returned.",
    _crawl_id(),
    column("range_number", Integer, "The range, or a band's first"),
    column("search", Text, "The narrowest search that holds the gap", primary_key=True),
    column("size", Integer, "How many repositories"),
)

crawl_absences = table(
    "crawl_absences",
    "Each repository that an earlier crawl knew and search did not return, with what a lookup found.",
    _crawl_id(),
    column("database_id", BigInteger, "The repository", ForeignKey(repositories.c.database_id), primary_key=True),
    column("outcome", Text, "recovered, left, gone, undecided or forbidden"),
)

table(
    "rankings",
    "A finished crawl's top N, a thousand ranks to a row.",
    _crawl_id(),
    column("first_rank", Integer, "The rank of the arrays' first entry", primary_key=True),
    column("min_stars", Integer, "The fewest stars in this row"),
    column("max_stars", Integer, "The most"),
    column("database_ids", ARRAY(BigInteger), "The repositories, in order"),
    column("star_counts", ARRAY(Integer), "Their stars"),
)
