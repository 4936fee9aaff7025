"""The tables of details and of past stars, and those that record the syncs which fill them."""

from typing import Any

from sqlalchemy import ARRAY, BigInteger, Boolean, Column, Date, ForeignKey, Integer, Text
from sqlalchemy.dialects.postgresql import JSONB

from ghcrawl_dagster.postgres.tables.base import Time, changed_in, column, table
from ghcrawl_dagster.postgres.tables.repositories import repository_key


def _detail_columns() -> list[Column[Any]]:
    return [
        column("description", Text, "The owner's text, with any NUL character replaced", nullable=True),
        column("homepage", Text, "The address as the owner typed it, which may not be a safe URL", nullable=True),
        column("license", Text, "The SPDX id; NOASSERTION if GitHub cannot name it", nullable=True),
        column("topics", ARRAY(Text), "The topics, in alphabetical order"),
        column("fork_count", Integer, "The number of forks"),
        column("size_kb", BigInteger, "The size on GitHub's disk, in kilobytes", nullable=True),
        column("pushed_at", Time, "The last push to any branch", nullable=True),
        column(
            "commit_count",
            Integer,
            "Commits on the default branch; 0 if it is empty, null if GitHub cannot count them",
            nullable=True,
        ),
        column("issue_count", Integer, "Open and closed issues, without pull requests"),
        column("open_issue_count", Integer, "Open issues"),
        column("pull_request_count", Integer, "Open, closed and merged pull requests"),
    ]


DETAIL_COLUMNS = _detail_columns()
repository_details = table(
    "repository_details",
    "A repository's description, licence, topics and counts, as last read.",
    repository_key(),
    *DETAIL_COLUMNS,
    column("read_at", Time, "When these values were first read; `readings` has the last time", info={"always": ":now"}),
    changed_in(),
)

table(
    "past_details",
    "A repository's earlier details. A row is added each time that one of them changes.",
    repository_key(),
    *_detail_columns(),
    column("read_at", Time, "When these values were first read"),
    column("stale_at", Time, "When their last reading stopped counting as current", nullable=True),
    column("replaced_at", Time, "When newer values replaced them"),
    column("replaced_in", Integer, "The commit that replaced these values", primary_key=True),
)

star_arrivals = table(
    "star_arrivals",
    "Today's stargazers by the day that they starred. These are not the counts that were shown on those days.",
    repository_key(),
    column("day", Date, "GitHub's day, which seems to be that of US Pacific time", primary_key=True),
    column("stars", Integer, "The stars given on that day; a day with none has no row"),
    changed_in(),
)

star_backfills = table(
    "star_backfills",
    "Internal: how far a repository's past stars have been read.",
    repository_key(),
    column("newest_day", Date, "The last day of the newest week that was read"),
    column("excess", Integer, "The sum of all days minus the star count, at the last full read"),
)

syncs = table(
    "syncs",
    "Internal: each sync of a watch list, of some names, or of the top N's details.",
    column("id", Integer, "The number that `ghcrawl status` shows", primary_key=True),
    column("subject", Text, "What is synced: list, names or details"),
    column("list_name", Text, "The list's name, if the subject is a list", nullable=True),
    column("is_full", Boolean, "Whether everything is read again"),
    column("started_at", Time, "When it began"),
    column("active_at", Time, "When it last committed"),
    column("fresh_after", Time, "Data that was read after this time is not read again"),
    column("pending", ARRAY(Text), "The steps that have yet to end: list, or the name of a part"),
    column("error", Text, "The error that stopped it", nullable=True),
    column("results", JSONB, "A line of summary for each step that has ended", server_default="{}"),
    column("notes", ARRAY(Text), "Its warnings: what was skipped, and why", server_default="{}"),
    column("token_limit", BigInteger, "The token's hourly limit, in points", nullable=True),
    column("counters", JSONB, "Requests, seconds, points, nodes and faults, by kind", server_default="{}"),
)

table(
    "sync_members",
    "Internal: the repositories that the latest syncs work on.",
    column("sync_id", Integer, "The sync", ForeignKey(syncs.c.id), primary_key=True),
    repository_key(),
    column("star_count", Integer, "The star count that this sync read; null if it could not read it", nullable=True),
    column("owner_entry", Text, "The list's entry for its owner, if it is a member through that entry", nullable=True),
)
