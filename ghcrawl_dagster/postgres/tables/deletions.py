"""The tables that record what was deleted."""

from sqlalchemy import BigInteger, Text

from ghcrawl_dagster.postgres.tables.base import changed_in, column, table

table(
    "deleted_rows",
    "The key of each row that was deleted from a public table, other than by `ghcrawl prune`. It may be back by now.",
    column("table_name", Text, "The table", primary_key=True),
    column("key", Text, "The values of the table's key, in their order, with commas between them", primary_key=True),
    changed_in(),
)

table(
    "purged_counts",
    "Internal: how many rows `forget` and `prune` have deleted, so that a backup can tell that from a loss.",
    column("table_name", Text, "The table", primary_key=True),
    column("row_count", BigInteger, "How many of its rows were deleted on purpose"),
)
