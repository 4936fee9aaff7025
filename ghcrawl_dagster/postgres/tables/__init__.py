"""Each table, declared once. The upsert, the export's columns, Dagster's column schema and the descriptions in the
database all follow from this, and a test holds the migrations to it.
"""

from ghcrawl_dagster.postgres.tables import activity, crawls, housekeeping, ledger, lists, repositories, watch
from ghcrawl_dagster.postgres.tables.base import metadata

__all__ = ["activity", "crawls", "housekeeping", "ledger", "lists", "metadata", "repositories", "watch"]
