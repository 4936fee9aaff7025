"""The tables through which processes that share a database coordinate. They hold no crawled data."""

from sqlalchemy import ARRAY, BigInteger, Boolean, Date, Double, Integer, Text, Uuid
from sqlalchemy.dialects.postgresql import JSONB

from ghcrawl_dagster.postgres.tables.base import Time, column, table

table(
    "ghcrawl_commits",
    "The latest 10,000 commits. A commit is visible only after all those with a lower number.",
    column("id", Integer, "The commit's number", primary_key=True),
    column(
        "token", Uuid, "A random id. After a restore, a number can be used again, but with another token", unique=True
    ),
)

table(
    "recent_requests",
    "Which repositories the latest requests read, so that an old answer that commits late cannot replace a newer one.",
    column("number", BigInteger, "The order in which all processes sent their requests", primary_key=True),
    column("table_name", Text, "The table that the request's answer went to"),
    column("database_ids", ARRAY(BigInteger), "The repositories that the request read"),
)

table(
    "ghcrawl_references",
    "Where each asset of the latest runs put its result. It holds this machine's paths, so backups leave its rows out.",
    column("id", Integer, "The order of writing", primary_key=True),
    column("run_id", Text, "The id of Dagster's run"),
    column("asset", Text, "The asset's key"),
    column("reference", JSONB, "What a downstream asset is given"),
    column("configured", JSONB, "The query and the output that the environment set"),
)

table(
    "pauses",
    "A rate limit's wait, which every process that uses the token obeys.",
    column("token_digest", Text, "A hash that identifies the endpoint, the token and the limit", primary_key=True),
    column("until", Time, "When the wait ends"),
)

table(
    "ghcrawl_server",
    "The GitHub server that this database's ids belong to.",
    column(
        "only_row", Boolean, "Always true, which limits the table to one row", primary_key=True, server_default="true"
    ),
    column("endpoint", Text, "The server's GraphQL address"),
)

table(
    "learnt_paces",
    "Internal: how fast that server lets each kind of token go, as far as runs have found out.",
    column("token_kind", Text, "Actions and app, personal, or other", primary_key=True),
    column("in_flight", Integer, "With how many requests in flight the next run starts"),
    column("safe_share", Double, "After a refusal, the average in flight that stays under the limit", nullable=True),
    column("learnt_at", Time, "When this was found"),
)

table(
    "sent_digests",
    "The last digest that each address received, so that no period is sent twice.",
    column("subject", Text, "A hash of the query, the list, the filter and the period's length", primary_key=True),
    column("address_hash", Text, "A slow hash of the address, which is a secret", primary_key=True),
    column("until", Date, "The last day that the digest covered"),
    column("list_until", Date, "The day of the last sync of the watch list that a digest covered", nullable=True),
    column("list_sent_in", Integer, "The last commit that that digest saw", nullable=True),
    column("sent_at", Time, "When it was delivered"),
)
