"""The ledger. Every question asks it, and no part's cursor, whether its data is complete and current."""

from sqlalchemy import BigInteger, Boolean, Text
from sqlalchemy.dialects.postgresql import JSONB

from ghcrawl_dagster.postgres.tables.base import Time, column, table
from ghcrawl_dagster.postgres.tables.watch import repository_key

readings = table(
    "readings",
    "What has been read of each repository, part by part. A row is written together with the data that it vouches for.",
    repository_key(),
    column("part", Text, "The part of a sync, such as details, past_stars or activity", primary_key=True),
    column("read_at", Time, "When the last reading that came to its end began", nullable=True),
    column("read_in_full_at", Time, "When everything was last read, and not only what had changed", nullable=True),
    column("stale_at", Time, "When that reading stops counting as current", nullable=True),
    column("is_complete", Boolean, "False while a later reading is unfinished, or while something is missing"),
    column("problem", Text, "Why it is not complete, or what else is amiss", nullable=True),
    column("covers_from", Time, "How far back it reaches; null for all the way", nullable=True),
    column("settings", JSONB, "The settings that it was made with"),
    column("earlier_count", BigInteger, "Of past stars, how many lie before covers_from", nullable=True),
)
