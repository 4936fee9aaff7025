"""What the processes that share a database tell each other. All internal."""

from sqlalchemy import ARRAY, BigInteger, Boolean, Double, Integer, Text, Uuid
from sqlalchemy.dialects.postgresql import JSONB

from ghcrawl_dagster.postgres.tables.base import Time, column, table

table(
    "ghcrawl_commits",
    "The latest commits, so that one that is retried is known.",
    column("id", Integer, "The order of all writes", primary_key=True),
    column("token", Uuid, "Chosen by the writer", unique=True),
)

table(
    "recent_requests",
    "Which repositories the latest requests read, so that an earlier reading that commits late is known for one.",
    column("number", BigInteger, "The order in which all processes sent their requests", primary_key=True),
    column("table_name", Text, "The table that the request's answer went to"),
    column("database_ids", ARRAY(BigInteger), "The repositories"),
)

table(
    "ghcrawl_references",
    "What each asset of the latest runs handed on. It holds this machine's paths, so backups leave its rows out.",
    column("id", Integer, "The order of writing", primary_key=True),
    column("run_id", Text, "Dagster's run"),
    column("asset", Text, "The asset's key"),
    column("reference", JSONB, "What a downstream asset is given"),
    column("configured", JSONB, "The query and the output that the environment set"),
)

table(
    "pauses",
    "A rate limit's wait, which every process that uses the token obeys.",
    column("token_digest", Text, "Of the endpoint and the token", primary_key=True),
    column("until", Time, "When it ends"),
)

table(
    "ghcrawl_server",
    "The GitHub server that this database's ids belong to.",
    column("only_row", Boolean, "There is one row", primary_key=True, server_default="true"),
    column("endpoint", Text, "Its GraphQL address"),
    column("busy_share", Double, "The requests in flight, on average, that it was found to tolerate", nullable=True),
    column("learnt_at", Time, "When", nullable=True),
)
