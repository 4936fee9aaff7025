"""Details, past stars, and the syncs that fill them."""

from typing import Any

from sqlalchemy import ARRAY, BigInteger, Boolean, Column, Date, ForeignKey, Integer, Text
from sqlalchemy.dialects.postgresql import JSONB

from ghcrawl_dagster.postgres.tables.base import Time, column, table
from ghcrawl_dagster.postgres.tables.repositories import repositories


def repository_key() -> Column[Any]:
    return column("database_id", BigInteger, "The repository", ForeignKey(repositories.c.database_id), primary_key=True)


repository_details = table(
    "repository_details",
    "A repository's description, licence, topics and counts, as last read.",
    repository_key(),
    column("description", Text, "Any text; NUL is replaced", nullable=True),
    column("homepage", Text, "As the owner typed it, which need not be a safe URL", nullable=True),
    column("license", Text, "The SPDX id; NOASSERTION if GitHub cannot name it", nullable=True),
    column("topics", ARRAY(Text), "In alphabetical order"),
    column("fork_count", Integer, "Forks"),
    column("size_kb", BigInteger, "On GitHub's disk", nullable=True),
    column("pushed_at", Time, "The last push to any branch", nullable=True),
    column("commit_count", Integer, "On the default branch; 0 if it is empty, null if uncountable", nullable=True),
    column("issue_count", Integer, "Open and closed, without pull requests"),
    column("open_issue_count", Integer, "Open issues"),
    column("pull_request_count", Integer, "Open, closed and merged"),
    column("read_at", Time, "When these values were read"),
)

star_arrivals = table(
    "star_arrivals",
    "Today's stargazers by the day that they starred. These are not the counts that were shown on those days.",
    repository_key(),
    column("day", Date, "GitHub's day, which seems to be that of US Pacific time", primary_key=True),
    column("stars", Integer, "How many; a day with none has no row"),
)

star_backfills = table(
    "star_backfills",
    "Internal: how far a repository's past stars have been read.",
    repository_key(),
    column("newest_day", Date, "The last day of the newest week that was read"),
    column("excess", Integer, "The sum of all days less the star count, when all were last read"),
)

syncs = table(
    "syncs",
    "Internal: each updating of the watch list, of some names, or of the top N's details.",
    column("id", Integer, "The number that `ghcrawl status` shows", primary_key=True),
    column("subject", Text, "list, names or details"),
    column("list_name", Text, "Which list, if its subject is one", nullable=True),
    column("is_full", Boolean, "Whether everything is read again"),
    column("started_at", Time, "When it began"),
    column("active_at", Time, "When it last committed"),
    column("fresh_after", Time, "What was read since then is not read again"),
    column("pending", ARRAY(Text), "The steps that have yet to end: list, or the name of a part"),
    column("error", Text, "Why it stopped", nullable=True),
    column("results", JSONB, "A line for each part that has ended", server_default="{}"),
    column("notes", ARRAY(Text), "What was skipped, and why", server_default="{}"),
    column("token_limit", BigInteger, "The token's points an hour", nullable=True),
    column("counters", JSONB, "Requests, seconds, points, nodes and faults, by kind", server_default="{}"),
)

table(
    "sync_members",
    "Internal: the repositories that the latest syncs work on.",
    column("sync_id", Integer, "The sync", ForeignKey(syncs.c.id), primary_key=True),
    repository_key(),
    column("star_count", Integer, "As this sync read it; null if it could not", nullable=True),
    column("owner_entry", Text, "The entry of its owner, if that is how it is a member", nullable=True),
)
